"""toon-memory's `data.toon`: a line for each memory, with its fields between bars."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from backtrail.base.errors import BadInput
from backtrail.base.uids import stable_uid
from backtrail.transfer import jsonl
from backtrail.transfer.incoming import Incoming, Tally

HEADER = re.compile(r"(?m)^\w*\[\d+\|\]\{id\|category\|key\|content")
IN_A_PROJECT = Path(".toon-memory", "memory", "data.toon")

# Its header may name fewer than its lines have.
_COLUMNS = (
    *("id", "category", "key", "content", "file", "tags", "date", "ttl", "accessed", "links"),
    *("quality", "confidence", "last_accessed", "priority", "path_scope", "origin", "status"),
)
_TYPES = {"decision": "decision", "bug": "bugfix"}
_FIELD = re.compile(r"((?:\\.?|[^\\|])*)\|")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")

Row = dict[str, str]


def read(
    path: Path, lines: Iterable[tuple[int, str]], project: str | None, tally: Tally, now: float
) -> Iterator[Incoming]:
    rows = dict(_rows(lines))
    uids = {row["key"]: _uid(row) for row in rows.values()}
    successors = {
        key: row["key"] for row in rows.values() for key in _linked(row, uids, "supersedes")
    }
    for number, row in rows.items():
        successor = next(iter(_linked(row, uids, "superseded_by")), successors.get(row["key"]))
        has_expired = "" < _day(row["ttl"]) < f"{datetime.fromtimestamp(now, UTC):%Y-%m-%d}"
        fields = {
            "uid": _uid(row),
            "project": project,
            "origin": "agent",
            "type": _TYPES.get(row["category"], "fact"),
            "title": row["key"],
            "text": row["content"] or row["key"],
            "concepts": [tag.strip() for tag in row["tags"].split(";") if tag.strip()],
            "files": re.findall(r"(?<![^\s,;])[\w@./-]+[./][\w-]+", row["file"]),
            "created_at": _day(row["date"]) or f"{path.stat().st_mtime:.3f}",
            "links": [uids[key] for key in _linked(row, uids)],
            "standing": "retired" if has_expired or row["status"] == "obsolete" else None,
        }
        try:
            yield replace(jsonl.parse(fields, now), superseded_by=uids.get(successor or ""))
        except BadInput as error:
            tally.damaged(f"{path}, line {number}", error)


def _rows(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Row]]:
    for number, line in lines:
        if line.strip() == "summaries:":  # of source files, which are in the repository
            return
        if line.startswith("  ") and len(fields := _FIELD.findall(f"{line.strip()}|")) > 2:
            values = map(_unescaped, fields)
            yield number, dict.fromkeys(_COLUMNS, "") | dict(zip(_COLUMNS, values, strict=False))


def _unescaped(field: str) -> str:
    return re.sub(r"\\([\\|n])", lambda escape: escape[1].replace("n", "\n"), field)


def _uid(row: Row) -> str:
    return stable_uid("toon-memory", row["id"], row["key"], row["content"])


def _day(text: str) -> str:
    return found[0] if (found := _DAY.match(text)) else ""


def _linked(row: Row, known: dict[str, str], sort: str | None = None) -> list[str]:
    """Return the keys that a row links to. A link may name its sort: `supersedes:old-plan`."""
    links = (link.rpartition(":") for link in re.split(r"[\s;]+", row["links"]))
    return [key for its_sort, _, key in links if key in known and sort in (None, its_sort)]
