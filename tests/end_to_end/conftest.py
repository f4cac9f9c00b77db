import os
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import program

expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright):
    return playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture(scope="module")
def firefox(playwright, tmp_path_factory):
    """The system's own, through WebDriver BiDi."""
    env = {"HOME": str(tmp_path_factory.mktemp("firefox")), "PATH": os.environ["PATH"]}
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=program("firefox-esr"), env=env
    )


@pytest.fixture
def page(box, browser):
    with _tab(box, browser, permissions=["clipboard-read", "clipboard-write"]) as tab:
        yield tab


@pytest.fixture(params=["browser", "firefox"])
def any_page(box, request):
    """For the main paths."""
    with _tab(box, request.getfixturevalue(request.param)) as tab:
        yield tab


@contextmanager
def _tab(box, browser, **options):
    """Any error on the console fails the test."""
    link = box.cli("open").strip()
    with browser.new_context(base_url=box.url, **options) as context:
        tab = context.new_page()
        tab.errors = []
        tab.on("console", lambda m: m.type == "error" and tab.errors.append(m.text))
        tab.on("pageerror", lambda error: tab.errors.append(error))
        tab.on("request", lambda r: r.url.startswith(link[:21]) or tab.errors.append(r.url))
        tab.goto(link)
        yield tab
    # Firefox reports the live stream's end whenever a page is left.
    assert [error for error in tab.errors if "Error {elt: ol," not in str(error)] == []
