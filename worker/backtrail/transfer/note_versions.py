"""Brings the notes of one file in step with it."""

import hashlib
import re
import struct

from backtrail import trust
from backtrail.model import Record
from backtrail.store import file_notes, lessons, proposals, records
from backtrail.store.connection import Database
from backtrail.store.file_notes import words_of
from backtrail.store.records import Prepared

# A note that came is a new version of one that went, if they are this alike.
ALIKE = 0.5
SKETCH_BYTES = 32

# This has the sketch of each note that a file has held, by its uid.
Sketches = dict[str, str]


def wanted(
    db: Database, before: Sketches, now: Sketches, withheld: set[str]
) -> tuple[set[str], Sketches]:
    """Return the uids that may be notes, and the sketches to keep until the next reading."""
    forgotten, held = file_notes.forgotten(db), set(map(words_of, now))
    forgotten |= set(map(words_of, withheld))
    lost = {uid: sketch for uid, sketch in before.items() if words_of(uid) in forgotten}
    edited = [sketch for uid, sketch in lost.items() if words_of(uid) not in held]
    refused = forgotten | file_notes.corrected(db)
    uids = {
        uid
        for uid, sketch in now.items()
        if records.id_of(db, uid)
        or not (words_of(uid) in refused or any(likeness(sketch, old) >= ALIKE for old in edited))
    }
    # A stored note's sketch is kept too, as its earlier wordings may be forgotten later.
    kept = {uid: s for uid, s in before.items() if uid in withheld or records.is_known(db, uid)}
    return uids, kept | now


def follow(db: Database, prefix: str, notes: list[Prepared]) -> None:
    known = {record.uid: record for record in file_notes.versions(db, prefix)}
    now = {note.record.uid: note for note in notes}
    in_force = {uid: old for uid, old in known.items() if _is_in_force(old)}
    gone = [old for uid, old in in_force.items() if uid not in now]
    came = {uid: note.record for uid, note in now.items() if uid not in in_force}
    earlier = _earlier_versions(gone, came, is_whole_file=len(now) == len(in_force) == 1)
    for uid, new in came.items():
        record_id = (
            _revive(db, known[uid], new.at) if uid in known else records.insert(db, now[uid])
        )
        if record_id and (old := earlier.get(uid)):
            gone.remove(old)
            records.set_superseded(db, old.id, record_id, max(new.at, old.at))
            if old.pinned:  # whoever can write the file must not get a pin by it
                proposals.add(db, record_id, None)
    for old in gone:
        lessons.set_standing(db, old.id, "retired")


def may_follow(db: Database, imported_uid: str, uid: str) -> bool:
    """Whether a note may follow its file.

    It may not if it was imported, and the user has since owned, replaced or forgotten it.
    """
    if not records.is_known(db, imported_uid) or records.id_of(db, uid):
        return True
    imported = records.get(db, [records.id_of(db, imported_uid) or 0])
    return any(_is_in_force(one) and not trust.is_a_persons(one) for one in imported)


def replace_imported(db: Database, imported_uid: str, uid: str) -> None:
    old, new = records.id_of(db, imported_uid), records.id_of(db, uid)
    if old and new and _is_in_force(imported := records.get(db, [old])[0]):
        records.set_superseded(db, old, new, imported.at)


def _is_in_force(note: Record) -> bool:
    return not note.superseded_by and note.standing != "retired"


def _revive(db: Database, note: Record, at: float) -> int | None:
    """Bring back a note whose words are in the file again, and return its id.

    Return None if a note from elsewhere has replaced it.
    """
    successors = records.uids_of(db, [note.superseded_by or 0]).values()
    if not all(uid.startswith(file_notes.MARK) for uid in successors):
        return None
    lessons.set_standing(db, note.id, None, at=at, superseded_by=None, superseded_at=None)
    return note.id


def _earlier_versions(
    gone: list[Record], came: dict[str, Record], is_whole_file: bool
) -> dict[str, Record]:
    words = {r.uid: set(re.findall(r"\w+", r.text.casefold())) for r in (*gone, *came.values())}

    def shared(one: str, other: str) -> float:
        return 2 * len(words[one] & words[other]) / (len(words[one]) + len(words[other]) or 1)

    shares = ((shared(old.uid, uid), uid, n) for n, old in enumerate(gone) for uid in came)
    pairs: dict[str, int] = {}
    for _, uid, number in sorted(one for one in shares if is_whole_file or one[0] >= ALIKE)[::-1]:
        if uid not in pairs and number not in pairs.values():
            pairs[uid] = number
    return {uid: gone[number] for uid, number in pairs.items()}


def sketch_of(text: str) -> str:
    """Return a MinHash of the text's words, by which to compare it without keeping a word.

    One byte of each minimum is too little to guess a word from.
    """
    words = set(re.findall(r"\w+", text.casefold())) or {""}
    hashes = (
        struct.unpack(f"<{SKETCH_BYTES}H", hashlib.blake2b(w.encode()).digest()) for w in words
    )
    return bytes(min(column) % 256 for column in zip(*hashes, strict=True)).hex()


def likeness(one: str, other: str) -> float:
    """Estimate from two sketches the share of all their words that both texts have."""
    pairs = zip(bytes.fromhex(one), bytes.fromhex(other), strict=True)
    return sum(a == b for a, b in pairs) / SKETCH_BYTES
