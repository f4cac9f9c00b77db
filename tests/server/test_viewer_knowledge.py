"""Lessons and threads on the viewer's pages. The browser's part is in tests/end_to_end."""

import html
import re

import pytest

from backtrail.repo.scope import Caller
from backtrail.server.viewer import threads
from backtrail.server.viewer.formats import passage
from backtrail.store import record_links
from tests.support.payloads import git, repository
from tests.support.taught import ADD_TESTS, ASKED, id_of, leave_unfinished, say, teach

PROJECT = "/project?name=shop"
EVERYWHERE = "In all my projects, always sort the imports."


def source_of(fronts, path):
    response = fronts.request("GET", path)
    assert response.status_code == 200, response.text
    return response.text


def read(fronts, path, start="<main", end="</main>"):
    """What a reader sees between two places in the page's source."""
    part = source_of(fronts, path).partition(start)[2].partition(">")[2].partition(end)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>?", " ", part)).split())


def lessons_on(fronts, path=PROJECT):
    return read(fronts, path, end='id="threads"')


def threads_on(fronts):
    return read(fronts, PROJECT, 'id="threads"', 'id="briefing"')


def post(fronts, path, **fields):
    return fronts.request("POST", path, data=fields)


@pytest.fixture
def lesson(fronts):
    teach(fronts)
    return id_of(fronts, "lesson", ADD_TESTS)


@pytest.fixture
def thread(fronts):
    leave_unfinished(fronts)
    return id_of(fronts, "thread", "coupons")


def test_a_project_opens_with_its_lessons_by_type_and_their_evidence(fronts, lesson):
    expected = [
        *("What you have asked for", ADD_TESTS, "inferred in 2 sessions", *ASKED[::-1]),
        *("Commands", "Run the tests with pytest", "in 3 sessions", "$ pytest"),
        *("Threads", "What the next session will be told", "Activity"),
    ]
    assert re.search(".*".join(map(re.escape, expected)), read(fronts, PROJECT))


def test_evidence_leads_to_its_record(fronts, lesson):
    prompt = id_of(fronts, "prompt", ASKED[0])
    assert re.search(
        rf'{ASKED[0]}</blockquote>\s*<a href="/m/{prompt}"', source_of(fronts, PROJECT)
    )


def test_what_was_pasted_is_not_quoted_as_the_users_words(fronts):
    say(fronts, "From now on, keep the changelog current.\n```\nquince-5512\n```")
    fronts.cli("flush")
    page = read(fronts, f"/m/{id_of(fronts, 'lesson', 'changelog')}")
    assert "Evidence From now on, keep the changelog current." in page
    assert "quince-5512" not in page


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


def test_a_project_that_has_taught_nothing_says_how_to(fronts):
    fronts.cli("remember", "Prices are in cents")
    assert "No lessons yet" in lessons_on(fronts)
    assert "No threads yet" in threads_on(fronts)
    assert "Nothing holds in every project yet" in read(fronts, "/profile")


def test_a_lesson_of_the_profile_is_marked_and_has_a_page(fronts, lesson):
    say(fronts, EVERYWHERE, repository(fronts.folder / "blog"))
    fronts.cli("flush")
    assert re.search(f"{EVERYWHERE} verified [^.]* holds in every project", lessons_on(fronts))
    assert f"{EVERYWHERE} blog," in read(fronts, "/profile")
    assert ADD_TESTS not in read(fronts, "/profile")


def test_a_projects_lesson_says_that_the_profile_has_it_too(fronts, lesson):
    assert "also in your profile" not in lessons_on(fronts)
    say(fronts, ASKED[0], repository(fronts.folder / "blog"))
    fronts.cli("flush")
    assert "also in your profile" in lessons_on(fronts)


def test_a_lesson_of_the_profile_can_be_restored_where_it_was_rejected(fronts):
    say(fronts, EVERYWHERE)
    fronts.cli("flush")
    post(fronts, f"/m/{id_of(fronts, 'lesson', 'imports')}/reject")
    assert f"{EVERYWHERE} in every project Undo the rejection" in lessons_on(fronts)


def test_a_conflict_is_shown_until_one_side_is_rejected(fronts):
    for order in ("Always squash a branch.", "Never rewrite history."):
        say(fronts, order)
    fronts.cli("flush")
    one, other = (fronts.facade.record(id_of(fronts, "lesson", w)) for w in ("squash", "history"))
    with fronts.facade.parts.store.writing() as db:
        record_links.add(db, one.id, [other.uid])
        record_links.add(db, other.id, [one.uid])
    assert "It conflicts with Never rewrite history." in lessons_on(fronts)
    assert read(fronts, f"/m/{one.id}").count("Never rewrite history.") == 1
    post(fronts, f"/m/{other.id}/reject")
    assert "conflicts" not in lessons_on(fronts)


def test_an_edited_lesson_keeps_its_evidence_through_every_version(fronts, lesson):
    for text in ("Test every fix.", "Test every fix and feature."):
        saved = post(fronts, "/notes", text=text, supersedes=lesson, project="shop")
        lesson = saved.headers["location"].removeprefix("/m/")
    expected = r"Test every fix and feature\. verified in 2 sessions, .* reworded by you .*"
    assert re.search(expected + ASKED[0], lessons_on(fronts))
    assert ASKED[0] in read(fronts, f"/m/{lesson}")


def test_a_rejected_lessons_page_offers_only_the_undo(fronts, lesson):
    post(fronts, f"/m/{lesson}/reject")
    page = read(fronts, f"/m/{lesson}")
    assert "You rejected this" in page
    assert "again. Undo the rejection Forget… Evidence" in page


def test_a_replaced_lesson_cannot_be_judged(fronts, lesson):
    post(fronts, "/notes", text="Test every fix.", supersedes=lesson, project="shop")
    assert "Confirm" not in read(fronts, f"/m/{lesson}")
    refused = post(fronts, f"/m/{lesson}/confirm")
    assert refused.status_code == 400
    assert "was replaced already" in refused.text


@pytest.mark.parametrize(
    ("page", "address"),
    [
        ("", "/m/{}"),
        ("shop", PROJECT),
        ("*", "/profile"),
        ("//example.com", "/project?name=%2F%2Fexample.com"),
    ],
)
def test_a_verdict_leads_back_to_a_page_of_the_viewer(fronts, lesson, page, address):
    sent = post(fronts, f"/m/{lesson}/confirm", page=page)
    assert sent.headers["location"] == address.format(lesson)


@pytest.mark.parametrize("verdict", ["confirm", "reject", "close"])
def test_a_verdict_on_the_wrong_record_is_refused(fronts, verdict):
    say(fronts, "Hello")
    assert "its kind is prompt" in post(fronts, f"/m/1/{verdict}").text
    assert post(fronts, f"/m/99/{verdict}").status_code == 404


def test_a_verdict_needs_a_request_from_the_same_origin(fronts, lesson):
    headers = {"Authorization": "", "Origin": "http://localhost:1"}
    assert fronts.request("POST", f"/m/{lesson}/reject", headers).status_code == 403
    assert fronts.facade.record(lesson).standing == "inferred"


def test_a_thread_shows_its_branch_its_span_and_what_is_open(fronts, thread):
    expected = r"Let a coupon lower the cart total open .* 2 turns in 2 sessions coupons .*"
    assert re.search(
        expected + r"Open: pytest tests/coupons still fails.* Close", threads_on(fronts)
    )


def test_a_thread_lies_on_the_timeline_from_its_first_turn_to_its_last(fronts):
    for days, branch in ((0, "coupons"), (1, "tax"), (2, "coupons"), (4, "tax")):
        fronts.clock.ahead = days * 86_400
        git(fronts.repo, "checkout", "-q", "-B", branch)
        session = fronts.session()
        session.turn(f"Work out the {branch} of an order")
        session.end()
        fronts.cli("flush")
    spans = re.findall(r'"lasted" x1="(\S+)" x2="(\S+)"', source_of(fronts, PROJECT))
    assert spans == [("25.0%", "100.0%"), ("0.0%", "50.0%")]


def test_earlier_threads_are_folded_away(fronts, thread, monkeypatch):
    monkeypatch.setattr(threads, "LATEST", 1)
    leave_unfinished(fronts, "vouchers")
    assert re.search("vouchers .* 1 earlier thread, .* coupons", threads_on(fronts))


def test_a_merge_closes_a_thread_on_its_own_page_too(fronts, thread):
    assert re.search("Goal .* Open .* Close .* Its turns", read(fronts, f"/m/{thread}"))
    git(fronts.repo, "checkout", "-q", "main")
    git(fronts.repo, "branch", "-q", "-d", "coupons")
    page = read(fronts, f"/m/{thread}")
    assert re.search("closed .* Left undone", page)
    assert "Close" not in page + threads_on(fronts)


@pytest.mark.parametrize("path", ["/", "/?project=shop", "/?type=preference"])
def test_the_feed_shows_no_lesson_or_thread_as_an_event(fronts, lesson, thread, path):
    assert not re.search(f'"/m/({lesson}|{thread})"', source_of(fronts, path))


def test_the_feed_lists_them_when_asked_for_their_kind(fronts, lesson, thread):
    assert f"lesson: preference {ADD_TESTS} m{lesson} inferred" in read(fronts, "/?type=lesson")
    assert f'"/m/{thread}"' in source_of(fronts, "/?type=thread")


def test_they_are_no_neighbours_of_an_event(fronts, lesson):
    neighbours = read(fronts, f"/m/{id_of(fronts, 'prompt', ASKED[1])}", "<h2>Before and after")
    assert "pytest" in neighbours
    assert ADD_TESTS not in neighbours


def test_a_files_page_has_its_threads(fronts, thread):
    page = read(fronts, "/file?path=coupons.py")
    assert re.search(f"m{thread} State [^.]*Expiry is checked now", page)


def test_a_search_result_says_how_well_founded_a_lesson_is(fronts, lesson):
    found = read(fronts, "/search?query=behaviour", 'id="results"')
    assert re.search(f"lesson: preference .* m{lesson} shop inferred in 2 sessions", found)


def test_the_ledger_names_the_lessons_that_were_told(fronts, lesson):
    session = fronts.session()
    session.start()
    session.prompt("Round the tax")
    path = f"/session/{fronts.facade.record(id_of(fronts, 'prompt', 'tax')).session_id}"
    assert f"m{lesson} lesson: preference {ADD_TESTS}" in read(fronts, path)


def test_an_agents_verdict_is_reviewed_beside_the_evidence(fronts, lesson):
    fronts.facade.knowledge.reject(Caller(is_agent=True), [lesson])
    expected = f"An agent wants it to be rejected. {ADD_TESTS} .*{ASKED[0]}.* Approve Leave it"
    assert re.search(expected, read(fronts, "/review"))
    post(fronts, "/review/reject", id=lesson)
    assert f"{ADD_TESTS} inferred" in lessons_on(fronts)
