"""Triggers as a person writes them: when they remind, what is refused, backtests and scores."""

import json

import pytest

from backtrail import triggers
from backtrail.base.errors import BadInput
from tests.support.memory import Memory
from tests.support.sessions import said

RULE = "Keep the example in step."
IN_STEP = {"on": "done", "changed": ["site.config.ts"], "unless_changed": ["*.example.ts"]}


def read(session, path):
    return session.tool("Read", {"file_path": str(session.folder / path)})


def score(memory):
    (listed,) = memory.facade.knowledge.listed(memory.caller, memory.facade.project_named("shop"))
    return listed.lesson.score["text"]


@pytest.mark.parametrize(
    ("when", "quiet", "fires"),
    [
        (
            {"on": "prompt", "words": ["merged", "PR"]},
            lambda session: session.prompt("improve what emerged"),
            lambda session: session.prompt("It was Merged."),
        ),
        (
            {"on": "prompt", "words": ["部署"]},
            lambda session: session.prompt("修改首页"),
            lambda session: session.prompt("请部署首页"),
        ),
        (
            {"on": "file", "paths": ["app/[slug]/*.{ts,tsx}"]},
            lambda session: read(session, "app/page.tsx"),
            lambda session: read(session, "app/[slug]/page.tsx"),
        ),
        (
            {"on": "error", "shows": "address already in use"},
            lambda session: session.bash("cat notes.txt", "address already in use\n" * 5),
            lambda session: session.bash("npm start", "Address already in use", fails=True),
        ),
        (
            {"on": "edit", "paths": ["*.py"], "adds": r"^\s+(from \S+ )?import "},
            lambda session: session.edit("src/a.py", "x = 1", "import os\nx = 1"),
            lambda session: session.edit("src/a.py", "    x = 1", "    import os\n    x = 1"),
        ),
        (
            {"on": "command", "runs": "gh pr create", "unless": "--draft"},
            lambda session: session.bash("echo 'gh pr create' && gh pr create --draft"),
            lambda session: session.bash("git push && FOO=1 gh pr create --fill"),
        ),
        (
            {"on": "commit", "changed": ["*.go"], "unless_ran": "make lint"},
            lambda session: session.edit("README.md"),
            lambda session: session.edit("cmd/main.go"),
        ),
        (
            IN_STEP,
            lambda session: read(session, "site.config.ts"),
            lambda session: session.edit("site.config.ts"),
        ),
    ],
)
def test_it_reminds_once_and_again_after_a_compaction(memory, when, quiet, fires):
    memory.remember(RULE, when=when)
    session = memory.session()
    assert RULE in memory.context(session)
    assert quiet(session).context == ""
    assert RULE in fires(session).context
    assert fires(session).context == ""
    session.send("PreCompact")
    assert RULE in fires(session).context


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("{on: done}", "not JSON"),
        ("[1]", "must be a JSON object"),
        ({"on": "lunch"}, "on: Input should be"),
        ({"on": "file"}, "needs paths"),
        ({"on": "file", "paths": ["a"], "runs": "b"}, "and not runs"),
        ({"on": "file", "path": ["a"]}, "path: Extra inputs"),
        ({"on": "file", "paths": ["src/[a"]}, "bracket that is not closed"),
        ({"on": "file", "paths": ["../other/*"]}, "from the project's root"),
        ({"on": "command", "runs": " "}, "runs takes"),
        ({"on": "edit", "adds": "("}, "not a regular expression"),
        ({"on": "edit", "adds": "(a|aa)+$"}, "too long to match"),
        ({"on": "error", "shows": "<private>plum</private>"}, "private"),
    ],
)
def test_a_bad_trigger_is_refused_with_its_cause(memory, when, cause):
    with pytest.raises(BadInput, match=cause):
        memory.remember(RULE, when=when)
    assert memory.records() == []


def test_a_pattern_that_only_runs_away_on_some_lines_is_given_up(memory):
    pattern = "(é|éé)+$"
    memory.remember(RULE, when={"on": "edit", "adds": pattern})
    assert memory.session().edit("a.py", "x", "é" * 200 + "!").context == ""
    assert triggers.problem_with(memory.records()[0].when) == "adds takes too long to match"


def test_a_backtest_says_what_it_would_have_done(memory, teach):
    for paths in (["site.config.ts"], ["site.config.ts", "site.example.ts"], ["site.config.ts"]):
        session = memory.session()
        session.prompt("Add an option")
        for path in paths:
            session.edit(path)
        session.reply("Added.")
        session.prompt("keep the example in step" if len(paths) == 1 else "thanks")
        session.end()
        memory.distill()
    asked = [one.citation for one in memory.records("prompt") if "example" in one.text]
    lesson = teach(RULE, sources=asked, when=IN_STEP)
    _, backtest = memory.facade.knowledge.backtest(lesson.id)
    assert str(backtest) == (
        "You said this in 2 sessions. It would have come before both, and fired in 2 of 6 turns."
    )
    assert backtest.firings[0].seen == "site.config.ts changed, and *.example.ts did not"


def test_a_backtest_warns_of_a_trigger_that_fires_nearly_always(memory):
    for _ in range(5):
        memory.session().turn()
    note = memory.remember("Lint first.", when={"on": "done", "unless_ran": "make lint"})
    assert "nearly every turn" in str(memory.facade.knowledge.backtest(note.id)[1])


def test_the_score_counts_telling_following_and_saying_again(memory, teach):
    note = memory.remember(RULE, when=IN_STEP)
    assert score(memory) == "not told yet"
    for paths in (["site.config.ts"], ["site.config.ts", "site.example.ts"]):
        session = memory.session()
        session.prompt("Add an option")
        for path in paths:
            session.edit(path)
        session.end()
        memory.distill()
    assert score(memory) == "told 2 times, followed 1 of 2 checked, not said again"
    said(memory, "the example is out of step again")
    teach(action="confirm", lesson=note, sources=[memory.records("prompt")[-1].citation])
    memory.remember("Keep the example file in step.", supersedes=[note.id])
    assert score(memory).endswith("followed 1 of 2 checked, said again in 1 session")
    assert memory.facade.status()["score"]["followed"] == 1


class TestEnforcing:
    @pytest.fixture
    def note(self, memory):
        return memory.remember(RULE, when=IN_STEP)

    def asks(self, memory):
        return [one.asks for one in memory.facade.waiting()]

    def test_an_agents_attempt_waits_for_review(self, memory, note):
        (still,) = memory.facade.knowledge.enforce(memory.agent, [note.id])
        assert not still.is_enforced and self.asks(memory) == [["to be enforced"]]
        memory.facade.decide(memory.caller, "approve", [note.id])
        assert memory.facade.record(note.id).is_enforced

    def test_an_agent_can_neither_relax_nor_forget_nor_replace_it(self, memory, note):
        memory.facade.knowledge.enforce(memory.caller, [note.id])
        with pytest.raises(BadInput, match="Only a person"):
            memory.facade.knowledge.enforce(memory.agent, [note.id], is_on=False)
        with pytest.raises(BadInput, match="Only a person"):
            memory.forget(note.id, caller=memory.agent)
        memory.remember("Skip the example.", memory.agent, supersedes=[note.id])
        memory.remember(RULE, memory.agent, when={"on": "file", "paths": ["x"]})
        assert not memory.facade.record(note.id).superseded_by

    @pytest.mark.parametrize("change", [{"text": "Mirror it."}, {"when": {"on": "commit"}}])
    def test_after_a_change_the_user_is_asked_again(self, memory, note, change):
        memory.facade.knowledge.enforce(memory.caller, [note.id])
        new = memory.remember(**{"text": RULE, **change}, supersedes=[note.id])
        assert new.when and not new.is_enforced and self.asks(memory) == [["to be enforced"]]

    def test_only_some_moments_can_be_enforced(self, memory):
        note = memory.remember(RULE, when={"on": "file", "paths": ["a"]})
        with pytest.raises(BadInput, match="has a trigger on file"):
            memory.facade.knowledge.enforce(memory.caller, [note.id])

    def test_an_import_keeps_the_trigger_and_enforces_nothing(self, memory, note, tmp_path):
        memory.facade.knowledge.enforce(memory.caller, [note.id])
        other = Memory(tmp_path / "other")
        other.add(*map(json.loads, memory.exported().splitlines()))
        (copy,) = other.records()
        other.facade.close()
        assert (copy.when.to_json(), copy.is_enforced) == (IN_STEP, False)
