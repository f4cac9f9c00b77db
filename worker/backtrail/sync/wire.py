"""A record as the hub holds it: a line of our JSONL format, less all that is personal."""

import json
import posixpath
import re
from dataclasses import replace

from backtrail import trust
from backtrail.base.errors import BadInput
from backtrail.base.text import head
from backtrail.base.uids import stable_uid
from backtrail.events.event import FileUse
from backtrail.model import LINK, Record
from backtrail.store import records
from backtrail.store.connection import Database
from backtrail.transfer import exporting, jsonl, limits
from backtrail.transfer.limits import LONGEST_ITEM, LONGEST_TEXT, MOST_ITEMS

LARGEST_BODY = 1_000_000  # as in the hub's schema

_LISTS = ("facts", "concepts", "files", "links")
_FIELDS = (
    *("kind", "type", "created_at", "title", "text", "origin", "made_by"),
    *("agent", "branch", "commit", *_LISTS),
)


def digest(record: Record) -> str:
    """Return a hash of all that may change in a record once it is shared."""
    paths = sorted(use.path for use in _crossing(record.files))
    said = (record.title, record.text, record.facts, record.concepts, record.origin)
    return stable_uid("content", *said, paths, round(record.at, 3))


def body(db: Database, record: Record) -> str:
    line = exporting.portable(db, replace(record, files=_crossing(record.files)))
    fields = {name: line[name] for name in _FIELDS if name in line}
    # A link to what was forgotten still has its id, which is another record's elsewhere.
    fields |= {name: LINK.sub("[[forgotten]]", fields[name]) for name in ("title", "text")}
    fields["text"] = head(fields["text"], LONGEST_TEXT * 2)
    if len((whole := json.dumps(fields, ensure_ascii=False)).encode()) <= LARGEST_BODY:
        return whole
    return json.dumps({k: v for k, v in fields.items() if k not in _LISTS}, ensure_ascii=False)


def received(
    uid: str, text: str, author: str | None, now: float
) -> tuple[records.Prepared, list[str]]:
    """Return a record from the hub, with the uids that it links to.

    It is redacted and cut to size, since a member may write anything.
    """
    given = jsonl.json_object(text)
    incoming = jsonl.parse({name: given[name] for name in _FIELDS if name in given}, now)
    record = incoming.record
    is_distilled = record.kind in ("observation", "summary") and record.made_by == "model"
    if not (record.kind == "note" or is_distilled) or record.type == "preference":
        raise BadInput("its kind is never shared.")
    record.uid, record.author = uid, author
    # Its author's review is not this user's.
    record.approved = not (author and trust.is_suspect(record))
    record.files = _crossing(record.files)
    if not (prepared := records.prepare(limits.cut(record), LONGEST_TEXT)).record.title:
        raise BadInput("it is empty, or wholly private.")
    return prepared, incoming.links[:MOST_ITEMS]


def _crossing(files: list[FileUse]) -> list[FileUse]:
    """Return the files to share.

    If there are too many, every machine picks the same, or they would correct each other for ever.
    """
    paths = set(sorted(use.path for use in files if _is_inside(use.path))[:MOST_ITEMS])
    return [use for use in files if use.path in paths]


def _is_inside(path: str) -> bool:
    """Whether a path lies in the project.

    Any other tells of its author's machine, or would be read on this one.
    """
    plain = posixpath.normpath(path.replace("\\", "/")) + "/"  # as Windows would take it
    return len(path) <= LONGEST_ITEM and not re.match(r"/|\.\./|~|[A-Za-z]:", plain)
