"""A nested `codex exec` on the user's own sign-in, with no tools, hooks, servers or transcript.

No flag keeps out the user's AGENTS.md, so it runs in a CODEX_HOME that holds only the sign-in.
"""

import glob
import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomlkit

from backtrail.base.json_values import Json, mapping, string
from backtrail.hosts.codex.client import SignIn, find_codex, sign_in
from backtrail.llm.failures import ProviderError
from backtrail.llm.providers import base
from backtrail.llm.request import Completion, Request
from backtrail.settings import Settings

DEFAULT_MODEL = "gpt-6-luna"

_FEATURES_OFF = (
    *("hooks", "plugins", "apps", "memories", "goals", "shell_tool", "shell_snapshot"),
    *("view_image", "image_generation", "unbounded_connection_retries"),
)
_CONFIG = {
    "model_provider": "backtrail",
    "model_catalog_json": "models.json",
    "model_instructions_file": "system.md",
    "model_reasoning_effort": "low",
    "model_reasoning_summary": "none",
    "cli_auth_credentials_store": "file",
    "approval_policy": "never",
    "sandbox_mode": "read-only",
    "project_root_markers": [],  # or a repository above the folder would count as its project
    "project_doc_max_bytes": 0,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "web_search": "disabled",
    "tools": {"experimental_request_user_input": {"enabled": False}},
    "agents": {"enabled": False},
    "analytics": {"enabled": False},
    "features": dict.fromkeys(_FEATURES_OFF, False),
}
# Codex's own catalog gives each model tools that no setting takes away.
_MODEL_WITHOUT_TOOLS = {
    "display_name": "",
    "base_instructions": "",
    "shell_type": "disabled",
    "experimental_supported_tools": [],
    "supported_reasoning_levels": [],
    "support_verbosity": False,
    "supported_in_api": True,
    "visibility": "list",
    "priority": 0,
    "truncation_policy": {"mode": "tokens", "limit": 10_000},
}
_SKILL_FOLDERS = ("~/.agents/skills", "/etc/codex/skills")
_NO_RETRIES = {"request_max_retries": 0, "stream_max_retries": 0}  # The queue tries again.


def complete(request: Request, schema: Json | None, settings: Settings) -> Completion:
    if not (codex := find_codex(settings.provider_env)):
        raise ProviderError("the codex command was not found")
    if settings.base_url:
        raise ProviderError("codex-cli calls only the server that Codex does; unset base_url")
    account = sign_in(settings.provider_env)
    if account.is_missing:
        raise ProviderError(
            f"Codex has no sign-in in {account.tokens_file}, and one in the keyring cannot be "
            'used; run `codex login`, with cli_auth_credentials_store = "file" in its config.toml'
        )
    if not account.server:
        raise ProviderError("Codex's model_provider is not among those in its config.toml")
    command = [codex, "exec", "--json", "--ephemeral", "--skip-git-repo-check", "-"]
    with (
        tempfile.TemporaryDirectory(prefix="backtrail-", ignore_cleanup_errors=True) as folder,
        _lent(account.tokens_file, Path(folder, "auth.json")),
    ):
        model = settings.model or account.model or DEFAULT_MODEL
        _write_config(Path(folder), account, model, request.system)
        ours = {"CODEX_HOME": folder, "BACKTRAIL_DISABLE": "1"}
        env = {**os.environ, **settings.provider_env, **ours}
        output, errors = base.run(command, request.user, env, folder)
    return _completion(output, errors, settings)


def _write_config(folder: Path, account: SignIn, model: str, instructions: str) -> None:
    servers = {"backtrail": account.server | _NO_RETRIES}
    config = {**account.config, **_CONFIG, "model": model, "model_providers": servers}
    config["skills"] = _no_skills()
    catalog = {"models": [{"slug": model, **_MODEL_WITHOUT_TOOLS}]}
    (folder / "config.toml").write_bytes(tomlkit.dumps(config).encode())
    (folder / "models.json").write_bytes(json.dumps(catalog).encode())
    (folder / "system.md").write_bytes(instructions.encode())


def _no_skills() -> Json:
    """Turn off each skill by its path, or Codex attaches any that the captured text names."""
    patterns = (f"{glob.escape(os.path.expanduser(one))}/**/SKILL.md" for one in _SKILL_FOLDERS)
    paths = (path for one in patterns for path in glob.glob(one, recursive=True))
    disabled = [{"path": os.path.realpath(path), "enabled": False} for path in paths]
    return {"include_instructions": False, "bundled": {"enabled": False}, "config": disabled}


@contextmanager
def _lent(tokens_file: Path, link: Path) -> Iterator[None]:
    """Share the user's tokens. A renewal must reach their own file, or they are signed out."""
    copied = None
    if tokens_file.is_file():
        try:
            link.symlink_to(tokens_file)
        except OSError:  # Windows allows few users a link.
            link.write_bytes(copied := tokens_file.read_bytes())
    try:
        yield
    finally:
        if copied and (renewed := link.read_bytes()) != copied:
            tokens_file.write_bytes(renewed)


def _completion(output: str, errors: str, settings: Settings) -> Completion:
    events = base.events_in(output)
    last = {event.get("type"): event for event in events}
    if ending := last.get("turn.completed"):
        items = (mapping(event.get("item")) for event in events)
        texts = [string(item.get("text")) for item in items if item.get("type") == "agent_message"]
        usage = ending.get("usage")
        read, written = (base.tokens_in(usage, name) for name in ("input_tokens", "output_tokens"))
        return Completion("".join(texts[-1:]), read, written)
    # Codex gives a failure only as a sentence, or as the server's own answer to a bad request.
    failure = string(mapping(last.get("turn.failed", {}).get("error")).get("message"))
    if cut := re.search(r"Incomplete response returned, reason: (\w+)", failure):
        return Completion("", stop_reason=cut[1])
    named = re.search(r"status:? (\d{3})\b", failure)
    status = int(named[1]) if named else 400 if failure.startswith("{") else 0
    said = base.message_in(failure) or errors.strip().rpartition("\n")[2]
    never_began = "turn.started" not in last
    raise ProviderError(
        f"codex said: {base.quote(said, *settings.provider_env.values()) or 'nothing'}",
        was_refused=never_began or (bool(failure) and "stream disconnected" not in failure),
        status=status,
        is_limit=status == 429 or "usage limit" in failure,
    )
