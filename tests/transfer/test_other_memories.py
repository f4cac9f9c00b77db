"""Markdown as people keep it, and toon-memory's file."""

import pytest

BODY = "Steps:\n\n- Stop the queue\n- Run the script\n"


def load(memory, text, name="CLAUDE.md"):
    path = memory.repo / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return memory.load(path)


@pytest.mark.parametrize(
    "written",
    ["Restoring: stop first", '"Restoring: stop first"', ">-\n  Restoring:\n  stop first"],
)
def test_a_file_that_describes_itself_is_one_note(memory, written):
    load(memory, f"---\nname: restoring\ndescription: {written}\ntype: project\n---\n{BODY}")
    (note,) = memory.records()
    assert (note.title, note.text) == ("Restoring: stop first", f"{note.title}\n\n{BODY.strip()}")


def test_front_matter_may_have_trailing_spaces_and_no_body(memory):
    load(memory, "---  \ndescription: >  \n  Stop the queue first  \n---  ")
    assert memory.texts() == ["Stop the queue first"]


def test_a_part_that_was_forgotten_does_not_return_in_the_whole(memory):
    load(memory, f"---\nname: restoring\n---\n{BODY}")
    memory.forget(memory.records()[0].id)
    load(memory, f"---\nname: restoring\ndescription: How to restore\n---\n{BODY}")
    assert sorted(memory.texts()) == ["How to restore", "Steps: Run the script"]


@pytest.mark.parametrize(
    "scaffolding",
    [
        "@AGENTS.md",
        "@AGENTS.md\n@docs/style.md",
        "<!-- markdownlint-disable\n\nMD013 -->",
        "[![CI](https://example.com/badge.svg)](https://example.com/ci)",
        "## Contents\n- [Build](#build)\n  - [Flags](#flags)\n- [Test](#test)",
        "<claude-mem-context>\n# Recent Activity\n\n| ID | Title |\n|--|--|\n| 1 | Fix |\n\n"
        "- a bullet\n</claude-mem-context>",
    ],
)
def test_scaffolding_makes_no_note(memory, scaffolding):
    load(memory, f"Use tabs.\n\n{scaffolding}\n\n# Reviews\nAsk @sam.\n")
    assert memory.texts() == ["Use tabs.", "Ask @sam."]


TOON = r"""version: 1
entries[4|]{id|category|key|content|file|tags|date|ttl|accessed|links}:
  a1|decision|queue-redis|Jobs wait in Redis||queue|2026-03-01||0||0.8|1|||||obsolete
  b2|decision|queue-postgres|Jobs wait in a table\nSee a\|b and C:\\new|src/jobs.ts:21, db/jobs.sql|queue; db|2026-04-02||3|supersedes:queue-redis lost-jobs nowhere
  c3|bug|lost-jobs|Jobs were lost on restart|||2026-03-20
  d4|knowledge|freeze|No deploys this week|||2026-03-02|2026-03-09
  summaries:
  src/jobs.ts: takes a|b|c
"""  # noqa: E501


@pytest.fixture
def toon(memory):
    load(memory, TOON, ".toon-memory/memory/data.toon")
    return {record.title: record for record in memory.records()}


def test_toon_memories_keep_their_fields(toon):
    one = toon["queue-postgres"]
    assert one.text == "Jobs wait in a table\nSee a|b and C:\\new"
    assert (one.project, one.type, one.origin) == ("shop", "decision", "agent")
    assert (one.concepts, one.paths) == (["queue", "db"], ["src/jobs.ts", "db/jobs.sql"])
    assert f"{one.created_at:%Y-%m-%d}" == "2026-04-02"
    assert toon["lost-jobs"].id in one.links


def test_those_that_were_replaced_or_ran_out_are_not_told(memory, toon):
    assert sorted(memory.found()) == ["lost-jobs", "queue-postgres"]


def test_a_repository_brings_its_toon_file_once(memory, toon):
    again = memory.load(memory.repo)
    assert (again.added, dict(again.skipped)) == (0, {"already here": 4})
