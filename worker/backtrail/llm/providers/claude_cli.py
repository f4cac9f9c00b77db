"""A nested `claude -p` on the user's own sign-in, with no tools, hooks, servers or transcript."""

import json
import math
import os
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from backtrail.base.json_values import Json, mapping, string
from backtrail.hosts.claude_code.client import find_claude
from backtrail.llm.failures import ProviderError
from backtrail.llm.providers import base
from backtrail.llm.request import Completion, Request
from backtrail.privacy.names import kind_of
from backtrail.settings import Settings

DEFAULT_MODEL = "haiku"

_ISOLATED = [
    *("--safe-mode", "--tools", "", "--strict-mcp-config"),
    *("--disable-slash-commands", "--no-session-persistence"),
]
_ALWAYS = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or an @path in captured text would attach that file
    "BACKTRAIL_DISABLE": "1",
}
_THRIFTY = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_RETRY_WATCHDOG": "1",  # only then does it print how long a server said to wait
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(base.MAX_OUTPUT_TOKENS),
    # Older models obey the first, and newer ones only the second.
    "MAX_THINKING_TOKENS": "0",
    "CLAUDE_CODE_EFFORT_LEVEL": "low",
    "DISABLE_PROMPT_CACHING": "1",  # writing to the cache costs extra, and no batch comes twice
    "CLAUDE_CODE_EXTRA_BODY": "",  # it can replace any field of the request
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
}
# What the user chose for their own sessions, and no variable undoes.
_PLAIN_SETTINGS = {"fastMode": False, "outputStyle": "default", "language": ""}
# These stay out of the settings file. They may hold a secret, or say where one is sent.
_SIGN_IN_ENDINGS = ("_URL", "_PROXY", "_HEADERS", "_DIR")
_ALIASES_OF_ANY_MODEL = ("default", "best", "opusplan")
_ASK_FOR_SETTINGS = json.dumps(
    {"type": "control_request", "request_id": "1", "request": {"subtype": "get_settings"}}
)


def complete(request: Request, schema: Json | None, settings: Settings) -> Completion:
    claude = find_claude(settings.provider_env.get("PATH"))
    if not claude:
        raise ProviderError("the claude command was not found")
    command = [claude, "-p", *_ISOLATED, "--model", settings.model or DEFAULT_MODEL]
    command += ["--output-format", "stream-json", "--verbose"]
    with tempfile.TemporaryDirectory(prefix="backtrail-") as folder:
        env = _environment(settings)
        if settings.route.replaces_sign_in:
            # Claude Code's own settings could add a token to this key, or send it elsewhere.
            command += ["--setting-sources", ""]
            env["CLAUDE_CONFIG_DIR"] = folder
            env.pop("CLAUDE_CODE_OAUTH_TOKEN", None)
        # These go in files, since npm's claude.cmd cuts an argument at a newline or an `&`.
        Path(folder, "system.md").write_bytes(request.system.encode())
        Path(folder, "overrides.json").write_bytes(json.dumps(_overrides(env, settings)).encode())
        command += ["--system-prompt-file", "system.md", "--settings", "overrides.json"]
        _check_model_beforehand(command, env, folder, settings)
        must_stop = partial(_reason_to_stop, settings=settings)
        output, errors = base.run(command, request.user, env, folder, must_stop)
    return _completion(output, errors, settings)


def _completion(output: str, errors: str, settings: Settings) -> Completion:
    events = base.events_in(output)
    if reason := _reason_to_stop(events, settings):
        raise reason
    answer = next((event for event in reversed(events) if "result" in event), {})
    text = string(answer.get("result"))
    completion = base.anthropic_completion(text, answer.get("usage"), answer.get("stop_reason"))
    if answer and not answer.get("is_error"):
        return completion
    # The client calls these two errors, but they are answers, and were paid for.
    if completion.stop_reason == "refusal":
        return replace(completion, text="")
    if any(event.get("error") == "max_output_tokens" for event in events):
        return replace(completion, text="", stop_reason="max_tokens")
    secrets = [settings.api_key, *settings.provider_env.values()]
    said = base.quote(text or errors or output.strip().rpartition("\n")[2], *secrets)
    status = answer.get("api_error_status") or 0
    never_began = bool(errors) and not output
    # An output that holds no result does not show that the call was free.
    is_free = not completion.input_tokens if answer else never_began
    raise ProviderError(
        f"claude said: {said or 'nothing'}",
        was_refused=is_free and not _has_answered(events),
        retry_after=_seconds_until_reset(events),
        status=status,
        is_limit=status == 429,
    )


def _environment(settings: Settings) -> dict[str, str]:
    """Return the variables to run `claude` with.

    The worker's own come from no session, so they hold no key that the user did not choose.
    """
    chosen = {"ANTHROPIC_API_KEY": settings.api_key, "ANTHROPIC_BASE_URL": settings.base_url}
    chosen = {} if settings.route.uses_cloud else {k: v for k, v in chosen.items() if v}
    return {**os.environ, **_THRIFTY, **chosen, **settings.provider_env, **_ALWAYS}


def _overrides(env: dict[str, str], settings: Settings) -> Json:
    """Return our choices as settings, since the user's settings win over the environment."""
    chosen = [
        name
        for name in settings.provider_env
        if not kind_of(name) and not name.upper().endswith(_SIGN_IN_ENDINGS)
    ]
    return {**_PLAIN_SETTINGS, "env": {name: env[name] for name in (*chosen, *_THRIFTY, *_ALWAYS)}}


def _check_model_beforehand(
    command: list[str], env: dict[str, str], folder: str, settings: Settings
) -> None:
    """Ask in a run with no prompt, as a real run names its model only as the request leaves."""
    command = [*command, "--input-format", "stream-json"]
    output, _ = base.run(command, _ASK_FOR_SETTINGS + "\n", env, folder)
    for event in base.events_in(output):
        applied = mapping(mapping(mapping(event.get("response")).get("response")).get("applied"))
        if problem := _wrong_model(string(applied.get("model")), settings):
            raise ProviderError(problem)


def _wrong_model(used: str, settings: Settings) -> str | None:
    """Return what to tell the user, unless `used` is a model that they chose for Backtrail."""
    asked = settings.model or DEFAULT_MODEL
    is_asked = asked.lower().removesuffix("[1m]") in used.lower() or asked in _ALIASES_OF_ANY_MODEL
    if not used or is_asked or used in settings.provider_env.values():
        return None
    return (
        f"Claude Code's settings replace the model {asked} with {used}; allow {asked} there, "
        f"or set Backtrail's model to {used}"
    )


def _reason_to_stop(events: list[Json], settings: Settings) -> ProviderError | None:
    """Return an error if it took a wrong model, or is waiting out a limit as our queue would."""
    start = next((event for event in events if event.get("subtype") == "init"), {})
    if problem := _wrong_model(string(start.get("model")), settings):
        # The request may have left already, and so would each later one: rest as long as can be.
        return ProviderError(problem, was_refused=False, retry_after=math.inf)
    return _told_to_wait(events)


def _has_answered(events: list[Json]) -> bool:
    """Whether a request was paid for, since one run may send several."""
    usages = (mapping(event.get("message")).get("usage") for event in events)
    return any(base.tokens_in(usage, "input_tokens", "output_tokens") for usage in usages)


def _told_to_wait(events: list[Json]) -> ProviderError | None:
    for event in events:
        status = event.get("error_status")
        if event.get("subtype") == "api_retry" and status in (429, 529):
            reason = "a rate or usage limit is reached" if status == 429 else "it is overloaded"
            return ProviderError(
                f"claude's server answered {status}: {reason}",
                was_refused=not _has_answered(events),
                retry_after=event.get("retry_delay_ms", 0) / 1000,
                status=status,
                is_limit=True,
            )
    return None


def _seconds_until_reset(events: list[Json]) -> float:
    limits = (mapping(event.get("rate_limit_info")) for event in events)
    resets = [limit.get("resetsAt") or 0 for limit in limits if limit.get("status") == "rejected"]
    return max(0, max(resets, default=0) - time.time())
