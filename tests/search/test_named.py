"""Ids, sessions, branches and days, as people type them."""

from datetime import datetime, timedelta

import pytest

from backtrail.base.errors import BadInput, NotFound
from backtrail.search.requests import TimelineRequest
from tests.support.sessions import said, switch

FIRST, SECOND = "3c1f09ab-55d0-4e6a-9b21-7a0c1d2e3f40", "3c1f77e2-0b1c-4d5e-8f60-112233445566"


def days_ago(days):
    return datetime.now() - timedelta(days)


@pytest.fixture
def two_sessions(memory):
    memory.add(
        {"text": "the webhook retries", "session": FIRST},
        {"text": "the webhook is signed", "session": SECOND},
    )
    return memory


def test_an_id_finds_its_record(memory):
    memory.add(*({"text": f"note {number} on m1 chips"} for number in range(1, 121)))
    assert memory.found("m7") == ["note 7 on m1 chips"]
    assert memory.found("m9, m8") == ["note 9 on m1 chips", "note 8 on m1 chips"]
    listing = memory.search("what did m105 say of quinces?")
    assert (listing.answer.results[0].id, listing.answer.evidence.verdict) == (105, "partial")
    assert memory.found("M7@3", orderBy="date_desc") == ["note 7 on m1 chips"]
    assert memory.found("m105", type="decision") == []
    assert memory.facade.timeline(memory.caller, TimelineRequest(query="m7")).answer.anchor == 7
    assert memory.found("m1 chips 44")[0] == "note 44 on m1 chips"
    assert memory.search("m9999").answer.evidence.verdict == "none"


def test_an_id_shows_that_its_lesson_was_rejected(memory):
    said(memory, "Always use pnpm.")
    (lesson,) = memory.records("lesson")
    memory.facade.knowledge.reject(memory.caller, [lesson.id])
    assert "[rejected] Always use pnpm." in memory.search(lesson.citation).to_text()


def test_a_session_brings_its_own_project(two_sessions):
    two_sessions.add({"text": "the feed is cached", "session": "ses_4f9aXk21", "project": "blog"})
    for asked in ({"query": "session ses_4f9aXk21"}, {"query": "feed", "session": "ses_4f9a"}):
        assert "[blog] the feed is cached" in two_sessions.search(**asked).to_text()


@pytest.mark.parametrize("typed", [FIRST, FIRST[:8]])
def test_a_session_is_a_query_and_a_filter(two_sessions, typed):
    assert two_sessions.found(typed) == ["the webhook retries"]
    assert two_sessions.found("webhook", session=typed) == ["the webhook retries"]


def test_a_session_that_is_unknown_or_unclear_is_an_error(two_sessions):
    with pytest.raises(NotFound, match="3c1f"):
        two_sessions.search("webhook", session="3c1f")
    two_sessions.add({"text": "a twin", "session": f"{FIRST[:8]}-ffff"})
    with pytest.raises(BadInput, match=f"could be {FIRST} or"):
        two_sessions.search("webhook", session=FIRST[:8])


def test_a_branch_is_a_filter(memory):
    said(memory, "sign the webhook")
    switch(memory, "feature/retries")
    said(memory, "retry the webhook")
    assert memory.found("webhook", branch="feature/retries", type="prompt") == ["retry the webhook"]
    assert memory.found("webhook", branch="feature") == []


@pytest.mark.parametrize("form", ["{}", "what did we do on {}?"])
def test_a_day_with_no_work_says_so(memory, form):
    idle = days_ago(9)
    last_year = idle - timedelta(365), idle - timedelta(366)
    times = (*last_year, days_ago(10), days_ago(8))
    memory.add(*({"text": f"{idle.day} {at}", "created_at": at.isoformat()} for at in times))
    answer = memory.search(form.format(f"{idle.day} {idle:%B}")).to_text()
    assert answer == f"Evidence: none. Nothing was recorded on {idle:%Y-%m-%d} in project shop."


def test_a_subject_on_a_day_with_no_work_is_found_with_a_remark(memory):
    memory.remember("the webhook retries")
    answer = memory.search("webhook 3 days ago").to_text()
    assert f"Nothing was recorded on {days_ago(3):%Y-%m-%d}." in answer and "retries" in answer


def test_a_day_with_no_work_still_finds_what_mentions_it(memory):
    day = f"{days_ago(9).day} {days_ago(9):%B}"
    memory.remember(f"The certificate expires on {day}")
    answer = memory.search(day).to_text()
    assert "These mention it." in answer and "certificate" in answer


def test_a_named_day_holds_in_any_order(memory):
    memory.add(*({"text": f"hook {n}", "created_at": days_ago(n).isoformat()} for n in (3, 1)))
    assert memory.found("hook 3 days ago", orderBy="date_desc") == ["hook 3"]


def test_a_note_counts_for_the_day_that_it_is_about(memory):
    day = f"{days_ago(40):%Y-%m-%d}"
    memory.remember("the outage was a full disk", happened_at=day)
    memory.remember("the next outage was a drill")
    then = ["the outage was a full disk"]
    assert memory.found(dateStart=day, dateEnd=day) == memory.found(day) == then
    assert f"m1 {day} " in memory.search(day).to_text()
    assert memory.found(f"outage on {day}")[0] == then[0]
    assert memory.found(dateStart="yesterday") == ["the next outage was a drill"]
