"""Markdown such as CLAUDE.md: a note for each bullet, and one for the rest of each section."""

import re
from collections.abc import Iterator
from pathlib import Path

from markdown_it import MarkdownIt

from backtrail.base.text import headline
from backtrail.base.uids import stable_uid
from backtrail.privacy.redact import redact
from backtrail.store import projects, records
from backtrail.store.connection import Database
from backtrail.transfer import jsonl
from backtrail.transfer.incoming import Incoming

_FRONT_MATTER = re.compile(r"(?s)\A---\n(.*?)\n---\n")
# Claude Code's MEMORY.md lists the files beside it.
_INDEX_ENTRY = re.compile(r"\[[^\]]*\]\([^)/]*\.md\)")


def read(db: Database, path: Path, text: str, project: str | None) -> Iterator[Incoming]:
    names = [project, *projects.former_names(db, project or "")]
    # Redacted whole, since a private span may cover many bullets.
    text = redact(text).replace("\xa0", " ").lstrip("\n")
    front = _FRONT_MATTER.match(text)
    name = re.search(r"(?m)^(?:name|title): *(.+)", front[1]) if front else None
    for heading, note in _notes(text[front.end() if front else 0 :], name[1] if name else ""):
        if path.name == "MEMORY.md" and _INDEX_ENTRY.match(note):
            continue
        uids = [stable_uid("markdown", owner, heading, note.split()) for owner in names]
        fields = {
            "uid": next((uid for uid in uids if records.is_known(db, uid)), uids[0]),
            "title": headline(f"{heading}: {note}" if heading else note),
            "origin": "agent" if path.parent.name == "memory" else "user",
            "created_at": f"{path.stat().st_mtime:.3f}",
        }
        yield jsonl.parse({"text": note, "project": project, **fields}, db.clock.now())


def _notes(text: str, heading: str) -> Iterator[tuple[str, str]]:
    lines, tokens = text.split("\n"), MarkdownIt().parse(text)
    prose: list[str] = []
    for token, following in zip(tokens, tokens[1:] + tokens[:1], strict=True):
        block = "\n".join(lines[slice(*token.map)]).strip() if token.map else ""
        if token.type == "heading_open" and token.level == 0:
            if prose:
                yield heading, "\n\n".join(prose)
            heading, prose = following.content, []
        elif token.type == "list_item_open" and token.level == 1 and token.markup in "-*+":
            # "Never commit:" gives its bullets their meaning.
            lead = f"{prose[-1]} " if prose and prose[-1].endswith(":") else ""
            yield heading, lead + block[1:].strip()
        elif block and token.level == 0 and token.type not in ("bullet_list_open", "hr"):
            prose.append(block)
        elif token.type == "bullet_list_close" and token.level == 0:
            prose = prose[:-1] if prose and prose[-1].endswith(":") else prose
    if prose:
        yield heading, "\n\n".join(prose)
