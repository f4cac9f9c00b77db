"""A real worker whose database is damaged, or whose key is gone."""

import random
from pathlib import Path

import pytest

from backtrail.store.file import driver
from tests.support.sandbox import files_holding, wait_for


@pytest.fixture(params=["plain", "encrypted"])
def box(box, request):
    box.cli("remember", "Deploys go out on Tuesdays")
    if request.param == "encrypted":
        box.configure(key_file=str(box.folder / "key"))
        box.cli("encrypt")
    return box


def scribble(path, offset, length):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(random.Random(0).randbytes(length))


@pytest.mark.parametrize("where", [(0, 100), (4096 * 8, 4096 * 30)], ids=["header", "middle"])
def test_a_damaged_database_is_set_aside_and_the_newest_sound_backup_takes_over(box, where):
    box.cli("backup")
    box.cli("remember", "Lost")
    scribble(Path(box.cli("backup").strip()), 4096 * 8, 4096 * 30)
    box.cli("stop")
    scribble(box.home.database, *where)
    box.session().prompt("Kept")
    wait_for(
        lambda: "is missing" in box.run("status").stdout and "Kept" in box.run("search").stdout, 60
    )
    assert "import claude-code" in box.session().start().line
    found = {r["title"]: r["id"] for r in box.get("/api/search")["results"]}
    assert found["Deploys go out on Tuesdays"] == 1
    assert found["Kept"] > 2
    assert "Lost" not in found
    assert len(list(box.home.path.glob("damaged-*.db"))) == 1
    assert driver.is_encrypted(box.home.database) == (box.folder / "key").exists()


@pytest.mark.parametrize("box", ["encrypted"], indirect=True)
def test_encrypted_nothing_is_readable_and_a_missing_or_wrong_key_is_an_error(box):
    box.session().turn("Ship the quince")
    box.cli("flush")
    box.cli("backup")
    assert files_holding(box.home.path, "quince") == files_holding(box.home.path, "Tuesdays") == []
    assert "Ship the quince" in box.session().start().context + box.cli("export")
    box.cli("stop")
    key = (box.folder / "key").rename(box.folder / "elsewhere").read_text()
    assert "key is not in" in box.run("status").stderr
    assert "key is not in" in box.session().start().line
    (box.folder / "key").write_text("another")
    assert "does not open it" in box.run("status").stderr
    assert list(box.home.path.glob("damaged-*")) == []
    (box.folder / "key").write_text(key)
    box.cli("decrypt")
    assert "backtrail.db" in files_holding(box.home.path, "quince")
    assert "quince" in box.cli("search", "quince")
