"""claude-mem's database, opened read-only, and its JSON export. Any column may be missing."""

import heapq
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import repeat
from pathlib import Path
from typing import Any
from xml.sax.saxutils import unescape

from backtrail.base.errors import BadInput
from backtrail.base.json_values import Json, items, mapping, string
from backtrail.base.place import Place
from backtrail.base.system import slashed
from backtrail.base.system.paths import normal
from backtrail.base.uids import stable_uid
from backtrail.events.switches import Switches
from backtrail.hosts.conversion import to_event
from backtrail.hosts.history import read_only, tables_of
from backtrail.hosts.moments import Moment, ToolUse
from backtrail.hosts.registry import DEFAULT, HOSTS
from backtrail.model import TYPES, Summary
from backtrail.transfer import jsonl
from backtrail.transfer.incoming import EXCLUDED, Incoming, Tally

# These are claude-mem's tables, by their names in an export, in the order of a turn.
_TABLES = {
    "prompts": "user_prompts",
    "tool_uses": "tool_uses",
    "observations": "observations",
    "summaries": "session_summaries",
}
_SESSION_KEYS = ("content_session_id", "claude_session_id", "memory_session_id", "sdk_session_id")


def read_database(path: Path, switches: Switches, tally: Tally, now: float) -> Iterator[Incoming]:
    with read_only(path) as db:
        if "observations" not in (names := tables_of(db)):
            raise BadInput(f"{path} is a database, but not claude-mem's.")

        def rows(table: str) -> Iterator[Json]:
            order = "id" if table == "sdk_sessions" else "created_at_epoch, id"
            found = db.execute(f"select * from {table} order by {order}") if table in names else ()
            return map(dict, found)

        tables = {name: rows(table) for name, table in _TABLES.items()}
        yield from _convert(path, rows("sdk_sessions"), tables, switches, tally, now)


def read_export(
    path: Path, text: str, switches: Switches, tally: Tally, now: float
) -> Iterator[Incoming]:
    try:
        data = mapping(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON: {error}.") from None
    tables = {name: sorted(map(mapping, items(data.get(name))), key=_epoch) for name in _TABLES}
    yield from _convert(
        path, map(mapping, items(data.get("sessions"))), tables, switches, tally, now
    )


def _convert(
    path: Path,
    sessions: Iterable[Json],
    tables: dict[str, Any],
    switches: Switches,
    tally: Tally,
    now: float,
) -> Iterator[Incoming]:
    by_key = {s[key]: s for s in sessions for key in (*_SESSION_KEYS, "id") if s.get(key)}
    tagged = (zip(rows, repeat(name)) for name, rows in tables.items())
    for row, table in heapq.merge(*tagged, key=lambda pair: _epoch(pair[0])):
        keys = (row.get(key) for key in (*_SESSION_KEYS, "session_db_id"))
        session = next((by_key[key] for key in keys if key in by_key), row)
        project = string(
            row.get("merged_into_project") or row.get("project") or session.get("project")
        )
        platform = string(session.get("platform_source")) or "claude"
        common = {
            "project": project.partition("/")[0] or "claude-mem",  # "parent/worktree"
            "session": next(filter(None, map(session.get, _SESSION_KEYS)), None),
            "agent": "claude-code" if platform == "claude" else platform,
            "created_at": _epoch(row) or row.get("created_at"),
        }
        if switches.excludes_folders(f"/{common['project']}", string(row.get("cwd"))):
            tally.skipped[EXCLUDED] += 1
            continue
        try:
            if fields := _READERS[table](row, common):
                identity = (
                    table,
                    common["session"],
                    _epoch(row),
                    fields.get("title"),
                    fields["text"],
                )
                yield jsonl.parse(
                    {"uid": stable_uid("claude-mem", *identity), **common, **fields}, now
                )
        except BadInput as error:
            tally.damaged(f"{path}, {table} {row.get('id')}", error)


def _prompt(row: Json, common: Json) -> Json:
    return {"kind": "prompt", "text": string(row.get("prompt_text"))}


def _tool_use(row: Json, common: Json) -> Json:
    """Convert a tool call.

    It gets the uid that capture gives it, so that its transcript adds no second copy.
    """
    given, output = mapping(_decoded(row.get("tool_input"))), _decoded(row.get("tool_response"))
    use = ToolUse(string(row.get("tool_name")), string(row.get("tool_use_id")), given, output)
    moment = Moment(f"claude-mem-{row.get('id')}", 0, use, session=string(common["session"]))
    moment.subagent, moment.cwd = string(row.get("agent_id")), string(row.get("cwd"))
    folder, host = normal("/", moment.cwd), HOSTS.get(common["agent"], DEFAULT)
    if not (entry := to_event(host, moment, Place(folder, folder, is_past=True)).entry):
        return {}
    files = [use.to_json() for use in entry.files]
    return {**vars(entry), "files": files, "call": entry.call and entry.call.pack()}


def _observation(row: Json, common: Json) -> Json:
    is_manual = string(row.get("memory_session_id")).startswith("manual-")
    parts = [_text(row.get(name)) for name in ("subtitle", "narrative", "text")][is_manual:]
    kind = string(row.get("type"))
    return {
        "kind": "note" if is_manual else "observation",
        "type": kind if kind in TYPES else "discovery",
        "title": _text(row.get("title")),
        "text": "\n".join(dict.fromkeys(filter(None, parts))),
        "facts": _texts(row.get("facts")),
        "concepts": _texts(row.get("concepts")) + ([] if kind in ("", *TYPES) else [kind]),
        "files": _files(row, "files_modified", common["project"]),
        "subagent": row.get("agent_id"),
        **({"session": None} if is_manual else {"made_by": "model"}),
    }


def _summary(row: Json, common: Json) -> Json:
    answers = {name: _text(row.get(name)) for name in Summary.model_fields}
    summary = Summary(**answers | {"learned": f"{answers['learned']} {_text(row.get('notes'))}"})
    said = {"title": summary.request, "text": summary.to_text(), "made_by": "model"}
    return {"kind": "summary", "files": _files(row, "files_edited", common["project"]), **said}


def _files(row: Json, changed: str, project: str) -> list[Json]:
    """Return a row's files, each once. It may list one by both its whole and its short path."""
    found = {}
    for column in ("files_read", changed):
        for path in _texts(row.get(column)):
            top = rf"^(?:[A-Z]:)?(?:/.*?)?/{re.escape(project)}/"
            found[re.sub(top, "", slashed(path))] = column == changed
    return [{"path": path, "changed": is_changed} for path, is_changed in found.items()]


def _epoch(row: Json) -> int:
    epoch = row.get("created_at_epoch")
    return int(epoch) if isinstance(epoch, int | float) else 0


def _text(value: object) -> str:
    return unescape(string(value), {"&quot;": '"', "&apos;": "'", "&#39;": "'"})


def _texts(value: object) -> list[str]:
    if value == "[]":
        return []
    return list(filter(None, map(_text, items(_decoded(value)) or [value])))


def _decoded(value: object) -> object:
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(value)  # type: ignore[arg-type]
    return value


_READERS: dict[str, Callable[[Json, Json], Json]] = dict(
    zip(_TABLES, (_prompt, _tool_use, _observation, _summary), strict=True)
)
