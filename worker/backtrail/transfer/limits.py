"""How large a record may be that comes from a file or a hub."""

from dataclasses import replace

from backtrail.base.text import head
from backtrail.events.event import FileUse
from backtrail.model import Record
from backtrail.privacy.redact import redact
from backtrail.repo import signatures

LONGEST_TEXT = 100_000
MOST_ITEMS, LONGEST_ITEM, LONGEST_LABEL = 200, 2000, 200
# A long turn may change more files than it has facts.
MOST_FILES = 5000

_LABELS = ("session", "author", "agent", "subagent", "tool", "branch", "commit")


def cut(record: Record) -> Record:
    """Cut a record's fields to size, apart from its text, which is cut as it is prepared."""
    labels = {name: _cut(getattr(record, name) or "", LONGEST_LABEL) or None for name in _LABELS}
    return replace(
        record,
        facts=[_cut(fact, LONGEST_ITEM) for fact in record.facts[:MOST_ITEMS]],
        concepts=[_cut(concept, LONGEST_LABEL) for concept in record.concepts[:MOST_ITEMS]],
        files=list(map(_checked, record.files[:MOST_FILES])),
        **labels,  # type: ignore[arg-type]
    )


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else head(redact(text), limit)


def _checked(use: FileUse) -> FileUse:
    is_blob = use.fingerprint and use.fingerprint.isalnum() and len(use.fingerprint) in (40, 64)
    is_sound = use.signature and signatures.is_well_formed(use.signature)
    return FileUse(
        _cut(use.path, LONGEST_ITEM),
        use.changed,
        use.fingerprint if is_blob else None,
        use.signature if is_sound else None,
    )
