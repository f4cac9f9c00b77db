"""The viewer keeps the reader's place, in a long history."""

from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.browsing import (
    allow_errors,
    expect_answer,
    go_live,
    titles,
)
from tests.support.payloads import git
from tests.support.sandbox import add_lines

FIRST_DAY = date(2026, 1, 1)


@pytest.fixture
def box(fronts):
    return fronts


@pytest.fixture
def history(box):
    """One session, with a turn on each of seventy days."""
    days = [f"{FIRST_DAY + timedelta(n)}T12:00" for n in range(70)]
    common = {"kind": "prompt", "session": "long"}
    add_lines(
        box, [common | {"text": f"webhook {n}.", "created_at": d} for n, d in enumerate(days)]
    )


@pytest.mark.parametrize("path", ["/live", "/search?query=webhook&limit=70"])
def test_back_returns_to_the_item_that_was_opened(history, any_page, path):
    page = any_page
    page.goto(path)
    item = page.get_by_role("link", name="webhook 12.")
    while not item.count():
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        page.wait_for_timeout(100)
    item.scroll_into_view_if_needed()
    item.focus()
    top = item.bounding_box()["y"]
    page.keyboard.press("Enter")
    expect(page.locator(".turn[aria-current], .record")).to_contain_text("webhook 12.")
    page.evaluate("history.back()")
    expect(item).to_be_focused()
    assert item.bounding_box()["y"] == pytest.approx(top, abs=2)
    page.keyboard.press("j")
    expect(page.locator("a[data-item]:focus")).not_to_contain_text("webhook 12.")


def test_search_counts_pages_both_ways_and_keeps_the_place(history, page):
    page.goto("/search")
    page.get_by_label("Search memory").fill("webhook")
    expect(page.locator('a[rel=next][href*="webhook"]')).to_be_visible()
    expect(page.get_by_role("status")).to_contain_text("70 results, showing 1 to 20.")
    page.get_by_role("link", name="Next 20").click()
    expect(page.get_by_role("status")).to_contain_text("showing 21 to 40")
    page.go_back()
    expect(page.get_by_role("link", name="Next 20")).to_be_in_viewport()
    page.goto("/search?query=webhook&offset=60")
    expect(page.get_by_role("link", name="Next 20")).to_have_count(0)
    page.get_by_role("link", name="Previous 20").click()
    expect(page.get_by_role("status")).to_contain_text("70 results, showing 41 to 60.")
    page.get_by_title("Switch project").click()
    page.get_by_role("link", name="shop", exact=True).click()
    page.wait_for_url("**/search?project=shop&query=webhook")


def test_the_feed_jumps_to_a_day(history, any_page):
    any_page.goto("/live")
    any_page.get_by_label("Until").fill("2026-01-11")
    expect(any_page.locator(".prompt").first).to_have_text("webhook 10.")
    any_page.get_by_role("link", name="Go to the newest").click()
    expect(any_page.locator(".prompt").first).to_have_text("webhook 69.")


def test_a_filter_waits_for_enter_and_keeps_the_focus(page):
    page.goto("/live")
    page.get_by_label("Type").focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**type=feature*")
    expect(page.get_by_label("Type")).to_be_focused()


def test_a_record_leads_to_its_own_turn_of_the_session(history, page):
    page.goto("/m/51")
    page.get_by_role("link", name="See it in the session").click()
    linked = page.locator(".turn[aria-current]")
    expect(linked).to_contain_text("webhook 50.")
    page.get_by_role("link", name="Show earlier turns").click()
    expect(page.locator(".turn").first).to_contain_text("webhook 35.")
    expect(linked).to_contain_text("webhook 50.")
    expect(linked).to_be_in_viewport()


def test_the_chart_keeps_old_history_and_leads_to_it(box, history, page):
    box.cli("remember", "A new note", "--project", "shop")
    page.goto("/project?name=shop")
    expect(page.locator(".chart .scale")).to_have_text(["10", "5", "0"])
    page.locator(".chart a").first.click()
    expect(page.locator(".prompt").last).to_have_text("webhook 0.")
    page.goto("/project?name=shop")
    page.get_by_role("link", name="30 days").click()
    expect(page.locator(".chart a")).to_have_count(1)


@pytest.mark.parametrize("is_committed", [True, False])
def test_a_renamed_file_has_its_history(box, page, is_committed):
    (box.repo / "cart.py").write_text("total = price * quantity\n")
    git(box.repo, "add", ".")
    git(box.repo, "commit", "-qm", "Add the cart")
    box.cli("remember", "Prices are in cents", "--file", "cart.py")
    git(box.repo, "mv", "cart.py", "basket.py")
    if is_committed:
        git(box.repo, "commit", "-qm", "Rename it")
    page.goto("/file?path=basket.py")
    expect(page.get_by_text("Prices are in cents")).to_be_visible()
    expect(page.get_by_text("Formerly cart.py")).to_be_visible()


def test_endless_scroll_and_news_that_moves_nothing(box, page):
    add_lines(box, [{"text": f"note {n}", "created_at": "2026-03-14T09:00"} for n in range(50)])
    go_live(page)
    page.route("**/live?cursor=*", lambda route: route.abort(), times=1)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect_answer(page, "This page keeps trying")
    for count in (40, 50):
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        expect(titles(page)).to_have_count(count)
    allow_errors(page, "net::ERR_|htmx:error")
    assert titles(page).all_inner_texts() == [f"note {n}" for n in reversed(range(50))]
    read = page.get_by_text("note 20")
    read.scroll_into_view_if_needed()
    page.wait_for_timeout(300)
    before = read.bounding_box()["y"]
    box.session().prompt("fresh")
    expect(page.get_by_role("button", name="1 new")).to_be_visible()
    assert read.bounding_box()["y"] == pytest.approx(before, abs=1)


def test_filters_have_addresses_and_hold_for_the_stream(box, page):
    box.session().turn()
    go_live(page)
    page.get_by_label("Type").select_option("procedure")
    expect(page.get_by_text("Nothing matches these filters")).to_be_visible()
    box.cli("remember", "a fact")
    box.cli("remember", "a procedure", "--type", "procedure")
    expect(titles(page)).to_have_text(["a procedure"])
    page.go_back()
    expect(page.get_by_label("Type")).to_have_value("")
    expect(page.get_by_text("a fact")).to_be_visible()


def test_a_key_works_at_once_after_a_dialog_closes(page):
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.evaluate("""() => {
        document.getElementById("keys").close();
        const slash = new KeyboardEvent("keydown", { key: "/", bubbles: true });
        document.activeElement.dispatchEvent(slash);
    }""")
    expect(page.get_by_label("Search memory")).to_be_focused()


def test_search_and_copy_by_keyboard_alone(box, page):
    add_lines(box, [{"text": "The webhook now retries"}, {"text": "修复了缓存失效"}])
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("/")
    page.keyboard.type("缓存\n")
    expect(page.locator("mark")).to_have_text(["缓存"])
    page.get_by_label("Search memory").fill("retrying webhooks zanzibar")
    expect(page.locator("mark")).to_have_text(["webhook", "retries"])
    expect(page.get_by_role("status")).to_contain_text("do not mention: zanzibar")
    for key in ("Escape", "j", "k", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("button", name="Copy m1").press("Enter")
    expect_answer(page, "Copied m1")
    assert page.evaluate("navigator.clipboard.readText()") == "m1"
    page.go_back()
    expect(page.get_by_label("Search memory")).to_have_value("retrying webhooks zanzibar")
