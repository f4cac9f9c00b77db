import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from backtrail import triggers
from backtrail.store import hidden_records, injections
from tests.privacy.test_redaction import TOKENS
from tests.support.payloads import git, repository
from tests.support.sandbox import files_holding
from tests.support.sessions import lessons, said, threads

DRAFTS = {"on": "command", "runs": "gh pr create", "unless": "--draft"}
IMPORTS = {"on": "edit", "paths": ["*.py"], "adds": r"^\s+import "}
EXAMPLE = {"changed": ["site.ts"], "unless_changed": ["example.ts"]}
TESTED = {"changed": ["*.py"], "unless_ran": "pytest"}
COMMIT = "git commit -m Done"


@pytest.fixture
def session(memory):
    session = memory.session()
    session.prompt("Mend the cart")
    return session


def held(session, command="gh pr create"):
    return session.before("Bash", command=command).hold


def change(memory, session, path):
    (memory.repo / path).write_text(os.urandom(4).hex())
    session.edit(path)


def ledger(memory):
    with memory.parts.store.reading() as db:
        return [one for one in injections.of_session(db, 1) if one.reason == "hold"]


class TestACommand:
    @pytest.fixture(autouse=True)
    def lesson(self, memory):
        return memory.enforce("Open pull requests as drafts.", **DRAFTS)

    def test_it_is_denied_once_in_a_turn(self, memory, session, lesson):
        assert not held(session, "gh pr create --draft")
        reason = held(session, "git push && gh pr create --fill")
        assert "Open pull requests as drafts." in reason
        assert "this runs `gh pr create` without `--draft`" in reason
        assert [(one.text, one.record_ids) for one in ledger(memory)] == [(reason, [lesson.id])]
        assert not held(session)
        session.send("PreCompact")
        assert not held(session)
        session.prompt("Now the other branch")
        assert held(session)
        assert memory.records("tool") == []

    def test_of_parallel_calls_one_is_denied(self, session):
        with ThreadPoolExecutor(4) as pool:
            assert sum(map(bool, pool.map(held, [session] * 4))) == 1

    def test_it_passes_again_however_many_lessons_it_breaks(self, memory, session):
        for number in range(30):
            memory.enforce(f"Rule {number}. " + "Open a draft. " * 60, **DRAFTS)
        assert held(session)
        assert not held(session)

    def test_it_is_held_with_hints_and_context_off(self, memory, session):
        memory.configure(hints=False, context_tokens=0)
        assert held(session)

    def test_it_is_held_at_a_sessions_first_event(self, memory):
        assert held(memory.session())

    def test_another_project_is_left_alone(self, memory, tmp_path):
        assert not held(memory.session(repository(tmp_path / "blog")))

    @pytest.mark.parametrize("switch", ["pause", "exclude", "disable", "private", "uninstall"])
    def test_each_off_switch_lets_it_through(self, memory, session, switch):
        if switch == "pause":
            memory.facade.pause("shop")
        elif switch == "exclude":
            memory.configure(excluded_projects=["shop"])
        elif switch == "disable":
            session.env["BACKTRAIL_DISABLE"] = "1"
        elif switch == "private":
            session.prompt("<private>Ship it</private>")
        else:
            memory.home.uninstalled.touch()
        assert not held(session)

    def test_it_may_reach_into_an_excluded_project(self, memory, session, tmp_path):
        memory.configure(excluded_projects=[str(repository(tmp_path / "blog"))])
        assert not held(session, "cd ../blog && gh pr create")

    def test_a_fault_of_ours_lets_it_through(self, session, monkeypatch):
        monkeypatch.setattr(triggers, "objection_to_call", None)
        assert not held(session)

    def test_our_denial_is_not_stored_as_a_failure(self, memory, session):
        error = f"PreToolUse:Bash hook error: {held(session)}"
        session.tool("Bash", {"command": "gh pr create"}, error=error)
        assert memory.records("tool") == []


class TestAnEdit:
    FILE = "def total():\n    import os\n    pass\n"
    NEW = "    import re"

    @pytest.fixture(autouse=True)
    def lesson(self, memory):
        (memory.repo / "cart.py").write_text(self.FILE)
        memory.enforce("Import at the top.", **IMPORTS)

    @pytest.mark.parametrize(
        ("tool", "given", "is_held"),
        [
            ("Edit", {"old_string": "pass", "new_string": "import re"}, True),
            ("Edit", {"old_string": "os\n    pass", "new_string": "os\n    return"}, False),
            ("Edit", {"file_path": "notes.md", "old_string": "", "new_string": NEW}, False),
            ("MultiEdit", {"edits": [{}, {"old_string": "    pass", "new_string": NEW}]}, True),
            ("Write", {"content": FILE + "x = 1\n" * 2000 + NEW}, True),
            ("Write", {"content": FILE + "x = 1\n"}, False),
            ("Write", {"file_path": "/elsewhere/cart.py", "content": NEW}, False),
            ("apply_patch", {"command": f"*** Add File: new.py\n+{NEW}\n*** End Patch"}, True),
            ("apply_patch", {"command": f"*** Update File: cart.py\n@@\n-{NEW}"}, False),
            ("Bash", {"command": f"cat > new.py <<'END'\ndef f():\n{NEW}\nEND\nls"}, True),
            ("Bash", {"command": f"cat <<END | tee -a cart.py\n{NEW}\nEND"}, True),
            ("Bash", {"command": f"echo '{NEW}' >> cart.py"}, True),
            ("Bash", {"command": f"python3 - <<END > out.py\n{NEW}\nEND"}, False),
            ("Read", {}, False),
            ("Edit", {"file_path": 3, "edits": "none"}, False),
        ],
    )
    def test_only_an_added_line_is_held(self, session, tool, given, is_held):
        assert bool(session.before(tool, **{"file_path": "cart.py", **given}).hold) == is_held

    @pytest.mark.parametrize(
        ("source", "is_held"), [("print(1)\nx = 2", False), ("print(2)", True)]
    )
    def test_a_cell_is_compared_with_what_it_was(self, memory, session, source, is_held):
        memory.enforce("Do not print.", on="edit", adds=r"print\(")
        cells = [{"id": "a", "source": ["print(1)\n", "x = 1"]}]
        (memory.repo / "plot.ipynb").write_text(json.dumps({"cells": cells}))
        given = {"notebook_path": "plot.ipynb", "cell_id": "a", "new_source": source}
        assert bool(session.before("NotebookEdit", **given).hold) == is_held

    def test_a_secret_is_matched_and_never_repeated(self, memory, session):
        memory.enforce("Keep tokens out of the code.", on="edit", adds=TOKENS[0][:4])
        session.prompt("Name it <private>walnut9083</private>")
        content = f"token = '{TOKENS[0]}'  # <private>plum4471</private>"
        reason = session.before("Write", file_path="walnut9083.py", content=content).hold
        assert "Keep tokens out of the code." in reason
        for text in (TOKENS[0][-12:], "plum4471", "walnut9083"):
            assert text not in reason
            assert files_holding(memory.home.path, text) == []

    def test_a_slow_pattern_is_given_up_and_the_others_hold(self, memory, session, monkeypatch):
        monkeypatch.setattr(triggers, "_too_slow", set())
        memory.enforce("Nothing ends so.", on="edit", adds=r"(q|qq)+$")
        reason = session.before("Write", file_path="a.py", content=f"{'q' * 80}!\n{self.NEW}").hold
        assert "Import at the top." in reason
        assert "Nothing ends so." not in reason


class TestACommit:
    def test_it_needs_the_other_change(self, memory, session):
        memory.enforce("Keep the example in step.", on="commit", **EXAMPLE)
        change(memory, session, "site.ts")
        assert not held(session, "git status")
        assert not held(session, f"cd {memory.repo.parent} && {COMMIT}")
        assert "site.ts changed, and example.ts did not" in held(session, COMMIT)
        session.prompt("Go on")
        change(memory, session, "example.ts")
        assert not held(session, COMMIT)

    def test_an_earlier_commit_neither_excuses_nor_burdens_it(self, memory, session):
        memory.enforce("Keep the example in step.", on="commit", **EXAMPLE)
        for path in ("site.ts", "example.ts"):
            change(memory, session, path)
        git(memory.repo, "add", ".")
        git(memory.repo, "commit", "-qm", "Both")
        session.bash(COMMIT)
        change(memory, session, "README.md")
        assert not held(session, COMMIT)
        change(memory, session, "site.ts")
        assert held(session, COMMIT)

    def test_tested_work_may_be_committed_in_parts(self, memory, session):
        memory.enforce("Test before you commit.", on="commit", **TESTED)
        for path in ("a.py", "b.py"):
            change(memory, session, path)
        session.bash("pytest")
        git(memory.repo, "add", "a.py")
        git(memory.repo, "commit", "-qm", "One")
        session.bash(COMMIT)
        assert not held(session, f"git add b.py && {COMMIT}")

    @pytest.mark.parametrize(
        ("command", "is_staged", "is_held"),
        [
            (COMMIT, True, True),
            (COMMIT, False, False),
            (f"git add -A && {COMMIT}", False, True),
            (f"git add a.py && {COMMIT}", False, True),
            (f"pytest && {COMMIT}", True, False),
        ],
    )
    def test_a_scripts_change_after_the_check(self, memory, session, command, is_staged, is_held):
        memory.enforce("Test before you commit.", on="commit", **TESTED)
        memory.seconds_ago = 5
        session.bash("pytest")
        memory.seconds_ago = 0
        (memory.repo / "a.py").write_text("generated = True\n")
        if is_staged:
            git(memory.repo, "add", "a.py")
        assert bool(held(session, command)) == is_held


class TestTheEndOfATurn:
    @pytest.fixture(autouse=True)
    def changed(self, memory, session):
        memory.enforce("Keep the example in step.", on="done", **EXAMPLE)
        change(memory, session, "site.ts")

    def test_it_goes_on_once_and_keeps_both_replies(self, memory, session):
        first = "The cart is mended. " + "It took a long look at the totals. " * 20
        reason = session.reply(first).hold
        assert "site.ts changed, and example.ts did not" in reason
        memory.distill()
        assert memory.records("summary") == []
        session.prompt(reason)  # Some clients send it to the prompt's hook.
        session.edit("site.ts")
        assert not session.reply("The example needs no change.").hold
        memory.distill()
        assert memory.texts("prompt") == ["Mend the cart"]
        assert len({one.turn_id for one in memory.records("prompt", "tool", "reply")}) == 1
        (summary,), (thread,) = memory.texts("summary"), threads(memory)
        for text in (summary, thread.text, " ".join(memory.texts("reply"))):
            assert "The cart is mended." in text
            assert "The example needs no change." in text

    def test_the_model_is_asked_once_with_both_replies(self, memory, session, model):
        memory.configure(**model.settings())
        for reply in ("The cart is mended.", "The example needs no change."):
            session.reply(reply)
            memory.distill()
        (asked,) = (one.text for one in model.requests if "<reply id=" in one.text)
        assert "The cart is mended." in asked
        assert "The example needs no change." in asked

    def test_the_same_words_again_end_it(self, memory, session):
        assert [bool(session.reply("Mended.").hold) for _ in range(2)] == [True, False]
        memory.distill()
        assert len(memory.records("summary")) == 1

    def test_the_user_may_quote_our_reason(self, memory, session):
        session.prompt(f"{session.reply('Mended.').hold}\nWhy did you say this?")
        assert memory.texts("prompt")[-1] == "Why did you say this?"

    def test_a_script_may_make_the_other_change(self, memory, session):
        (memory.repo / "example.ts").write_text("generated")
        assert not session.reply("Mended.").hold

    def test_the_next_turn_answers_only_for_its_own_changes(self, session):
        session.prompt("What does it cost?")
        assert not session.reply("Three.").hold

    def test_neither_a_subagent_nor_an_api_error_is_held(self, session):
        assert not session.send("SubagentStop", agent_id="a1", last_assistant_message="Done.").hold
        assert not session.send("StopFailure", error="rate_limit").hold

    def test_a_pause_lets_it_end(self, memory, session):
        memory.facade.pause()
        assert not session.reply("Mended.").hold


def test_a_lesson_of_the_profile_holds_in_every_project(memory, teach, tmp_path):
    said(memory, "In all my projects, run gh pr create with --draft")
    teach("Open pull requests as drafts.", stated=True, everywhere="all my projects", when=DRAFTS)
    memory.facade.knowledge.enforce(memory.caller, [lessons(memory, None)[0].id])
    for folder in (memory.repo, repository(tmp_path / "blog")):
        assert "the user said on" in held(memory.session(folder))


def test_a_rule_holds_until_it_leaves_its_file(memory, teach):
    rule = "Always run gh pr create with --draft."
    said(memory, "hello there")
    (memory.repo / "CLAUDE.md").write_text(f"- {rule}\n")
    lesson = teach(rules=[{"quote": rule, "when": DRAFTS}])
    memory.facade.knowledge.enforce(memory.caller, [lesson.id])
    assert rule in held(memory.session())
    (memory.repo / "CLAUDE.md").write_text("- Be brief.\n")
    assert not held(memory.session())


def test_the_state_file_follows_every_change_at_once(memory):
    facade, is_on = memory.facade, memory.home.enforced.exists
    note = memory.remember("Open drafts.", when=DRAFTS)
    facade.knowledge.enforce(memory.agent, [note.id])
    assert not is_on()
    assert not held(memory.session())
    facade.decide(memory.caller, "approve", [note.id])
    assert is_on()
    facade.knowledge.enforce(memory.caller, [note.id], False)
    assert not is_on()
    facade.knowledge.enforce(memory.caller, [note.id])
    assert is_on()
    newer = memory.remember("Open drafts only.", supersedes=[note.id], when=DRAFTS)
    assert not is_on()
    facade.decide(memory.caller, "approve", [newer.id])
    memory.home.enforced.unlink()
    memory.restart()
    assert is_on()


def test_the_state_file_follows_forgetting_and_restoring(memory):
    note = memory.enforce("Open drafts.", **DRAFTS)
    with memory.parts.store.writing() as db:
        hidden_records.hide(db, [note.id], memory.clock.now())
    assert not memory.home.enforced.exists()
    memory.facade.decide(memory.caller, "restore", [note.id])
    assert memory.home.enforced.exists()
    memory.forget(note.id)
    assert not memory.home.enforced.exists()


def test_the_state_file_goes_with_a_rejected_lesson(memory, teach):
    said(memory, "Run gh pr create with --draft")
    lesson = teach("Open pull requests as drafts.", stated=True, when=DRAFTS)
    memory.facade.knowledge.enforce(memory.caller, [lesson.id])
    memory.facade.knowledge.reject(memory.caller, [lesson.id])
    assert not memory.home.enforced.exists()


class TestWhatACommitTakes:
    @pytest.fixture(autouse=True)
    def both_changed(self, memory, session):
        for path in ("site.ts", "example.ts", "README.md"):
            change(memory, session, path)
        git(memory.repo, "add", ".")
        git(memory.repo, "commit", "-qm", "By the user")
        memory.enforce("Keep the example in step.", on="commit", **EXAMPLE)

    @pytest.mark.parametrize(
        ("changed", "command", "is_held"),
        [
            ("site.ts example.ts", "git commit -m Done site.ts", True),
            ("site.ts example.ts", "git add ./s*.ts; git commit -m example.ts", True),
            ("site.ts example.ts", "git commit -qam Done", False),
            ("site.ts", "git add -u && git -C . commit -m Done", True),
            ("site.ts", "git commit --amend -a --no-edit", False),
            ("site.ts", "git status && cd ../blog && git commit -am Done", False),
            ("site.ts", "git -C ../blog commit -am Done", False),
            ("site.ts README.md", "git add README.md && git commit -m Docs", False),
        ],
    )
    def test_only_its_own_files_count(self, memory, session, changed, command, is_held):
        for path in changed.split():
            change(memory, session, path)
        assert bool(held(session, command)) == is_held

    def test_a_check_must_come_first_and_pass(self, memory, session):
        memory.enforce("Check.", on="commit", changed=["*.md"], unless_ran="ruff check && pytest")
        change(memory, session, "README.md")
        assert held(session, "git commit -am Done && ruff check && pytest")
        session.prompt("Go on")
        session.bash("ruff check")
        session.bash("pytest | tail", "a\nb\nc\n3 failed, 4 passed")
        assert "`pytest` failed when it last ran" in held(session, "git commit -am Done")
        session.prompt("Go on")
        session.bash("uv run --group dev pytest")
        assert not held(session, "git commit -am Done")


@pytest.mark.parametrize(
    ("runs", "unless", "command", "is_held"),
    [
        ("git push --force", "", "git push origin main --force", True),
        ("git push --force", "", "git push --force-with-lease", False),
        ("git push", "--dry-run", "git push --dry-run && git push", True),
        ("git commit", "-s", "git commit -m 'server-side cart'", True),
        ("git commit", "-s", "git commit -sm Done", False),
        ("gh pr create", "--draft", "url=$(gh pr create --fill)", True),
        ("git push", "", "for remote in a b; do git push $remote; done", True),
        ("git push", "", "bash -lc 'cd . && git push'", True),
        ("git push", "", "git add . # it's fine\ngit push", True),
        ("npm run", "", "npm install --dry-run", False),
    ],
)
def test_a_command_is_found_however_it_is_written(memory, session, runs, unless, command, is_held):
    memory.enforce("Take care.", on="command", runs=runs, unless=unless)
    assert bool(held(session, command)) == is_held


def test_each_subagent_is_held_once(memory, session):
    memory.enforce("Open pull requests as drafts.", **DRAFTS)
    call = {"tool_name": "Bash", "tool_input": {"command": "gh pr create"}}
    holds = [bool(session.send("PreToolUse", agent_id=one, **call).hold) for one in "aab"]
    assert holds == [True, False, True]
