"""Memory as JSONL that imports back whole, or as a tree of Markdown to read and grep."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from backtrail.edge.home import write_file
from backtrail.edge.text import count, headline
from backtrail.model import LINK, Record
from backtrail.store import curation, dumping

_LOCAL = ("id", "tokens", "freshness", "freshness_reason", "linked_from")


def lines(db: Database, project_id: int | None) -> Iterator[str]:
    for record in dumping.by_id(db, project_id):
        yield json.dumps(portable(db, record), ensure_ascii=False) + "\n"


def portable(db: Database, record: Record) -> dict[str, Any]:
    first, superseded_at = dumping.turn_and_replacement(db, record.id)
    uids = curation.uids_of(db, [*record.sources, *record.links, record.superseded_by or 0])

    def by_uid(text: str) -> str:
        return LINK.sub(
            lambda m: f"[[uid:{uids[int(m[1])]}]]" if int(m[1]) in record.links else m[0], text
        )

    fields = {name: value for name, value in record.to_json().items() if name not in _LOCAL} | {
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
    }
    return {name: value for name, value in fields.items() if value not in (None, [])}


def write_tree(db: Database, project_id: int | None, top: Path) -> int:
    """Project, month and day, with an index at each level. Gives the number of records."""
    total, entries, taken = 0, [], {"index"}
    for shelf, name in dumping.shelves(db, project_id):
        # Stored text must not choose a path, nor clash on a disk that ignores letter case.
        slug = re.sub(r"[^\w-]+", "-", name).strip("-")[:50] or "project"
        slug = f"{slug}-{shelf}" if slug.casefold() in taken else slug
        taken.add(slug.casefold())
        months = []
        by_day = groupby(dumping.by_day(db, shelf), lambda record: str(record.created_at.date()))
        for month, days in groupby(by_day, lambda pair: pair[0][:7]):
            listed = []
            for day, of_day in days:
                found = list(of_day)
                _write(
                    top / slug / month / f"{day}.md", f"{name}, {day}", map(_section, found), "\n\n"
                )
                gist = next(
                    (r for r in found if r.kind in ("summary", "observation", "note")), found[0]
                )
                listed.append(f"- [{day}]({day}.md): {count(len(found), 'record')}. {gist.title}")
                total += len(found)
            _write(top / slug / month / "index.md", f"{name}, {month}", listed)
            months.append(f"- [{month}]({month}/index.md): {count(len(listed), 'day')}")
        if months:
            _write(top / slug / "index.md", name, months)
            entries.append(f"- [{slug}]({slug}/index.md): {headline(name)}")
    _write(top / "index.md", "Backtrail", entries)
    return total


def _write(path: Path, title: str, parts: Any, gap: str = "\n") -> None:
    write_file(path, f"# {headline(title)}\n\n{gap.join(parts)}\n")


def _section(record: Record) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", record.text))])
    quoted = "\n".join(f"> {line}".rstrip() for line in record.text.split("\n"))
    about = {
        "Shared by": record.author,
        "Branch": record.branch,
        "Files": ", ".join(record.paths),
        "Concepts": ", ".join(record.concepts),
        "Sources": ", ".join(f"m{source}" for source in record.sources),
        "Replaced by": record.superseded_by and f"m{record.superseded_by}",
        "Pinned": record.pinned and "yes",
    }
    parts = [
        f"## {record.created_at:%H:%M} {record.citation} {record.label}: {record.title}",
        f"{fence}\n{record.text}\n{fence}"
        if record.kind == "tool"
        else quoted * (record.text != record.title),
        "\n".join(
            [
                *(f"- {fact}" for fact in record.facts),
                *(f"- {k}: {v}" for k, v in about.items() if v),
            ]
        ),
    ]
    return "\n\n".join(filter(None, parts))
