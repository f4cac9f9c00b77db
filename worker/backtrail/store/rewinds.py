"""Work that the user has taken back. Its verbatim records stay, but only as history."""

from backtrail.events.event import Event
from backtrail.model import VERBATIM_KINDS, Record
from backtrail.store import batches, erasing, records
from backtrail.store.connection import Database

# A hook and the transcript give one prompt times that differ by less.
_SLACK = 2
_OF_THE_SESSION = "session_id in (select id from sessions where key = ?1)"


def undone(db: Database, rewind: Event) -> list[int]:
    """Return the records that a rewind takes back: from its first prompt to the next turn."""
    sql = f"""select id from records r where {_OF_THE_SESSION} and at >= ? and at < ?
        and +kind in {VERBATIM_KINDS} and superseded_by is null
        and not exists (select 1 from turns where id = r.turn_id and key = ?)"""
    since = _prompts_time(db, rewind.session, rewind.undoes_since or rewind.at)
    return db.column(sql, [rewind.session, since, rewind.at, rewind.turn])


def take_back(db: Database, ids: list[int], rewind: Record) -> None:
    """Supersede the records. What was made of them is made again from what is left."""
    made = records.get(db, erasing.made_from(db, ids))
    derived = [record for record in made if record.kind != "note"]
    erasing.keep_from_relearning(db, [], [record.id for record in derived])
    erasing.remove(db, [record.id for record in derived])
    batches.distill_again(db, {record.turn_id for record in derived if record.turn_id})
    for record_id in ids:
        records.set_superseded(db, record_id, rewind.id, rewind.at)


def _prompts_time(db: Database, session: str, at: float) -> float:
    sql = f"""select at from records where {_OF_THE_SESSION} and at between ?2 - ?3 and ?2 + ?3
        and +kind = 'prompt' and role is null order by abs(at - ?2) limit 1"""
    row = db.execute(sql, [session, at, _SLACK]).fetchone()
    return float(row[0]) if row else at
