import os
import subprocess

import httpx
import pytest

from tests.support.fronts import Fronts
from tests.support.stub_model import StubModel

FIX = "Cart total ignored quantity"


@pytest.fixture(scope="module")
def fronts(tmp_path_factory, cache):
    sandbox, model = Fronts(tmp_path_factory.mktemp("http"), cache), StubModel()
    sandbox.configure(**model.settings())
    sandbox.start()
    sandbox.session().turn()
    sandbox.cli("flush")
    yield sandbox
    sandbox.close()
    model.close()


def anonymous(fronts, path, **options):
    return httpx.get(fronts.url + path, trust_env=False, verify=False, **options)


@pytest.mark.parametrize(
    ("path", "arguments", "ids"),
    [
        ("/api/search", {"query": "cart", "orderBy": "date_asc"}, [1, 3, 6, 7]),
        ("/api/search/observations", {"query": "cart"}, [6]),
        ("/api/search/sessions", {"query": "cart"}, [7]),
        ("/api/search/prompts", {"query": "cart"}, [1]),
        ("/api/search/by-file", {"file": "cart.py"}, [7, 6, 3]),
        ("/api/search/by-concept", {"concept": "Checkout"}, [6]),
        ("/api/search/by-type", {"type": "bugfix"}, [6]),
        ("/api/timeline", {"anchor": "m3", "depth_before": 0, "depth_after": 2}, [3, 4, 5]),
        ("/api/timeline/by-query", {"query": "passed", "depth_after": 0}, [1, 2, 3, 4]),
        ("/api/context/recent", {"project": "shop"}, [7, 6]),
    ],
)
def test_the_ten_search_routes(fronts, path, arguments, ids):
    answer = fronts.get(path, **arguments)
    assert [result["id"] for result in answer["results"]] == ids
    assert (answer["evidence"], answer["degraded"]) == ("found", None)
    promised = {"uid", "kind", "type", "project", "session", "created_at", "title", "tokens"}
    assert promised <= answer["results"][0].keys()


def test_whole_records_and_the_context(fronts):
    record = fronts.get("/api/observation/m6")
    assert (record["title"], record["files"], record["branch"]) == (FIX, ["cart.py"], "main")
    batch = fronts.request("POST", "/api/observations/batch", json={"ids": ["m6", 1]}).json()
    assert batch[0] == record
    assert batch[1]["origin"] == "user"
    assert "Add a discount test" in fronts.request("GET", "/api/context/inject?project=shop").text


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "named"),
    [
        ("GET", "/api/search?colour=red", None, 400, "colour"),
        ("GET", "/api/search?limit=many", None, 400, "limit"),
        ("GET", "/api/search?project=nope", None, 404, "nope"),
        ("GET", "/api/search/by-file", None, 400, "file"),
        ("GET", "/api/timeline?anchor=999", None, 404, "m999"),
        ("GET", "/api/observation/abc", None, 400, "abc"),
        ("GET", "/api/observation/999", None, 404, "m999"),
        ("GET", "/api/context/inject", None, 400, "project"),
        ("GET", "/api/nothing", None, 404, "Not Found"),
        ("POST", "/api/observations/batch", "{", 400, "JSON"),
        ("POST", "/api/observations/batch", "{}", 400, "ids"),
    ],
)
def test_errors_name_their_cause(fronts, method, path, body, status, named):
    response = fronts.request(method, path, content=body)
    assert response.status_code == status
    assert named in response.json()["error"]


@pytest.mark.parametrize(
    "path", ["/api/search", "/api/observation/1", "/internal/status", "/mcp", "/hook"]
)
def test_data_routes_need_the_token(fronts, path):
    assert anonymous(fronts, path).status_code == 401
    assert anonymous(fronts, path, headers={"Authorization": "Bearer guess"}).status_code == 401


@pytest.mark.parametrize("path", ["/health", "/", "/stream", "/api/search"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
    ],
)
def test_other_sites_get_nothing(fronts, path, headers):
    assert fronts.request("GET", path, headers).status_code == 403


def test_health_is_open_and_no_route_gives_the_key(fronts):
    assert anonymous(fronts, "/health").json().keys() == {"status", "name", "version"}
    assert "chosen-key" not in fronts.request("GET", "/internal/status").text + fronts.cli("config")


def test_a_link_lets_a_browser_in_once(fronts):
    path = fronts.cli("open").strip().removeprefix(fronts.url)
    stranger = {"Authorization": "none"}  # keeps the socket's owner from counting
    welcome = anonymous(fronts, path, headers=stranger)
    (cookie,) = welcome.cookies.values()
    assert "Max-Age=31536000" in welcome.headers["set-cookie"]
    assert cookie != fronts.home.worker().token
    assert anonymous(fronts, path, headers=stranger).status_code == 401
    known = {**stranger, "Cookie": welcome.headers["set-cookie"].partition(";")[0]}
    assert FIX in anonymous(fronts, "/live", headers=known).text
    assert anonymous(fronts, "/api/search", headers=known).status_code == 401


@pytest.mark.skipif(not os.path.exists("/proc/net/tcp"), reason="the system shows no owners")
def test_the_owner_gets_in_at_the_bare_address(fronts):
    assert FIX in anonymous(fronts, "/live").text


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another account")
@pytest.mark.parametrize("path", ["/", "/m/6", "/stream"])
def test_another_account_does_not(fronts, path):
    request = f"GET {path} HTTP/1.0\\r\\nHost: localhost\\r\\n\\r\\n"
    script = (
        f"exec 3<>/dev/tcp/127.0.0.1/{fronts.home.worker().port}; printf '{request}' >&3; cat <&3"
    )
    done = subprocess.run(
        ["bash", "-c", script], user=65534, cwd="/", capture_output=True, timeout=30
    )
    assert done.stdout.startswith(b"HTTP/1.1 401")
