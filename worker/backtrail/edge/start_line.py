"""The one line that the user sees when a session starts, with or without a worker."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from backtrail.edge import spool
from backtrail.edge.adapters.payload import mapping, string
from backtrail.edge.claude_client import find_claude, missing_rules
from backtrail.edge.event import Event, Json
from backtrail.edge.home import Home, read_state, write_object
from backtrail.edge.pauses import Pauses

DEFAULT_DAILY_TOKEN_BUDGET = 500_000


def start_answer(parts: list[str], context: str = "") -> bytes:
    """SessionStart's output: `parts` for the user, and `context` for the model."""
    line = " · ".join(" ".join(part.split()).removesuffix(".") for part in parts)
    answer: Json = {"systemMessage": f"Backtrail: {line}"}
    if context:
        answer["hookSpecificOutput"] = {
            "hookEventName": "SessionStart",
            "additionalContext": context,
        }
    return json.dumps(answer).encode()


def paused_notice(home: Home, pause: str) -> str:
    option = "" if pause == Pauses.EVERYTHING else f" --project {shlex.quote(pause)}"
    return (
        f"paused, so nothing is recorded or recalled; {home.command('resume' + option)} ends that"
    )


def chosen_provider(settings: Mapping[str, Any]) -> str:
    provider = string(settings.get("provider")).strip().lower() or "auto"
    if provider != "auto":
        return provider
    return (
        "claude-cli" if find_claude(mapping(settings.get("provider_env")).get("PATH")) else "none"
    )


def payer(settings: Mapping[str, Any]) -> str | None:
    """Whose account the model calls go to. None if there are none."""
    provider = chosen_provider(settings)
    if provider == "none":
        return None
    server = urlsplit(string(settings.get("base_url"))).hostname
    if settings.get("api_key"):
        return f"the {server or provider} key in Backtrail's settings"
    if provider == "claude-cli" and server in (None, "api.anthropic.com"):
        return "your Claude Code account"
    if provider == "claude-cli" and not settings.get("provider_env"):
        return None  # the sign-in is not sent to another server
    return f"the server at {server}" if server else None


def cost_notice(home: Home, settings: Mapping[str, Any]) -> str:
    if not (account := payer(settings)):
        return "memories are written by rules, with no model and no cost"
    budget = settings.get("daily_token_budget", DEFAULT_DAILY_TOKEN_BUDGET)
    cap = f"{budget:,}" if isinstance(budget, int) else budget
    return (
        f"summaries are charged to {account}, capped at {cap} tokens a day; "
        f"{home.command('config provider none')} turns that off"
    )


def first_time_notices(
    home: Home, event: Event, env: Mapping[str, str], settings: Mapping[str, Any]
) -> list[str]:
    """What the user is told once, and again only when it changes."""
    notices = {"model": cost_notice(home, settings)}
    if event.agent == "claude-code" and missing_rules(env):
        notices["rules"] = f"{home.command('install')} lets Claude search memory without asking"

    # Nobody may be reading a headless run, so what it shows does not count as told in a terminal.
    path = home.state / ("told-headless.json" if event.headless else "told.json")
    told = read_state(path)
    news = {topic: text for topic, text in notices.items() if told.get(topic) != text}
    if news:
        write_object(path, {**told, **news})
    return list(news.values())


def missed_notices(home: Home, event: Event) -> list[str]:
    notices = spool.missed(home)
    if notices and not event.headless:
        spool.mark_missed_as_told(home)
    return notices
