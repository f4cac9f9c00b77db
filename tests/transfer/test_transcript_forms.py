"""Transcripts as the clients leave them."""

import json
import os
import re
import time
from collections import Counter

import pytest

from backtrail.base.errors import BadInput
from backtrail.base.system.locks import locked
from backtrail.base.uids import stable_uid
from backtrail.curate import forgetting
from backtrail.curate.forget_plan import ForgetRequest
from backtrail.hosts.history import zstd
from backtrail.store import tombstones
from backtrail.store.migrations import release_0_2
from backtrail.transfer.transcript_replay import Replayer
from tests.support.sandbox import files_holding
from tests.support.transcribing import DECLINED, Client

OBSERVED = "<observed_from_primary_session>\n  <user_request>walnut9083</user_request>"


@pytest.fixture
def past(memory):
    return Client(memory, has_hooks=False)


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def sent(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, **fields}}


def turn(key, prompt, *rows):
    return [event("task_started", turn_id=key), event("user_message", message=prompt), *rows]


def call(name, arguments, output=None):
    asked = sent(
        "function_call", name=name, call_id=str(arguments), arguments=json.dumps(arguments)
    )
    answered = sent("function_call_output", call_id=str(arguments), output=output)
    return [asked, answered] if output else [asked]


def rollout(memory, *rows, **meta):
    first = {"type": "session_meta", "payload": {"id": "s", "cwd": str(memory.repo), **meta}}
    stamped = (
        row | {"timestamp": f"2026-03-14T09:{number:02}:00Z"}
        for number, row in enumerate([first, *rows])
    )
    (path := memory.repo.parent / "rollout-1.jsonl").write_text("\n".join(map(json.dumps, stamped)))
    return path


def test_rows_that_share_a_line(memory, past):
    past.prompt("Make the jam")
    past.reply("Made.")
    past.path.write_text(past.path.read_text().replace("\n", "\0", 1))
    assert memory.load(past.path).errors == []
    assert memory.texts("prompt", "reply") == ["Make the jam", "Made."]


def test_a_file_that_gives_no_record_is_named(memory, past):
    past.row("summary")
    (error,) = memory.load(past.path.parent).errors
    assert str(past.path) in error


def test_a_command_is_a_prompt_only_if_the_agent_works_on_it(memory, past):
    for name, argument in (("model", "haiku"), ("goal", "feed the marten")):
        past.prompt(f"<command-name>/{name}</command-name><command-args>{argument}</command-args>")
        past.row("user", "<local-command-stdout>Set.</local-command-stdout>")
    past.reply("Fed.")
    memory.load(past.path)
    assert memory.texts("prompt") == ["/goal feed the marten"]


def test_a_call_that_never_got_a_result_was_interrupted(memory, past):
    past.prompt("Boil")
    past.use("Bash", {"command": "boil"})
    past.prompt("Are you there?")
    memory.load(past.path)
    assert [record.title for record in memory.records("tool")] == ["Interrupted: $ boil"]


@pytest.mark.parametrize("folder", ["shop", ".claude-mem/observer-sessions"])
def test_another_tools_background_session_is_no_work(memory, tmp_path, folder):
    observer = Client(memory, tmp_path / folder, has_hooks=False)
    observer.prompt(f"You watch.\n\n{OBSERVED}" if folder == "shop" else "Sum up walnut9083")
    observer.reply("<observation>walnut9083</observation>")
    assert memory.load(observer.path).skipped == {"of another tool's background session": 2}
    assert files_holding(memory.home.path, "walnut9083") == []


def test_a_message_that_0_1_filed_under_another_turn_stays_forgotten(memory, past):
    past.prompt("Make the jam")
    queued = {"type": "queued_command", "prompt": "use walnut9083"}
    past.row("attachment", "", attachment=queued, promptId=None)
    uid = stable_uid(
        "claude-code", past.session.id, "prompt", None, past.last_row, queued["prompt"]
    )
    with memory.parts.store.writing() as db:
        tombstones.bury(db, uid)
    memory.load(past.path)
    assert memory.texts("prompt") == ["Make the jam"]


def test_what_0_1_took_for_the_users_or_for_a_failure_is_corrected(memory):
    texts = ["Hello", "<teammate-message>Push</teammate-message>", "[SYSTEM NOTIFICATION] Done"]
    declined = {"title": "Failed: $ rm", "text": f"$ rm\n---\n{DECLINED}", "failed": True}
    memory.add(*({"kind": "prompt", "text": text} for text in texts), {"kind": "tool", **declined})
    assert [record.origin for record in memory.records("prompt")] == ["user", "outside", "agent"]
    with memory.parts.store.writing() as db:
        db.execute("update records set origin = 'user' where kind = 'prompt'")
        release_0_2.m014_speakers(db)
    assert [record.origin for record in memory.records("prompt")] == ["user", "outside", "agent"]
    assert [(r.title, r.failed) for r in memory.records("tool")] == [("Declined: $ rm", False)]


def test_what_is_said_within_a_turn_of_codex(memory):
    question = {"id": "jar", "question": "Which jar?"}
    answer = json.dumps({"answers": {"jar": {"answers": ["Glass"]}}})
    rows = [
        event("agent_message", message="The lid is too small for this jar."),
        *call("exec_command", {"cmd": "rm lids"}, "exec command rejected by user"),
        *call("request_user_input", {"questions": [question]}, answer),
        event("item_completed", item={"type": "Plan", "text": "# Seal the jars\n1. Boil"}),
        *call("exec_command", {"cmd": "boil"}, "Wall time: 3.0 seconds\naborted by user"),
        *call("exec_command", {"cmd": "stir"}),
        event("turn_aborted"),
    ]
    memory.load(rollout(memory, *turn("t1", "Make the jam", *rows)))
    assert [(r.role, r.title) for r in memory.records("prompt", "reply", "tool")] == [
        (None, "Make the jam"),
        ("narration", "The lid is too small for this jar."),
        (None, "Declined: $ rm lids"),
        ("answer", "Glass (Asked: Which jar?)"),
        ("plan", "Plan (proposed): Seal the jars"),
        (None, "Interrupted: $ boil"),
        (None, "Interrupted: $ stir"),
    ]


def test_a_packed_rollout_with_a_rollback(memory):
    rows = [*turn("t1", "Wash"), *turn("t2", "Use tins"), event("thread_rolled_back", num_turns=1)]
    plain = rollout(memory, *rows, *turn("t3", "Use glass"))
    (packed := plain.with_suffix(".jsonl.zst")).write_bytes(zstd.compress(plain.read_bytes()))
    assert memory.load(packed).errors == [] and memory.texts("prompt") == ["Wash", "Use glass"]
    packed.write_bytes(packed.read_bytes()[:40])
    with pytest.raises(BadInput, match="cannot be unpacked"):
        memory.load(packed)


def test_a_fork_of_codex_does_not_repeat_its_parent(memory):
    memory.load(rollout(memory, *turn("t1", "Wash")))
    parents = {"type": "session_meta", "payload": {"id": "s"}}
    memory.load(rollout(memory, parents, *turn("t1", "Wash"), *turn("t2", "Dry"), id="fork"))
    assert [(r.session, r.text) for r in memory.records("prompt")] == [
        ("s", "Wash"),
        ("fork", "Dry"),
    ]


@pytest.mark.parametrize("forked_at", ["03-14T10:", "04-10T09:"])
def test_a_fork_of_codex_is_read_after_its_parent(memory, tmp_path, forked_at):
    parent_id = "019b2f3c-1111-7222-8333-444455556666"
    (folder := tmp_path / "sessions").mkdir()
    rows = turn("t2", "Go on", event("agent_message", message="The code is walnut9083."))
    fork = rollout(memory, *rows, id="fork", forked_from_id=parent_id).read_text()
    (folder / "rollout-fork.jsonl").write_text(fork.replace("03-14T09:", forked_at))
    os.utime(folder / "rollout-fork.jsonl", (1, 1))
    parent = rollout(memory, *turn("t1", "Open it <private>walnut9083</private>"), id=parent_id)
    parent.rename(folder / f"rollout-{parent_id}.jsonl")
    memory.load(folder)
    assert memory.texts("reply") == ["The code is [private]."]


def test_codexs_own_helpers_are_no_work(memory):
    path = rollout(memory, *turn("t1", "Sum up"), source={"internal": "memory_consolidation"})
    assert memory.load(path).added == 0


def test_the_oldest_form_of_codex(memory, tmp_path):
    def said(role, text):
        return {"type": "message", "role": role, "content": [{"text": text}]}

    rows = [
        {"id": "s", "timestamp": "2025-08-20T09:00:00Z", "instructions": None},
        {"record_type": "state"},
        said("user", f"<environment_context>\n<cwd>{memory.repo}</cwd>\n</environment_context>"),
        said("user", "Make the jam"),
        *(row["payload"] for row in call("shell", {"command": ["ls"]}, "jars")),
        said("assistant", "Made."),
    ]
    (tmp_path / "rollout.jsonl").write_text("\n".join(map(json.dumps, rows)))
    memory.load(tmp_path / "rollout.jsonl")
    assert memory.texts("prompt", "tool", "reply") == ["Make the jam", "$ ls\n---\njars", "Made."]
    assert {record.project for record in memory.records()} == {"shop"}


@pytest.mark.parametrize("order", [1, -1])
def test_a_session_that_goes_on_under_its_parents_prompt_id_is_no_fork(memory, order):
    planning, building = Client(memory, has_hooks=False), Client(memory, has_hooks=False)
    planning.prompt("Plan the refunds")
    planning.reply("Here is the plan.")
    building.turn = planning.turn
    building.row("user", "Implement the following plan:\n\n# Refunds")
    building.bash("pytest")
    building.reply("Refunds work.")
    for client in (planning, building)[::order]:
        memory.load(client.path)
    assert len(memory.records("prompt", "reply", "tool")) == 5


def test_a_transcript_is_read_again_only_if_something_has_changed(memory, monkeypatch):
    rows = turn("a", "feed the marten", *call("shell", {"command": ["ls"]}, "cage"))
    path, reads, replay = rollout(memory, *rows), [], Replayer.replay
    monkeypatch.setattr(Replayer, "replay", lambda *given: reads.append(replay(*given)))
    memory.configure(skip_tools=["*"])
    first, again = memory.load(path), memory.load(path)
    assert (len(reads), again.added, again.sessions) == (1, 0, {"s"})
    assert again.skipped == first.skipped + Counter({"already here": first.added})

    memory.configure(skip_tools=[])
    assert memory.load(path).added == 1
    assert memory.load(rollout(memory, *rows, *turn("b", "and the stoat"))).added == 1
    memory.facade.forget(memory.caller, ForgetRequest(ids=[memory.records("tool")[0].id]))
    assert memory.load(path).skipped["forgotten or expired"] == 1


@pytest.mark.parametrize("has_dated_ids", [True, False])
def test_a_fork_of_codex_that_is_read_first_leaves_its_parent_the_turn(memory, has_dated_ids):
    def named(number):
        return f"01a2cf6d-000{number}-7000-8000-000000000000" if has_dated_ids else f"id{number}"

    copied = turn(named(2), "Wash", event("agent_message", message="Washed."))
    parents = {"type": "session_meta", "payload": {"id": named(1)}}
    path = rollout(memory, parents, *copied, *turn(named(4), "Dry"), id=named(3))
    path.write_text(re.sub(r"03-14T09:0[0-4]", "03-14T09:04", path.read_text()))
    memory.load(path)
    memory.load(rollout(memory, *copied, id=named(1)))
    found = {(r.session, r.text, time.gmtime(r.at).tm_min) for r in memory.records("prompt")}
    assert found == {(named(1), "Wash", 2), (named(3), "Dry", 6)}


def test_a_rollout_whose_talk_is_only_in_what_the_model_was_sent(memory):
    def said(role, text):
        return sent("message", role=role, content=[{"text": text}])

    rows = [
        said("developer", "Be careful."),
        said("user", "# AGENTS.md instructions for shop"),
        said("user", "<environment_context><cwd>/elsewhere</cwd></environment_context>"),
        said("user", "Make the jam"),
        *call("shell", {"command": ["ls"]}, "jars"),
        said("assistant", "Made."),
        said("user", "Label it"),
    ]
    memory.load(rollout(memory, *rows))
    texts = ["Make the jam", "$ ls\n---\njars", "Made.", "Label it"]
    assert memory.texts("prompt", "tool", "reply") == texts


@pytest.mark.parametrize("what", ["project", "session"])
def test_a_project_is_not_forgotten_under_a_running_import(memory, monkeypatch, what):
    monkeypatch.setattr(forgetting, "IMPORT_PATIENCE", 0.1)
    (session := memory.session()).turn()
    request = {what: "shop" if what == "project" else session.id}
    with locked(memory.home.importing, shared=True), pytest.raises(BadInput, match="An import"):
        memory.forget(**request)
    assert memory.forget(**request).outcome == "erased"
