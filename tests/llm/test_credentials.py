"""A credential goes only to the service that it belongs to, also halfway through a change."""

from contextlib import closing
from itertools import permutations

import pytest

from backtrail.base.files import write_object
from backtrail.base.home import Home
from backtrail.settings import SettingsFile
from tests.support.stub_model import GOOD_ANSWER, StubModel

FIRST, SECOND = "http://127.0.0.1:1", "http://127.0.0.1:2"
ANTHROPIC, OPENAI = "https://api.anthropic.com", "https://api.openai.com"
KEY, ANTHROPICS, OPENAIS = "sk-made-up-key", "sk-ant-made-up", "sk-proj-made-up"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / "data").create()


def config(home, **changes):
    """One command for each. Gives where a key would go after each; nothing is sent."""
    receivers = []
    for key, value in changes.items():
        SettingsFile(home).change({key: value})
        receivers.append(receiver(home))
    return receivers


def receiver(home, **overrides):
    route = SettingsFile(home, overrides).load().for_model.route
    has_key = route.sends_api_key or route.replaces_sign_in
    return route.service if has_key and route.provider != "none" else None


@pytest.mark.parametrize("order", list(permutations(["provider", "base_url", "api_key"])))
@pytest.mark.parametrize("provider", ["openai", "anthropic", "claude-cli"])
def test_a_setup_works_in_any_order_and_no_step_sends_the_key_elsewhere(home, provider, order):
    values = {"provider": provider, "base_url": FIRST, "api_key": KEY}
    receivers = config(home, **{key: values[key] for key in order})
    assert receivers[-1] == FIRST
    assert set(receivers) <= {None, FIRST}
    assert SettingsFile(home).load().withheld is None


@pytest.mark.parametrize("order", list(permutations(["provider", "api_key"])))
@pytest.mark.parametrize(
    ("provider", "key", "service"),
    [
        ("openai", OPENAIS, OPENAI),
        ("anthropic", ANTHROPICS, ANTHROPIC),
        ("auto", ANTHROPICS, ANTHROPIC),
    ],
)
def test_a_providers_own_key_needs_no_address(home, provider, key, service, order):
    values = {"provider": provider, "api_key": key}
    receivers = config(home, **{name: values[name] for name in order})
    assert receivers[-1] == service
    assert set(receivers) <= {None, service}


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize(
    ("before", "changes"),
    [
        ({"provider": "openai", "base_url": FIRST, "api_key": KEY}, {"base_url": SECOND}),
        ({"provider": "openai", "base_url": FIRST, "api_key": KEY}, {"base_url": None}),
        (
            {"provider": "anthropic", "api_key": ANTHROPICS},
            {"provider": "openai", "base_url": FIRST},
        ),
        ({"provider": "openai", "api_key": OPENAIS}, {"provider": "auto", "base_url": FIRST}),
        ({"api_key": ANTHROPICS}, {"base_url": FIRST, "provider": "openai"}),
        ({"base_url": FIRST, "api_key": KEY}, {"provider_env": {"ANTHROPIC_BASE_URL": SECOND}}),
        ({"base_url": FIRST, "provider_env": {"ANTHROPIC_AUTH_TOKEN": KEY}}, {"base_url": SECOND}),
    ],
)
def test_a_key_does_not_follow_a_change_of_service(home, before, changes, by_hand):
    if by_hand:
        write_object(home.settings, before)
    else:
        config(home, **before)
    assert set(config(home, **changes)) == {None}
    assert "is not sent to" in SettingsFile(home).load().withheld


def test_a_key_that_was_used_stays_with_its_issuer(home):
    config(home, provider="anthropic", api_key=ANTHROPICS)
    SettingsFile(home).note_use(SettingsFile(home).current)
    assert config(home, base_url=FIRST) == [None]
    assert config(home, base_url=None) == [ANTHROPIC]


def test_another_issuers_key_is_not_sent_to_the_server_that_is_being_left(home):
    config(home, provider="openai", base_url=FIRST, api_key=KEY)
    receivers = config(home, api_key=ANTHROPICS, base_url=None, provider="anthropic")
    assert receivers == [None, None, ANTHROPIC]


def test_another_path_on_the_same_server_keeps_the_key(home):
    config(home, provider="openai", base_url=FIRST, api_key=KEY)
    assert config(home, base_url=f"{FIRST}/v2", provider="anthropic") == [FIRST, FIRST]


def test_an_override_takes_no_saved_key_along_and_changes_no_owner(home):
    config(home, provider="openai", base_url=FIRST, api_key=KEY)
    assert receiver(home, base_url=SECOND) is None
    assert receiver(home, base_url=SECOND, api_key="another-key") == SECOND
    assert receiver(home) == FIRST


def test_a_withheld_key_is_in_status_with_the_command_that_mends_it(memory, model):
    memory.configure(**model.settings())
    memory.distill()
    with closing(StubModel()) as other:
        other.answers = [lambda asked: GOOD_ANSWER if "authorization" in asked.headers else 401]
        memory.configure(base_url=other.url)
        memory.session().turn()
        memory.distill()
        assert "chosen-key-1" not in str(other.requests)
        assert "config api_key -" in memory.facade.problems()[0]
        memory.parts.settings.change({"api_key": "chosen-key-1"})
        memory.distill()
    assert memory.facade.problems() == []
    assert memory.records("summary")[0].made_by == "model"


def test_the_viewer_sends_no_saved_key_to_a_new_server(fronts):
    fronts.configure(provider_env={"ANTHROPIC_AUTH_TOKEN": KEY})
    fronts.start()
    refused = fronts.request("POST", "/settings", {"Origin": fronts.url}, data={"base_url": FIRST})
    assert "The key in provider_env is not sent to a new server" in refused.text


def test_the_viewer_says_what_a_change_withholds(fronts):
    fronts.configure(api_key=ANTHROPICS)
    fronts.start()
    fronts.request("POST", "/settings", {"Origin": fronts.url}, data={"provider": "openai"})
    assert f"is not sent to {OPENAI}" in fronts.request("GET", "/settings").text


def test_setting_up_a_local_model_only_names_the_next_step(fronts):
    fronts.configure(provider="auto")
    steps = {"base_url": FIRST, "model": "small", "provider": "openai"}
    first, *later = (fronts.run("config", *step).stderr for step in steps.items())
    assert "config provider openai" in first and "sign-in" not in first
    assert later == ["", ""]
