import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import program

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page(box):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        tab, errors = browser.new_page(), []
        tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
        tab.on("pageerror", errors.append)
        tab.goto(box.cli("open").strip())
        yield tab
        browser.close()
    assert errors == []


def test_an_event_appears_live_as_text_and_leads_to_its_page(box, page):
    expect(page.get_by_text("Nothing is recorded yet")).to_be_visible()
    box.session().prompt(HOSTILE)
    expect(page.get_by_text(HOSTILE)).to_be_visible()
    page.get_by_role("link", name="m1").click()
    expect(page.get_by_role("heading", name=HOSTILE)).to_be_visible()
    assert page.locator("img").count() == 0
