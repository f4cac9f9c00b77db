"""A nested `claude -p` on the user's own sign-in, with no tools, hooks, servers or transcript."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from backtrail.distill.prompt import Request
from backtrail.distill.providers import base
from backtrail.distill.providers.base import Completion, ProviderError
from backtrail.edge.adapters.payload import mapping, string
from backtrail.edge.claude_client import find_claude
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
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(base.MAX_OUTPUT_TOKENS),
    # Older models obey the first, and newer ones only the second.
    "MAX_THINKING_TOKENS": "0",
    "CLAUDE_CODE_EFFORT_LEVEL": "low",
    "DISABLE_PROMPT_CACHING": "1",  # writing to the cache costs extra, and no batch comes twice
}


def complete(request: Request, settings: Settings) -> Completion:
    claude = find_claude(settings.provider_env.get("PATH"))
    if not claude:
        raise ProviderError("the claude command was not found")
    command = [claude, "-p", *_ISOLATED, "--model", settings.model or DEFAULT_MODEL]
    command += ["--system-prompt", request.system, "--output-format", "json"]
    output, errors = _run(command, request.user, _environment(settings))
    try:
        answer = json.loads(output)
    except ValueError:
        answer = None
    # With `verbose` in the user's settings, the result is the last of a list of messages.
    answer = mapping(answer[-1] if answer and isinstance(answer, list) else answer)
    text = string(answer.get("result"))
    completion = base.anthropic_completion(text, answer.get("usage"), answer.get("stop_reason"))
    if "result" in answer and not answer.get("is_error"):
        return completion
    # The client calls these two errors, but they are answers, and were paid for.
    if completion.stop_reason == "refusal":
        return replace(completion, text="")
    if "output token maximum" in text:
        return replace(completion, text="", stop_reason="max_tokens")
    said = base.quote(text or errors or output, settings.api_key, *settings.provider_env.values())
    raise ProviderError(
        f"claude said: {said or 'nothing'}", was_refused=not completion.input_tokens
    )


def _environment(settings: Settings) -> dict[str, str]:
    """The worker's own holds nothing of any session, and so no key that nobody chose."""
    chosen = {"ANTHROPIC_API_KEY": settings.api_key, "ANTHROPIC_BASE_URL": settings.base_url}
    chosen = {name: value for name, value in chosen.items() if value}
    return {**os.environ, **_THRIFTY, **chosen, **settings.provider_env, **_ALWAYS}


def _run(command: list[str], prompt: str, env: dict[str, str]) -> tuple[str, str]:
    # Files, because a pipe would stay open for as long as any grandchild lives.
    with (
        tempfile.TemporaryDirectory(prefix="backtrail-") as empty_folder,
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
        _process_group() as group,
    ):
        stdin.write(prompt.encode())
        stdin.seek(0)
        try:
            subprocess.run(
                command,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=empty_folder,
                env=env,
                process_group=group,
                timeout=base.TIMEOUT,
            )
        except subprocess.TimeoutExpired:
            raise ProviderError(f"no answer came in {base.TIMEOUT} s", was_refused=False) from None
        except OSError as error:
            raise ProviderError(f"{command[0]} could not be run: {error.strerror}") from None
        stdout.seek(0)
        stderr.seek(0)
        return stdout.read().decode(errors="replace"), stderr.read().decode(errors="replace")


@contextmanager
def _process_group() -> Iterator[int]:
    """A group that is killed when the block ends, or when the worker dies however it may."""
    watch = ["/bin/sh", "-c", "read _; kill -9 0"]
    with subprocess.Popen(watch, stdin=subprocess.PIPE, process_group=0) as watcher:
        yield watcher.pid
