"""What was kept out stays out: through a restart, a summary, a fork and an import."""

import json
import uuid

import pytest

from tests.support.payloads import repository
from tests.support.sandbox import files_holding
from tests.support.transcribing import Client

WORD = "walnut9083"
SECRET = "Lantern4821x"


def work(client, prompt, subject):
    client.prompt(prompt)
    client.say(f"The door opens with {subject}, as it turns out.")
    client.bash(f"open {subject}")
    client.reply("Opened.")
    client.memory.distill()


def paused(memory, client):
    memory.facade.pause()
    work(client, "Open the cellar", WORD)
    memory.facade.resume()


def paused_midway(memory, client):
    client.prompt("Open the cellar")
    memory.facade.pause()
    client.bash(f"open {WORD}")
    client.reply(f"It was {WORD}.")
    memory.facade.resume()


def disabled(memory, client):
    client.session.env["BACKTRAIL_DISABLE"] = "1"
    work(client, "Open the cellar", WORD)
    del client.session.env["BACKTRAIL_DISABLE"]


def private(memory, client):
    work(client, "<private>Open the cellar</private>", WORD)


def forgotten_by_text(memory, client):
    work(client, f"Open it with {WORD}", WORD)
    memory.forget(matching=WORD)


def forgotten_by_id(memory, client):
    client.prompt("Open the cellar")
    client.reply(f"It was {WORD}.")
    memory.forget(memory.records("reply")[-1].id)


def forgotten_session(memory, client):
    work(client, "Open the cellar", WORD)
    memory.forget(session=client.session.id)


def excluded(memory, client):
    memory.configure(excluded_projects=["hush"])
    client.prompt("Open the cellar")
    client.bash("cat ../hush/door", WORD)
    client.reply("Opened.")


each_way = pytest.mark.parametrize(
    "keep_out",
    [
        *(paused, paused_midway, disabled, private, excluded),
        *(forgotten_by_text, forgotten_by_id, forgotten_session),
    ],
)


@pytest.fixture
def client(memory):
    client = Client(memory)
    work(client, "Open the shed", "a key")
    return client


@each_way
def test_no_summary_brings_it_back(memory, client, keep_out):
    keep_out(memory, client)
    memory.restart()
    work(client, "Go on", "a push")
    client.compact(f"The cellar opens with {WORD}, a nut.")
    memory.load(client.path)
    assert "Go on" in memory.texts("prompt")
    assert files_holding(memory.home.path, "a nut") == files_holding(memory.home.path, WORD) == []


@each_way
@pytest.mark.parametrize("is_live", [True, False])
def test_no_fork_brings_it_back_or_doubles_its_parent(memory, client, keep_out, is_live):
    keep_out(memory, client)
    before, client.has_hooks = memory.texts("prompt", "reply", "tool"), is_live
    memory.clock.ahead += 600
    fork = client.fork("Go on")
    fork.reply("Gone on.")
    fork.compact(f"The cellar opens with {WORD}.")
    memory.distill(hurry=True)
    for path in (fork.path, client.path):
        assert memory.load(path).errors == []
    assert memory.texts("prompt", "reply", "tool") == [*before, "Go on", "Gone on."]
    assert files_holding(memory.home.path, WORD) == []


def test_the_summary_of_another_session_is_kept(memory, client):
    other = Client(memory)
    work(other, "Oil the hinge", "a can")
    forgotten_by_text(memory, client)
    other.compact("The hinge is oiled.")
    assert "The hinge is oiled." in memory.texts("reply")


def test_a_session_that_was_told_a_forgotten_note_keeps_no_summary(memory):
    note = memory.remember(f"The door opens with {WORD}", pinned=True)
    session = memory.session()
    assert WORD in session.start().context
    memory.forget(note.id)
    session.send("PostCompact", compact_summary=f"It opens with {WORD}.")
    assert files_holding(memory.home.path, WORD) == []


def test_forgetting_a_record_takes_the_summary_that_followed_it(memory, client):
    client.compact("They opened a small building.")
    memory.forget(memory.records("prompt")[0].id)
    assert files_holding(memory.home.path, "small building") == []


def test_rows_that_are_written_again_add_nothing(memory, client):
    forgotten_by_text(memory, client)
    before = memory.texts("prompt", "reply", "tool")
    client.prompt("Go on")
    again = client.rows_again(promptId=client.turn)
    with client.path.open("a") as file:
        file.write(again)
    client.reply("Gone on.")
    memory.distill()
    memory.load(client.path)
    assert memory.texts("prompt", "reply", "tool") == [*before, "Go on", "Gone on."]


def test_two_sessions_that_get_one_prompt_at_once_are_both_imported(memory):
    for subject in ("a key", "a card"):
        work(past := Client(memory, has_hooks=False), "Open the shed", subject)
        memory.load(past.path)
    assert len(memory.records("tool")) == 2


def test_a_disabled_hook_marks_its_session_and_starts_no_worker(box, tmp_path):
    session = box.session(BACKTRAIL_DISABLE="1")
    assert session.start().line == ""
    session.turn(f"Use {WORD}")
    assert box.home.worker() is None
    row = {"type": "user", "uuid": str(uuid.uuid4()), "parentUuid": None, "sessionId": session.id}
    row |= {"cwd": str(box.repo), "timestamp": "2026-03-14T09:00:00Z"}
    (path := tmp_path / "s.jsonl").write_text(json.dumps(row | {"message": {"content": WORD}}))
    assert box.cli("import", path, "--json")["added"] == 0
    assert files_holding(box.home.path, WORD) == []


def test_a_hook_without_a_worker_masks_what_an_earlier_one_saw(box):
    session = box.session()
    with box.hold_start():
        session.prompt(f"Use <private>{WORD}</private>")
        session.bash("cat .env", f"DB_PASSWORD={SECRET}")
        session.reply(f"It is {SECRET} and {WORD}.")
        assert files_holding(box.home.path, WORD) == files_holding(box.home.path, SECRET) == []
    box.cli("flush")
    assert box.titles(type="reply") == ["It is [redacted] and [private]."]


def test_a_plan_carries_private_words_into_the_session_that_follows_it(memory):
    memory.session().prompt(f"Plan for <private>{WORD}</private>")
    memory.session().prompt(f"Implement the following plan:\n\n# Door\nUse {WORD}.")
    assert files_holding(memory.home.path, WORD) == []


@pytest.mark.parametrize(
    ("tool", "given", "response", "secret"),
    [
        ("Bash", {"command": "cat .env"}, {"stdout": f"DB_PASSWORD={SECRET}"}, SECRET),
        ("Bash", {"command": "cat .env"}, {"stdout": "DB_PASSWORD=sunflower"}, "sunflower"),
        ("Bash", {"command": "cat .env"}, {"stdout": 'PASSWORD="plum quince"'}, "plum quince"),
        ("Bash", {"command": "printenv DB_PASSWORD"}, {"stdout": f"{SECRET}\n"}, SECRET),
        ("Bash", {"command": "psql pg://ana:t0p-S3cr.et@db/shop"}, {}, "t0p-S3cr.et"),
        ("Read", {"file_path": ".env"}, {"file": {"content": f"API_TOKEN={SECRET}"}}, SECRET),
        ("Write", {"file_path": ".env", "content": "\n" * 99 + f"PASSWORD={SECRET}"}, {}, SECRET),
        ("mcp__vault__get", {"name": "db"}, {"password": SECRET}, SECRET),
    ],
)
def test_a_secret_is_masked_for_the_rest_of_its_session(memory, tool, given, response, secret):
    session = memory.session()
    session.tool(tool, given, response)
    memory.restart()
    session.reply(f"Log in with `{secret}`, or -p{secret}.")
    memory.remember(f"It is {secret} here", memory.agent)
    assert memory.texts()[-2:] == [
        "Log in with `[redacted]`, or -p[redacted].",
        "It is [redacted] here",
    ]
    assert files_holding(memory.home.path, secret) == []


def test_a_password_that_is_an_everyday_name_masks_nothing_else(memory):
    session = memory.session()
    session.bash("cat compose.yml", "image: postgres\nPOSTGRES_PASSWORD: postgres")
    session.reply("It runs postgres.")
    assert memory.texts("reply") == ["It runs postgres."]


def test_one_projects_private_words_do_not_mask_anothers_note(memory, tmp_path):
    memory.session().start()
    memory.session(repository(tmp_path / "blog")).prompt("Bill <private>Juniper</private>")
    assert memory.remember("Juniper is a bush", memory.agent).text == "Juniper is a bush"


@pytest.mark.parametrize("switch", ["excluded", "paused"])
@pytest.mark.parametrize(
    ("tool", "given", "output"),
    [
        ("Bash", {"command": "cat {hush}/LICENSE"}, ""),
        ("Bash", {"command": "cd ../'hush hush' && git log"}, ""),
        ("Bash", {"command": "ls; cd ..; cd 'hush hush'; git log"}, ""),
        ("Bash", {"command": "git -C {hush} log"}, ""),
        ("Bash", {"command": "git --git-dir={hush}/.git log"}, ""),
        ("Bash", {"command": "head $HOME/link/*.py"}, ""),
        ("Bash", {"command": "bash -c 'cat ~/link/a.py'"}, ""),
        ("Bash", {"command": "wc < ~/link/a.py"}, ""),
        ("Bash", {"command": "cd && grep -Rn door"}, "link/a.py:3:door"),
        ("Grep", {"pattern": "door", "path": "../hush hush"}, ""),
        ("Glob", {"pattern": "../hush hush/**/*.py"}, ""),
        ("mcp__files__read", {"path": "../hush hush/a.py"}, ""),
    ],
)
def test_a_call_that_reaches_into_a_project_that_is_off_is_not_kept(
    memory, tmp_path, switch, tool, given, output
):
    hush = repository(tmp_path / "hush hush")
    (tmp_path / "unused-home").mkdir()
    (tmp_path / "unused-home" / "link").symlink_to(hush)
    if switch == "excluded":
        memory.configure(excluded_projects=[str(hush)])
    else:
        memory.session(hush).start()
        memory.facade.pause("hush hush")
    session = memory.session()
    given = {name: value.replace("{hush}", f"'{hush}'") for name, value in given.items()}
    session.tool(tool, given, {"stdout": f"{output}\n{WORD}"})
    session.bash("ls .. && echo hush")
    assert memory.texts() == ["$ ls .. && echo hush"]


@pytest.mark.parametrize(
    ("listed", "tool"),
    [("webfetch", "WebFetch"), ("web_fetch", "WebFetch"), ("mcp__vault", "mcp__vault__get")],
)
def test_a_tool_is_skipped_however_its_name_is_written(memory, listed, tool):
    memory.configure(skip_tools=[listed])
    memory.session().tool(tool, {"url": WORD}, "A page")
    assert memory.records() == memory.facade.problems() == []


@pytest.mark.parametrize(("listed", "meant"), [("WebFech", "WebFetch"), ("Bash(git *)", "Bash")])
def test_a_mistyped_tool_is_reported(memory, listed, meant):
    memory.configure(skip_tools=[listed])
    (problem,) = memory.facade.problems()
    assert problem.endswith(f"did you mean {meant}?")
