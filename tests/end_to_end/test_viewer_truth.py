"""The viewer shows what is so."""

import re
from functools import partial

import pytest
from playwright.sync_api import expect

from backtrail.memory import feed
from backtrail.repo.freshness import FreshnessChecker
from tests.support.browsing import (
    HOSTILE,
    button,
    check_page,
    go_live,
)
from tests.support.sandbox import add_lines

TYPED = (
    "Why does __init__ match `\\d+\\.\\d+` and **this**?\n\n- old line\n+ new line\n    indented"
)


@pytest.fixture
def box(fronts):
    return fronts


def test_a_prompt_is_shown_as_it_was_typed(box, any_page):
    box.session().prompt(TYPED)
    go_live(any_page)
    assert any_page.locator(".prompt").inner_text() == TYPED
    any_page.locator(".prompt").click()
    assert any_page.locator(".prose").inner_text() == TYPED
    any_page.goto("/search?query=indented")
    expect(any_page.locator(".results .claim")).to_contain_text("`\\d+\\.\\d+` and **this**")


def test_a_record_that_was_not_checked_says_so(fronts, monkeypatch):
    (fronts.repo / "cart.py").write_text("total = 1\n")
    fronts.cli("remember", "Prices are in cents", "--file", "cart.py")
    (fronts.repo / "cart.py").write_text("total = 100\n")
    monkeypatch.setattr(feed, "FreshnessChecker", partial(FreshnessChecker, seconds=0))
    assert "not checked" in fronts.request("GET", "/live").text


def test_a_files_page_warns_only_of_that_file_and_says_why(box, page):
    for name in ("cart.py", "tax.py"):
        (box.repo / name).write_text(f"def {name[:-3]}(order):\n    return order.total * rate\n")
    box.cli("remember", "Prices are in cents", "--file", "cart.py", "--file", "tax.py")
    (box.repo / "tax.py").unlink()
    page.goto("/file?path=cart.py")
    expect(page.get_by_text("Prices are in cents")).to_be_visible()
    expect(page.locator(".stale")).to_have_count(0)
    page.goto("/file?path=tax.py")
    expect(page.get_by_text("no longer matches the code: tax.py no longer exists")).to_be_visible()


def test_with_the_worker_down_search_shows_no_old_results(box, page):
    box.cli("remember", "The webhook retries")
    page.goto("/search?query=webhook")
    expect(page.locator(".results li")).to_have_count(1)
    box.cli("stop")
    page.get_by_label("Search memory").fill("zanzibar")
    expect(page.locator("#results")).to_have_text(re.compile("^Backtrail did not answer"))
    page.errors.clear()


def test_a_hint_stands_after_its_call_in_its_own_words_until_something_is_forgotten(box, page):
    box.cli("remember", "Prices are in cents", "--file", "cart.py")
    box.cli("remember", "Something else")
    told = box.session().tool("Read", {"file_path": str(box.repo / "cart.py")}).context
    page.goto("/session/1")
    expect(page.locator(".calls + .told")).to_be_visible()
    page.get_by_text("Hint about a file").click()
    assert page.locator(".told pre").inner_text() == told
    box.cli("forget", "m2", "--yes")
    page.reload()
    expect(page.locator(".told")).to_contain_text("no longer kept")


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (("pause",), "nothing while this project is paused"),
        (("config", "context_tokens", "0"), "size is set to 0"),
        (("config", "context_tokens", "9000"), "of 2,350 tokens, which is all"),
    ],
)
def test_the_preview_is_what_a_session_would_get(fronts, command, said):
    fronts.cli("remember", "Prices are in cents")
    fronts.cli(*command)
    assert said in fronts.request("GET", "/briefing?project=shop").text


def test_forms_speak_of_their_labels(box, page):
    page.goto("/search?dateStart=2026-03-02&dateEnd=2026-03-01&orderBy=date_desc")
    expect(page.get_by_role("alert")).to_have_text("“From” 2026-03-02 is after “To” 2026-03-01.")
    expect(page.get_by_label("Order").locator(":checked")).to_have_text("Newest first")
    page.errors.clear()


def test_notes_show_their_project(box, page):
    box.cli("remember", "Use tabs")
    box.cli("remember", "Be brief", "--project", "*")
    page.goto("/notes")
    expect(page.locator(".lines .about")).to_have_text(["all projects", "shop"])


def test_on_macos_and_wsl_a_link_signs_a_browser_in_once(fronts, browser, monkeypatch):
    monkeypatch.setattr("platform.release", lambda: "5.15.0-microsoft-standard-WSL2")
    fronts.start()
    link = fronts.cli("open").strip()
    with browser.new_context() as owners, browser.new_context() as others:
        owner, other = owners.new_page(), others.new_page()
        assert owner.goto(fronts.url).status == 401
        expect(owner.get_by_text("backtrail open")).to_be_visible()
        assert (owner.goto(link).status, other.goto(link).status) == (200, 401)
        owner.goto(f"{fronts.url}/notes")
        owner.get_by_label("A new note").fill("Use tabs")
        button(owner, "Save the note").click()
        expect(owner.get_by_role("heading", level=1)).to_have_text("Use tabs")


def test_every_page_keeps_text_as_text_and_is_accessible(box, page):
    text = f"{HOSTILE}\n\n![x](http://127.0.0.1:9/x.png) [y](javascript:alert(1))\n\n|a|\n|-:|\n|b|"
    fields = dict.fromkeys(("title", "project", "session", "agent", "files", "concepts"), HOSTILE)
    add_lines(box, [{"text": text, "facts": [HOSTILE], "kind": "reply", **fields}])
    box.session().turn(HOSTILE + "x" * 300, text)
    box.cli("flush")
    paths = ["/", "/live", "/m/1", "/m/4", "/session/1", "/turn/2", "/sessions", "/setup"]
    paths += ["/search?query=img", f"/file?path={HOSTILE}", f"/project?name={HOSTILE}"]
    paths += ["/projects", "/status", "/settings", "/notes", "/forget?ids=2"]
    for number, path in enumerate(paths):
        check_page(page, path, (1100, 375)[number % 2], ("light", "dark")[number // 2 % 2])
