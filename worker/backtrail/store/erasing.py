"""Taking records out: for good, or into hiding."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from backtrail.base.text import headline
from backtrail.base.words import COMMON_WORDS, has_words, telling_words_in
from backtrail.model import VERBATIM_KINDS, Record
from backtrail.store import evidence, injections, lessons, records, schema, studies
from backtrail.store.connection import Database
from backtrail.store.file_notes import IS_OF_A_FILE
from backtrail.store.schema import AMONG
from backtrail.store.tombstones import bury_session

REMOVED_AT_ONCE = 1000


def ids_where(
    db: Database, project_id: int | None, session: str | None, text: str | None
) -> list[int]:
    """Return the records that pass every test that is given. `text` may be in any case."""
    where = """(?1 is null or project_id = ?1)
        and (?2 is null or session_id in (select id from sessions where key = ?2))"""
    return _holding(db, text or "", where, [project_id, session])


def still_holding(db: Database, text: str) -> list[int]:
    """Return the records that hold the text.

    Its first and last words may be parts of longer ones, so the index is asked only for the others.
    """
    inner = " ".join(text.replace('"', " ").split()[1:-1])
    if not (inner.isascii() and any(map(str.isalnum, inner))):
        return ids_where(db, None, None, text)
    where = "id in (select rowid from records_fts where records_fts match ?)"
    return _holding(db, text, where, [f'"{inner}"'])


def _holding(db: Database, text: str, where: str, values: list[Any]) -> list[int]:
    sql = f"select id, title, text, terms, branch from records where {where}"
    wanted, rows = text.casefold(), db.conn.execute(sql, values)
    return [i for i, *parts in rows if any(wanted in (part or "").casefold() for part in parts)]


def made_from(db: Database, ids: Iterable[int]) -> list[int]:
    """Return what cites them, at any remove, and what was distilled in sight of them."""
    going = list(ids)
    spared = [one.id for one in lessons.citing(db, going) if _outlives(db, one, going)]
    sql = f"""with recursive seen(turn_id) as (
            select turn_id from records where id {AMONG} and kind in {VERBATIM_KINDS}
            -- The next turn's distiller is shown the reply.
            union select (select min(id) from turns where session_id = r.session_id
                and id > r.turn_id) from records r where id {AMONG} and kind = 'reply'),
        derived(id) as (
            select value from json_each(?1)
            union select id from records where turn_id in seen and batch_id
            -- The client's summary of a session may repeat anything that came before it.
            union select id from (select session_id as session, min(at) as since from records
                where id {AMONG} and +kind in {VERBATIM_KINDS} group by 1)
                cross join records on session_id = session and at > since where tool = 'compaction'
            union select id from records where superseded_by {AMONG} and made_by = 'rules'
            union select record_id from record_sources join derived on source_id = derived.id
                where record_id not in (select value from json_each(?2))
            union select r.id from derived cross join records r on superseded_by = derived.id
                where +kind = 'lesson')
        select id from derived where id not {AMONG} order by id"""
    return db.column(sql, [json.dumps(going), json.dumps(spared)])


def _outlives(db: Database, lesson: Record, going: list[int]) -> bool:
    """Whether a model's lesson has other evidence, and no word that only these records had."""
    lost = set(lesson.sources).intersection(going)
    if lesson.made_by != "model" or len(lost) == len(lesson.sources):
        return False
    if lesson.origin == "user":  # The user has confirmed its words, so they are now their own.
        return True
    said = " ".join(source.text for source in records.get(db, lost))
    its_words = telling_words_in(f"{lesson.content} {lesson.when and lesson.when.to_json()}")
    sql = f"""select 1 from records_fts cross join records r on r.id = records_fts.rowid
        where records_fts match ?2 and kind in {VERBATIM_KINDS} and r.id not {AMONG} limit 1"""
    shared = (its_words & telling_words_in(said)) - COMMON_WORDS
    values = ([json.dumps(going), f'"{word}"'] for word in shared)
    return all(db.conn.execute(sql, one).fetchone() for one in values)


def _drop_evidence(db: Database, lesson: Record, going: set[int]) -> None:
    """Take these sources from the lesson, and its quote unless a source that stays has it."""
    kept = [source for source in records.get(db, lesson.sources) if source.id not in going]
    if kept and lesson.lesson and not any(has_words(one.text, lesson.lesson.quote) for one in kept):
        latest = max(kept, key=lambda source: source.at)
        quote = {"quote": headline(latest.typed, 300), "quoted_at": latest.at}
        lesson.lesson = lesson.lesson.model_copy(update=quote)
    lesson.sources = [source.id for source in kept]
    lesson.sessions = min(lesson.sessions or 1, len({source.session_id for source in kept}))
    records.rewrite(db, lesson.id, lesson)


def sessions_that_knew(db: Database, ids: list[int]) -> list[tuple[str, str | None, float]]:
    """Return the key, worktree and last time of each that made, fetched or was told the records."""
    sql = f"""select key, worktree, seen_at from sessions where id in (
        select session_id from records where id {AMONG}
        union select session_id from uses where record_id {AMONG}
        union select session_id from injections, json_each(record_ids) told
            where told.value {AMONG})"""
    return db.execute(sql, [json.dumps(ids)]).fetchall()


def prompts_among(db: Database, ids: list[int]) -> list[tuple[str, float, str | None]]:
    """Return the text, time and turn key of each."""
    sql = f"""select text, at, key from records r left join turns t on t.id = turn_id
        where r.id {AMONG} and +kind = 'prompt'"""
    return db.execute(sql, [json.dumps(ids)]).fetchall()


def keep_from_relearning(db: Database, named: list[int], derived: list[int]) -> None:
    """Ban the lessons that were named. Those that only lost a source are learned again."""
    wanted_gone = evidence.without_their_sources(db, records.with_earlier_versions(db, named))
    evidence.ban(db, wanted_gone)
    rebuilt = sorted({*named, *derived} - set(wanted_gone))
    evidence.keep_verdicts(db, rebuilt)
    studies.read_sources_again(db, rebuilt)


def remove(
    db: Database,
    ids: list[int],
    have_expired: bool = False,
    note_share: Callable[[float], object] = float,
) -> None:
    """Delete records, and leave a tombstone for each.

    What one had replaced passes to its successor, or is current again.
    """
    values, going = [json.dumps(ids)], set(ids)
    for lesson in (one for one in lessons.citing(db, ids) if one.id not in going):
        _drop_evidence(db, lesson, going)
    successors = dict(db.execute(f"select id, superseded_by from records where id {AMONG}", values))
    sql = f"""select id, superseded_by, superseded_at from records
        where superseded_by {AMONG} and id not {AMONG}"""
    for record_id, successor, at in db.execute(sql, values).fetchall():
        while successor in going:
            successor = successors[successor]
        records.set_superseded(db, record_id, successor, at if successor else None)
        records.set_flag(db, record_id, "pinned", False)  # the pin had passed to the new version
    sql = f"insert or replace into tombstones select uid, ?2, ?3 from records where id {AMONG}"
    db.execute(sql, [*values, db.clock.now(), have_expired])
    db.execute(f"update digests set stale = 1 where record_id {AMONG}", values)
    if len(ids) > REMOVED_AT_ONCE:  # one may go before another that names it as its successor
        db.conn.execute("pragma defer_foreign_keys = on")
    for start in range(0, len(ids), REMOVED_AT_ONCE):
        records.delete(db, ids[start : start + REMOVED_AT_ONCE])
        note_share(min((start + REMOVED_AT_ONCE) / len(ids), 1))
    if not have_expired:
        db.set_counter("removal", records.next_change(db))


def erase_traces(db: Database, ids: list[int]) -> None:
    """Erase what other tables still hold of records that are gone from their own."""
    values = [json.dumps(ids)]
    db.execute(f"delete from hidden where id {AMONG}", values)
    kept = f"select json_group_array(value) from json_each(record_ids) where value not {AMONG}"
    named = f"select 1 from json_each(record_ids) where value {AMONG}"
    db.execute(f"update injections set record_ids = ({kept}) where exists ({named})", values)
    injections.drop_texts(db)
    # An error may quote a model's answer.
    db.execute("update batches set error = 'erased' where error like 'the answer %'")
    set_unscrubbed(db, True)


def current_again(db: Database, going: list[int]) -> list[int]:
    """Return the notes and findings that would be current again if those records went."""
    sql = f"""select id, superseded_by from records r where superseded_by {AMONG} and id not {AMONG}
        and +kind in ('note', 'observation') and not {IS_OF_A_FILE}"""
    gone, rows = set(going), db.execute(sql, [json.dumps(going)]).fetchall()
    return [old for old, new in rows if records.current_id(db, new) in gone]


def earlier_versions(db: Database, ids: list[int]) -> list[int]:
    given = set(ids)
    return [one for one in records.with_earlier_versions(db, ids) if one not in given]


def drop_if_empty(db: Database, project_id: int | None, session: str | None) -> None:
    """Delete a project or a session that has no records, since its name is content too."""
    sql = """select id from sessions
        where (?1 is null or project_id = ?1) and (?2 is null or key = ?2)"""
    drop_empty_sessions(db, db.column(sql, [project_id, session]))
    if project_id and not session:
        schema.delete_with_dependants(db, "projects", "id", [project_id])
        db.execute("delete from project_sizes where id = ?", [project_id])


def drop_empty_sessions(db: Database, ids: list[int]) -> None:
    sql = f"""select id, key from sessions s where id {AMONG}
        and not exists (select 1 from records where session_id = s.id)"""
    empty = dict(db.execute(sql, [json.dumps(ids)]).fetchall())
    for key in empty.values():
        bury_session(db, key)
    schema.delete_with_dependants(db, "sessions", "id", empty)


def last_removal(db: Database) -> int:
    """Return the change counter at the last removal. An older live page must load again."""
    return db.counter("removal")


def is_unscrubbed(db: Database) -> bool:
    return bool(db.counter("unscrubbed"))


def set_unscrubbed(db: Database, value: bool) -> None:
    db.set_counter("unscrubbed", value)
