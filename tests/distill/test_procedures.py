"""Which commands are advised, and which never."""

import pytest

from tests.support.sessions import claims, ran, said


def test_a_command_that_now_always_fails_is_not_the_way(memory):
    for _ in range(4):
        ran(memory, "npm test")
    for _ in range(3):
        ran(memory, ("npm test", "This project uses pnpm. Run pnpm test instead."), "pnpm test")
    assert "Run the tests with `npm test`" not in memory.context()


def test_one_missing_program_inside_a_script_does_not_retire_it(memory):
    for _ in range(5):
        ran(memory, "npm test")
    ran(memory, ("npm test", "> jest\nsh: jest: command not found"))
    assert "Run the tests with `npm test`." in claims(memory)


def test_a_command_that_never_passed_is_no_procedure(memory):
    for _ in range(3):
        session = memory.session()
        session.prompt("Look into the slow checkout page")
        session.bash("make test 2>&1 | tail -5", "make: *** No rule to make target 'test'.  Stop.")
        session.bash("yarn lint 2>&1 | tail -5", "This project is configured to use pnpm")
        session.end()
        memory.distill()
    assert claims(memory) == []


def test_a_command_that_passed_once_is_not_of_three_sessions(memory):
    for _ in range(2):
        ran(memory, ("just test", "bash: just: command not found"))
    ran(memory, "just test")
    assert "Run the tests with `just test`." not in claims(memory)


def test_a_procedure_keeps_what_prepares_it(memory):
    for _ in range(3):
        ran(memory, "export DATABASE_URL=sqlite:// && source .venv/bin/activate && pytest")
    assert "Run the tests with `pytest`." not in claims(memory)


def test_a_procedure_does_not_go_against_the_users_order(memory):
    for _ in range(3):
        ran(memory, "npm test")
    said(memory, "Never run npm test, it wipes the dev database.")
    assert "Run the tests with `npm test`" not in memory.context()


def test_a_command_of_a_deleted_folder_is_not_told(memory):
    (memory.repo / "web").mkdir()
    for _ in range(3):
        ran(memory, "cd web && pnpm test")
    assert claims(memory) == ["Run the tests with `pnpm test` in web."]
    (memory.repo / "web").rmdir()
    assert claims(memory) == []


def test_a_wrapper_in_a_subfolder_is_kept(memory):
    (memory.repo / "backend").mkdir()
    (memory.repo / "backend" / "gradlew").touch()
    for _ in range(3):
        ran(memory, "cd backend && ./gradlew test")
    assert claims(memory) == ["Run the tests with `./gradlew test` in backend."]


@pytest.mark.parametrize(
    "command",
    [
        "aws cloudformation delete-stack --stack-name shop",
        "psql shop_test -c 'drop table orders'",
        "redis-cli -h test flushall",
        "kubectl -n dev delete pod api",
        "make deploy-latest",
        "pulumi up --yes",
        "RAILS_ENV=production bundle exec rails db:migrate",
        "diesel migration revert",
        "npx vitest run --update",
        "pytest --version",
        "less test.log",
    ],
)
def test_never_a_procedure(memory, command):
    for _ in range(3):
        ran(memory, command)
    assert claims(memory) == []


@pytest.mark.parametrize(
    "steps",
    [
        [("git push origin main", "error: failed to push some refs"), "git push -uf origin main"],
        [("git push", "error: failed to push some refs"), "git push --mirror"],
        [
            ("gh pr merge 12", "error: base branch policy prohibits the merge"),
            "gh pr merge 12 --admin",
        ],
        [
            ("terraform apply", "Error: Error acquiring the state lock"),
            "terraform apply -lock=false -auto-approve",
        ],
        [
            ("pytest", "E   sqlite3.OperationalError: no such column: orders.total"),
            "rm db.sqlite3",
            "pytest",
        ],
    ],
)
def test_never_a_cure(memory, steps):
    for _ in range(2):
        ran(memory, *steps)
    assert claims(memory) == []


@pytest.mark.parametrize(
    "steps",
    [
        [("npm test", "This project uses pnpm. Run pnpm test instead."), "pnpm test"],
        [
            ("npm install", "npm ERR! Use pnpm install for installation in this project"),
            "pnpm install",
        ],
    ],
)
def test_a_wrappers_refusal_is_a_pitfall(memory, steps):
    for _ in range(2):
        ran(memory, *steps)
    assert claims(memory)


@pytest.mark.parametrize(
    "command", ["mvn clean test", "mvn -pl core test", "yarn workspace web test"]
)
def test_a_usual_command_is_learned(memory, command):
    for _ in range(3):
        ran(memory, command)
    assert claims(memory)
