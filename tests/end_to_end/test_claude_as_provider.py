"""The real `claude -p` as the model: whose credential it sends, and what it answers."""

import json
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from backtrail.base.files import write_object
from tests.llm.test_providers import seconds_until_retry
from tests.support.drive_claude import MockModel, Turn
from tests.support.sandbox import wait_for
from tests.support.stub_model import GOOD_ANSWER


@pytest.fixture
def signed_in(box, claude):
    """The real client with a made-up login, whose own settings name the server that is yielded."""
    box.env["PATH"] += f":{Path(claude).parent}"
    login = {"accessToken": "made-up-login", "scopes": ["user:inference"]}
    login["expiresAt"] = int(time.time() + 86_400) * 1000
    write_object(box.user_home / ".claude" / ".credentials.json", {"claudeAiOauth": login})
    with MockModel([Turn(json.dumps(GOOD_ANSWER))] * 4) as own:
        env = {"ANTHROPIC_BASE_URL": own.url, "ANTHROPIC_CUSTOM_HEADERS": "X-Team: made-up-header"}
        write_object(box.user_home / ".claude" / "settings.json", {"env": env})
        yield own


def test_the_sign_in_goes_where_claude_code_itself_sends_it(box, signed_in):
    box.configure(provider="auto")
    box.session().turn()
    box.cli("flush")
    assert signed_in.requests[0].headers["authorization"] == "Bearer made-up-login"


def add_to_claudes_settings(box, env=(), **settings):
    path = box.user_home / ".claude" / "settings.json"
    write_object(path, {**settings, "env": json.loads(path.read_text())["env"] | dict(env)})


def test_the_users_claude_settings_do_not_raise_the_cost_of_a_call(box, signed_in):
    (box.folder / "diary.txt").write_text("Zorblatt")
    costly = {
        "CLAUDE_CODE_EFFORT_LEVEL": "max",
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "64000",
        "CLAUDE_CODE_EXTRA_BODY": '{"model": "claude-opus-5-6"}',
        "CLAUDE_CODE_DISABLE_ATTACHMENTS": "0",
        "DISABLE_PROMPT_CACHING": "0",
    }
    add_to_claudes_settings(box, costly, language="Klingon", outputStyle="Explanatory")
    box.configure(provider="auto")
    session = box.session()
    session.prompt(f"Fix the cart total as in @{box.folder}/diary.txt please")
    session.bash("echo quince > jam.txt")
    session.reply("Done.")
    box.cli("flush")
    asked = signed_in.requests[0].body
    assert (asked["max_tokens"], asked["output_config"]["effort"]) == (8000, "low")
    assert "haiku" in asked["model"]
    assert "observations" in json.dumps(asked["system"])
    for word in ("cache_control", "Klingon", "Explanatory", "Zorblatt"):
        assert word not in json.dumps(asked)


def test_provider_env_wins_over_the_users_claude_settings(box, signed_in):
    add_to_claudes_settings(box, {"ANTHROPIC_DEFAULT_HAIKU_MODEL": "claude-opus-5-6"})
    ours = {"ANTHROPIC_DEFAULT_HAIKU_MODEL": "small-1", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "4000"}
    box.configure(provider="auto", provider_env=ours)
    box.session().turn()
    box.cli("flush")
    asked = signed_in.requests[0].body
    assert (asked["model"], asked["max_tokens"]) == ("small-1", 4000)


@pytest.mark.parametrize(
    "settings",
    [{"availableModels": ["opus"]}, {"env": {"ANTHROPIC_DEFAULT_HAIKU_MODEL": "claude-opus-5-6"}}],
)
def test_a_model_that_was_not_asked_for_gets_nothing_until_it_is_chosen(box, signed_in, settings):
    add_to_claudes_settings(box, **settings)
    box.configure(provider="auto")
    box.session().turn()
    (problem,) = wait_for(lambda: box.cli("status", "--json")["problems"])
    other = re.search(r"replace the model haiku with (claude-[\w-]+);", problem)[1]
    assert signed_in.requests == []
    wait_for(lambda: box.cli("status", "--json")["model"]["tokens_today"] == 0)
    box.cli("config", "model", other)
    box.cli("flush", "--retry")
    assert signed_in.requests[0].body["model"] == other
    assert box.cli("status", "--json")["problems"] == []


@pytest.mark.parametrize("setting", ["base_url", "provider_env"])
def test_the_sign_in_is_not_sent_to_an_address_in_our_settings(box, signed_in, setting):
    (box.user_home / ".claude" / "settings.json").unlink()
    with MockModel([]) as other:
        value = (
            other.url if setting == "base_url" else json.dumps({"ANTHROPIC_BASE_URL": other.url})
        )
        box.cli("config", setting, value)
        told = box.run("config", "provider", "auto").stderr
        box.session().turn()
        box.run("flush", "--timeout", 5)
    assert other.requests == []
    assert f"config {setting} --unset" in told
    assert told.strip() in box.cli("status", "--json")["problems"]


def test_a_chosen_key_and_claude_codes_own_settings_do_not_mix(box, signed_in):
    with MockModel([Turn(json.dumps(GOOD_ANSWER))]) as other:
        box.configure(provider="claude-cli", base_url=other.url, api_key="chosen-key-1")
        box.session().turn()
        box.cli("flush")
    assert signed_in.requests == []
    assert other.requests[0].headers["x-api-key"] == "chosen-key-1"
    assert "made-up" not in str(other.requests[0].headers)


@pytest.mark.parametrize(("ending", "told"), [("refusal", "declined"), ("max_tokens", "ran out")])
def test_claude_is_thrifty_and_an_error_that_was_paid_for_is_counted(box, claude, ending, told):
    box.env["PATH"] += f":{Path(claude).parent}"
    with MockModel([Turn('{"obs', input_tokens=9000, stop_reason=ending)] * 8) as model:
        box.configure(provider="claude-cli", api_key="made-up-key", base_url=model.url)
        box.start()
        box.session().turn()
        box.run("flush")
    report, asked = box.cli("status", "--json"), model.requests[0].body
    assert told in report["problems"][0]
    assert (report["pending"], report["failed"]) == (0, 1)
    assert report["model"]["tokens_today"] == 9010 * len(model.requests)
    assert (asked["max_tokens"], asked["output_config"]["effort"]) == (8000, "low")
    assert "cache_control" not in json.dumps(asked)


def test_it_passes_on_how_long_to_wait(memory, model, claude, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    model.answers, model.error_headers = [429], {"Retry-After": "7200"}
    path = {"PATH": f"{Path(claude).parent}:/usr/bin:/bin"}
    memory.configure(**model.settings("claude-cli"), provider_env=path)
    memory.session().turn()
    memory.distill()
    assert len(model.requests) == 1
    assert "limit" in memory.facade.problems()[0]
    assert seconds_until_retry(memory) > 7000


def test_a_session_is_summarised_on_the_account_that_it_ran_on(box, signed_in):
    usual, work = box.user_home / ".claude", box.user_home / "work"
    shutil.copytree(usual, work)
    login = work / ".credentials.json"
    login.write_text(login.read_text().replace("made-up-login", "made-up-work-login"))
    box.configure(provider="auto")
    box.session(CLAUDE_CONFIG_DIR=str(work)).turn()
    box.cli("flush")
    assert {r.headers["authorization"] for r in signed_in.requests} == {"Bearer made-up-work-login"}
