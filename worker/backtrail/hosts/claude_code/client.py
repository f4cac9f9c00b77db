"""The Claude Code on this machine: where it is, what its settings allow, and what it loads."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from backtrail.base.files import read_state
from backtrail.base.json_values import items, mapping, string
from backtrail.privacy.redact import storable

# It names the folder of the user's settings and sign-in. We call such a folder an account.
ACCOUNT_VARIABLE = "CLAUDE_CONFIG_DIR"

SERVER_RULE = "mcp__plugin_backtrail_memory"
ALLOW_RULES = [f"{SERVER_RULE}__{tool}" for tool in ("search", "timeline", "get_observations")]
REMEMBER_RULE = f"{SERVER_RULE}__remember"
# These arguments add all the rules, also where nobody can be asked.
TO_ALLOW = "install --agent claude-code --yes"

_MANAGED_FOLDER = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}.get(sys.platform, "/etc/claude-code")
MANAGED_SETTINGS = Path(_MANAGED_FOLDER, "managed-settings.json")

_OWN_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_FALLBACK_NAMES = ("AGENTS.md", ".claude/AGENTS.md")
_INDEX_LINES = 200
# Such a rule is loaded only once the agent opens one of those paths.
_HAS_PATHS = re.compile(r"\A---\s*\n(?:(?!---).*\n)*?paths:")


def find_claude(path: str | None = None) -> str | None:
    """Return the `claude` command. Its installers use folders that a hook's PATH may lack."""
    usual = [os.path.expanduser(folder) for folder in ("~/.local/bin", "~/.claude/local")]
    return shutil.which("claude", path=os.pathsep.join([path or os.getenv("PATH", ""), *usual]))


def account_in(env: Mapping[str, str]) -> str:
    """Return the account that a client's environment names, or "" for the usual one."""
    folder = storable(os.path.expanduser(env.get(ACCOUNT_VARIABLE, "")))
    return folder and os.path.join(env.get("PWD", "/"), folder)


def settings_file(env: Mapping[str, str]) -> Path:
    return Path(env.get(ACCOUNT_VARIABLE) or "~/.claude").expanduser() / "settings.json"


def project_settings_files(root: str) -> list[Path]:
    """Return the project's settings files. The first overrides the second, and both the user's."""
    return [Path(root, ".claude", name) for name in ("settings.local.json", "settings.json")]


def missing_rules(env: Mapping[str, str], wanted: Sequence[str] = ALLOW_RULES) -> list[str]:
    allowed = items(mapping(read_state(settings_file(env)).get("permissions")).get("allow"))
    if SERVER_RULE in allowed or f"{SERVER_RULE}__*" in allowed:
        return []
    return [rule for rule in wanted if rule not in allowed]


def enabled_plugins(env: Mapping[str, str]) -> list[str]:
    plugins = mapping(read_state(settings_file(env)).get("enabledPlugins"))
    return [name for name, is_on in plugins.items() if is_on]


def project_instructions(top: Path) -> list[str]:
    """Return the files' relative paths. AGENTS.md counts only with no CLAUDE.md here or above."""
    own = (folder / name for folder in (top, *top.parents) for name in _OWN_NAMES)
    users = Path.home() / ".claude" / "CLAUDE.md"
    has_own = any(os.path.isfile(path) and path != users for path in own)
    rules = (path.relative_to(top).as_posix() for path in _rules(top / ".claude"))
    return [*(_OWN_NAMES if has_own else _FALLBACK_NAMES), *rules]


def user_instructions(user_folder: Path) -> dict[Path, str]:
    paths = user_folder / "CLAUDE.md", *_rules(user_folder)
    return {path: text for path in paths if (text := _read(path))}


def loaded_memory(user_folder: Path, root: str) -> dict[Path, str]:
    """Return the start of its memory's index, and the files which that lists, without text."""
    chosen = chosen_memory_folder([*project_settings_files(root), user_folder / "settings.json"])
    folder = chosen or user_folder / "projects" / dashed(root) / "memory"
    index = "\n".join(_read(folder / "MEMORY.md").split("\n")[:_INDEX_LINES])
    listed = {folder / name: "" for name in re.findall(r"\]\(([^)\0]+\.md)\)", index)}
    return listed | ({folder / "MEMORY.md": index} if index else {})


def chosen_memory_folder(settings_files: Iterable[Path]) -> Path | None:
    for path in filter(os.path.isfile, settings_files):
        folder = os.path.expanduser(string(read_state(path).get("autoMemoryDirectory")))
        if os.path.isabs(folder):
            return Path(folder)
    return None


def dashed(root: str) -> str:
    """Return the name of the folder in which it keeps that project's transcripts."""
    return re.sub(r"[^A-Za-z0-9]", "-", root)


def _rules(folder: Path) -> list[Path]:
    return [path for path in folder.glob("rules/**/*.md") if not _HAS_PATHS.match(_read(path))]


def _read(path: Path) -> str:
    with suppress(OSError):
        if os.path.isfile(path):  # a repository may link to a pipe or a device
            return path.read_text(encoding="utf-8", errors="replace")
    return ""
