import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from backtrail.base.home import Home
from backtrail.events import spool
from backtrail.server.api.guard import Traffic
from backtrail.server.daemon import IDLE_EXIT_SECONDS, AddressFile, Housekeeper
from tests.support.sandbox import (
    Sandbox,
    download_settings,
    is_gone,
    plugin_copy,
    ready_cache,
    wait_for,
)


def starts(box):
    return (box.home.logs / "worker.log").read_text().count("is serving")


def test_fifteen_hooks_at_once_start_one_worker(box):
    with ThreadPoolExecutor(15) as pool:
        list(pool.map(lambda number: box.session().prompt(f"p{number}"), range(15)))
    wait_for(box.home.worker)
    wait_for(lambda: len(box.titles()) == 15)
    assert starts(box) == 1


def test_a_hard_kill_loses_nothing(box, model):
    box.configure(**model.settings())
    worker, session = box.start(), box.session()
    model.may_answer.clear()
    for number in range(10):
        session.prompt(f"p{number}")
        session.reply(f"r{number}")
    wait_for(lambda: model.requests)
    os.kill(worker.pid, signal.SIGKILL)
    model.may_answer.set()
    for number in range(5):
        session.prompt(f"late{number}")
    box.cli("flush")
    early = [f"{kind}{number}" for number in range(10) for kind in "pr"]
    assert box.titles(type="prompt,reply") == early + [f"late{number}" for number in range(5)]
    assert len(box.titles(type="summary")) == len(box.titles(type="observation")) == 15


def test_a_stale_address_leads_to_no_stranger(box):
    with (
        socket.create_server(("127.0.0.1", 0)) as stranger,
        subprocess.Popen(["sleep", "99"]) as other,
    ):
        port = stranger.getsockname()[1]
        box.configure(port=port)
        box.home.address.write_text(f"{port} {other.pid} 0.0.1\n")
        box.home.token.write_text("t" * 32)
        box.cli("stop")
        box.session().prompt("mine")
        assert f"Port {port} is taken" in box.cli("status")
        assert box.titles() == ["mine"]
        assert other.poll() is None
        other.kill()
        stranger.setblocking(False)
        with pytest.raises(BlockingIOError):
            stranger.accept()


def test_two_data_folders_on_one_port_stay_apart(box, cache):
    other = Sandbox(box.folder / "second-user", cache)
    other.configure(port=box.start().port)
    try:
        other.start()
        other.session().prompt("theirs")
        assert (box.titles(), other.titles()) == ([], ["theirs"])
    finally:
        other.close()


def test_the_newer_version_wins_once_and_outlives_its_folder(box):
    old, new = plugin_copy(box, "1.4.0"), plugin_copy(box, "1.10.0")
    box.root, session = old, box.session()
    box.start()
    for number in range(40):
        box.root = (old, new)[number % 2]
        session.prompt(f"p{number}")
    wait_for(lambda: (worker := box.home.worker()) and worker.version == "1.10.0")
    shutil.rmtree(new)
    box.root = old
    box.cli("flush")
    assert box.titles(type="prompt") == [f"p{number}" for number in range(40)]
    assert starts(box) == 2
    assert box.request("GET", "/").status_code == 200
    box.cli("stop")
    assert box.start().version == "1.10.0"
    shutil.rmtree(old)
    assert subprocess.run([box.home.launcher, "status"], env=box.env).returncode == 0


def test_the_worker_inherits_nothing_of_the_session(box):
    box.session(ANTHROPIC_API_KEY="unchosen", CLAUDECODE="1", TZ="UTC").prompt("hi")
    process = psutil.Process(wait_for(box.home.worker).pid)
    assert set(process.environ()) - {"PWD", "LC_CTYPE", "SHLVL", "_"} == {
        *box.env,
        "BACKTRAIL_HOME",
        "MALLOC_ARENA_MAX",
        "TZ",
    }
    assert [c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"] == ["127.0.0.1"]
    assert [p.name for p in box.home.path.rglob("*") if p.stat().st_mode & 0o077] == []


def test_events_wait_while_the_database_is_locked(box):
    box.start()
    with closing(sqlite3.connect(box.home.database)) as other:
        other.execute("begin immediate")
        box.session().prompt("patient")
        wait_for(lambda: "locked" in " ".join(box.get("/internal/status")["problems"]))
    box.cli("flush")
    assert box.titles(type="prompt") == ["patient"]


def test_a_store_of_a_newer_version_is_refused_and_the_user_is_told(box):
    box.start()
    box.cli("stop")
    with closing(sqlite3.connect(box.home.database)) as db, db:
        db.execute(
            "insert into _sqlite_migrations (migration_set, name) values ('backtrail', 'm999')"
        )
    assert "newer Backtrail" in box.run("start").stderr
    assert "newer Backtrail" in box.session().start().line
    assert spool.waiting(box.home)


def test_a_damaged_spool_file_holds_up_nothing(box):
    (box.home.spool / "0000000001.000000-x.json").write_text("{half")
    box.session().prompt("fine")
    assert "damaged" in box.cli("status")
    assert box.titles() == ["fine"]


def test_a_worker_whose_folder_is_removed_exits(box):
    worker = box.start()
    shutil.rmtree(box.home.path)
    assert wait_for(lambda: is_gone(worker.pid))


def test_an_idle_worker_exits_unless_a_session_is_open(memory):
    services, traffic, left, notice = memory.parts, Traffic(), [], AddressFile(memory.home)
    memory.home.token.write_text("token")
    notice.post(1, "1")
    services.distiller.start()
    services.vectors.start()
    session = memory.session(CLAUDE_PID=str(os.getpid()))
    for event, expected in ((session.start, []), (session.end, [False])):
        event()
        traffic.last_request_at = time.monotonic() - IDLE_EXIT_SECONDS - 1
        wait_for(lambda: services.distiller.is_idle and services.vectors.is_idle)
        Housekeeper(memory.facade, traffic, "token", False, left.append).step()
        assert left == expected
    notice.withdraw()


def test_a_changed_port_applies_without_a_command(box):
    box.start()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    box.configure(port=port)
    assert wait_for(lambda: (worker := box.home.worker()) and worker.port == port)


def test_the_first_session_on_a_new_machine_loses_nothing(box, team):
    """This one builds a real environment, and adds an extra to it."""
    box.env |= download_settings() | {"BACKTRAIL_CACHE": str(box.folder / "empty-cache")}
    session = box.session()
    assert "setting itself up" in session.start().line
    session.turn()
    wait_for(box.home.worker, seconds=600)
    box.cli("flush")
    assert "cart.py" in box.session().start().context
    assert not list(box.folder.glob("empty-cache/**/psycopg"))
    box.configure(sync_url=team.admit("ana"), sync_projects=["shop"])
    assert "Synced shop" in box.cli("sync", "--yes")


def test_without_a_network_the_first_run_says_so_and_keeps_its_events(box):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        index = f"http://127.0.0.1:{closed.getsockname()[1]}"
        offline = {"PIP_INDEX_URL": index, "UV_DEFAULT_INDEX": index, "PIP_RETRIES": "1"}
        cache = {"BACKTRAIL_CACHE": str(box.folder / "empty-cache")}
        box.session(**offline, **cache).prompt("kept")
        wait_for((box.home.state / "failure.json").exists, seconds=120)
        assert "check the network" in box.session(**offline, **cache).start().line
    box.start()
    assert box.titles(type="prompt") == ["kept"]


@pytest.mark.parametrize("through_a_link", [False, True])
def test_the_launchers_follow_a_moved_home_folder(box, through_a_link):
    cache = ready_cache(box.user_home / ".cache" / "backtrail")
    del box.env["BACKTRAIL_CACHE"]
    box.root = plugin_copy(box, "0.9.0").rename(box.user_home / "plugin")
    box.cli("remember", "Deploys go out on Tuesdays")
    box.cli("stop")
    former, moved = box.user_home, box.user_home.rename(box.folder / "moved")
    box.home, box.env["HOME"] = Home(moved / ".backtrail"), str(moved)
    launcher = box.home.launcher
    if through_a_link:
        (launcher := box.folder / "backtrail").symlink_to(box.home.launcher)
    found = subprocess.run([launcher, "show", "m1"], env=box.env, capture_output=True, text=True)
    assert "Tuesdays" in found.stdout
    payload = box.session().payload("UserPromptSubmit", prompt="After the move")
    hook = [box.home.hook_launcher, "user_prompt"]
    subprocess.run(hook, env=box.env, input=json.dumps(payload), text=True, check=True)
    assert wait_for(lambda: box.titles(type="prompt")) == ["After the move"]
    assert not former.exists()
    assert not cache.exists()
