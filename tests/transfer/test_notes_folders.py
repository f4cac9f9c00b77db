"""Markdown that the worker follows. The files are the truth."""

import json
import re
from pathlib import Path

import pytest

from backtrail.base.errors import BadInput
from backtrail.base.files import write_file, write_object
from backtrail.hosts.registry import DEFAULT
from backtrail.store import shares
from backtrail.transfer import notes_folders
from tests.support.memory import Memory
from tests.support.payloads import repository
from tests.support.sandbox import wait_for

TUESDAYS, FRIDAYS = "Deploys go out on Tuesdays", "Deploys go out on Fridays"
STAGING = "The staging database is reset each night"


@pytest.fixture
def write(memory):
    """Writes bullets to a followed file of the project, and lets the worker look."""
    folder = memory.repo / "notes"
    folder.mkdir()
    memory.configure(notes_folders=[str(folder)])

    def bullets(*lines, name="team.md"):
        (folder / name).write_text("".join(f"- {line}\n" for line in lines))
        look(memory)
        return folder / name

    return bullets


def look(memory):
    memory.parts.notes_folders.read_now()


def told(memory):
    return sorted(memory.found(type="note"))


def note(memory, text):
    with memory.parts.store.reading() as db:
        (row,) = db.query("select * from records where text = ?", [text])
    return row


@pytest.fixture
def claudes(memory, tmp_path):
    """Claude Code's own memory folder for the project."""
    memory.session().start()
    projects = tmp_path / "unused-home/.claude/projects"
    folder = projects / re.sub("[^A-Za-z0-9]", "-", str(memory.repo)) / "memory"
    folder.mkdir(parents=True)
    memory.configure(notes_folders=["~/.claude/projects/*/memory"])
    return folder


def test_a_bullet_is_a_note_of_the_project_and_never_the_users(memory, write):
    write(TUESDAYS)
    assert [(n.project, n.origin, n.type) for n in memory.records()] == [("shop", "agent", "fact")]
    assert TUESDAYS in memory.context()


def test_an_edit_supersedes_its_note(memory, write):
    write(TUESDAYS, STAGING)
    write(STAGING, FRIDAYS)
    assert told(memory) == [FRIDAYS, STAGING]
    assert note(memory, TUESDAYS)["superseded_by"] == note(memory, FRIDAYS)["id"]


def test_an_edit_that_is_undone_brings_the_first_note_back(memory, write):
    for text in (TUESDAYS, FRIDAYS, TUESDAYS):
        write(text, STAGING)
    assert told(memory) == [TUESDAYS, STAGING]
    assert note(memory, FRIDAYS)["superseded_by"] == note(memory, TUESDAYS)["id"]


def test_a_removal_retires_its_note_until_it_is_back(memory, write):
    write(TUESDAYS, STAGING)
    write(STAGING)
    assert (told(memory), note(memory, TUESDAYS)["standing"]) == ([STAGING], "retired")
    assert TUESDAYS not in memory.context()
    write(TUESDAYS, STAGING)
    assert told(memory) == [TUESDAYS, STAGING]


def test_a_file_that_goes_while_the_worker_is_down_takes_its_notes(memory, write):
    write(TUESDAYS).unlink()
    memory.restart()
    look(memory)
    assert told(memory) == []


def test_a_folder_that_is_no_longer_listed_takes_its_notes(memory, write):
    write(TUESDAYS)
    memory.configure(notes_folders=[])
    look(memory)
    assert told(memory) == []


def test_a_folder_that_is_missing_is_named_and_keeps_its_notes(memory, write):
    write(TUESDAYS).parent.rename(memory.repo / "away")
    look(memory)
    assert told(memory) == [TUESDAYS]
    assert "there is no folder" in memory.facade.status()["problems"][0]


def test_it_replaces_no_note_from_elsewhere(memory, write):
    memory.remember(TUESDAYS)
    write(TUESDAYS, name="other.md")
    write(STAGING)
    write(FRIDAYS)
    assert told(memory) == [FRIDAYS, TUESDAYS, TUESDAYS]


def test_the_users_correction_outlasts_the_file(memory, write):
    write(TUESDAYS)
    memory.remember(FRIDAYS, supersedes=[note(memory, TUESDAYS)["id"]])
    write(TUESDAYS, STAGING)
    assert told(memory) == [FRIDAYS, STAGING]


def test_an_edit_gets_no_pin_without_the_users_word(memory, write):
    write(TUESDAYS)
    with memory.parts.store.writing() as db:
        db.execute("update records set pinned = 1")
    write(FRIDAYS)
    assert not note(memory, FRIDAYS)["pinned"]
    assert [one.record.text for one in memory.facade.waiting()] == [FRIDAYS]


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        ((STAGING, TUESDAYS, "Use tabs"), "team.md"),
        ((FRIDAYS, STAGING, "Use tabs"), "team.md"),
        ((TUESDAYS, "Use tabs"), "copy.md"),
        ((STAGING, "Use tabs", f"{FRIDAYS}."), "team.md"),
    ],
    ids=["moved", "edited", "copied", "moved and edited"],
)
def test_what_was_forgotten_stays_so(memory, write, lines, name):
    write(TUESDAYS, STAGING)
    memory.forget(note(memory, TUESDAYS)["id"])
    memory.restart()
    write()  # as an editor leaves it while it saves
    write(STAGING)
    write(*lines, name=name)
    assert told(memory) == [STAGING, "Use tabs"]


def test_other_bullets_may_take_a_forgotten_ones_place(memory, write):
    write(TUESDAYS)
    assert "notes_folders still holds it" in memory.forget(matching="Tuesdays").remains[0]
    write(STAGING, "Use tabs")
    assert told(memory) == [STAGING, "Use tabs"]


def test_once_a_hidden_note_is_restored_its_edit_is_followed(memory, write):
    write(TUESDAYS)
    memory.forget(1, caller=memory.agent)
    write(FRIDAYS)
    assert told(memory) == []
    memory.facade.decide(memory.caller, "restore", [1])
    look(memory)
    assert told(memory) == [FRIDAYS]


def test_forgetting_the_current_version_brings_no_earlier_one_back(memory, write):
    write(TUESDAYS)
    write(FRIDAYS)
    memory.forget(note(memory, FRIDAYS)["id"])
    look(memory)
    assert told(memory) == []


def test_a_forgotten_project_does_not_return_nor_silence_another(memory, write, tmp_path):
    write(TUESDAYS)
    memory.forget(project="shop")
    (repository(tmp_path / "blog") / "team.md").write_text(TUESDAYS)
    memory.configure(notes_folders=[str(memory.repo), str(tmp_path / "blog")])
    look(memory)
    assert [project["name"] for project in memory.facade.projects()] == ["blog"]
    assert memory.texts() == [TUESDAYS]


def test_a_correction_outlasts_a_rename(memory, write):
    path = write(TUESDAYS)
    memory.remember(FRIDAYS, supersedes=[1])
    path.rename(path.with_name("renamed.md"))
    look(memory)
    assert told(memory) == [FRIDAYS]


def test_a_pin_outlasts_a_branch_without_the_file(memory, write):
    path = write(TUESDAYS)
    memory.facade.pin(memory.caller, 1, True)
    path.unlink()
    look(memory)
    assert TUESDAYS not in memory.context()
    write(TUESDAYS)
    assert "Pinned by the user:\nm1" in memory.context()


def test_a_bullet_under_another_heading_is_another_note(memory, write):
    path = write()
    for text in (
        "# Allowed\n- force pushes\n",
        "# Forbidden\n- force pushes\n# Odd\n- force pushes",
    ):
        path.write_text(text)
        look(memory)
    assert told(memory) == ["Forbidden: force pushes", "Odd: force pushes"]


def test_a_folder_within_a_project_outside_git_is_that_projects(memory, tmp_path):
    (folder := tmp_path / "client" / "notes").mkdir(parents=True)
    (folder / "team.md").write_text(TUESDAYS)
    memory.configure(notes_folders=[str(folder)])
    look(memory)
    assert TUESDAYS in memory.context()  # while it is in no project
    memory.session(folder.parent).start()
    look(memory)
    assert TUESDAYS not in memory.context()
    assert TUESDAYS in memory.context(memory.session(folder.parent))


def test_they_stay_out_of_sync_even_after_an_export(memory, write, tmp_path):
    write(TUESDAYS)
    memory.remember(STAGING)
    (tmp_path / "all.jsonl").write_text("".join(memory.facade.transfers.export_lines()))
    other = Memory(tmp_path / "other")
    other.load(tmp_path / "all.jsonl")
    for one in (memory, other):
        with one.parts.store.reading() as db:
            crossing = db.execute(f"select text from records r where {shares._CROSSES}").fetchall()
        assert crossing == [(STAGING,)]
    other.facade.close()


def test_private_text_and_links_to_other_files_are_not_read(memory, write, tmp_path):
    (tmp_path / "diary").write_text(STAGING)
    (memory.repo / "notes" / "link.md").symlink_to(tmp_path / "diary")
    write(TUESDAYS, "<private>Use tabs</private>")
    assert told(memory) == [TUESDAYS]


@pytest.mark.parametrize("switch", ["excluded", "paused"])
def test_a_project_that_is_switched_off_is_not_read(memory, claudes, switch):
    if switch == "excluded":
        memory.configure(excluded_projects=[str(memory.repo)])
    else:
        memory.facade.pause()
    (claudes / "deploys.md").write_text(TUESDAYS)
    look(memory)
    assert memory.records("note") == []


def test_the_briefing_does_not_repeat_what_claude_code_has_loaded(memory, claudes):
    index = "- [Deploys](deploys.md): when\n- Use tabs" + "\n" * 200 + "- Ports begin at 8100\n"
    (claudes / "MEMORY.md").write_text(index)
    (claudes / "deploys.md").write_text(f"---\ndescription: {TUESDAYS}\n---\nAsk first.")
    (claudes / "unlisted.md").write_text(STAGING)
    look(memory)
    context, texts = memory.context(), [TUESDAYS, "Use tabs", STAGING, "Ports begin at 8100"]
    assert [text for text in texts if text in context] == texts[2:]
    in_codex = memory.facade.knowledge.briefing(
        memory.caller, memory.facade.project_named("shop"), "codex"
    )
    assert [text for text in texts if text in in_codex] == texts


@pytest.mark.parametrize("is_imported_first", [True, False])
def test_a_file_that_is_imported_too_gives_one_note_which_follows(
    memory, claudes, is_imported_first
):
    (claudes / "deploys.md").write_text(TUESDAYS)
    if is_imported_first:
        memory.load(claudes)
    look(memory)
    memory.load(claudes)
    assert told(memory) == [TUESDAYS]
    (claudes / "deploys.md").write_text(FRIDAYS)
    look(memory)
    assert told(memory) == [FRIDAYS]


def test_nor_what_was_imported_from_claude_md(memory):
    (memory.repo / "CLAUDE.md").write_text("Never commit:\n- keys\n- logs\n\nNever use tabs\n")
    memory.load(memory.repo / "CLAUDE.md")
    memory.remember("use tabs")
    assert "logs" not in memory.context()
    assert memory.context().count("use tabs") == 1


@pytest.mark.parametrize(
    "file",
    [
        ".gemini/tmp/shop/memory/MEMORY.md",
        ".gemini/tmp/shop/memory/skills/deploy/SKILL.md",
        ".claude/projects/DASHED/memory/team/deploys.md",
        ".qwen/projects/DASHED/memory/pinned/deploys.md",
        "chosen/MEMORY.md",
    ],
)
@pytest.mark.parametrize("is_followed", [True, False])
def test_a_clients_memory_of_one_project_belongs_to_that_one(memory, file, is_followed):
    memory.session().start()
    write_file(Path.home() / ".gemini/tmp/shop/.project_root", str(memory.repo))
    write_object(memory.repo / ".claude/settings.local.json", {"autoMemoryDirectory": "~/chosen"})
    path = Path.home() / file.replace("DASHED", re.sub(r"[^A-Za-z0-9]", "-", str(memory.repo)))
    write_file(path, TUESDAYS)
    if is_followed:
        memory.configure(notes_folders=[str(path.parent)])
        look(memory)
    else:
        memory.load(path)
    assert note(memory, TUESDAYS)["project_id"] == memory.facade.project_named("shop").id


def test_geminis_memory_of_a_project_that_it_does_not_name_is_left_alone(memory):
    write_file(path := Path.home() / ".gemini/tmp/shop/memory/MEMORY.md", TUESDAYS)
    memory.configure(notes_folders=[str(path.parent)])
    look(memory)
    assert memory.records("note") == []


def test_the_folder_to_follow_is_the_one_that_claude_codes_settings_name():
    write_object(Path.home() / ".claude/settings.json", {"autoMemoryDirectory": "~/chosen"})
    assert DEFAULT.own_notes_folders() == str(Path.home() / "chosen")


def test_a_running_worker_follows_them(box):
    (box.repo / "notes").mkdir()
    box.cli("config", "notes_folders", json.dumps([str(box.repo / "notes")]))
    box.start()
    (box.repo / "notes" / "team.md").write_text(TUESDAYS)
    assert wait_for(lambda: box.titles(project="*")) == [TUESDAYS]


@pytest.mark.parametrize("project", ["*", "shop"])
@pytest.mark.parametrize("is_watched", [True, False])
def test_what_is_written_during_a_pause_stays_out(memory, write, project, is_watched):
    path = write(TUESDAYS)
    memory.facade.pause(project)
    path.write_text(f"- {TUESDAYS}\n- {STAGING}\n")
    if is_watched:
        look(memory)
    memory.facade.resume(project)
    memory.restart()
    look(memory)
    write(TUESDAYS, f"{STAGING} now", "Use tabs")
    assert told(memory) == [TUESDAYS, "Use tabs"]


def test_what_the_agent_writes_in_a_private_turn_stays_out(memory, write):
    path, session = write(TUESDAYS), memory.session()
    session.prompt("<private>Note it</private>")
    path.write_text(f"- {TUESDAYS}\n- {STAGING}\n")
    session.edit(path)
    look(memory)
    assert told(memory) == [TUESDAYS]


def test_a_note_is_masked_with_its_own_projects_private_words_only(memory, write, tmp_path):
    memory.session().prompt("Ask <private>Marten</private>")
    memory.session(repository(tmp_path / "blog")).prompt("Bill <private>Juniper</private>")
    write("Marten plants juniper")
    assert told(memory) == ["[private] plants juniper"]


def test_forgetting_a_note_reads_only_its_own_file_again(memory, write, monkeypatch):
    own, read = write(TUESDAYS, "Use tabs"), []
    write(STAGING, name="other.md")
    look(memory)
    memory.forget(matching="Use tabs")
    monkeypatch.setattr(notes_folders, "read_text", lambda p: read.append(p) or p.read_text())
    look(memory)
    assert read == [own]


def test_a_file_in_another_encoding_is_named_and_not_garbled(memory, write):
    path = write(TUESDAYS)
    path.write_bytes("- Deploys\n- Grüße\n".encode("cp1252"))
    look(memory)
    assert told(memory) == [TUESDAYS]
    assert f"{path}, line 2: it is not in UTF-8" in memory.facade.problems()[0]
    with pytest.raises(BadInput, match="not in UTF-8"):
        memory.load(path)


def test_cursors_rules_are_imported_without_any_of_their_front_matter(memory):
    (rules := memory.repo / ".cursor" / "rules").mkdir(parents=True)
    blocks = "---\nalwaysApply: true\n---\n\n---\nglobs: *.py\ntags:\n- ops\n---\n"
    (rules / "deploys.mdc").write_text(f"{blocks}- {TUESDAYS}\n")
    memory.load(rules)
    assert memory.texts() == [TUESDAYS]
