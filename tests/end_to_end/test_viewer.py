"""The viewer in a browser. Any error on the console fails a test."""

import json
import socket
import uuid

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
from tests.support.payloads import git
from tests.support.sandbox import add_lines, files_holding, wait_for
from tests.support.taught import ADD_TESTS, ASKED, script_lesson
from tests.support.team import REMOTE


def write_transcript(box, prompt):
    session = str(uuid.uuid4())
    line = {"type": "user", "sessionId": session, "uuid": session, "cwd": str(box.repo)}
    line |= {"timestamp": "2026-03-14T09:00:00Z", "message": {"role": "user", "content": prompt}}
    path = box.user_home / ".claude" / "projects" / "shop" / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(line | {"entrypoint": "cli"}) + "\n")


def titles(page):
    return page.locator("#cards :is(.prompt, .finding .title)")


def test_a_turn_grows_live_in_one_card(box, any_page):
    page = any_page
    go_live(page)
    expect(page.get_by_text("Nothing is recorded yet")).to_be_visible()
    session = box.session()
    session.prompt("Fix the cart total")
    session.bash("pytest", "E  AssertionError: 3 != 6", fails=True)
    page.get_by_text("1 tool call").click()
    session.edit("cart.py")
    session.bash("pytest", "1 passed")
    session.reply("Done.")
    expect(page.locator(".card")).to_contain_text("Done.")
    expect(titles(page)).to_have_text(["Fix the cart total"])
    expect(page.get_by_role("link", name="Edit cart.py")).to_be_visible()  # the fold stayed open
    expect(page.locator(".card")).to_have_count(1)


def test_it_catches_up_after_a_restart_and_a_hidden_spell(box, page):
    def set_hidden(hidden):
        value = f"{{value: {hidden}, configurable: true}}"
        page.evaluate(f"""Object.defineProperty(document, "hidden", {value});
            document.dispatchEvent(new Event("visibilitychange"))""")

    go_live(page)
    session = box.session()
    session.prompt("one")
    expect(titles(page)).to_have_text(["one"])
    port = box.home.worker().port
    with box.hold_start():
        box.cli("stop")
        box.configure(port=port)
        session.prompt("two")
        expect(page.locator("#live")).to_have_text("reconnecting")
        expect_answer(page, "This page keeps trying")
    box.start()
    expect(titles(page)).to_have_text(["two", "one"])
    expect(page.locator("#outcome")).to_be_empty()
    allow_errors(page, "net::ERR_|sse:error")
    set_hidden("true")
    session.prompt("three")
    set_hidden("false")
    expect(titles(page)).to_have_text(["three", "two", "one"])
    expect(page.locator(".day:visible")).to_have_count(1)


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


def test_settings_are_checked_and_a_key_is_never_shown(box, page):
    def save(**fields):
        for key, text in fields.items():
            page.locator(f"#{key}").fill(text)
        page.get_by_role("button", name="Save").click()
        page.wait_for_load_state()

    page.goto("/settings")
    save(api_key="made-up-key", context_tokens="many")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
    assert "made-up-key" not in page.content() + box.home.settings.read_text()
    save(api_key="made-up-key", context_tokens="900", skip_tools="Read\nGlob")
    expect(page.get_by_role("status")).to_contain_text("are saved")
    assert "made-up-key" not in page.content()
    save(base_url="http://127.0.0.1:9")
    expect(page.get_by_text("not sent to a new server")).to_be_visible()
    saved = json.loads(box.home.settings.read_text())
    assert (saved["api_key"], saved["skip_tools"]) == ("made-up-key", ["Read", "Glob"])
    assert saved["context_tokens"] == 900
    assert "base_url" not in saved
    allow_errors(page, "status of 400")


def test_retry_pause_and_resume(box, page, model):
    model.answers.insert(0, 500)
    model.error_headers = {"Retry-After": "3000"}
    box.configure(**model.settings())
    box.session().turn()
    wait_for(lambda: box.get("/internal/status")["problems"])
    page.goto("/status")
    expect(page.locator("#troubled")).to_contain_text("answered 500")
    page.get_by_role("button", name="Retry all").click()
    expect_answer(page, "asked again")
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_text("Recording is paused for everything")).to_be_visible()
    box.session().prompt("unheard")
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    box.cli("flush")
    assert box.titles(type="prompt,bugfix") == ["Fix the cart total", "Cart total ignored quantity"]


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


def test_a_note_is_written_edited_pinned_and_forgotten(box, any_page):
    page = any_page
    page.goto("/notes")
    page.get_by_label("A new note").fill("Deploys go out on Mondays")
    button(page, "Save the note").click()
    button(page, "Edit").click()
    page.get_by_label("Text").fill("Deploys go out on walnut-9083, unlike [[m1]]")
    button(page, "Save").click()
    expect(page.get_by_role("heading", name="Replaces")).to_be_visible()
    choose_from_menu(page, "Pin to the briefing")
    expect_answer(page, "It is pinned")
    assert "Pinned by the user:\nm2" in box.session().start().context
    choose_from_menu(page, "Forget…")
    expect(page.get_by_role("heading", name="will be current again")).to_be_visible()
    button(page, "Erase 1 record for good").click()
    expect(page.get_by_role("status")).to_have_text("Erased 1 record.")
    assert files_holding(box.home.path, "walnut-9083") == []
    assert "Pinned" not in box.session().start().context


def test_review_answers_each_decision_and_can_undo_it(box, page):
    as_agent = {"env": {"CLAUDECODE": "1"}}
    box.cli("remember", "Always use tabs", "--pin", **as_agent)
    box.cli("remember", "Keep me")
    box.cli("forget", "m2", **as_agent)
    page.goto("/")
    page.get_by_role("link", name="Review 2").click()
    for decision, answer in (("Approve", "You approved"), ("Reject and erase", "is erased")):
        button(page, decision).click()
        expect_answer(page, answer)
        expect(page.get_by_role("link", name="Review 1")).to_be_visible()
        button(page, "Undo").click()
        expect(page.locator(".ask")).to_contain_text("An agent wants this note to be pinned")
    button(page, "Approve").click()
    expect_answer(page, "You approved")
    button(page, "Restore").click()
    expect_answer(page, "You restored 1 record")
    assert [note["pinned"] for note in box.cli("show", 2, 3, "--json")] == [False, True]


def test_a_hint_is_marked_wrong_where_it_was_told_or_by_a_command(box, page):
    def hint(path):
        return box.session().tool("Read", {"file_path": str(box.repo / path)}).context

    box.cli("remember", "Prices are in cents", "--file", "cart.py")
    box.cli("remember", "Rates are in percent", "--file", "tax.py")
    assert "cents" in hint("cart.py") and "percent" in hint("tax.py")
    page.goto("/session/1")
    page.get_by_text("Hint about a file").click()
    button(page, "Mark as wrong").click()
    expect(page.locator(".told")).to_contain_text("marked as wrong")
    button(page, "Undo").click()
    expect_answer(page, "undone")
    assert "cents" in hint("cart.py")
    button(page, "Mark as wrong").click()
    expect_answer(page, "No hint or reminder will cite this again")
    assert "No hint will cite m2 again." in box.cli("review", "--wrong", "m2")
    assert hint("cart.py") == hint("tax.py") == ""


def test_the_first_run_imports_learns_and_leads_to_the_lessons(box, page, model):
    for prompt in ASKED:
        write_transcript(box, prompt)
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("Get started")
    button(page, "Import from Claude Code").click()
    expect_answer(page, "Imported")
    script_lesson(box, model)
    page.goto("/")
    page.get_by_role("link", name="Learn from them").click()
    expect(page.get_by_text("will read 2 messages")).to_be_visible()
    assert model.requests == []
    button(page, "Learn now").click()
    page.get_by_role("link", name="See 1 new lesson").click()
    expect(page.locator(".lesson")).to_contain_text(ADD_TESTS)


def test_the_viewer_moves_only_to_a_free_port(box, page):
    page.goto("/settings")
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        page.get_by_label("Port").fill(str(port))
        button(page, "Save").click()
        expect(page.locator("#port-help")).to_contain_text(f"Port {port} is taken")
    button(page, "Save").click()
    expect(page.get_by_role("status")).to_contain_text(f"moving to port {port}")
    expect(page.get_by_role("link", name="Status", exact=True)).to_be_visible()
    wait_for(lambda: (worker := box.home.worker()) and worker.port == port)
    allow_errors(page, "status of 400")


def test_a_teams_records_show_their_authors_and_filter_by_them(box, page, team):
    go_live(page)
    ben = team.machine("ben")
    ben.remember("Ben knows the port"), ben.sync()
    git(box.repo, "remote", "add", "origin", REMOTE)
    box.configure(sync_url=team.admit("ana"), sync_projects=["shop"])
    box.cli("remember", "Ana knows the port")
    box.cli("sync", "--yes")
    expect(page.get_by_text("by ben")).to_be_visible()
    for path in ("/live", "/search?query=port"):
        page.goto(path)
        for author, shown, hidden in (("ben", "Ben", "Ana"), ("(you)", "Ana", "Ben")):
            page.get_by_label("Author").select_option(author)
            expect(page.get_by_text(f"{hidden} knows")).to_have_count(0)
            expect(page.get_by_text(f"{shown} knows")).to_be_visible()
    ben.remember("Ben knows more"), ben.sync()
    page.goto("/status")
    expect(page.locator("#sync")).to_contain_text("0 records")
    page.get_by_role("button", name="Sync now").click()
    wait_for(lambda: "Ben knows more" in box.titles())
