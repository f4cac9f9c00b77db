"""Which projects are shared, and what each side knows of the other."""

import json
from dataclasses import astuple, dataclass
from typing import NamedTuple

from backtrail.model import Heading, Record
from backtrail.store import records
from backtrail.store.connection import Database
from backtrail.store.file_notes import IS_OF_A_FILE

# What may leave the machine.
_CROSSES = f"""r.author is null and r.approved and r.type is not 'preference'
    and not {IS_OF_A_FILE} and coalesce(r.standing, '') not in ('retired', 'rejected')
    and (+r.kind = 'note' or +r.kind in ('observation', 'summary') and r.made_by = 'model')"""
_UNSENT = f"""from records r indexed by records_by_change
    where r.change > :after and r.project_id = :project and {_CROSSES} and not exists (
        select 1 from copies where uid = r.uid and share = :key and change = r.change)"""
# What an agent has hidden is not forgotten yet.
_TO_ERASE = """from copies c indexed by removed_copies where share = ? and is_removed and is_own
    and not exists (select 1 from records where uid = c.uid)
    and uid not in (select json_extract(rows, '$.records[0].uid') from hidden)"""


@dataclass
class Share:
    """A person's consent to share one project with one hub, and how far that has got."""

    key: str
    project_id: int | None  # None while it is suspended
    hub: str
    pulled: int = 0  # a position on the hub
    pushed: int = 0  # a change here
    last_uid: str | None = None  # with its position, the proof that the hub has lost nothing
    last_position: int = 0
    synced_at: float | None = None

    def note_own_write(self, uid: str, position: int) -> None:
        if position > self.last_position:
            self.last_uid, self.last_position = uid, position


class Copy(NamedTuple):
    """What the hub holds of a record."""

    uid: str
    is_own: bool
    position: int  # 0 until the hub has said that it has it
    digest: str = ""  # of its content there; empty unless the record here is that record


@dataclass(frozen=True)
class OnHub:
    """The user's own records on a hub, which a restored backup must still be able to erase."""

    key: str
    hub: str
    sent: list[str]
    to_erase: list[str]


def on_hubs(db: Database) -> list[OnHub]:
    sql = "select uid from copies where share = ? and is_own"
    return [
        OnHub(one.key, one.hub, db.column(sql, [one.key]), to_erase(db, one)) for one in shares(db)
    ]


def recall_hub(db: Database, on_hub: OnHub) -> None:
    """Tell a backup what is on a hub.

    A share that the backup never knew is suspended, so only erasures cross.
    """
    share = Share(on_hub.key, None, on_hub.hub)
    db.execute("insert or ignore into shares values (?, ?, ?, ?, ?, ?, ?, ?)", astuple(share))
    # One that the backup merely lacks was not forgotten, and stays on the hub.
    sql = """insert or ignore into copies select uid, ?, 1, 0, '', 0, 0
        from json_each(?) cross join records on uid = value"""
    db.execute(sql, [share.key, json.dumps(on_hub.sent)])
    for uid in on_hub.to_erase:
        note_copy(db, share, Copy(uid, True, 0))


def shares(db: Database) -> list[Share]:
    return [Share(*row) for row in db.execute("select * from shares")]


def begin(db: Database, key: str, project_id: int, hub: str) -> None:
    """Start to share a project with a hub, in place of any other hub."""
    values = [project_id, key, hub]
    db.execute("delete from shares where project_id = ? and key != ? and hub != ?", values)
    suspend(db, project_id)
    sql = """insert into shares values (?, ?, ?, ?, ?, ?, ?, ?) on conflict do update
        set project_id = excluded.project_id, hub = excluded.hub, pulled = 0, pushed = 0"""
    db.execute(sql, astuple(Share(key, project_id, hub)))


def suspend(db: Database, project_id: int) -> bool:
    """Let only erasures cross, until a person agrees again. Return whether it was shared."""
    sql = "update shares set project_id = null where project_id = ?"
    return bool(db.conn.execute(sql, [project_id]).rowcount)


def save(db: Database, share: Share) -> None:
    sql = """update shares set pulled = ?, pushed = ?, last_uid = ?, last_position = ?,
        synced_at = ? where key = ?"""
    db.conn.execute(sql, [*astuple(share)[3:], share.key])


def finish(db: Database, share: Share) -> None:
    share.synced_at = db.clock.now()
    save(db, share)


def drop(db: Database, share: Share) -> None:
    db.execute("delete from shares where key = ?", [share.key])


def send_again(db: Database, share: Share) -> None:
    sql = """update copies set change = 0, position = 0,
        is_removed = uid not in (select uid from records) where share = ? and is_own"""
    db.execute(sql, [share.key])
    share.pushed, share.last_uid, share.last_position = 0, None, 0
    save(db, share)


def copy_of(db: Database, share: Share, uid: str) -> Copy | None:
    sql = "select uid, is_own, position, digest from copies where uid = ? and share = ?"
    row = db.conn.execute(sql, [uid, share.key]).fetchone()
    return Copy(*row) if row else None


def note_copy(db: Database, share: Share, copy: Copy, change: int = 0) -> None:
    """Note what the hub holds. `change` is the record's, if the hub is up to date with it."""
    sql = """insert into copies (uid, is_own, position, digest, share, change, is_removed)
        values (?1, ?2, ?3, ?4, ?5, ?6, not exists (select 1 from records where uid = ?1))
        on conflict do update set (is_own, position, digest, change, is_removed) =
            (?2, ?3, ?4, ?6, excluded.is_removed)"""
    db.conn.execute(sql, [*copy, share.key, change])


def ownership(db: Database, uids: list[str]) -> set[bool]:
    """For those records that are on a hub, return whether they are the user's own."""
    sql = "select distinct is_own from json_each(?) cross join copies on uid = value"
    return {bool(row[0]) for row in db.execute(sql, [json.dumps(uids)])}


def is_first_request(db: Database, old_uid: str, new_uid: str) -> bool:
    """Note a request, and return whether it is new. Whoever said no is not asked again."""
    sql = "insert or ignore into requests values (?, ?)"
    return bool(db.conn.execute(sql, [old_uid, new_uid]).rowcount)


def unsent(db: Database, share: Share, limit: int) -> list[Record]:
    sql = f"select r.id {_UNSENT} order by r.change limit {limit}"
    return records.get(db, db.column(sql, _progress(share)))


def changed(db: Database, share: Share, through: int) -> list[str]:
    """Return the uids of the project's changed records that replace or were replaced."""
    sql = """select uid from records indexed by records_by_change
        where change > ? and change <= ? and project_id = ?
        and (uid in (select old from replacements) or uid in (select new from replacements))"""
    return db.column(sql, [share.pushed, through, share.project_id])


def any_crosses(db: Database, share: Share, uids: list[str]) -> bool:
    """Whether one of them is on the hub, or will be."""
    sql = f"""select 1 from json_each(?1) cross join copies on uid = value and share = ?2
        union all select 1 from json_each(?1) cross join records r on r.uid = value
        where r.project_id = ?3 and {_CROSSES}"""
    return db.has(sql, [json.dumps(uids), share.key, share.project_id])


def to_erase(db: Database, share: Share, limit: int = -1) -> list[str]:
    return db.column(f"select uid {_TO_ERASE} limit ?", [share.key, limit])


def note_erased(db: Database, share: Share, uids: list[str]) -> None:
    sql = "update copies set is_removed = 0 where uid = ? and share = ?"
    db.conn.executemany(sql, [(uid, share.key) for uid in uids])


def number_unsent(db: Database, share: Share) -> int:
    return db.number(f"select count(*) {_UNSENT}", _progress(share))


def number_to_erase(db: Database, share: Share) -> int:
    return db.number(f"select count(*) {_TO_ERASE}", [share.key])


def would_cross(db: Database, project_id: int, shown: int) -> tuple[dict[str, int], list[Heading]]:
    """Return how many records of each kind the project would share, and the newest of them."""
    where = f"r.project_id = ? and {_CROSSES}"
    counts = db.execute(
        f"select kind, count(*) from records r where {where} group by 1", [project_id]
    )
    return dict(counts), records.headings(
        db, f"{where} order by r.at desc limit ?", [project_id, shown]
    )


def _progress(share: Share) -> dict[str, object]:
    return {"after": share.pushed, "project": share.project_id, "key": share.key}
