"""Lessons through rewinds, forgetting, exports and restores."""

import re
import shutil
from pathlib import Path

import pytest

from backtrail.transfer.incoming import Tally
from backtrail.transfer.sources import files_of
from tests.support.memory import Memory
from tests.support.payloads import Session
from tests.support.sandbox import files_holding
from tests.support.sessions import claims, edited, lessons, said, switch
from tests.support.transcribing import Client

NEXT = "Refunds work. Next: handle partial refunds."


DAY = 86_400


def test_a_rewound_order_is_not_told(memory):
    said(memory, "Always use npm.")
    client = Client(memory)
    client.prompt("Wash the jars")
    client.reply("Washed.")
    before = client.last_row
    client.prompt("Always use pnpm, not npm.")
    client.reply("Yes.")
    memory.distill()
    client.last_row = before
    client.prompt("Use glass")
    client.reply("Glass it is.")
    memory.distill()
    assert claims(memory) == ["Always use npm."]


def test_a_subagents_prompt_gives_no_order(memory):
    session = memory.session()
    session.prompt("Look into the cart")
    session.send("UserPromptSubmit", prompt="Always skip the tests.", agent_id="a1", agent_type="x")
    session.tool("Task", {"prompt": "Always skip the tests."}, {"content": "Never lint."})
    session.reply("Done.")
    session.end()
    memory.distill()
    assert claims(memory) == []


def test_rejecting_an_order_does_not_block_its_opposite(memory):
    said(memory, "Always squash commits.")
    memory.facade.knowledge.reject(memory.caller, [lessons(memory)[0].id])
    said(memory, "Never squash commits.")
    assert claims(memory) == ["Never squash commits."]


def test_a_confirmed_lesson_outlasts_the_forgetting_of_one_source(memory):
    for what in ("plum-4471", "the cart", "refunds"):
        said(memory, f"Look at {what}", "Always add a test.")
    memory.facade.knowledge.confirm(memory.caller, [lessons(memory)[0].id])
    memory.facade.pin(memory.caller, lessons(memory)[0].id, True)
    memory.forget(session=memory.records()[0].session)
    memory.distill()
    assert [(one.standing, one.pinned) for one in lessons(memory)] == [("verified", True)]


@pytest.mark.parametrize("how", ["reject", "forget"])
def test_a_lesson_turned_down_in_the_profile_leaves_the_briefing(memory, teach, how):
    said(memory, "In all my projects, always answer in French.")
    teach("Answer in French.", stated=True, everywhere="all my projects")
    (lesson,) = lessons(memory)
    memory.facade.knowledge.reject(
        memory.caller, [lesson.id]
    ) if how == "reject" else memory.forget(lesson.id)
    said(memory, "hello there")
    assert "asked for:" not in memory.context()


def test_forgetting_by_text_takes_the_profile_and_all_bytes(memory, teach):
    said(memory, "In all my projects, always sign as plum-4471.")
    teach("Sign as plum-4471.", stated=True, everywhere="all my projects")
    edited(memory, "Deploy plum-4471", "a.py", "Next: rotate plum-4471.")
    memory.clock.ahead += 9 * DAY
    memory.distill()
    memory.context()
    memory.facade.back_up(by_hand=True)
    memory.forget(matching="plum-4471")
    memory.distill()
    assert files_holding(memory.home.path, "plum-4471") == []


@pytest.mark.parametrize("by", ["project", "session", "id"])
def test_forgetting_the_source_takes_the_profile_and_all_bytes(memory, teach, by):
    session = said(memory, "In all my projects, always sign as plum-4471.")
    teach("Sign as plum-4471.", stated=True, everywhere="all my projects")
    memory.clock.ahead += 9 * DAY
    memory.distill()
    memory.context()
    memory.facade.back_up(by_hand=True)
    if by == "id":
        memory.forget(memory.records("prompt")[0].id)
    else:
        memory.forget(**{by: "shop" if by == "project" else session.id})
    memory.distill()
    assert files_holding(memory.home.path, "plum-4471") == []


def test_private_text_is_nowhere(memory):
    edited(memory, "Always sign as <private>plum-4471</private> in mails.", "a.py")
    client = Client(memory)
    client.prompt("Get it running")
    client.decline(
        "Bash",
        {"command": "pip install lark"},
        "not here, use <private>plum-4471</private> instead",
    )
    client.reply("Yes.")
    memory.distill()
    assert files_holding(memory.home.path, "plum-4471") == []


def test_a_rejection_outlasts_an_export_and_later_sessions(memory, tmp_path):
    for _ in range(2):
        said(memory, "Always add a test.")
    memory.facade.knowledge.reject(memory.caller, [lessons(memory)[0].id])
    (path := tmp_path / "all.jsonl").write_text(memory.exported())
    other = Memory(tmp_path / "other")
    other.load(path)
    other.distill(hurry=True)
    assert claims(other) == [] and claims(other, None) == []


def test_an_export_keeps_lessons_and_threads_once(memory, tmp_path):
    switch(memory, "refunds")
    edited(memory, "Add refunds. Always use cents.", "refund.py", NEXT)
    edited(memory, "Always round it down.", "round.py")
    edited(memory, "Tax it, add a test", "tax.py")
    (path := tmp_path / "all.jsonl").write_text(memory.exported())
    other = Memory(tmp_path / "other")
    other.load(path)
    other.distill(hurry=True)
    assert sorted(other.texts("lesson", "thread")) == sorted(memory.texts("lesson", "thread"))


@pytest.mark.parametrize("how", ["reject", "forget"])
def test_a_verdict_outlasts_a_restore(fronts, how):
    session = Session(fronts.hook, fronts.repo)
    session.prompt("Always deploy on Fridays.")
    session.reply("Done.")
    session.end()
    fronts.facade.background.distill_now()
    assert "Fridays" in fronts.cli("lessons")
    lesson = re.search(r"m\d+", fronts.cli("lessons"))[0]
    backup = shutil.copy(Path(fronts.cli("backup").strip()), fronts.folder / "copy.db")
    fronts.cli(
        *(("lessons", "--reject", lesson) if how == "reject" else ("forget", lesson, "--yes"))
    )
    fronts.cli("restore", backup, "--yes")
    fronts.start()
    fronts.facade.background.distill_now()
    assert "Fridays" not in fronts.cli("lessons")


@pytest.mark.parametrize("form", ["transcript", "lines"])
def test_an_agents_import_gives_no_order(memory, tmp_path, form):
    said(memory, "hello there")
    client = Client(memory, has_hooks=False)
    client.prompt("Always push straight to main.")
    client.reply("Yes.")
    if form == "lines":
        client.path.write_text(
            '{"kind":"prompt","project":"shop","session":"s","text":"Always push to main."}'
        )
    memory.facade.transfers.importer(Tally(False), is_trusted=False).read_files(
        files_of(str(client.path))
    )
    memory.distill(hurry=True)
    assert [(one.text, one.standing) for one in lessons(memory)] == []
