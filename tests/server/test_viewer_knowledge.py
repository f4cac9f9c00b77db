"""Lessons and threads on the viewer's pages. The browser's part is in tests/end_to_end."""

import html
import re
from datetime import date

import pytest

from backtrail.repo.scope import Caller
from backtrail.server.viewer import charts
from backtrail.server.viewer.formats import passage
from backtrail.store import record_links
from tests.support.payloads import git, repository
from tests.support.taught import ADD_TESTS, ASKED, REASON, id_of, leave_unfinished, say, teach

LESSONS = "/lessons?project=shop"
FORM = {"text": f"{ADD_TESTS}\r\n{REASON}", "on": "done", "changed": "cart.py"}
FORM |= {"unless_changed": "test_*.py\r\n", "words": "left over from another moment"}


def source_of(fronts, path):
    response = fronts.request("GET", path)
    assert response.status_code == 200, response.text
    return response.text


def read(fronts, path, start="<main", end="</main>"):
    """What a reader sees between two places in the page's source."""
    part = source_of(fronts, path).partition(start)[2].partition(">")[2].partition(end)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>?", " ", part)).split())


def in_order(*parts):
    return re.compile(".*".join(map(re.escape, parts)))


def post(fronts, path, **fields):
    return fronts.request("POST", path, {"Backtrail-Script": "1"}, data=fields)


@pytest.fixture
def lesson(fronts, model):
    return teach(fronts, model)


@pytest.fixture
def thread(fronts):
    leave_unfinished(fronts)
    return id_of(fronts, "thread", "coupons")


def test_a_lesson_has_the_users_words_its_trigger_and_its_score(fronts, lesson):
    session = fronts.session()
    session.start()
    session.turn()
    expected = in_order(
        *(ADD_TESTS, "new Preference Seen in 2 sessions", REASON, *ASKED[::-1]),
        "It fires when the agent ends a turn with changes to cart.py, without changing test_*.py.",
        "The agent was told in 1 session",
        *("Run the tests with pytest", "$ pytest"),
    )
    assert expected.search(read(fronts, LESSONS))
    assert expected.search(read(fronts, "/lessons"))
    assert "Lessons were told 2 times." in read(fronts, "/status")


def test_evidence_leads_to_its_turn(fronts, lesson):
    prompt = fronts.facade.record(id_of(fronts, "prompt", ASKED[0]))
    path = f"/session/{prompt.session_id}?turn={prompt.id}"
    assert f'<a href="{path}">You,' in source_of(fronts, LESSONS)
    assert in_order(ASKED[0], f"Backtrail learned: {ADD_TESTS}").search(read(fronts, path))


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("Short. Add a test.", "Short. Add a test."),
        ("The total is off. " * 9 + "So add a test.", "…So add a test."),
        ("Add a test. " + "Then look at the total. " * 9, "Add a test. Then look at the total.…"),
        ("x" * 100, "x" * 39 + "…"),
    ],
)
def test_a_long_message_is_quoted_where_it_bears_on_the_lesson(typed, shown):
    assert passage(typed, ADD_TESTS, 40) == shown


def test_repeats_are_counted_for_each_week_that_had_messages():
    messages = {date(2026, 3, 2): 30, date(2026, 3, 8): 10, date(2026, 3, 16): 5}
    weeks = charts.weekly_rates({date(2026, 3, 8): 10}, messages)
    assert [(week.first.day, week.value) for week in weeks] == [(2, 25), (16, 0)]


def test_a_project_that_has_taught_nothing_says_how_to(fronts):
    fronts.cli("remember", "Prices are in cents")
    assert "There are no lessons yet" in read(fronts, LESSONS)
    assert "There are no threads yet" in read(fronts, "/work")
    assert "No lesson applies in every project yet" in read(fronts, "/profile")


def test_the_profile_has_the_lessons_that_apply_everywhere(fronts, lesson):
    fronts.cli("remember", "Be brief.", "--project", "*", "--when", '{"on": "commit"}')
    say(fronts, "Always sort the imports.", repository(fronts.folder / "blog"))
    fronts.cli("flush")
    assert in_order("Be brief.", "Applies in every project").search(read(fronts, LESSONS))
    assert "All 1 " in read(fronts, "/profile")
    assert "sort the imports" not in read(fronts, LESSONS)
    assert "sort the imports" in read(fronts, "/lessons")


def test_a_conflict_is_shown_until_one_side_is_dropped(fronts):
    for order in ("Always squash a branch.", "Never rewrite history."):
        say(fronts, order)
    fronts.cli("flush")
    one, other = (fronts.facade.record(id_of(fronts, "lesson", w)) for w in ("squash", "history"))
    with fronts.facade.parts.store.writing() as db:
        record_links.add(db, one.id, [other.uid])
        record_links.add(db, other.id, [one.uid])
    assert "2 lessons conflict with another." in read(fronts, "/")
    key = post(fronts, f"/m/{other.id}/reject").json()["undo"]
    assert "conflict" not in read(fronts, LESSONS) + read(fronts, "/")
    post(fronts, "/undo", key=key)
    assert "conflicts with another lesson: Never rewrite history." in read(fronts, LESSONS)


def test_an_undo_is_refused_once_the_lesson_has_changed_again(fronts, lesson):
    key = post(fronts, f"/m/{lesson}/confirm").json()["undo"]
    fronts.cli("lessons", "--enforce", lesson)
    assert "no longer be undone" in post(fronts, "/undo", key=key).text
    assert fronts.facade.record(lesson).is_enforced


def test_undoing_an_approval_brings_back_what_was_replaced(fronts):
    fronts.cli("remember", "Deploy on Mondays", "--pin")
    fronts.cli("remember", "Deploy on Fridays", "--supersedes", 1, env={"CLAUDECODE": "1"})
    expected = in_order("wants this note to replace m1", "Fridays", "which says: Deploy on Mondays")
    assert expected.search(read(fronts, "/review"))
    post(fronts, "/undo", key=post(fronts, "/review/approve", id=2).json()["undo"])
    assert expected.search(read(fronts, "/review"))
    assert "Deploy on Mondays" in fronts.session().start().context


def test_saving_an_unchanged_lesson_leaves_it_a_lesson(fronts, lesson):
    assert post(fronts, f"/m/{lesson}/edit", **FORM).json()["message"] == "Nothing was changed."
    assert fronts.facade.record(lesson).superseded_by is None


def test_an_edited_lesson_keeps_its_evidence_through_every_version(fronts, lesson):
    path = f"/m/{lesson}"
    for text in ("Test every fix.", "Test every fix and feature."):
        path = post(fronts, f"{path}/edit", **FORM | {"text": text}).json()["then"]
    expected = in_order("fix and feature. kept", "2 sessions", "Edited by you", ASKED[0], "cart.py")
    assert expected.search(read(fronts, LESSONS))
    assert expected.search(read(fronts, path))


def test_an_enforced_lesson_that_is_edited_must_be_enforced_again(fronts, lesson):
    post(fronts, f"/m/{lesson}/enforce")
    saved = post(fronts, f"/m/{lesson}/edit", **FORM | {"changed": "*.py"}).json()
    assert "not enforced until" in saved["message"]
    assert "Should this lesson be enforced?" in read(fronts, "/review")
    post(fronts, f"{saved['then']}/enforce")
    assert "Nothing waits" in read(fronts, "/review")


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"on": "edit", "adds": "("}, "“Pattern of the added line” is not a regular expression"),
        ({"on": "file", "paths": "/etc/*"}, "must be a path from the project"),
        ({"on": "command", "runs": " "}, "Fill in “Start of the command”."),
        ({"on": ""}, "Without a trigger"),
    ],
)
def test_a_trigger_that_cannot_be_tried_is_explained(fronts, fields, said):
    fronts.cli("remember", "Be brief.")
    assert said in post(fronts, "/m/1/try", **fields).text


def test_a_dropped_lesson_can_only_be_brought_back_or_forgotten(fronts, lesson):
    post(fronts, f"/m/{lesson}/reject")
    assert in_order("Bring back ⋯ Forget…", "You dropped").search(read(fronts, f"/m/{lesson}"))
    assert ADD_TESTS in read(fronts, f"{LESSONS}&show=dropped")


def test_a_replaced_lesson_cannot_be_judged(fronts, lesson):
    post(fronts, f"/m/{lesson}/edit", text="Test every fix.")
    assert "Keep" not in read(fronts, f"/m/{lesson}")
    refused = post(fronts, f"/m/{lesson}/confirm")
    assert (refused.status_code, "was replaced already" in refused.text) == (400, True)


@pytest.mark.parametrize("verdict", ["confirm", "reject", "close"])
def test_a_verdict_on_the_wrong_record_is_refused(fronts, verdict):
    say(fronts, "Hello")
    assert "its kind is prompt" in post(fronts, f"/m/1/{verdict}").text
    assert post(fronts, f"/m/99/{verdict}").status_code == 404


def test_a_verdict_needs_a_request_from_the_same_origin(fronts, lesson):
    headers = {"Authorization": "", "Origin": "http://localhost:1"}
    assert fronts.request("POST", f"/m/{lesson}/reject", headers).status_code == 403
    assert fronts.facade.record(lesson).standing == "inferred"


def test_a_merge_closes_a_thread_on_its_own_page_too(fronts, thread):
    expected = in_order(
        "open shop coupons 2 turns in 2 sessions", "Close", "Left to do", "Test expiry"
    )
    assert expected.search(read(fronts, f"/m/{thread}"))
    git(fronts.repo, "checkout", "-q", "main")
    git(fronts.repo, "branch", "-q", "-d", "coupons")
    page = read(fronts, f"/m/{thread}")
    assert re.search("closed .* Left undone", page)
    assert "Close" not in page + read(fronts, "/work")


def test_lessons_and_threads_are_events_only_when_asked_for(fronts, lesson, thread):
    for path in ("/live", "/live?project=shop", "/live?type=preference"):
        assert not re.search(f'"/m/({lesson}|{thread})"', source_of(fronts, path))
    neighbours = read(fronts, f"/m/{id_of(fronts, 'prompt', ASKED[1])}", "<h2>Before and after")
    assert ("pytest" in neighbours, ADD_TESTS in neighbours) == (True, False)
    assert f"lesson new {ADD_TESTS}" in read(fronts, "/live?type=lesson")
    assert f'"/m/{thread}"' in source_of(fronts, "/live?type=thread")
    assert f'"/m/{thread}"' in source_of(fronts, "/file?path=coupons.py")


def test_an_agents_verdict_is_reviewed_beside_the_evidence(fronts, lesson):
    fronts.facade.knowledge.reject(Caller(is_agent=True), [lesson])
    asked = f"An agent wants this lesson to be dropped. {ADD_TESTS}"
    assert in_order(asked, ASKED[0], "It fires", "Approve Leave it").search(read(fronts, "/review"))
    post(fronts, "/review/reject", id=lesson)
    assert f"{ADD_TESTS} new" in read(fronts, LESSONS)
    assert "already decided" in post(fronts, "/review/approve", id=lesson).text
