"""The Overview, Lessons, Work and Sessions in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browsing import (
    HOSTILE,
    allow_errors,
    button,
    check_page,
    choose_from_menu,
    expect_answer,
    go_live,
)
from tests.support.taught import ADD_TESTS, ASKED, id_of, leave_unfinished, say, teach

LESSONS = "/lessons?project=shop"


@pytest.fixture
def box(fronts):
    return fronts


@pytest.fixture
def lesson(box, model):
    return teach(box, model)


@pytest.fixture
def row(page, lesson):
    """The lesson about tests, on a page that has been scrolled."""
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(LESSONS)
    found = page.locator(f"#lesson-{lesson}")
    expect(found).to_contain_text("fired in 3 of 3 turns")
    found.evaluate("(row) => scrollBy(0, row.getBoundingClientRect().top - 50)")
    return found


def briefing(box):
    return box.request("GET", "/api/context/inject?project=shop").text


def test_the_overview_shows_what_is_new_and_whether_it_helps(box, page, lesson):
    leave_unfinished(box)
    page.goto("/")
    page.get_by_title("Switch project").click()
    page.get_by_role("link", name="shop", exact=True).click()
    expect(page.locator(".chart rect")).to_contain_text("33 repeats in 100 messages (1 of 3)")
    expect(page.locator("#open-work")).to_contain_text("Left to do: Test expiry")
    button(page.locator(f"#lesson-{lesson}"), "Keep").click()
    expect(page.locator("#needs")).not_to_contain_text(ADD_TESTS)
    page.get_by_role("link", name="Lessons", exact=True).click()
    page.wait_for_url(f"**{LESSONS}")


def test_keeping_pinning_and_enforcing_leave_the_page_as_it_was(box, page, row):
    row.get_by_text("More evidence").click()
    before = row.bounding_box()["y"]
    button(row, "Keep").click()
    expect(row.locator("header")).to_contain_text("kept")
    choose_from_menu(row, "Pin to the briefing")
    expect(row.locator("header")).to_contain_text("pinned")
    button(row, "Enforce").click()
    expect(row).to_contain_text("The agent is then stopped once.")
    assert "Pinned by the user" in briefing(box)
    expect(row.get_by_text(ASKED[0], exact=True).first).to_be_visible()
    expect(row).to_contain_text("fired in 3 of 3 turns")
    assert row.bounding_box()["y"] == pytest.approx(before, abs=1)
    button(row, "Stop enforcing").click()
    expect_answer(page, "only a reminder")


def test_a_lesson_is_dropped_and_brought_back_by_keyboard_alone(box, page, row):
    page.keyboard.press("j")
    expect(row.get_by_role("link", name=ADD_TESTS)).to_be_focused()
    for key in [*["Tab"] * 5, "Enter"]:
        page.keyboard.press(key)
    expect_answer(page, "You dropped the lesson")
    assert ADD_TESTS not in briefing(box)
    expect(page.get_by_role("link", name="Run the tests with")).to_be_focused()
    page.keyboard.press("u")
    expect(row.locator("header")).to_contain_text("new")
    expect(row).to_contain_text("fired in 3 of 3 turns")
    assert ADD_TESTS in briefing(box)


def test_a_trigger_is_tried_while_it_is_edited(box, page, row):
    button(row, "Edit").click()
    trial = page.locator("#trial")
    expect(trial).to_contain_text("fired in 3 of 3 turns")
    page.get_by_label("Remind the agent").select_option("prompt")
    expect(trial).to_have_text("Fill in “Phrases in your prompt”.")
    expect(page.get_by_label("Changed files")).to_be_hidden()
    page.get_by_label("Phrases in your prompt").fill("forgot")
    expect(trial.get_by_role("link")).to_contain_text([ASKED[0]])
    page.get_by_role("textbox", name="Text").fill("Test every fix.")
    button(page, "Save").click()
    expect(row).to_contain_text('It fires when a prompt says "forgot".')
    expect(row).to_contain_text("fired in 1 of 3 turns")
    expect(row.get_by_role("link", name="Test every fix.")).to_be_visible()
    assert "Test every fix." in briefing(box)


def test_a_refused_edit_says_why_and_can_be_cancelled(page, row):
    button(row, "Edit").click()
    page.get_by_role("textbox", name="Text").fill("As in [[m9999]]")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("m9999")
    expect(page.get_by_role("textbox", name="Text")).to_have_value("As in [[m9999]]")
    button(page, "Cancel").click()
    expect(button(row, "Edit")).to_be_focused()
    allow_errors(page, "status of 404")


def test_a_click_that_finds_no_worker_says_so(box, page, row):
    box.stop()
    button(row, "Keep").click()
    expect_answer(page, "Backtrail did not answer")
    allow_errors(page, "net::ERR_")


def test_a_double_click_drops_one_lesson(box, page):
    for order in ("Always squash a branch.", "Always sort the imports.", "Never skip a hook."):
        say(box, order)
    box.cli("flush")
    page.goto(LESSONS)
    button(page, "Drop").first.hover()
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect(page.get_by_role("link", name="Dropped 1")).to_be_visible()
    button(page, "Keep").last.click()
    expect_answer(page, "You kept")
    expect(page.locator(".lesson")).to_have_count(2)


def test_a_thread_names_its_sessions_and_commits_and_is_closed(box, page):
    leave_unfinished(box)
    session = box.session()
    session.prompt("Save the coupon work")
    session.edit("coupons.py")
    session.bash("git commit -am 'Check expiry'", "[coupons 1a2b3c4] Check expiry")
    session.reply("Committed.")
    box.cli("flush")
    page.goto("/work")
    thread = page.locator(".thread")
    expect(thread.locator(".trail > li")).to_contain_text(["Let a", "Make expired", "1a2b3c4"])
    button(thread, "Close").click()
    expect(thread.locator(".badge")).to_have_text("closed")
    thread.get_by_role("link", name="Make expired coupons").click()
    expect(page.locator(".turn[aria-current]")).to_contain_text("Expiry is checked now.")


def test_a_session_reads_as_a_conversation(box, page, lesson):
    session = box.session()
    session.start()
    session.turn("Round the tax", "It is **rounded** now.")
    page.goto("/sessions")
    page.get_by_role("link", name="Round the tax").click()
    steps = ["Briefing", "Round the tax", "2 tool calls, 1 failed", "Reminder", "1 tool call"]
    expect(page.locator(".turn > *")).to_contain_text([*steps, "It is rounded now."])
    page.get_by_text("2 tool calls").click()
    expect(page.locator(".added")).to_have_text("+i.price * i.qty")
    button(page, "Copy the command").click()
    expect_answer(page, "Copied")
    assert page.evaluate("navigator.clipboard.readText()") == f"claude --resume {session.id}"
    check_page(page, page.url, 390, "light")


def test_a_dropped_lesson_leaves_a_live_list_of_lessons(box, page, lesson):
    go_live(page, "?type=lesson")
    expect(page.get_by_text(ADD_TESTS)).to_be_visible()
    box.request("POST", f"/m/{lesson}/reject")
    expect(page.get_by_text(ADD_TESTS)).to_have_count(0)


def test_every_page_of_them_keeps_text_as_text_and_is_accessible(box, page, lesson):
    leave_unfinished(box, "<img/src=x>")
    say(box, f"Always write {HOSTILE} as {'x' * 150}")
    box.cli("flush")
    hostile = id_of(box, "lesson", "Always write")
    box.cli("lessons", "--reject", hostile, env={"CLAUDECODE": "1"})
    for path in (LESSONS, "/review", "/work", f"/m/{id_of(box, 'thread', 'img')}"):
        check_page(page, path, 390, "dark")
        expect(page.locator("main")).to_contain_text("<img")
    for path in ("/", f"/m/{hostile}"):
        check_page(page, path, 1100, "light")
