"""The Codex on this machine: where it is, and how it is signed in."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from backtrail.base.json_values import Json, mapping, string
from backtrail.hosts import config_files

_SIGN_IN_KEYS = ("chatgpt_base_url", "forced_login_method", "forced_chatgpt_workspace_id")


@dataclass(frozen=True)
class SignIn:
    tokens_file: Path
    server: Json  # an entry of `model_providers`
    config: Json  # the other keys of config.toml that bear on the sign-in
    model: str  # the user's own, if their server is not OpenAI's

    @property
    def is_missing(self) -> bool:
        return bool(self.server.get("requires_openai_auth")) and not self.tokens_file.is_file()


def find_codex(provider_env: Mapping[str, str]) -> str | None:
    return shutil.which("codex", path=provider_env.get("PATH") or os.getenv("PATH"))


def sign_in(provider_env: Mapping[str, str]) -> SignIn:
    """Read how Codex is signed in. The worker gets a CODEX_HOME only from `provider_env`."""
    folder = Path(provider_env.get("CODEX_HOME") or "~/.codex").expanduser().absolute()
    config = config_files.load(folder / "config.toml")
    name = config.get("model_provider", "openai")
    server = mapping(mapping(config.get("model_providers")).get(str(name)))
    if name == "openai":
        address = {"base_url": url} if (url := config.get("openai_base_url")) else {}
        server = {"name": "OpenAI", "requires_openai_auth": True, **address}
    kept = {key: config[key] for key in _SIGN_IN_KEYS if key in config}
    model = "" if name == "openai" else string(config.get("model"))
    return SignIn(folder / "auth.json", server, kept, model)


def can_offer_codex() -> bool:
    """Whether the provider `codex-cli` would work with no other setting."""
    found = sign_in({})
    uses_account = bool(found.server.get("requires_openai_auth"))
    return bool(find_codex({})) and uses_account and not found.is_missing
