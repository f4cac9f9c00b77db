"""Backups, recovery and encryption."""

import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from backtrail.store.file import backups, driver, encrypting, keys, restoring
from backtrail.store.file.opening import WrongKey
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


def test_forgetting_reaches_backups_and_a_restore_brings_nothing_back(box):
    box.cli("remember", "The vault is walnut-9083")
    ours = Path(box.cli("backup").strip())
    theirs = shutil.copy(ours, box.folder / "copy.db")
    box.cli("remember", "Later")
    assert "still in" not in box.cli("forget", "m2", "--yes")
    assert files_holding(box.home.path, "walnut") == []
    for backup in (ours, theirs):
        box.cli("restore", backup, "--yes")
        box.start()
        assert box.titles() == ["Deploys go out on Tuesdays"]
    assert box.cli("remember", "Newest", "--json")["id"] == 4
    assert files_holding(box.home.path, "walnut") == []
    assert "not a sound backup" in box.run("restore", box.home.settings, "--yes").stderr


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
    assert found["Deploys go out on Tuesdays"] == 1 and found["Kept"] > 2 and "Lost" not in found
    assert len(list(box.home.path.glob("damaged-*.db"))) == 1
    assert driver.is_encrypted(box.home.database) == (box.folder / "key").exists()


def test_one_backup_a_day_and_the_last_three_stay(memory, monkeypatch):
    memory.remember("Something")
    for hour in range(0, 5 * 24, 12):
        monkeypatch.setattr("time.time", lambda hour=hour: 1_800_000_000 + hour * 3600.0)
        memory.parts.upkeep.hurry()
        while memory.parts.upkeep.step():
            pass
    days = [
        (backups.taken_at(b) - 1_800_000_000) / 86_400
        for b in backups.newest_first(memory.home, memory.clock)
    ]
    assert days == [4, 3, 2]


@pytest.mark.parametrize("box", ["encrypted"], indirect=True)
def test_encrypted_nothing_is_readable_and_a_missing_or_wrong_key_is_an_error(box):
    box.session().turn("Ship the quince")
    box.cli("flush")
    box.cli("backup")
    assert files_holding(box.home.path, "quince") == files_holding(box.home.path, "Tuesdays") == []
    assert "Ship the quince" in box.session().start().context + box.cli("export")
    box.cli("stop")
    key = (box.folder / "key").rename(box.folder / "elsewhere").read_text()
    assert (
        "key is not in" in box.run("status").stderr
        and "key is not in" in box.session().start().line
    )
    (box.folder / "key").write_text("another")
    assert "does not open it" in box.run("status").stderr
    assert list(box.home.path.glob("damaged-*")) == []
    (box.folder / "key").write_text(key)
    box.cli("decrypt")
    assert "backtrail.db" in files_holding(box.home.path, "quince") and "quince" in box.cli(
        "search", "quince"
    )


@pytest.mark.parametrize("box", ["plain"], indirect=True)
def test_without_a_keyring_encrypt_names_the_other_way(box):
    assert "key_file" in box.run("encrypt").stderr and not driver.is_encrypted(box.home.database)


def test_an_interrupted_encrypt_leaves_all_readable_and_the_next_finishes(memory, monkeypatch):
    memory.remember("Tuesdays")
    memory.configure(key_file="key")
    backups.take(memory.home, memory.clock, None, "manual")
    memory.parts.store.close()
    put = backups.put_in_place
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(
            backups, "put_in_place", lambda a, b: 1 / 0 if "manual" in b.name else put(a, b)
        )
        encrypting.convert_all(memory.home, memory.clock, encrypt=True)
    memory.restart()
    assert memory.texts() == ["Tuesdays"]
    memory.parts.store.close()
    assert encrypting.convert_all(memory.home, memory.clock, encrypt=True) == 1
    assert files_holding(memory.home.path, "Tuesdays") == []


def test_a_missing_database_comes_back_from_its_backup(box):
    box.cli("backup"), box.cli("stop")
    box.home.database.unlink()
    assert "The database was lost" in box.cli("status")
    assert box.titles() == ["Deploys go out on Tuesdays"]
    assert box.cli("remember", "Newest", "--json")["id"] > 1


def test_forgetting_reaches_a_renamed_backup_and_leaves_a_strangers_database_alone(box):
    renamed = Path(box.cli("backup").strip()).rename(box.home.backups / "before-upgrade.sqlite")
    with closing(sqlite3.connect(stranger := box.home.backups / "other.db")) as db:
        db.execute("create table theirs (x)")
    before = stranger.read_bytes()
    box.cli("forget", "m1", "--yes")
    with closing(driver.connect(renamed, keys.key_for(box.home, renamed))) as db:
        assert db.execute("select text from records").fetchall() == []
    assert stranger.read_bytes() == before


def test_an_agent_can_neither_restore_nor_purge_and_an_empty_filter_erases_nothing(box):
    backup = box.cli("backup").strip()
    for command in (("restore", backup), ("uninstall", "--purge")):
        assert "Only a person" in box.run(*command, "--yes", env={"CLAUDECODE": "1"}).stderr
    assert "is empty" in box.run("forget", "--project", "shop", "--session", "", "--yes").stderr
    assert box.titles() == ["Deploys go out on Tuesdays"]


def test_a_wrong_key_is_not_taken_for_damage_by_restore(memory):
    plain = shutil.copy(memory.parts.scrubber.back_up(by_hand=True), memory.repo / "plain.db")
    memory.parts.store.close()
    memory.configure(key_file="key")
    encrypting.convert_all(memory.home, memory.clock, encrypt=True)
    (memory.home.path / "key").write_text("0" * 64)
    with pytest.raises(WrongKey):
        restoring.restore(memory.home, memory.clock, plain)
    assert driver.is_encrypted(memory.home.database)


def go_back(memory, backup):
    memory.parts.store.close()
    former = restoring.restore(memory.home, memory.clock, backup)
    memory.restart()
    return former


@pytest.mark.parametrize("by", ["matching", "id", "session", "project"])
def test_forgetting_reaches_what_only_a_backup_holds(memory, tmp_path, by):
    memory.remember("Deploys go out on Tuesdays")
    earlier = memory.parts.scrubber.back_up(by_hand=True)
    (tmp_path / "vault").mkdir()
    session = memory.session(tmp_path / "vault")
    session.prompt("The code is walnut-9083")
    later = go_back(memory, earlier)
    request = {"matching": "WALNUT-9083", "id": 2, "session": session.id, "project": "vault"}[by]
    done = memory.forget(request) if by == "id" else memory.forget(**{by: request})
    assert [heading.title for heading in done.backed_up] == ["The code is walnut-9083"]
    assert files_holding(memory.home.path, "walnut") == []
    go_back(memory, later)
    assert memory.texts() == ["Deploys go out on Tuesdays"]


def test_forgetting_reaches_what_is_hidden_in_a_backup(memory):
    earlier = memory.parts.scrubber.back_up(by_hand=True)
    memory.forget(memory.remember("walnut-9083").id, caller=memory.agent)
    go_back(memory, earlier)
    memory.forget(matching="walnut")
    assert files_holding(memory.home.path, "walnut") == []
