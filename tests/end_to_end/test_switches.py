"""What is private, paused or excluded reaches no file, by the worker or by the spool."""

import pytest

from backtrail.events import spool
from tests.events.test_pausing import moved, pause_as_0_1_0
from tests.privacy.test_redaction import TOKENS
from tests.support.payloads import repository
from tests.support.sandbox import files_holding


def play_secrets(session):
    session.prompt("rotate the deploy key")
    session.bash("cat .env", f"DEPLOY={TOKENS[3]}\n" + "filler line\n" * 900)
    session.reply("Rotated.")
    session.prompt("ship it <private>plum-4471</private>")
    session.bash("echo plum-4471", "plum-4471")
    session.reply("Shipped with PLUM-4471.")
    session.prompt("rotate the queue key <private>quince-9083")


def assert_no_secret(folder, model):
    for secret in ("plum-4471", "quince-9083", TOKENS[3][-12:]):
        assert files_holding(folder, secret) == []
        assert not any(secret.lower() in asked.text.lower() for asked in model.requests)


def test_no_secret_reaches_the_disk_or_the_model(box, model):
    box.configure(**model.settings())
    box.start()
    play_secrets(box.session())
    box.cli("flush")
    assert "Shipped with [private]." in box.titles()
    assert len(model.about_turns) == 3 < len(model.requests)
    assert_no_secret(box.home.path, model)


def test_nor_by_way_of_the_spool(box, model):
    box.configure(**model.settings())
    with box.hold_start():
        play_secrets(box.session())
        assert len(spool.waiting(box.home)) == 7
        assert_no_secret(box.home.path, model)
    box.cli("flush")
    prompts = ["rotate the deploy key", "ship it", "rotate the queue key"]
    assert box.titles(type="prompt") == prompts
    assert_no_secret(box.home.path, model)


@pytest.mark.parametrize("has_worker", [True, False])
def test_every_off_switch_holds_on_both_paths(box, has_worker):
    other = box.folder / "secret-client"
    other.mkdir()
    box.configure(excluded_projects=["secret-*"], skip_tools=["Bash"])
    box.start()
    box.session().prompt("kept before")

    def fire(action):
        if has_worker:
            return action()
        box.cli("stop")
        with box.hold_start():
            return action()

    fire(lambda: box.session(other).prompt("walnut excluded"))
    fire(lambda: box.session().bash("echo walnut skipped"))
    fire(lambda: box.session(BACKTRAIL_DISABLE="1").prompt("walnut disabled"))
    for option in ([], ["--project", "shop"]):
        box.cli("pause", *option)
        fire(lambda: box.session().prompt("walnut paused"))
        started = fire(lambda: box.session().start())
        assert "resume" in started.line
        assert not started.context
        box.cli("resume", *option)
    fire(lambda: box.session().prompt("kept after"))
    assert files_holding(box.home.path, "walnut") == []
    box.cli("flush")
    assert box.titles(type="prompt") == ["kept before", "kept after"]


@pytest.mark.parametrize("is_of_0_1_0", [False, True])
def test_nothing_of_a_moved_checkout_is_written_while_the_worker_is_down(box, is_of_0_1_0):
    box.start()
    box.session().prompt("kept before")
    box.cli("pause", "--project", "shop")
    box.cli("stop")
    if is_of_0_1_0:
        pause_as_0_1_0(box.home, box.repo)
    box.repo = moved(box.repo)
    with box.hold_start():
        box.session().prompt("walnut")
        assert "resume --project shop" in box.session().start().line
        box.session(repository(box.folder / "other")).prompt("kept elsewhere")
        box.cli("resume")
    assert files_holding(box.home.path, "walnut") == []
    box.cli("flush")
    assert box.titles(type="prompt", project="*") == ["kept before", "kept elsewhere"]
