"""Tells who pays for the model. It reads the raw settings, since a hook must say it too."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from backtrail.base.home import Home
from backtrail.base.json_values import mapping, string
from backtrail.hosts.claude_code.client import find_claude

DEFAULT_DAILY_TOKEN_BUDGET = 500_000


def chosen_provider(settings: Mapping[str, Any]) -> str:
    provider = string(settings.get("provider")).strip().lower() or "auto"
    if provider != "auto":
        return provider
    return (
        "claude-cli" if find_claude(mapping(settings.get("provider_env")).get("PATH")) else "none"
    )


def payer(settings: Mapping[str, Any]) -> str | None:
    """Return whose account the model calls go to, or None if there are no calls."""
    provider = chosen_provider(settings)
    if provider == "none":
        return None
    if provider == "codex-cli":
        return "your Codex account"
    server = urlsplit(string(settings.get("base_url"))).hostname
    if settings.get("api_key"):
        return f"your API key for {server or ('OpenAI' if provider == 'openai' else 'Anthropic')}"
    if provider == "claude-cli" and server in (None, "api.anthropic.com"):
        return "your Claude Code account"
    if provider == "claude-cli" and not settings.get("provider_env"):
        return None  # the sign-in is not sent to another server
    return f"the server at {server}" if server else None


def cost_notice(home: Home, settings: Mapping[str, Any]) -> str:
    if not (account := payer(settings)):
        return "no model is set, so nothing is charged and few lessons are learned"
    budget = settings.get("daily_token_budget", DEFAULT_DAILY_TOKEN_BUDGET)
    cap = f"{budget:,}" if isinstance(budget, int) else budget
    return (
        f"summaries are charged to {account}, capped at {cap} tokens a day; "
        f"{home.command('config provider none')} turns that off"
    )
