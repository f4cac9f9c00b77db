"""Where Qwen Code keeps transcripts."""

import os
import re
import sys
from pathlib import Path

from backtrail.base.json_values import Json, string
from backtrail.hosts import config_files
from backtrail.hosts.history import Rows
from backtrail.hosts.qwen.transcripts import Reader

_ROW = re.compile(r'"message": ?\{"role": ?"\w+", ?"parts"|"subtype": ?"\w+", ?"systemPayload"')
_SYSTEM_SETTINGS = (
    "/Library/Application Support/QwenCode/settings.json"
    if sys.platform == "darwin"
    else "/etc/qwen-code/settings.json"
)


def user_folder() -> Path:
    return Path(os.environ.get("QWEN_HOME") or "~/.qwen").expanduser()


def settings_files() -> list[Path]:
    """Those that hold in every project. An earlier one overrides a later one."""
    system = Path(os.environ.get("QWEN_CODE_SYSTEM_SETTINGS_PATH") or _SYSTEM_SETTINGS)
    return [system, user_folder() / "settings.json", system.with_name("system-defaults.json")]


def folders() -> list[Path]:
    """A project's settings do not count, or a clone could pass its files off as the user's."""
    configured = string(
        config_files.setting(settings_files(), "advanced", "runtimeOutputDir").value
    )
    chosen = os.environ.get("QWEN_RUNTIME_DIR") or os.path.expandvars(configured) or user_folder()
    tops = dict.fromkeys([Path(chosen).expanduser().absolute(), user_folder().absolute()])
    return [top / "projects" for top in tops]


def recognises(first_lines: str) -> bool:
    return '"parentUuid"' in first_lines and bool(_ROW.search(first_lines))


def is_a_subagents(path: Path) -> bool:
    return path.parent.parent.name == "subagents"


def family(path: Path) -> list[Path]:
    return [path, *sorted((path.parent.parent / "subagents" / path.stem).glob("agent-*.jsonl"))]


def reader(bookmark: Json) -> Reader:
    return Reader(bookmark)


def owner_of_notes(folder: Path, roots: list[str], rows: Rows) -> str | None:
    return None
