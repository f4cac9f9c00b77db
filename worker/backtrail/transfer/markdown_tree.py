"""Memory as a tree of Markdown, to read and grep. Stored text shows as it is, never as markup."""

import re
import textwrap
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from backtrail.base.files import write_file
from backtrail.base.text import count, headline
from backtrail.model import Record
from backtrail.store import dumping
from backtrail.store.connection import Database
from backtrail.transfer.incoming import Advance

# An underscore inside a word is no markup, and stays as it is for grep.
_MARKUP = re.compile(r"[\\`*\[\]<>&#|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])")


def write_tree(db: Database, project_id: int | None, top: Path, advance: Advance) -> int:
    """Write pages by project, month and day, with indexes. Return the number of records."""
    total, entries, taken = 0, [], {"index"}
    for owner, name in dumping.owners(db, project_id):
        # Stored text must not choose a path, nor clash on a disk that ignores letter case.
        slug = re.sub(r"[^\w-]+", "-", name).strip("-")[:50] or "project"
        slug = f"{slug}-{owner}" if slug.casefold() in taken else slug
        taken.add(slug.casefold())
        if written := _write_project(top / slug, name, dumping.by_day(db, owner), advance):
            entries.append(f"- [{_inline(slug)}]({slug}/index.md): {_inline(headline(name))}")
            total += written
    _write(top / "index.md", "Backtrail", entries)
    return total


def _write_project(folder: Path, name: str, records: Iterable[Record], advance: Advance) -> int:
    total, months = 0, []
    by_day = groupby(records, lambda record: str(record.created_at.date()))
    for month, days in groupby(by_day, lambda pair: pair[0][:7]):
        listed = []
        for day, of_day in days:
            found = list(of_day)
            _write(folder / month / f"{day}.md", f"{name}, {day}", map(_section, found), "\n\n")
            gist = next(
                (r for r in found if r.kind in ("summary", "observation", "note")), found[0]
            )
            listed.append(
                f"- [{day}]({day}.md): {count(len(found), 'record')}. {_inline(gist.title)}"
            )
            total += len(found)
            advance(len(found))
        _write(folder / month / "index.md", f"{name}, {month}", listed)
        months.append(f"- [{month}]({month}/index.md): {count(len(listed), 'day')}")
    if months:
        _write(folder / "index.md", name, months)
    return total


def _write(path: Path, title: str, parts: Iterable[str], gap: str = "\n") -> None:
    write_file(path, f"# {_inline(headline(title))}\n\n{gap.join(parts)}\n")


def _section(record: Record) -> str:
    about = {
        "Shared by": record.author,
        "Branch": record.branch,
        "Files": ", ".join(record.paths),
        "Concepts": ", ".join(record.concepts),
        "Sources": ", ".join(f"m{source}" for source in record.sources),
        "Replaced by": f"m{record.superseded_by}" if record.superseded_by else "",
        "Pinned": "yes" if record.pinned else "",
    }
    items = [*record.facts, *(f"{label}: {value}" for label, value in about.items() if value)]
    parts = [
        f"## {record.created_at:%H:%M} {record.citation} {record.label}: {_inline(record.title)}",
        "" if record.text == record.title else _block(record.text),
        "\n".join(f"- {textwrap.indent(_block(item), '  ').lstrip()}" for item in items),
    ]
    return "\n\n".join(filter(None, parts))


def _block(text: str) -> str:
    """Escape one line, or put several in a fence, where they keep their shape for grep."""
    if len(text.splitlines()) <= 1:
        return _inline(text)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}\n{text}\n{fence}"


def _inline(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", " ".join(text.split())))
