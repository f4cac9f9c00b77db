"""The viewer loses nothing that the user typed or chose."""

import json
import re

from playwright.sync_api import expect

from tests.support.sandbox import add_lines


def save(page, **fields):
    for key, text in fields.items():
        page.locator(f"#{key}").fill(text)
    page.get_by_role("button", name="Save").click()
    page.wait_for_load_state()


def saved(box):
    return json.loads(box.home.settings.read_text())


def allow_refusals(page):
    page.errors[:] = [error for error in page.errors if "status of 400" not in error]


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
    expect(page.get_by_role("status")).to_contain_text("Saved")
    assert (saved(box)["api_key"], saved(box)["daily_token_budget"]) == ("made-up-key", 5000)
    allow_refusals(page)


def test_saving_keeps_what_was_set_elsewhere_meanwhile(box, page):
    page.goto("/settings")
    box.configure(excluded_projects=["/secret"], notes_folders=[str(box.repo)], hints=False)
    save(page, language="Dutch", notes_folders=str(box.user_home))
    expect(page.get_by_role("status")).to_contain_text("Saved")
    assert saved(box)["excluded_projects"] == ["/secret"]
    assert saved(box)["notes_folders"] == [str(box.user_home), str(box.repo)]
    assert (saved(box)["hints"], saved(box)["language"]) == (False, "Dutch")


def edit(page, record_id, text):
    page.goto(f"/m/{record_id}")
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("The new version").fill(text)
    page.get_by_role("button", name="Save as a new version").click()


def test_an_edit_may_change_only_a_capital_or_a_full_stop(box, page):
    box.cli("remember", "deploy on Mondays")
    edit(page, 1, "Deploy on Mondays.")
    expect(page.get_by_role("heading", level=1)).to_have_text("Deploy on Mondays.")


def test_after_a_refused_edit_the_next_note_replaces_nothing(box, page):
    box.cli("remember", "Deploy on Mondays", "--pin")
    edit(page, 1, "Deploy on Mondays")
    expect(page.get_by_role("alert")).to_contain_text("says just that already")
    page.get_by_label("A new note").fill("Use tabs")
    page.get_by_role("button", name="Remember").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Use tabs")
    notes = box.cli("show", 1, 2, "--json")
    assert [(n["pinned"], n["superseded_by"]) for n in notes] == [(True, None), (False, None)]
    allow_refusals(page)


def test_restoring_one_hidden_record_leaves_the_others_hidden(box, page):
    box.cli("remember", "Keep me")
    box.session().turn()
    box.cli("flush")
    box.cli("forget", "m1", "m2", env={"CLAUDECODE": "1"})
    page.goto("/review")
    page.get_by_text(re.compile("made from these")).click()
    expect(page.get_by_text("Fixed in cart.py")).to_be_visible()
    page.get_by_role("button", name="Restore").first.click()
    expect(page.get_by_role("button", name="Restore")).to_have_count(1)
    assert box.titles(type="note,prompt,bugfix") == ["Keep me"]
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("button", name="Restore")).to_have_count(0)
    assert len(box.titles(type="note,prompt,bugfix")) == 3


def test_forgetting_lists_every_match_and_every_session(box, page):
    said = {"kind": "prompt", "created_at": "2026-03-14T09:00"}
    add_lines(
        box, [said | {"text": f"{n}: walnut-9083", "session": f"s{n % 21}"} for n in range(60)]
    )
    page.goto("/forget")
    page.get_by_label("Text").fill("walnut-9083 ")
    page.get_by_role("button", name="Show what would go").click()
    page.get_by_text("The other 10").click()
    expect(page.locator(".lines li:visible")).to_have_count(60)
    page.get_by_role("button", name="Erase 60 records").click()
    expect(page.get_by_text("at least 21 sessions")).to_contain_text("s20")


def test_a_paused_project_that_is_forgotten_stays_paused_without_its_name(box, page):
    box.session().prompt("Hello")
    box.cli("pause", "--project", "shop")
    box.cli("forget", "--project", "shop", "--yes")
    box.session().prompt("Unheard")
    page.goto("/status")
    expect(page.get_by_text("Recording is paused for a forgotten project")).to_be_visible()
    assert box.titles(project="*") == []
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_text("Recording is paused")).to_have_count(0)
