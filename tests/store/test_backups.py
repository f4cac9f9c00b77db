"""Backups, recovery and encryption."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from backtrail.store.file import backups, driver, encrypting, keys, restoring
from backtrail.store.file.opening import WrongKey
from tests.support.sandbox import files_holding


@pytest.fixture(params=["plain", "encrypted"])
def fronts(fronts, request):
    fronts.cli("remember", "Deploys go out on Tuesdays")
    if request.param == "encrypted":
        fronts.configure(key_file=str(fronts.folder / "key"))
        fronts.cli("encrypt")
    return fronts


def test_forgetting_reaches_backups_and_a_restore_brings_nothing_back(fronts):
    fronts.cli("remember", "The vault is walnut-9083")
    ours = Path(fronts.cli("backup").strip())
    theirs = shutil.copy(ours, fronts.folder / "copy.db")
    fronts.cli("remember", "Later")
    assert "still in" not in fronts.cli("forget", "m2", "--yes")
    assert files_holding(fronts.home.path, "walnut") == []
    for backup in (ours, theirs):
        fronts.cli("restore", backup, "--yes")
        fronts.start()
        assert fronts.titles() == ["Deploys go out on Tuesdays"]
    assert fronts.cli("remember", "Newest", "--json")["id"] == 4
    assert files_holding(fronts.home.path, "walnut") == []


def test_one_backup_a_day_and_the_last_three_stay(memory):
    memory.remember("Something")
    start = memory.clock.now()
    for hour in range(0, 5 * 24, 12):
        memory.clock.ahead = hour * 3601
        memory.tidy()
    kept = backups.newest_first(memory.home, memory.clock)
    assert [round((backups.taken_at(one) - start) / 86_400, 1) for one in kept] == [4, 3, 2]


@pytest.mark.parametrize("fronts", ["plain"], indirect=True)
def test_without_a_keyring_encrypt_names_the_other_way(fronts):
    assert "key_file" in fronts.run("encrypt").stderr
    assert not driver.is_encrypted(fronts.home.database)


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


def test_a_missing_database_comes_back_from_its_backup(fronts):
    fronts.cli("backup"), fronts.cli("stop")
    fronts.home.database.unlink()
    assert "The database was lost" in fronts.cli("status")
    assert fronts.titles() == ["Deploys go out on Tuesdays"]
    assert fronts.cli("remember", "Newest", "--json")["id"] > 1


def test_forgetting_reaches_a_renamed_backup_and_leaves_a_strangers_database_alone(fronts):
    renamed = Path(fronts.cli("backup").strip()).rename(
        fronts.home.backups / "before-upgrade.sqlite"
    )
    with closing(sqlite3.connect(stranger := fronts.home.backups / "other.db")) as db:
        db.execute("create table theirs (x)")
    before = stranger.read_bytes()
    fronts.cli("forget", "m1", "--yes")
    with closing(driver.connect(renamed, keys.key_for(fronts.home, renamed))) as db:
        assert db.execute("select text from records").fetchall() == []
    assert stranger.read_bytes() == before


def test_an_agent_can_neither_restore_nor_purge(fronts):
    backup = fronts.cli("backup").strip()
    for command in (("restore", backup), ("uninstall", "--purge")):
        assert "Only a person" in fronts.run(*command, "--yes", env={"CLAUDECODE": "1"}).stderr
    assert fronts.titles() == ["Deploys go out on Tuesdays"]


def test_an_empty_filter_erases_nothing(fronts):
    assert "is empty" in fronts.run("forget", "--project", "shop", "--session", "", "--yes").stderr
    assert fronts.titles() == ["Deploys go out on Tuesdays"]


def test_a_file_that_is_no_backup_is_not_restored(fronts):
    assert "not a sound backup" in fronts.run("restore", fronts.home.settings, "--yes").stderr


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
