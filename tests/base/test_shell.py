import pytest

from backtrail.base.shell import folder_of, steps


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd api && pytest -q", [("cd api", "&&"), ("pytest -q", ";")]),
        ("make||exit 1", [("make", "||"), ("exit 1", ";")]),
        ("ls | wc -l; pwd", [("ls", "|"), ("wc -l", ";"), ("pwd", ";")]),
        ("npm start &", [("npm start", "&")]),
        ("(cd web && make) || true", [("cd web", "&&"), ("make", "||"), ("true", ";")]),
        ("# first\nls\npwd", [("ls", ";"), ("pwd", ";")]),
        ("pytest 2>&1 | tail", [("pytest", "|"), ("tail", ";")]),
        ("", []),
    ],
)
def test_a_command_is_split_at_its_operators(command, expected):
    assert [(step.text, step.then) for step in steps(command)] == expected


@pytest.mark.parametrize(
    "command",
    [
        "git commit -m 'one; two && three'",
        'grep "|" notes.txt',
        r"find . -exec rm {} \;",
        "echo $(cd a && pwd) done",
        "diff <(ls a | sort) b",
        "docker run \\\n  --rm image",
        "cat <<'END'\nrm -r a; ls\nEND",
        "echo 'never closed; ls",
    ],
)
def test_what_only_looks_like_an_operator_splits_nothing(command):
    assert [step.program for step in steps(command)] == [command.split()[0]]


def test_words_lose_their_quotes():
    assert steps("""git commit -m "it's done" 'a b'""")[0].words[3:] == ("it's done", "a b")


def test_the_program_comes_after_assignments_and_without_its_folder():
    (step,) = steps("CI=1 TZ=UTC .venv/bin/pytest -k a=b")
    assert (step.program, step.arguments) == ("pytest", (".venv/bin/pytest", "-k", "a=b"))


def test_an_assignment_alone_has_no_program():
    assert steps("CI=1")[0].program == ""


@pytest.mark.parametrize(
    ("command", "writes"),
    [
        ("echo a > out.txt", ("out.txt",)),
        ("echo a >>'my log' 2>errors", ("my log", "errors")),
        ("make >/dev/null 2>&1", ()),
        ("sort < in.txt", ()),
        ("cat > new.py <<END\nprint(1 > 0)\nEND", ("new.py",)),
    ],
)
def test_the_files_that_output_goes_to(command, writes):
    assert [step.writes for step in steps(command)] == [writes]


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        ("pytest", "/shop"),
        ("cd api && pytest", "/shop/api"),
        ("cd 'my app/'; make", "/shop/my app"),
        ("cd ../other && make", "/other"),
        ("cd /srv && ls", "/srv"),
        ("export CI=1 && (cd api && pytest)", "/shop/api"),
        ("pytest && cd api", "/shop"),
    ],
)
def test_the_folder_in_which_a_command_works(command, folder):
    assert folder_of(command, "/shop") == folder


@pytest.mark.parametrize("cwd", ["/shop/api", "/shop"])
def test_a_cd_that_the_client_has_followed_is_not_made_twice(cwd):
    assert folder_of("cd api && pytest", cwd, cwd_has_followed=True) == "/shop/api"
