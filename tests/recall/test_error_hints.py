import pytest

from backtrail.model import estimate_tokens

TRACEBACK = """Traceback (most recent call last):
  File "{}/cart.py", line {}, in total
    {}
KeyError: '{}'"""
ERROR = TRACEBACK.format("/srv/a", 3, "return item['qty']", "qty")
FINDING = "{}:7:2: {} ({})\n\t{}\n\t^\n"
LINT_FAILED = "[lint] ERROR task failed"
UNWRAPPED = FINDING.format("tax.go", "error is unwrapped", "wrapcheck", "return err")
NO_CONTEXT = FINDING.format("run.go", "Command must not be called", "noctx", "exec.Command(a)")


def fix_it(memory):
    session = memory.session()
    session.prompt("Fix the cart total")
    session.bash("pytest", ERROR, fails=True)
    session.edit("settings.py")
    session.bash("pytest", ERROR, fails=True)
    session.edit("cart.py", "return item['qty']", "return item['quantity']")
    session.bash("pytest", "1 passed")
    session.reply("Fixed.")
    session.end()
    memory.distill()
    return session


def hint_after(memory, *calls, again=None):
    """The first call fails. A string is a command that passes, and a triple an edit."""
    session, (command, output) = memory.session(), calls[0]
    for call in calls:
        if isinstance(call, str):
            session.bash(call, "1 passed")
        elif len(call) == 2:
            session.bash(*call, fails=True)
        else:
            session.edit(*call)
    session.end()
    return memory.session().bash(*(again or (command, output)), fails=True).context


def test_an_old_error_brings_its_fix_once(memory):
    fix_it(memory)
    session, moved = memory.session(), TRACEBACK.format("/tmp/b", 90, "return item['qty']", "qty")
    hint = session.bash("python -m pytest -q | tail", moved).context
    assert "replacing `return item['qty']` with `return item['quantity']` in cart.py (m5)" in hint
    assert "in vain: editing settings.py (m3)" in hint and estimate_tokens(hint) <= 150
    assert session.bash("pytest", ERROR, fails=True).context == ""


@pytest.mark.parametrize("other", [("return item['sku']", "sku"), ("del stock['qty']", "qty")])
def test_an_error_that_only_looks_alike_brings_nothing(memory, other):
    fix_it(memory)
    assert not memory.session().bash("pytest", TRACEBACK.format("", 3, *other), True).context


def test_nor_does_another_projects(memory, tmp_path):
    fix_it(memory)
    assert not memory.session(tmp_path).bash("pytest", ERROR, fails=True).context


def test_nor_one_whose_old_fix_is_still_in_place(memory):
    fix_it(memory)
    (memory.repo / "cart.py").write_text("def total(item):\n    return item['quantity']\n")
    assert not memory.session().bash("pytest", ERROR, fails=True).context


def test_a_command_can_be_the_fix(memory):
    failure = "python app.py", "ModuleNotFoundError: No module named 'yaml'"
    hint = hint_after(memory, failure, "pip install pyyaml", "git status", "python3 app.py")
    assert "Fixed by running `pip install pyyaml`" in hint


def test_each_finding_has_its_own_fix(memory):
    hint = hint_after(
        memory,
        ("make lint", UNWRAPPED + NO_CONTEXT + LINT_FAILED),
        ("tax.go", "return err", 'return fmt.Errorf("tax: %w", err)'),
        ("run.go", "exec.Command(a)", "exec.CommandContext(ctx, a)"),
        "make fmt && make lint",
        again=("make lint", UNWRAPPED.replace("tax.go", "ship.go") + LINT_FAILED),
    )
    assert "%w" in hint and "CommandContext" not in hint
    other = FINDING.format("tax.go", "x is shadowed", "govet", "x := 1") + LINT_FAILED
    assert not memory.session().bash("make lint", other, fails=True).context


def test_an_edit_for_the_next_error_is_not_the_fix(memory):
    hint = hint_after(
        memory,
        ("pytest", ERROR),
        ("stock.py", "COUNT = 'n'", "COUNT = 'amount'"),
        ("pytest", "E  ZeroDivisionError: division by zero"),
        ("tax.py", "rate = 0", "rate = 5"),
        "pytest",
    )
    assert "stock.py" in hint and "tax.py" not in hint


def test_a_fix_that_was_mended_in_turn_is_told_as_mended(memory):
    half = "return err //nolint:wrapcheck // callers wrap it"
    hint = hint_after(
        memory,
        ("make lint", UNWRAPPED),
        ("tax.go", "return err", half),
        ("make lint", "tax.go:7:2: syntax error: unexpected name"),
        ("tax.go", half, 'return fmt.Errorf("tax: %w", err)'),
        "make lint",
    )
    assert "%w" in hint and "nolint" not in hint


def test_a_fix_that_another_linter_refused_is_told_as_it_passed(memory):
    half, whole = (
        f"return err //nolint:{rules} // callers wrap it"
        for rules in ("wrapcheck", "wrapcheck,gosec")
    )
    hint = hint_after(
        memory,
        ("make lint", UNWRAPPED),
        ("tax.go", "return err", half),
        ("make lint", FINDING.format("tax.go", "G104: Errors unhandled", "gosec", half)),
        ("tax.go", half, whole),
        "make lint",
    )
    assert "nolint:wrapcheck,gosec" in hint


def test_a_mended_line_keeps_its_place_in_the_fix(memory):
    half, whole = (
        "//nolint:wrapcheck // callers wrap it",
        "//nolint:wrapcheck,gosec // callers wrap it",
    )
    hint = hint_after(
        memory,
        ("make lint", UNWRAPPED),
        ("tax.go", "return err", f"{half}\nreturn cause"),
        ("make lint", FINDING.format("tax.go", "G104: Errors unhandled", "gosec", "return cause")),
        ("tax.go", half, whole),
        "make lint",
    )
    assert f"{whole} ⏎ return cause" in hint


def test_what_passed_a_linter_in_a_test_is_not_offered_for_other_code(memory):
    in_a_test = "make lint", UNWRAPPED.replace("tax.go", "tax_test.go")
    assert "panic" in hint_after(
        memory, in_a_test, ("tax_test.go", "return err", "panic(err)"), "make lint"
    )
    assert not memory.session().bash("make lint", UNWRAPPED, fails=True).context


@pytest.mark.parametrize(
    "calls",
    [
        ["pytest"],
        ["git status", "pytest"],
        ["git stash", "pytest"],
        ["git checkout -- cart.py", "pytest"],
        ["rm -rf tests", "pytest"],
        ["pytest -k other"],
        ["pytest --deselect tests/test_cart.py"],
        ["pytest -v"],
        ["cd web && pytest"],
        [("a.py", "x = 1", "x = 2"), "cd web && pytest"],
        [("a.py", "x = 1", "x = 2"), "pytest --version"],
        [("a.py", "x = 1", "x = 2"), "pytest | grep cart"],
        [("a.py", "x = 1", "x = 2"), ("b.py", "y = 1", "y = 2"), "pytest"],
        [("test_a.py", "def test_a():", "@pytest.mark.skip\ndef test_a():"), "pytest"],
        [("cart.py", "return item['qty']", "return item['qty']  # type: ignore"), "pytest"],
    ],
    ids=str,
)
def test_what_is_unsure_or_skips_a_check_is_no_fix(memory, calls):
    assert hint_after(memory, ("pytest", ERROR), *calls) == ""


MISCALLED = [
    ("pytest", "E   ModuleNotFoundError: No module named 'shop'", "PYTHONPATH=src pytest"),
    ("go build -tags=e2e ./e2e", "e2e/env.go:3:9: undefined: agent", "go test -tags=e2e -c ./e2e"),
    ("python app.py", "sh: python: command not found", "python3 app.py"),
    ("npm run tsc", 'npm error Missing script: "tsc"', "npm run tsc:check"),
    ("go test ./slow", "build constraints exclude all Go files", "go test -tags slow ./slow"),
    (
        "sqlite3 a.db 'select sku from items'",
        "Error: no such column: sku",
        "sqlite3 a.db 'select code from items'",
    ),
    ("npm test", "npm error enoent Could not read package.json", "cd web && npm test"),
]


@pytest.mark.parametrize(("command", "output", "cure"), MISCALLED)
def test_a_wrong_invocation_is_cured_by_another(memory, command, output, cure):
    assert f"running `{cure}`" in hint_after(memory, (command, output), "ls", cure)
    assert not memory.session().bash(cure, output, fails=True).context


@pytest.mark.parametrize(
    ("command", "output", "later"),
    [
        ("git commit -m x", "error: hook declined", "git commit --no-verify -m x"),
        ("git commit -m x", "error: hook declined", "SKIP=lint git commit -m x"),
        ("git push origin a", "error: failed to push some refs", "git push --force origin a"),
        ("git push origin a", "error: failed to push some refs", "git push -f origin a"),
        ("go test ./...", "a_test.go:3:9: undefined: agent", "go build ./..."),
        ("mypy src", "src/a.py:1: error: Cannot find module", "ruff check src"),
        ("make lint", UNWRAPPED, "make test"),
        ("pytest a_test.py", ERROR, "pytest b_test.py"),
    ],
)
def test_a_command_that_does_less_cures_nothing(memory, command, output, later):
    assert hint_after(memory, (command, output), later) == ""


def test_a_cure_is_not_told_with_the_old_failures_particulars(memory):
    usage = "unknown flag: --stat\nUsage: gh pr diff\nFlags:\n  --patch\n  --web"
    calls = ("gh pr diff 88 --stat", usage), "gh pr diff 88 --name-only"
    hint = hint_after(memory, *calls, again=("gh pr diff 104 --stat", usage))
    assert "with `--name-only` in place of `--stat`" in hint and "88" not in hint
    refused = " ! [rejected] {0} -> {0}\nerror: failed to push some refs".format
    calls = ("git push", refused("ana/tax")), "git pull --rebase origin ana/tax", "git push"
    assert "git pull --rebase" in hint_after(memory, *calls)
    assert not memory.session().bash("git push", refused("ben/cart"), fails=True).context


def test_another_tool_is_cured_by_the_argument_that_its_error_names(memory):
    def ask(session, error=None, **arguments):
        return session.tool(
            "mcp__desk__tickets", {"team": "shop", **arguments}, "[]", error
        ).context

    refused, session = "Unknown state: opened", memory.session()
    ask(session, "The server is busy", state="closed")
    ask(session, refused, state="opened")
    ask(session, state="open")
    assert "state: open`" in ask(memory.session(), refused, state="opened")
    assert ask(memory.session(), "The server is busy", state="closed") == ""


def test_a_sessions_own_fix_is_news_only_after_a_compaction(memory):
    session = fix_it(memory)
    assert session.bash("make", ERROR, fails=True).context == ""
    other = fix_it(memory)
    other.send("PreCompact")
    assert "Fixed by" in other.bash("pytest", ERROR, fails=True).context


def test_no_hint_from_a_fix_that_was_corrected(memory):
    fix_it(memory)
    (fix,) = (record for record in memory.records("observation") if record.type == "bugfix")
    memory.remember("That fix was wrong", supersedes=[fix.id])
    assert memory.session().bash("pytest", ERROR, fails=True).context == ""


def test_a_hint_that_was_marked_wrong_is_not_given_again_from_any_session(memory):
    fix_it(memory)
    assert "(m5)" in memory.session().bash("pytest", ERROR, fails=True).context
    memory.facade.decide(memory.caller, "wrong", [5])
    fix_it(memory)
    assert memory.session().bash("pytest", ERROR, fails=True).context == ""


@pytest.mark.parametrize("setting", [{"hints": False}, {"context_tokens": 0}])
def test_hints_can_be_turned_off(memory, setting):
    fix_it(memory)
    memory.configure(**setting)
    assert memory.session().bash("pytest", ERROR, fails=True).context == ""


def test_the_ledger_counts_what_was_told_and_used(memory):
    fix_it(memory)
    session = memory.session()
    hint = session.bash("pytest", ERROR, fails=True).context
    session.reply("As in m5, the key is quantity.")
    expected = {"times": 1, "tokens": estimate_tokens(hint), "records": 2, "records_used": 1}
    assert memory.facade.status()["injected"] == {"error": expected}


def test_a_linters_finding_on_quite_another_line_gets_no_hint(memory):
    def finding(path, line):
        return "make lint", f"{path}:7:2: error is unwrapped (wrapcheck)\n\t{line}\n\t^\n"

    hint_after(
        memory,
        finding("tax.go", "return err"),
        ("tax.go", "return err", "return wrap(err)"),
        "make lint",
    )
    assert hint_after(memory, finding("cart.go", "return db.Exec(query, order.ID)")) == ""
    assert "wrap(err)" in hint_after(memory, finding("cart.go", "return err"))
