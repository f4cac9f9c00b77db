"""What the viewer's routes refuse. tests/end_to_end/test_viewer.py has its pages in a browser."""

import pytest


@pytest.mark.parametrize(
    ("path", "status", "named"),
    [
        ("/m/99", 404, "m99"),
        ("/m/abc", 400, "abc"),
        ("/live?type=poem", 400, "poem"),
        ("/live?colour=red", 400, "colour"),
        ("/live?cursor=x", 400, "place"),
        ("/?project=nope", 404, "nope"),
        ("/search?dateEnd=soonish", 400, "soonish"),
        ("/lessons?show=best", 400, "best"),
        ("/work?offset=-1", 400, "whole number"),
        ("/session/7", 404, "session"),
        ("/nowhere", 404, "no such page"),
    ],
)
def test_a_bad_address_gets_a_helpful_page(fronts, path, status, named):
    response = fronts.request("GET", path)
    assert (response.status_code, named in response.text) == (status, True)
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]


def test_the_released_addresses_lead_to_their_new_places(fronts):
    fronts.session().turn()
    for old, new in (("/?type=note", "/live?type=note"), ("/turn/1", "/session/1?turn=1")):
        assert fronts.request("GET", old).headers["location"] == new


def test_a_missing_folder_of_notes_is_refused_at_its_field(fronts):
    refused = fronts.request("POST", "/settings", data={"notes_folders": fronts.repo / "gone"})
    assert f"There is no folder {fronts.repo}/gone." in refused.text
    assert fronts.facade.settings.current.notes_folders == []


def test_only_a_history_that_was_found_can_be_imported(fronts):
    refused = fronts.request("POST", "/setup/import", data={"source": fronts.repo})
    assert (refused.status_code, "No history of" in refused.text) == (400, True)


def test_a_provider_that_answers_with_a_web_page_is_named_by_its_title(fronts, model):
    model.answers = [(200, b"<html><title>Sign in</title><body>Welcome</body></html>")]
    fronts.configure(**model.settings())
    fronts.session().turn()
    fronts.run("flush")
    page = fronts.request("GET", "/status").text
    assert ("a web page, “Sign in”" in page, "&lt;html" in page) == (True, False)


def test_a_files_page_says_when_nothing_could_be_checked(fronts):
    fronts.cli("remember", "Prices are in cents", "--file", "cart.py", "--project", "elsewhere")
    page = fronts.request("GET", "/file?path=cart.py").text
    assert "None of this could be compared with the file as it is now: its project has no" in page


def test_a_search_result_is_rendered_with_its_match_marked(fronts):
    session = fronts.session()
    session.prompt("Go on")
    session.reply("Done.\n\nThe `webhook` is in [the webhook guide](https://example.com/webhook).")
    page = fronts.request("GET", "/search?query=webhook&type=reply").text
    assert "<code><mark>webhook</mark></code> is in the <mark>webhook</mark> guide." in page


@pytest.mark.parametrize("headers", [{}, {"Origin": "http://localhost:1"}, {"Origin": "null"}])
def test_a_change_needs_a_request_from_the_same_origin(fronts, headers):
    sent = fronts.request("POST", "/status/pause", {"Authorization": "", **headers})
    assert sent.status_code == 403
    assert fronts.get("/internal/status")["paused"] == []


def test_resuming_everything_leaves_a_project_its_own_pause(fronts):
    fronts.session().turn()
    fronts.cli("pause", "--project", "shop")
    fronts.cli("pause")
    for name, left in (("*", ["shop"]), ("shop", [])):
        fronts.request("POST", "/status/resume", {"Origin": fronts.url}, data={"project": name})
        assert fronts.get("/internal/status")["paused"] == left
