import pytest

from backtrail.activity.runs import run_of

# The status of each is 0, because of what follows the check.
FAILED = [
    (
        "bun test 2>&1 | tail -4",
        " 41 pass\n 2 fail\n 90 expect() calls\nRan 43 tests across 5 files.",
    ),
    ("bundle exec rspec | tail -4", "12 examples, 1 failure\n\nrspec ./spec/cart_spec.rb:4 # Cart"),
    ("bin/rails test | tail -1", "8 runs, 20 assertions, 0 failures, 1 errors, 0 skips"),
    ("rubocop | tail -1", "14 files inspected, 3 offenses detected"),
    ("mvn -q test | tail", "[INFO] BUILD FAILURE\n[ERROR] Failed to execute goal surefire"),
    ("./gradlew test | tail -2", "BUILD FAILED in 4s\n3 actionable tasks: 3 executed"),
    ("pnpm test | tail -1", "\u2009ELIFECYCLE\u2009 Test failed. See above for more details."),
    ("yarn test | tail -2", "error Command failed with exit code 1.\ninfo Visit the docs"),
    ("ruff format --check . | tail", "Would reformat: a.py\n1 file would be reformatted"),
    ("npx prettier --check . | tail", "[warn] a.ts\n[warn] Code style issues found in 1 file."),
    ("pre-commit run -a | tail", "ruff.........Passed\nmypy.........Failed\n- hook id: mypy"),
    ("npx vitest run | tail", "\x1b[2m Tests \x1b[22m \x1b[31m1 failed\x1b[39m | 3 passed (4)"),
    ("make test | tail -1", "make[1]: *** [Makefile:4: test] Error 1"),
    ("cargo nextest run | tail", "     Summary [ 0.2s] 9 tests run: 8 passed, 1 failed, 0 skipped"),
    ("docker build . 2>&1 | tail -1", 'ERROR: failed to solve: process "/bin/sh -c npm ci"'),
    ("uv sync 2>&1 | tail", "  \u00d7 No solution found when resolving dependencies:"),
    ('npx tsc --noEmit; echo "exit: $?"', "exit: 2"),
    ("pytest -q | tail -1; ruff check", "1 failed, 3 passed in 0.1s\nAll checks passed!"),
    (
        "ruff check; mypy . | tail",
        "All checks passed!\na.py:1: error: Name 'x' is not defined  [name-defined]",
    ),
    (
        "turbo run test | tail",
        " Tasks:    1 successful, 2 total\n ERROR  run failed: command exited (1)",
    ),
    (
        "ruby app.rb 2>&1 | tail",
        "app.rb:3:in `<main>': undefined method `sum' for nil (NoMethodError)",
    ),
]
PASSED = [
    ("bun test 2>&1 | tail", "error: connection refused\n\n 43 pass\n 0 fail\nRan 43 tests."),
    ("bundle exec rspec | tail", "Error: card declined\n12 examples, 0 failures"),
    ("npx vitest run | tail", "Error: boom\n Test Files  2 passed (2)\n      Tests  9 passed (9)"),
    ("./gradlew test | tail", "ERROR: relation is missing\nBUILD SUCCESSFUL in 3s"),
    ("ruff check --fix . | tail", "Found 3 errors (3 fixed, 0 remaining)."),
    ("pytest -q -s | tail", "3 failed uploads were retried\n5 passed in 0.2s"),
    ("npx jest | tail", "Error: boom\nTests:       1 skipped, 8 passed, 9 total"),
    ("npx eslint . | tail", "\u2716 2 problems (0 errors, 2 warnings)"),
    ("pnpm -r test", "No test files found, exiting with code 0\n      Tests  9 passed (9)"),
    ("cargo test | tail", "thread 'a' panicked at a.rs:1:1:\ntest result: ok. 3 passed; 0 failed"),
]


def last_run(memory, *call):
    memory.session().bash(*call)
    return run_of(memory.records("tool")[-1])


@pytest.mark.parametrize(("command", "output"), FAILED, ids=[c for c, _ in FAILED])
def test_a_failure_is_seen_behind_a_pipe(memory, command, output):
    assert last_run(memory, command, output).failed


@pytest.mark.parametrize(("command", "output"), PASSED, ids=[c for c, _ in PASSED])
def test_a_runners_summary_outranks_what_was_logged(memory, command, output):
    assert last_run(memory, command, output).passed


def test_a_look_that_fails_after_a_check_is_not_the_checks_failure(memory):
    output = "5 passed in 0.1s\nls: cannot access 'htmlcov': No such file or directory"
    assert not last_run(memory, "pytest -q && ls htmlcov", output, True).failed


@pytest.mark.parametrize("command", ["npm test > /dev/null 2>&1 || true", "npm test &"])
def test_a_run_whose_end_is_not_seen_has_not_passed(memory, command):
    assert not last_run(memory, command, "").passed
