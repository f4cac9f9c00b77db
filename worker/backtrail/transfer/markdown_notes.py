"""Markdown such as CLAUDE.md: a note for each bullet, and one for the rest of each section.

A file that describes itself in its front matter is about one thing, and is one note.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from backtrail.base.text import headline
from backtrail.base.uids import stable_uid
from backtrail.privacy.redact import redact
from backtrail.store import file_notes, projects, records
from backtrail.store.connection import Database
from backtrail.transfer import jsonl
from backtrail.transfer.incoming import Incoming

MARKDOWN = (".md", ".markdown", ".mdc")

# A tool may have put its own block before the file's. A later one must begin with a field.
_FRONT_MATTER = re.compile(
    r"(?s)\A--- *\n.*?\n--- *(?:\n|\Z)"
    r"(?:\s*--- *\n(?=[a-z][\w-]*:)(?:[^\n]+\n)+?--- *(?:\n|\Z))*"
)
# Claude Code's MEMORY.md lists the files beside it.
_INDEX_ENTRY = re.compile(r"\[[^\]]*\]\([^)/]*\.md\)")
_GENERATED = re.compile(r"(?ms)^<claude-mem-context>.*?(?:</claude-mem-context>|\Z)")
# Imports of other files, comments, badges, and the entries of a table of contents.
_SCAFFOLDING = re.compile(
    r"(?s)(?:@\S+|<!--.*?-->|\[?!\[[^\]]*\]\([^)]*\)(?:\]\([^)]*\))?"
    r"|(?:(?:[-*+]|\d+\.) )?\[[^\]]*\]\(#[^)]*\))\s*"
)


class Note(NamedTuple):
    title: str
    text: str
    uid: str  # under which an import stores it


class _Block(NamedTuple):
    text: str
    is_scaffolding: bool


def read(db: Database, path: Path, text: str, project: str | None) -> Iterator[Incoming]:
    origin = "agent" if path.parent.name == "memory" else "user"
    common = {"project": project, "origin": origin, "created_at": f"{path.stat().st_mtime:.3f}"}
    prefix = file_notes.prefix_of(path)
    followed = {uid.rpartition("-")[0]: uid for uid in file_notes.uids(db, prefix)}
    for note in notes_in(db, path, text, project):
        own = file_notes.uid_of(prefix, "", note.title, note.text)
        uid = followed.get(own.rpartition("-")[0], note.uid)
        yield jsonl.parse(note._asdict() | common | {"uid": uid}, db.clock.now())


def notes_in(db: Database, path: Path, text: str, project: str | None) -> list[Note]:
    names = [project, *projects.former_names(db, project or "")]

    def note(title: str, text: str, heading: str, written: str) -> Note:
        uids = [stable_uid("markdown", owner, heading, written.split()) for owner in names]
        return Note(title, text, next((u for u in uids if records.is_known(db, u)), uids[0]))

    # Redacted whole, since a private span may cover many bullets.
    text = redact(text).replace("\xa0", " ").lstrip("\n")
    front = _FRONT_MATTER.match(text)
    body, fields = (text[front.end() :], front[0]) if front else (text, "")
    name = re.search(r"(?m)^(?:name|title): *(.+)", fields)
    parts = [
        note(headline(f"{heading}: {gist}" if heading else gist), gist, heading, _joined(blocks))
        for heading, blocks in _parts(body, name[1] if name else "")
        if (gist := _joined([block for block in blocks if not block.is_scaffolding]))
        and not (path.name == "MEMORY.md" and _INDEX_ENTRY.match(gist))
    ]
    if not (description := _description(fields)):
        return parts
    # It was taken in parts before, and one of them may have been forgotten since.
    if any(records.is_known(db, part.uid) for part in parts):
        return [note(description, description, "", description), *parts]
    whole = f"{description}\n\n{_GENERATED.sub('', body).strip()}".strip()
    return [note(description, whole, "", whole)]


def _description(front_matter: str) -> str:
    """Read the description. A YAML parser would refuse the colons that people leave unquoted."""
    found = re.search(r"(?m)^description:[ \t]*(?:[>|][+-]? *\n)?(.*(?:\n[ \t]+.*)*)", front_matter)
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", " ".join(found[1].split())) if found else ""


def _joined(blocks: list[_Block]) -> str:
    return "\n\n".join(block.text for block in blocks)


def _parts(text: str, heading: str) -> Iterator[tuple[str, list[_Block]]]:
    lines, tokens = text.split("\n"), MarkdownIt().parse(text)
    generated = [
        range(text.count("\n", 0, found.start()), text.count("\n", 0, found.end()) + 1)
        for found in _GENERATED.finditer(text)
    ]
    prose: list[_Block] = []
    for token, following in zip(tokens, tokens[1:] + tokens[:1], strict=True):
        start, end = token.map or (0, 0)
        written = "\n".join(lines[start:end]).strip()
        is_generated = any(start in span for span in generated)
        block = _Block(written, is_generated or not _SCAFFOLDING.sub("", written))
        # "Never commit:" gives its bullets their meaning.
        lead = f"{prose[-1].text} " if prose and prose[-1].text.endswith(":") else ""
        if token.type == "heading_open" and token.level == 0:
            yield heading, prose
            heading, prose = following.content, []
        elif token.type == "list_item_open" and token.level == 1 and token.markup in "-*+":
            yield heading, [block._replace(text=lead + written[1:].strip())]
        elif written and token.level == 0 and token.type not in ("bullet_list_open", "hr"):
            prose.append(block)
        elif token.type == "bullet_list_close" and token.level == 0 and lead:
            prose.pop()
    yield heading, prose
