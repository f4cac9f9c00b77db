"""The viewer before a real worker and real hooks. Any error on the console fails a test."""

import json
import socket
import time
import uuid

from playwright.sync_api import expect

from backtrail.base.system.locks import locked
from backtrail.transfer.progress import NotedStage
from tests.support.browsing import (
    allow_errors,
    button,
    expect_answer,
    go_live,
    titles,
)
from tests.support.payloads import git
from tests.support.sandbox import wait_for
from tests.support.taught import ADD_TESTS, ASKED, script_lesson
from tests.support.team import REMOTE


def write_transcript(box, prompt):
    session = str(uuid.uuid4())
    line = {"type": "user", "sessionId": session, "uuid": session, "cwd": str(box.repo)}
    line |= {"timestamp": "2026-03-14T09:00:00Z", "message": {"role": "user", "content": prompt}}
    path = box.user_home / ".claude" / "projects" / "shop" / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(line | {"entrypoint": "cli"}) + "\n")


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


def test_the_first_run_offers_the_history_of_another_claude_account(box, page):
    write_transcript(box, "Mend the cart")
    work = (box.user_home / ".claude").rename(box.user_home / ".claude-work")
    box.session(CLAUDE_CONFIG_DIR=str(work)).start()
    page.goto("/setup")
    button(page, f"Import from Claude Code in {work}").click()
    expect_answer(page, "Imported")
    assert box.titles(type="prompt") == ["Mend the cart"]


def test_an_import_shows_its_progress_and_the_time_left(box, page):
    page.goto("/setup")
    with locked(box.home.importing, shared=True):
        stage = NotedStage(box.home, "Importing", 100, lambda amount: None)
        time.sleep(1)
        stage.advance(25)
        expect(page.locator("#importing")).to_contain_text("Importing, 25% done, about")
        assert "Import   Importing, 25% done, about" in box.cli("status")
    expect(page.locator("#importing")).to_be_empty()
    assert "Importing" not in box.cli("status")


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
