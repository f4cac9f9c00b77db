import pytest

from backtrail.curate.notes import NoteRequest
from backtrail.repo.scope import Caller
from tests.privacy.test_redaction import TOKENS
from tests.support.sandbox import files_holding


def test_a_wholly_private_prompt_hides_its_turn_and_its_subagents(memory):
    session = memory.session()
    session.prompt("<private>look at my payslip</private>")
    session.send("SubagentStart", agent_id="a1")
    session.bash("cat pay.txt", "one million")
    session.reply("It is a million.")
    session.prompt("<task-notification>done</task-notification>")
    session.reply("Still a million.")
    session.prompt("back to work")
    session.bash("cat pay.txt", "one million", agent_id="a1")
    session.reply("Working.")
    assert memory.texts() == ["back to work", "Working."]


def test_private_words_are_masked_in_later_turns_and_notes(memory):
    session = memory.session()
    session.prompt("bill the client <private>it is Juniper Holdings 杜松银行</private>")
    session.prompt("next")
    session.reply("It is the client juniper, 给杜松银行开票.")
    agent = Caller(str(memory.repo), is_agent=True)
    memory.parts.notes.remember(agent, NoteRequest(text="Bill Juniper monthly"))
    assert memory.texts()[-2:] == [
        "It is the client [private], 给[private]开票.",
        "Bill [private] monthly",
    ]


def test_the_compaction_summary_of_such_a_session_is_not_kept(memory):
    session = memory.session()
    session.prompt("a <private>plum-4471</private>")
    session.prompt("b")
    session.send("PostCompact", compact_summary="The user named a fruit and a number.")
    assert memory.texts() == ["a", "b"]


def test_a_restarted_worker_still_masks_private_words(memory):
    session = memory.session()
    session.prompt("Look up <private>Zorblatt</private>")
    session.reply("Found.")
    memory.restart()
    session.start("resume")
    session.prompt("Go on")
    session.bash("grep zorblatt list.txt")
    assert memory.texts() == ["Look up", "Found.", "Go on", "$ grep [private] list.txt"]
    assert files_holding(memory.home.path, "zorblatt") == []


@pytest.mark.parametrize(
    ("prompt", "kept"),
    [
        ("What is the `<private>` element for?", None),
        ('Is "<private>" a tag? Tell me.', None),
        (
            "The `<private>` tag hides <private>plum</private> well",
            "The `<private>` tag hides  well",
        ),
        ("Use `<private>plum</private>` here", "Use `` here"),
        ("Use `<private>` plum `</private>` here", "Use `` here"),
    ],
)
def test_a_quoted_tag_hides_nothing_unless_it_is_closed(memory, prompt, kept):
    memory.session().prompt(prompt)
    assert memory.texts() == [kept or prompt]


@pytest.mark.parametrize("padding", [1582, 1590])
def test_a_secret_at_the_cut_leaves_no_half(memory, padding):
    # With no space near it, the cut falls inside the token and leaves too little to recognise.
    memory.session().bash("env", "." * padding + TOKENS[3] + "." * 10_000)
    assert "characters cut" in memory.texts()[0]
    assert "ghp_" not in memory.texts()[0]


@pytest.mark.parametrize(
    "command",
    [
        "printenv DB_PASSWORD",
        "echo $API_TOKEN",
        "vault kv get -field=password secret/db",
        "gh auth token",
        "heroku auth:token",
        "kubectl get secret db -o jsonpath='{.data.dsn}' | base64 -d",
        "op read op://shop/db/pin",
    ],
)
def test_a_secret_that_a_command_prints_bare_is_hidden(memory, command):
    memory.session().bash(command, "plum4471quince\n")
    assert memory.texts() == [f"$ {command}\n---\n[redacted]"]


@pytest.mark.parametrize(
    ("command", "output"),
    [("pwd && git log -1 --format=%h", "9fceb02d"), ("cat tokens.py | grep -c password", "12")],
)
def test_other_bare_output_stays(memory, command, output):
    memory.session().bash(command, output)
    assert memory.texts() == [f"$ {command}\n---\n{output}"]


@pytest.mark.parametrize(
    ("tool", "given"),
    [
        ("mcp__host__set_variable", {"value": "plum quince", "key": "DB_PASSWORD"}),
        ("mcp__browser__type", {"element": "Password input", "ref": "e5", "text": "plumquince"}),
        ("mcp__store__put_secret", {"name": "mailer", "value": "plumquince"}),
    ],
)
def test_a_value_named_by_another_field_is_hidden(memory, tool, given):
    memory.session().tool(tool, given, "done")
    assert "plum" not in memory.texts()[0]


def test_an_edit_of_a_bare_value_is_hidden(memory):
    file = memory.repo / ".env"
    file.write_text("DB_PASSWORD=quince9083\nTEST_PASSWORD=quince9083\n")
    edit = {"file_path": str(file), "old_string": "plum4471", "new_string": "quince9083"}
    memory.session().tool("Edit", edit, {})
    assert memory.texts()[0].endswith("+[redacted]")


def test_a_diff_inside_a_private_span_is_hidden(memory):
    hunk = {"oldStart": 3, "lines": ["-pin 1111", "+pin 2222"]}
    result = {"originalFile": "<private>\nbank\npin 1111\n</private>\n", "structuredPatch": [hunk]}
    memory.session().tool("Edit", {"file_path": "notes.md"}, result)
    assert memory.texts() == ["Edit notes.md\n---\n(a private change)"]


def test_private_words_are_masked_inside_options_and_in_a_fork(memory):
    memory.session().prompt("log in with <private>Tr0ub4dor</private>")
    fork = memory.session()
    fork.start("fork")
    fork.bash("mytool -pTr0ub4dor")
    assert memory.texts("tool") == ["$ mytool -p[private]"]


def test_an_exclusion_holds_for_an_agent_that_reaches_in(memory, tmp_path):
    memory.configure(excluded_projects=[str(tmp_path / "hush")])
    session = memory.session()
    session.bash("cat a.py", "hidden", cwd=str(tmp_path / "hush"))
    session.edit("../hush/a.py")
    session.bash("ls")
    assert memory.texts() == ["$ ls"]


def test_a_message_typed_into_a_private_turn_does_not_end_it(memory):
    session = memory.session()
    session.prompt("<private>look at my payslip</private>")
    session.send("UserPromptSubmit", prompt="be brief")
    session.bash("cat payslip.txt", "a figure")
    session.prompt("back to work")
    session.bash("ls")
    assert [record.title for record in memory.records("tool")] == ["$ ls"]
