import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import program

expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(box, browser):
    """The viewer's feed. Any error on the console fails the test."""
    link = box.cli("open").strip()
    with browser.new_context(
        base_url=box.url, permissions=["clipboard-read", "clipboard-write"]
    ) as context:
        tab = context.new_page()
        tab.errors = []
        tab.on("console", lambda m: m.type == "error" and tab.errors.append(m.text))
        tab.on("pageerror", tab.errors.append)
        tab.on("request", lambda r: r.url.startswith(link[:21]) or tab.errors.append(r.url))
        tab.goto(link)
        expect(tab.locator("#live")).to_have_text("live")
        yield tab
    assert tab.errors == []
