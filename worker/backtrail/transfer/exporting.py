"""Memory as JSONL that imports back whole."""

import json
from collections.abc import Iterator
from typing import Any

from backtrail.model import LINK, Record
from backtrail.store import dumping, records, sessions
from backtrail.store.connection import Database

# Each table is in one of these, so that whoever adds a table decides whether it is exported.
EXPORTED_TABLES = ("records", "record_files", "record_links", "record_sources")
REBUILT_TABLES = (
    *("projects", "project_sizes", "sessions", "turns", "digests", "embeddings"),
    *("replacements", "counters", "evidence", "stale_topics"),
)
LEFT_OUT_TABLES = (
    *("checkouts", "former_names", "batches", "model_calls", "injections", "uses"),
    *("tombstones", "hidden", "proposals", "shares", "copies", "requests"),
    *("transcripts", "imported_files", "admitted_turns", "wrong_hints"),
)

_LOCAL = {"id", "tokens", "freshness", "freshness_reason", "linked_from", "conflicts_with"}
# An import takes these from `details`.
_REPEATED = {"when", "enforced", "quote", "reason"}
_LEFT_OUT = _LOCAL | _REPEATED


def lines(db: Database, project_id: int | None) -> Iterator[str]:
    for record in dumping.by_id(db, project_id):
        yield json.dumps(portable(db, record), ensure_ascii=False) + "\n"


def portable(db: Database, record: Record) -> dict[str, Any]:
    first, superseded_at = dumping.turn_and_replacement(db, record.id)
    named = [*record.sources, *record.links, *filter(None, [record.superseded_by])]
    uids = records.uids_of(db, named) if named else {}

    def by_uid(text: str) -> str:
        return LINK.sub(
            lambda m: f"[[uid:{uids[int(m[1])]}]]" if int(m[1]) in record.links else m[0], text
        )

    fields = {name: value for name, value in record.to_json().items() if name not in _LEFT_OUT} | {
        "title": by_uid(record.title),
        "text": by_uid(record.text),
        "files": [
            use.to_json() if use.changed or use.fingerprint else use.path for use in record.files
        ],
        "sources": [uids[source] for source in record.sources],
        "links": [uids[target] for target in record.links],
        "superseded_by": uids.get(record.superseded_by or 0),
        "superseded_at": superseded_at,
        "turn": first,
        "topic": record.topic,
        "headless": sessions.is_headless(db, record.session_id) or None,
        "call": record.call and record.call.pack(),
        "details": record.details.model_dump(exclude_defaults=True) if record.has_details else None,
    }
    return {name: value for name, value in fields.items() if value not in (None, [])}
