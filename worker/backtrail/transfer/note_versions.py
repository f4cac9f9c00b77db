"""Brings the notes of one file in step with it."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from backtrail import trust
from backtrail.model import Record
from backtrail.store import file_notes, lessons, proposals, records, tombstones
from backtrail.store.connection import Database
from backtrail.store.file_notes import uid_of
from backtrail.store.records import Prepared
from backtrail.transfer.markdown_notes import Note

# So alike, a note that came is a new version of one that went.
ALIKE = 0.5


def follow(db: Database, prefix: str, before: list[str], notes: list[Prepared]) -> None:
    """`before` has the uids that the file held when it was last read, in their order."""
    known = {record.uid: record for record in file_notes.versions(db, prefix)}
    now = {note.record.uid: note for note in notes}
    forgotten = file_notes.forgotten(db)
    gone = [old for old in known.values() if old.uid not in now and _is_in_force(old)]
    came = {uid: note.record for uid, note in now.items() if uid not in before or uid not in known}
    earlier = _earlier_versions(gone, came, is_whole_file=len(now) == len(before) == 1)
    for uid in _edits_of(forgotten, before, list(now)):
        if uid not in known and uid not in earlier:
            tombstones.bury(db, uid)
            forgotten.add(file_notes.words_of(uid))
    for uid, note in now.items():
        if uid in known:
            record_id = _revive(db, known[uid], prefix, note.record.at)
        else:
            record_id = None if file_notes.words_of(uid) in forgotten else records.insert(db, note)
        if record_id and (old := earlier.get(uid)):
            gone.remove(old)
            records.point(db, old.id, record_id, max(note.record.at, old.at))
            if old.pinned:  # whoever can write the file must not get a pin by it
                records.set_flag(db, old.id, "pinned", False)
                proposals.add(db, record_id, None)
    for old in gone:
        lessons.set_standing(db, old.id, "retired", pinned=False)


def may_follow(db: Database, prefix: str, note: Note) -> bool:
    """Not if it was imported, and the user has owned, replaced or forgotten it."""
    if not records.is_known(db, note.uid) or records.id_of(db, uid_of(prefix, note.text)):
        return True
    imported = records.get(db, [records.id_of(db, note.uid) or 0])
    return any(_is_in_force(one) and not trust.is_a_persons(one) for one in imported)


def replace_imported(db: Database, prefix: str, notes: list[Note]) -> None:
    for note in notes:
        old, new = (records.id_of(db, uid) for uid in (note.uid, uid_of(prefix, note.text)))
        if old and new and _is_in_force(imported := records.get(db, [old])[0]):
            records.point(db, old, new, imported.at)


def _is_in_force(note: Record) -> bool:
    return not note.superseded_by and note.standing != "retired"


def _revive(db: Database, note: Record, prefix: str, at: float) -> int | None:
    """Its words are in the file again. None if a note from elsewhere has replaced it."""
    if note.superseded_by and not records.get(db, [note.superseded_by])[0].uid.startswith(prefix):
        return None
    if not _is_in_force(note):
        lessons.set_standing(db, note.id, None, at=at, superseded_by=None, superseded_at=None)
    return note.id


def _earlier_versions(
    gone: list[Record], came: dict[str, Record], is_whole_file: bool
) -> dict[str, Record]:
    words = {r.uid: set(re.findall(r"\w+", r.text.casefold())) for r in (*gone, *came.values())}
    likeness = (
        (
            2 * len(words[old.uid] & words[uid]) / (len(words[old.uid]) + len(words[uid]) or 1),
            uid,
            n,
        )
        for n, old in enumerate(gone)
        for uid in came
    )
    pairs: dict[str, int] = {}
    for _, uid, number in sorted(one for one in likeness if is_whole_file or one[0] >= ALIKE)[::-1]:
        if uid not in pairs and number not in pairs.values():
            pairs[uid] = number
    return {uid: gone[number] for uid, number in pairs.items()}


def _edits_of(forgotten: set[str], before: list[str], now: list[str]) -> Iterator[str]:
    """Only its place can tell, since the words of a forgotten note are gone."""
    for change, i, j, k, m in SequenceMatcher(None, before, now, autojunk=False).get_opcodes():
        if change == "replace" and forgotten & set(map(file_notes.words_of, before[i:j])):
            yield from now[k:m]
