"""What came after a record is in reach: from its line of results, and from its timeline."""

from datetime import date, timedelta

import pytest

from backtrail.search.requests import TimelineRequest

ANSWER = "The upload quota is five files, because the proxy buffers each of them in memory. " * 3
OBJECTION = "Nein, das geht immer noch schief"
DAY = 86_400


def first_line(memory, query="upload quota", **arguments):
    return memory.search(query, **arguments).to_text().split("\n")[1]


@pytest.fixture
def session(memory):
    """One whose first turn gave the answer, three days ago."""
    memory.seconds_ago = 3 * DAY
    session = memory.session()
    session.prompt("Have a look")
    session.reply(ANSWER)
    memory.seconds_ago = 0
    return session


def test_a_line_quotes_what_the_user_wrote_next(memory, session):
    session.prompt(OBJECTION)
    session.prompt("And another thing")
    assert f"[the user next wrote, m3: {OBJECTION}]" in first_line(memory)
    result = memory.search("upload quota").to_json()["results"][0]
    assert result["next_prompt"] == {"id": 3, "text": OBJECTION}


def test_neither_a_program_nor_another_session_is_quoted_as_the_user(memory, session):
    session.prompt("<task-notification>The build ended.</task-notification>")
    memory.session().prompt(OBJECTION)
    assert "next wrote" not in first_line(memory)


def test_what_was_forgotten_or_not_yet_said_is_not_quoted(memory, session):
    session.prompt(OBJECTION)
    assert OBJECTION not in first_line(memory, as_of=str(date.today() - timedelta(1)))
    memory.forget(3)
    assert OBJECTION not in first_line(memory)


@pytest.mark.parametrize("limit", [1, 20])
def test_the_first_line_quotes_a_later_record_that_matches_as_well(memory, session, limit):
    memory.session().prompt("Drop the upload quota")
    line = first_line(memory, limit=limit)
    assert line.startswith("m2 ")
    assert f"[later match of {date.today()}, m3: Drop the upload quota]" in line


def test_an_earlier_or_a_weaker_match_is_not_quoted(memory, session):
    memory.session().prompt("Rename the upload button")
    memory.seconds_ago = 9 * DAY
    memory.session().prompt("Add an upload quota")
    assert len(memory.found("upload quota")) == 3
    assert "later match" not in first_line(memory)


@pytest.fixture
def long_turn(memory):
    session = memory.session()
    session.prompt("Mend the export")
    for number in range(30):
        session.bash(f"make step{number}", "ok")
    session.reply("The export works now.")
    session.prompt(OBJECTION)
    session.reply("Then I will look again.")


def timeline(memory, **arguments):
    return memory.facade.timeline(memory.caller, TimelineRequest.parse(arguments))


def test_a_timeline_reaches_both_ends_of_a_long_turn_and_says_what_it_skips(memory, long_turn):
    text = timeline(memory, anchor=12, depth_before=1, depth_after=1).to_text()
    lines = [line.split()[0] if line[0] == "m" else line for line in text.split("\n")[2:]]
    assert lines == [
        *("m1", "(9 records left out)", "m11", "m12", "m13"),
        *("(18 records left out)", "m32", "m33"),
    ]


def test_a_timeline_with_no_depth_in_a_direction_shows_nothing_there(memory, long_turn):
    results = timeline(memory, anchor=12, depth_before=0, depth_after=0).answer.results
    assert [heading.id for heading in results] == [12]
