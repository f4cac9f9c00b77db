"""What the viewer's routes refuse. tests/end_to_end/test_viewer.py has its pages in a browser."""

import pytest


@pytest.mark.parametrize(
    ("path", "status", "named"),
    [
        ("/m/99", 404, "m99"),
        ("/m/abc", 400, "abc"),
        ("/?type=poem", 400, "poem"),
        ("/?colour=red", 400, "colour"),
        ("/?cursor=x", 400, "place"),
        ("/?project=nope", 404, "nope"),
        ("/search?dateEnd=soonish", 400, "soonish"),
        ("/session/7", 404, "session"),
        ("/nowhere", 404, "no such page"),
    ],
)
def test_a_bad_address_gets_a_helpful_page(fronts, path, status, named):
    response = fronts.request("GET", path)
    assert (response.status_code, named in response.text) == (status, True)
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]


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
