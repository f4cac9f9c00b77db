"""Steering lessons and threads in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browsing import HOSTILE, check_page
from tests.support.taught import ADD_TESTS, ASKED, id_of, leave_unfinished, say, teach

PROJECT = "/project?name=shop"


@pytest.fixture
def box(fronts):
    return fronts


@pytest.fixture
def row(box, page):
    """The lesson about tests, on its project's page, which has been scrolled."""
    teach(box)
    page.set_viewport_size({"width": 390, "height": 500})
    page.goto(PROJECT)
    found = page.locator(f"#lesson-{id_of(box, 'lesson', ADD_TESTS)}")
    found.evaluate("(row) => scrollBy(0, row.getBoundingClientRect().top - 100)")
    return found


def briefing(page):
    return page.locator("#briefing ~ pre")


def test_confirming_and_pinning_leave_the_page_as_it_was(page, row):
    row.get_by_text("More evidence").click()
    before = row.bounding_box()["y"]
    row.get_by_role("button", name="Confirm").click()
    expect(row.locator(".about")).to_contain_text("verified")
    row.get_by_role("button", name="Pin").click()
    expect(row.get_by_role("button", name="Unpin")).to_be_focused()
    expect(briefing(page)).to_contain_text("Pinned by the user")
    expect(row.get_by_text(ASKED[0])).to_be_visible()
    assert row.bounding_box()["y"] == pytest.approx(before, abs=1)


def test_a_lesson_is_rejected_and_restored_by_keyboard_alone(page, row):
    page.keyboard.press("j")
    expect(row.get_by_role("link", name=ADD_TESTS)).to_be_focused()
    for key in [*["Tab"] * 5, "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#outcome")).to_contain_text("Rejected")
    expect(briefing(page)).not_to_contain_text(ADD_TESTS)
    expect(page.get_by_role("link", name="Run the tests with")).to_be_focused()
    for key in ("j", "Enter", "j", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(row.locator(".about")).to_contain_text("verified")
    expect(briefing(page)).to_contain_text(ADD_TESTS)


def test_a_lesson_is_edited_in_its_place(page, row):
    row.get_by_text("Edit", exact=True).click()
    expect(row.get_by_label("The new version")).to_be_focused()
    row.get_by_label("The new version").fill("Test every fix.")
    row.get_by_label("The new version").press("Tab")
    before = row.bounding_box()["y"]
    page.keyboard.press("Enter")
    expect(row.get_by_role("link", name="Test every fix.")).to_be_focused()
    expect(row.get_by_label("The new version")).to_be_hidden()
    expect(briefing(page)).to_contain_text("Test every fix.")
    assert row.bounding_box()["y"] == pytest.approx(before, abs=1)


def test_a_refused_edit_says_why_and_keeps_what_was_typed(page, row):
    row.get_by_text("Edit", exact=True).click()
    row.get_by_label("The new version").fill("As in [[m9999]]")
    row.get_by_role("button", name="Save").click()
    expect(page.locator("#outcome")).to_contain_text("m9999")
    expect(row.get_by_label("The new version")).to_have_value("As in [[m9999]]")
    page.errors[:] = [error for error in page.errors if "status of 40" not in error]


def test_a_draft_outlasts_a_verdict_on_another_lesson(page, row):
    row.get_by_text("Edit", exact=True).click()
    row.get_by_label("The new version").fill("Half a thought")
    page.locator("#lessons-procedure").get_by_role("button", name="Confirm").click()
    expect(page.locator("#lessons-procedure")).to_contain_text("verified")
    expect(row.get_by_label("The new version")).to_have_value("Half a thought")


def test_a_click_that_finds_no_worker_says_so(box, page, row):
    box.stop()
    row.get_by_role("button", name="Confirm").click()
    expect(page.locator("#outcome")).to_contain_text("Backtrail did not answer")
    page.errors[:] = [error for error in page.errors if "net::ERR_" not in error]


def test_a_double_click_rejects_one_lesson(box, page):
    for order in ("Always squash a branch.", "Always sort the imports.", "Never skip a hook."):
        say(box, order)
    box.cli("flush")
    page.goto(PROJECT)
    page.get_by_role("button", name="Reject").first.hover()
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect(page.get_by_text("1 rejected lesson")).to_be_visible()
    page.get_by_role("button", name="Pin").last.click()
    expect(page.locator("#outcome")).to_have_text("Pinned.")
    expect(page.locator(".lesson")).to_have_count(2)


def test_a_thread_is_closed_on_the_timeline(box, page):
    leave_unfinished(box)
    page.goto(PROJECT)
    thread = page.locator(".rows > .thread")
    expect(thread).to_contain_text("still fails")
    thread.get_by_role("button", name="Close").click()
    expect(thread.locator(".badge")).to_have_text("closed")
    expect(thread).not_to_contain_text("still fails")


def test_a_lessons_own_page_has_the_same_actions(box, page):
    teach(box)
    page.goto(f"/m/{id_of(box, 'lesson', ADD_TESTS)}")
    for label in ("Reject", "Undo the rejection", "Pin"):
        page.get_by_role("button", name=label).click()
    expect(page.locator(".record > .about")).to_contain_text("pinned")
    expect(page.locator(".record > .about")).to_contain_text("verified")


def test_the_live_feed_brings_no_lesson_or_thread(box, page):
    teach(box)
    box.cli("remember", "The last word")
    expect(page.get_by_text("The last word")).to_be_visible()
    expect(page.locator(".card")).to_have_count(4)


def test_a_rejected_lesson_leaves_a_live_list_of_lessons(box, page):
    teach(box)
    page.goto("/?type=lesson")
    expect(page.get_by_text(ADD_TESTS)).to_be_visible()
    box.request("POST", f"/m/{id_of(box, 'lesson', ADD_TESTS)}/reject")
    expect(page.get_by_text(ADD_TESTS)).to_have_count(0)


def test_every_page_of_them_keeps_text_as_text_and_is_accessible(box, page):
    teach(box)
    leave_unfinished(box, "<img/src=x>")
    say(box, f"In all my projects, always write {HOSTILE} as {'x' * 150}")
    box.cli("flush")
    box.request("POST", f"/m/{id_of(box, 'lesson', 'pytest')}/reject")
    records = [id_of(box, "lesson", "projects"), id_of(box, "thread", "img")]
    for path in (PROJECT, "/profile", *(f"/m/{record}" for record in records)):
        check_page(page, path, 390, "dark")
        expect(page.locator("main")).to_contain_text("<img")
    check_page(page, PROJECT, 1100, "light")


def test_a_ledger_of_lessons_fits_a_phone(box, page):
    teach(box)
    session = box.session()
    session.start()
    session.prompt("Round the tax")
    told = box.facade.record(id_of(box, "prompt", "tax"))
    check_page(page, f"/session/{told.session_id}", 390, "light")
    expect(page.locator(".ledger").get_by_role("link", name=ADD_TESTS)).to_be_visible()
