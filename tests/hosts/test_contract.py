"""What holds for every host, over the payloads recorded in tests/samples/<its name>/."""

import json

import pytest

from backtrail.base.home import Home
from backtrail.events.event import Envelope, Event
from backtrail.hosts.registry import HOSTS, is_an_agents_shell, read_hook
from tests.support.payloads import SAMPLES
from tests.support.sandbox import ROOT, HookOutput

RECORDED = [path for name in HOSTS for path in sorted((SAMPLES.parent / name).glob("*.json"))]
each_payload = pytest.mark.parametrize("path", RECORDED, ids=lambda p: f"{p.parent.name}/{p.stem}")
each_host = pytest.mark.parametrize("name", HOSTS)


@pytest.fixture
def read(tmp_path):
    def event_of(path, event_id="first"):
        envelope = Envelope(event_id, 1e9, {"BACKTRAIL_AGENT": path.parent.name})
        return read_hook(Home(tmp_path), envelope, json.loads(path.read_text()))

    return event_of


def recorded(name):
    return [path for path in RECORDED if path.parent.name == name]


@each_payload
def test_a_payload_becomes_an_event_of_its_host_session_and_folder(read, path):
    payload, event = json.loads(path.read_text()), read(path)
    assert event.agent == path.parent.name
    assert (event.session, event.cwd) == (
        payload["session_id"],
        payload.get("cwd", "/home/dev/shop"),
    )


@each_payload
def test_its_event_comes_back_whole_from_the_spool(read, path):
    event = read(path)
    assert Event.loads(event.dumps()) == event


@each_host
def test_a_payload_that_is_sent_again_names_the_same_record(read, name):
    def uids(event_id):
        return [entry.uid for path in recorded(name) if (entry := read(path, event_id).entry)]

    assert all(uids("first"))
    assert uids("first") == uids("second")


@each_host
def test_the_samples_make_a_whole_session(read, name):
    events = list(map(read, recorded(name)))
    assert {event.action for event in events} >= {"start", "prompt", "tool", "reply", "end"}
    assert {e.entry.call.action for e in events if e.entry and e.entry.call} >= {"run", "edit"}


@each_host
def test_only_a_prompt_is_the_users(read, name):
    events = [event for event in map(read, recorded(name)) if event.entry]
    assert {event.action for event in events if event.entry.origin == "user"} == {"prompt"}


@each_host
def test_a_tools_text_is_the_rendering_of_its_call(read, name):
    entries = [e.entry for e in map(read, recorded(name)) if e.action == "tool" and e.entry]
    assert [entry.text for entry in entries] == [entry.call.text for entry in entries]


@each_host
def test_an_edit_names_its_file_from_the_projects_root(read, name):
    entries = [e.entry for e in map(read, recorded(name)) if e.entry and e.entry.call]
    edits = [entry for entry in entries if "i.price * i.qty" in str(entry.call.diffs)]
    assert {use.path for edit in edits for use in edit.files if use.changed} == {"cart.py"}
    assert {diff.path for edit in edits for diff in edit.call.diffs} == {"cart.py"}


@pytest.mark.parametrize("name", sorted(HOSTS.keys() - {"copilot", "cursor"}))  # which differ
def test_an_answer_has_its_line_for_the_user_and_its_context_for_the_model(name):
    said = HookOutput.parse(HOSTS[name].answer("SessionStart", "the context", "the line"))
    assert (said.context, said.line) == ("the context", "the line")


@each_host
def test_each_hook_names_one_of_our_scripts(name):
    scripts = {path.stem for path in (ROOT / "hooks").glob("*.py")}
    assert {hook.script for hook in HOSTS[name].hooks.values()} <= scripts


@each_host
def test_its_shell_is_known_for_an_agents(name):
    assert is_an_agents_shell(["HOME", HOSTS[name].shell_marks[0]])
    assert not is_an_agents_shell(["HOME"])


@each_host
def test_with_nothing_to_say_a_hook_prints_nothing(name):
    assert HOSTS[name].answer("PostToolUse") == b""
