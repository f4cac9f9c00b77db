"""Writing and fetching records."""

import json
import secrets
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from backtrail.base.errors import NotFound
from backtrail.base.text import ends, headline
from backtrail.events.call import Call
from backtrail.events.event import FileUse
from backtrail.model import (
    DETAILS,
    VERBATIM_KINDS,
    Details,
    Heading,
    Lesson,
    Record,
    Summary,
    Thread,
    estimate_tokens,
    local_offset,
    map_texts,
)
from backtrail.privacy.redact import redact
from backtrail.store.connection import Database
from backtrail.store.migrations.calls_of_0_1 import call_in
from backtrail.store.schema import AMONG
from backtrail.store.terms import extra_terms

LONGEST_TITLE = 300
# What the first line of a fetched record adds to its reading cost.
HEADER_TOKENS = 30

_JOINED = {"project": "p.name", "session": "s.key"}
_NOT_COLUMNS = ("files", "sources", "links", "linked_from", "replaces", "freshness", "score")
_FROM = """records r left join projects p on p.id = r.project_id
    left join sessions s on s.id = r.session_id"""
_HEADING_FIELDS = [f.name for f in fields(Heading) if f.name not in _NOT_COLUMNS]
_RECORD_FIELDS = [f.name for f in fields(Record) if f.name not in (*_NOT_COLUMNS, *DETAILS)]


@dataclass(frozen=True)
class Prepared:
    """A record that is redacted and measured. That takes longer than storing it."""

    record: Record
    terms: str


def prepare(given: Record, longest_text: int | None = None) -> Prepared:
    def fit(text: str) -> str:
        return ends(redact(text), longest_text) if longest_text else redact(text)

    record = given.map_text(fit)
    record.title = headline(record.title, LONGEST_TITLE) or headline(record.text)
    record.facts, record.concepts = (
        list(filter(str.strip, texts)) for texts in (record.facts, record.concepts)
    )
    record.files = [use for use in record.files if use.path]
    _read_old_text(record)
    lists = [*record.facts, *record.concepts, *record.paths, *_further_texts(record)]
    content = "\n".join([record.title, record.text, *lists])
    record.tokens = estimate_tokens(content) + HEADER_TOKENS
    if record.utc_offset is None:
        record.utc_offset = local_offset(record.at)
    return Prepared(record, " ".join([*lists, *extra_terms(content)]))


def add(db: Database, record: Record) -> int | None:
    """Redact and store it. None if its uid is stored already, or was forgotten."""
    return None if record.uid and is_known(db, record.uid) else insert(db, prepare(record))


def insert(db: Database, prepared: Prepared) -> int:
    row = _row(db, prepared) | {"uid": prepared.record.uid or secrets.token_hex(12)}
    names = ", ".join(f'"{name}"' for name in row)
    sql = f"insert into records ({names}) values ({', '.join('?' * len(row))})"
    record_id = db.conn.execute(sql, list(row.values())).lastrowid
    assert record_id
    _link(db, record_id, prepared.record)
    return record_id


def rewrite(db: Database, record_id: int, record: Record) -> None:
    """Give a record new content, under its old id and uid."""
    row = _row(db, prepared := prepare(record))
    changes = ", ".join(f'"{name}" = ?' for name in row)
    db.execute(f"update records set {changes} where id = ?", [*row.values(), record_id])
    for table in ("record_files", "record_sources"):
        db.execute(f"delete from {table} where record_id = ?", [record_id])
    _link(db, record_id, prepared.record)


def delete(db: Database, ids: list[int]) -> None:
    db.execute(f"delete from records where id {AMONG}", [json.dumps(ids)])


def cite(db: Database, record_id: int, sources: list[int]) -> None:
    sql = "insert or ignore into record_sources values (?, ?)"
    db.conn.executemany(sql, [(record_id, source) for source in sources])


def supersede(db: Database, record_id: int, successor: int, at: float) -> None:
    """Replace a record on this user's word, which sync passes on."""
    set_superseded(db, record_id, successor, at)
    sql = """insert or ignore into replacements select old.uid, new.uid, '', ?, ?
        from records old, records new where old.id = ? and new.id = ?"""
    db.conn.execute(sql, [at, next_change(db), record_id, successor])


def set_superseded(db: Database, record_id: int, successor: int | None, at: float | None) -> None:
    differs = "id = ?3 and (superseded_by is not ?1 or superseded_at is not ?2)"
    values = [successor, at, record_id]
    if db.has(f"select 1 from records where {differs}", values):
        sql = "update records set superseded_by = ?, superseded_at = ?, change = ?4 where id = ?3"
        db.conn.execute(sql, [*values, next_change(db)])


def is_known(db: Database, uid: str) -> bool:
    sql = "select 1 from records where uid = ?1 union all select 1 from tombstones where uid = ?1"
    return db.has(sql, [uid])


def id_of(db: Database, uid: str) -> int | None:
    return db.value("select id from records where uid = ?", [uid])


def with_uid(db: Database, uid: str) -> Record | None:
    return first(db, "r.uid = ?", [uid])


def current_id(db: Database, record_id: int) -> int:
    """Return the id of the record's latest successor, or its own if it has none."""
    sql = "select superseded_by from records where id = ?"
    while successor := db.value(sql, [record_id]):
        record_id = successor
    return record_id


def with_earlier_versions(db: Database, ids: list[int]) -> list[int]:
    """Return these ids, and those of all the records that they have replaced."""
    sql = """with recursive earlier(id) as (select value from json_each(?)
        union select r.id from records r join earlier on superseded_by = earlier.id)
        select id from earlier"""
    return db.column(sql, [json.dumps(ids)])


def get(db: Database, ids: Iterable[int]) -> list[Record]:
    """Return those of the records that exist, in the order asked for."""
    wanted = list(dict.fromkeys(ids))
    rows = select(db, "r.id in (select value from json_each(?))", [json.dumps(wanted)])
    found = {record.id: record for record in rows}
    return [found[record_id] for record_id in wanted if record_id in found]


def get_all(db: Database, ids: Collection[int]) -> list[Record]:
    found = get(db, ids)
    if missing := sorted(set(ids) - {record.id for record in found}):
        raise NotFound(f"There is no record {', '.join(f'm{n}' for n in missing)}.")
    return found


def verbatim_of_turn(db: Database, turn_id: int, after_id: int = 0) -> list[Record]:
    """Return the turn's prompts, calls and replies, without what the user has rewound."""
    where = f"""r.turn_id = ? and r.id > ? and +r.kind in {VERBATIM_KINDS}
        and +r.superseded_by is null order by r.at, r.id"""
    return select(db, where, [turn_id, after_id])


def last_of_turn(db: Database, turn_id: int, kind: str) -> Record | None:
    """Return the turn's prompt, its summary or the main agent's latest reply."""
    where = """r.turn_id = ? and +r.kind = ? and r.subagent is null and r.role is null
        and (r.kind = 'summary' or +r.superseded_by is null)
        order by iif(r.kind = 'summary', 0, r.at) desc, r.id desc limit 1"""
    return first(db, where, [turn_id, kind])


def last_change(db: Database) -> int:
    return db.counter("change")


def counts(db: Database) -> dict[str, int]:
    """Count the current records of each kind."""
    stored = dict(db.execute("select kind, count(*) from records group by kind").fetchall())
    replaced = "select kind, count(*) from records where superseded_by is not null group by +kind"
    for kind, number in db.execute(replaced):
        stored[kind] -= number
    return stored


def headings(db: Database, where: str, values: Sequence[Any] = ()) -> list[Heading]:
    """Return the headings that pass `where`, which is SQL about `records r`."""
    return [Heading(**row) for row in _rows(db, _HEADING_FIELDS, where, values)]


def first(db: Database, where: str, values: Sequence[Any] = ()) -> Record | None:
    return next(iter(select(db, where, values)), None)


def select(db: Database, where: str, values: Sequence[Any] = ()) -> list[Record]:
    found = {}
    for row in _rows(db, [*_RECORD_FIELDS, "details"], where, values):
        for name in ("facts", "concepts"):
            row[name] = [] if row[name] == "[]" else json.loads(row[name])
        row["failed"] = bool(row["failed"])
        row["call"] = row["call"] and Call.unpack(json.loads(row["call"]), row["text"])
        if details := row.pop("details"):
            row |= vars(Details.model_validate_json(details))
        found[row["id"]] = record = Record(**row)
        _read_old_text(record)
    among, ids = "where record_id in (select value from json_each(?))", [json.dumps(list(found))]
    files = f"select * from record_files {among} order by rowid"
    for record_id, path, changed, *seen in db.conn.execute(files, ids):
        found[record_id].files.append(FileUse(path, bool(changed), *seen))
    links = "select l.record_id, t.id from record_links l join records t on t.uid = l.target_uid"
    for record_id, target in db.conn.execute(f"{links} {among}", ids):
        found[record_id].links.append(target)
    for record_id, target in db.conn.execute(f"{links} {among.replace('record_id', 't.id')}", ids):
        found[target].linked_from.append(record_id)
    for record_id, source in db.conn.execute(f"select * from record_sources {among}", ids):
        found[record_id].sources.append(source)
    return list(found.values())


def packed_json(call: Call) -> str:
    return json.dumps(call.pack(), ensure_ascii=False, separators=(",", ":"))


def _details_json(record: Record) -> str | None:
    return record.details.model_dump_json(exclude_defaults=True) if record.has_details else None


def _further_texts(record: Record) -> list[str]:
    """Return the texts of its typed fields that its own text lacks, so that they can be found."""
    found: list[str] = []

    def collect(text: str) -> str:
        found.append(text)
        return text

    map_texts([getattr(record, name) for name in DETAILS], collect)
    return [text for text in found if " ".join(text.split()) not in record.text]


def _read_old_text(record: Record) -> None:
    """Fill in the fields that an earlier release, or a line from elsewhere, has only as text."""
    if record.kind == "tool" and not record.call:
        record.call = call_in(record.text, record.tool, record.failed, record.agent)
    elif record.kind == "lesson" and not record.lesson:
        record.lesson = Lesson(holds_everywhere="everywhere" in record.concepts)
    elif record.kind in ("summary", "thread") and not (record.summary or record.thread):
        lines = (line.partition(": ") for line in record.text.split("\n"))
        answers = {label.lower().replace(" ", "_"): answer for label, _, answer in lines}
        if record.kind == "summary":
            record.summary = Summary.model_validate(answers)
        else:
            record.thread = Thread.model_validate(answers)


def _rows(
    db: Database, names: list[str], where: str, values: Sequence[Any]
) -> list[dict[str, Any]]:
    columns = ", ".join(_JOINED.get(name, f'r."{name}"') for name in names)
    cursor = db.conn.execute(f"select {columns} from {_FROM} where {where}", values)
    rows = [dict(zip(names, row, strict=True)) for row in cursor]
    for row in rows:
        row["pinned"], row["approved"] = bool(row["pinned"]), bool(row["approved"])
    return rows


def _row(db: Database, prepared: Prepared) -> dict[str, Any]:
    record = prepared.record
    row = {n: getattr(record, n) for n in _RECORD_FIELDS if n not in ("id", "uid", *_JOINED)}
    return row | {
        "facts": json.dumps(record.facts, ensure_ascii=False),
        "concepts": json.dumps(record.concepts, ensure_ascii=False),
        "terms": prepared.terms,
        "call": record.call and packed_json(record.call),
        "details": _details_json(record),
        "stored_at": db.clock.now(),
        "change": next_change(db),
    }


def _link(db: Database, record_id: int, record: Record) -> None:
    db.conn.executemany(
        "insert or replace into record_files values (?, ?, ?, ?, ?)",
        [
            (record_id, use.path, use.changed, use.fingerprint, use.signature)
            for use in record.files
        ],
    )
    cite(db, record_id, record.sources)


def next_change(db: Database) -> int:
    db.conn.execute("update counters set value = value + 1 where name = 'change'")
    return last_change(db)


def set_flag(db: Database, record_id: int, flag: str, value: bool) -> None:
    sql = f"update records set {flag} = ?1, change = ?2 where id = ?3 and {flag} != ?1"
    db.execute(sql, [value, next_change(db), record_id])


def take_from_user(db: Database, uid: str, origin: str) -> None:
    """Correct the origin of a prompt that turns out to be a program's."""
    sql = "update records set origin = ?, change = ? where uid = ? and origin = 'user'"
    db.execute(sql, [origin, next_change(db), uid])


def uids_of(db: Database, ids: Iterable[int]) -> dict[int, str]:
    sql = "select r.id, uid from json_each(?) cross join records r on r.id = value"
    return dict(db.execute(sql, [json.dumps(list(ids))]).fetchall())
