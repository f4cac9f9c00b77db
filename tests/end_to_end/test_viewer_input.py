"""The viewer loses nothing that the user typed or chose."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.browsing import (
    allow_errors,
    button,
    choose_from_menu,
    expect_answer,
)
from tests.support.sandbox import add_lines, files_holding


@pytest.fixture
def box(fronts):
    return fronts


def save(page, **fields):
    for key, text in fields.items():
        page.locator(f"#{key}").fill(text)
    page.get_by_role("button", name="Save").click()
    page.wait_for_load_state()


def saved(box):
    return json.loads(box.home.settings.read_text())


def test_a_key_that_was_refused_with_the_rest_is_asked_for_again(box, page):
    page.goto("/settings")
    save(page, api_key="made-up-key", daily_token_budget="lots")
    expect(page.locator("#daily_token_budget-help")).to_have_text(
        "This should be a whole number, not 'lots'."
    )
    save(page, daily_token_budget="5000")
    expect(page.get_by_text("Type it again")).to_be_visible()
    expect(page.locator("#api_key")).to_be_focused()
    save(page, api_key="made-up-key")
    expect(page.get_by_role("status")).to_contain_text("are saved")
    assert (saved(box)["api_key"], saved(box)["daily_token_budget"]) == ("made-up-key", 5000)
    allow_errors(page, "status of 400")


def test_saving_keeps_what_was_set_elsewhere_meanwhile(box, page):
    page.goto("/settings")
    box.configure(excluded_projects=["/secret"], notes_folders=[str(box.repo)], hints=False)
    save(page, language="Dutch", notes_folders=str(box.user_home))
    expect(page.get_by_role("status")).to_contain_text("are saved")
    assert saved(box)["excluded_projects"] == ["/secret"]
    assert saved(box)["notes_folders"] == [str(box.user_home), str(box.repo)]
    assert (saved(box)["hints"], saved(box)["language"]) == (False, "Dutch")


def test_an_edit_may_change_nothing_or_only_a_capital(box, page):
    box.cli("remember", "deploy on Mondays", "--pin")
    page.goto("/m/1")
    for text, answer in (("deploy on Mondays", "Nothing was"), ("Deploy on Mondays", "Saved")):
        button(page, "Edit").click()
        page.get_by_label("Text").fill(text)
        button(page, "Save").click()
        expect_answer(page, answer)
        expect(page.get_by_role("heading", level=1)).to_have_text(text)
    expect(page.locator(".record")).to_contain_text("pinned")
    page.goto("/m/1")
    expect(page.locator(".record")).not_to_contain_text("pinned")


def test_a_refused_note_keeps_what_was_typed(page):
    page.goto("/notes")
    page.get_by_label("A new note").fill("As in [[m9999]]")
    button(page, "Save the note").click()
    expect_answer(page, "m9999")
    expect(page.get_by_label("A new note")).to_have_value("As in [[m9999]]")
    allow_errors(page, "status of 404")


def test_an_old_tab_cannot_erase_a_record_that_was_restored(box, page):
    box.cli("remember", "Keep me")
    box.cli("forget", "m1", env={"CLAUDECODE": "1"})
    page.goto("/review")
    box.request("POST", "/review/restore", data={"id": 1})
    page.on("dialog", lambda question: question.accept())
    choose_from_menu(page, "Erase now")
    expect_answer(page, "already decided elsewhere")
    assert box.titles() == ["Keep me"]
    allow_errors(page, "status of 400")


def test_a_project_is_renamed_and_merged(box, page):
    for project in ("blog", "shop"):
        box.cli("remember", f"A note of {project}", "--project", project)
    page.goto("/project?name=blog")
    page.get_by_label("New name").fill("journal")
    button(page, "Rename").click()
    expect_answer(page, "blog is now journal.")
    page.get_by_role("link", name="journal").click()
    page.get_by_label("Merge it into").select_option("shop")
    page.on("dialog", lambda question: question.accept())
    button(page, "Merge").click()
    expect_answer(page, "journal is now part of shop.")
    assert len(box.titles(project="shop")) == 2


def test_restoring_one_hidden_record_leaves_the_others_hidden(box, page):
    box.cli("remember", "Keep me")
    box.session().turn()
    box.cli("flush")
    box.cli("forget", "m1", "m2", env={"CLAUDECODE": "1"})
    page.goto("/review")
    page.get_by_text(re.compile("made from these")).click()
    expect(page.locator(".lines li").first).to_be_visible()
    page.get_by_role("button", name="Restore").first.click()
    expect(page.get_by_role("button", name="Restore")).to_have_count(1)
    assert box.titles(type="note,prompt,summary") == ["Keep me"]
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("button", name="Restore")).to_have_count(0)
    assert len(box.titles(type="note,prompt,summary")) == 3


def test_forgetting_lists_every_match_and_every_session(box, page):
    said = {"kind": "prompt", "created_at": "2026-03-14T09:00"}
    add_lines(
        box, [said | {"text": f"{n}: walnut-9083", "session": f"s{n % 21}"} for n in range(60)]
    )
    box.cli("forget", "m1", env={"CLAUDECODE": "1"})
    page.goto("/forget")
    page.get_by_label("Text").fill("walnut-9083 ")
    page.get_by_role("button", name="Show what would be erased").click()
    page.get_by_text("the other 9").click()
    expect(page.locator(".lines li:visible")).to_have_count(60)
    page.get_by_role("button", name="Erase 60 records").click()
    expect(page.get_by_text("at least 21 sessions")).not_to_contain_text("s20")
    page.get_by_text("Show the ids").click()
    expect(page.locator("pre")).to_contain_text("s20")


def test_a_paused_project_that_is_forgotten_stays_paused_without_its_name(box, page):
    box.session().prompt("Hello")
    box.cli("pause", "--project", "shop")
    box.cli("forget", "--project", "shop", "--yes")
    box.session().prompt("Unheard")
    page.goto("/status")
    expect(page.get_by_text("Recording is paused for a forgotten project")).to_be_visible()
    assert box.titles(project="*") == []
    page.get_by_role("button", name="Resume").click()
    expect_answer(page, "resumed")
    expect(page.get_by_text("Recording is paused")).to_have_count(0)


def test_settings_are_checked_and_a_key_is_never_shown(box, page):
    page.goto("/settings")
    save(page, api_key="made-up-key", context_tokens="many")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
    assert "made-up-key" not in page.content() + box.home.settings.read_text()
    save(page, api_key="made-up-key", context_tokens="900", skip_tools="Read\nGlob")
    expect(page.get_by_role("status")).to_contain_text("are saved")
    assert "made-up-key" not in page.content()
    save(page, base_url="http://127.0.0.1:9")
    expect(page.get_by_text("not sent to a new server")).to_be_visible()
    kept = saved(box)
    assert (kept["api_key"], kept["skip_tools"]) == ("made-up-key", ["Read", "Glob"])
    assert kept["context_tokens"] == 900
    assert "base_url" not in kept
    allow_errors(page, "status of 400")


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
