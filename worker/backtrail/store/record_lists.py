"""Queries over records. Filters are part of the SQL, so they apply before any limit."""

import json
from collections import defaultdict
from dataclasses import dataclass

from backtrail.model import LEARNED_KINDS, Heading, Record
from backtrail.store import full_text, records
from backtrail.store.connection import Database
from backtrail.store.file_notes import IS_OF_A_FILE
from backtrail.store.filters import CURRENT, NOT_DROPPED, OWN, Filters
from backtrail.store.records import headings

# A hook's clock and the client's differ by less.
SAME_MOMENT = 120

_ON_A_TIMELINE = f"""r.project_id is ? and r.superseded_by is null
    and +r.kind not in {("digest", *LEARNED_KINDS)}"""
_IS_FIRST = "(r.turn_id is null or r.id = (select min(id) from records where turn_id = r.turn_id))"


def by_time(
    db: Database,
    filters: Filters,
    limit: int,
    offset: int = 0,
    oldest_first: bool = False,
    match: str | None = None,
) -> list[Heading]:
    where, values = filters.sql()
    order = "r.at, r.id" if oldest_first else "r.at desc, r.id desc"
    if match:
        passing = full_text.FilteredIndex(db, filters)
        where += """ and r.id in (select rowid from records_fts
            where records_fts match ? and rowid between ? and ?)"""
        values += [
            passing.narrowed(match),
            *passing.ids_of_page(match, offset + limit, oldest_first),
        ]
    elif filters.project_id and not (filters.session_id or filters.session or filters.file):
        # The project's own index skips the other projects. What holds everywhere has none.
        page = f"""select id from (select id from records r
            where r.project_id is ? and {where} order by {order} limit ?)"""
        where = f"r.id in ({page} union all {page})"
        values = [filters.project_id, *values, offset + limit, None, *values, offset + limit]
    return headings(db, f"{where} order by {order} limit ? offset ?", [*values, limit, offset])


def passing(db: Database, ids: list[int], filters: Filters) -> list[int]:
    where, values = filters.sql()
    sql = f"select r.id from json_each(?) j cross join records r on r.id = j.value where {where}"
    return db.column(sql, [json.dumps(ids), *values])


def by_ids(db: Database, ids: list[int]) -> list[Heading]:
    found = headings(db, "r.id in (select value from json_each(?))", [json.dumps(ids)])
    position = {record_id: index for index, record_id in enumerate(ids)}
    return sorted(found, key=lambda heading: position[heading.id])


def beside(
    db: Database, anchor: Heading, project_id: int | None, count: int, later: bool
) -> list[Heading]:
    """Return the records just before or after one, oldest first."""
    sign, order = (">", "asc") if later else ("<", "desc")
    where = f"""{_ON_A_TIMELINE} and (r.at, r.id) {sign} (?, ?)
        order by r.at {order}, r.id {order} limit ?"""
    found = headings(db, where, [project_id, anchor.at, anchor.id, count])
    return found if later else found[::-1]


def next_prompt_of_user(db: Database, record: Record) -> Record | None:
    """Return the first message that the user sent in the record's session after it."""
    where = """r.session_id = ? and (r.at, r.id) > (?, ?) and +r.kind = 'prompt'
        and r.origin = 'user' and r.role is not 'rewind' and +r.superseded_by is null
        order by r.at, r.id limit 1"""
    return records.first(db, where, [record.session_id, record.at, record.id])


def count_between(db: Database, first: Heading, last: Heading) -> int:
    """Count the records that a timeline has between these two."""
    sql = f"""select count(*) from records r where {_ON_A_TIMELINE}
        and (r.at, r.id) > (?, ?) and (r.at, r.id) < (?, ?)"""
    values = [first.project_id, first.at, first.id, last.at, last.id]
    return db.number(sql, values)


def newest_of_kind(db: Database, project_id: int | None, kind: str, limit: int) -> list[Heading]:
    where = f"""r.kind = ? and r.project_id is ? and {CURRENT}
        and {NOT_DROPPED} order by r.at desc, r.id desc limit ?"""
    return headings(db, where, [kind, project_id, limit])


def recent_work(
    db: Database, project_id: int, limit: int, kind: str = "observation"
) -> list[Record]:
    """Return the latest that describe work, and none that was written beside text from outside."""
    where = f"""r.kind = ? and r.project_id = ? and +r.origin != 'outside' and +r.author is null
        and coalesce(+r.type, '') not in ('decision', 'preference', 'procedure', 'pitfall')
        and (r.kind = 'summary' or +r.made_by is not 'rules') and {CURRENT}
        order by r.at desc, r.id desc limit ?"""
    return records.select(db, where, [kind, project_id, limit])


def prompts_cited_by(db: Database, ids: list[int]) -> list[Heading]:
    where = """r.id in (select source_id from record_sources
        where record_id in (select value from json_each(?))) and +r.kind = 'prompt'"""
    return headings(db, where, [json.dumps(ids)])


def latest_talk(db: Database, project_id: int) -> list[str]:
    """Return how the project's latest prompts and replies begin."""
    sql = """select substr(text, 1, 600) from records where kind = ? and project_id = ?
        order by at desc limit 300"""
    return [row[0] for kind in ("prompt", "reply") for row in db.execute(sql, [kind, project_id])]


def last_words(db: Database, session_id: int) -> Record | None:
    """Return what the session's main agent said last, within a turn or at its end."""
    where = f"""r.session_id = ? and +r.kind = 'reply' and r.subagent is null and r.tool is null
        and not r.failed and {CURRENT} order by r.at desc, r.id desc limit 1"""
    return records.first(db, where, [session_id])


def of_teammates(db: Database, project_id: int, since: float, limit: int) -> list[Heading]:
    where = f"""r.kind = 'observation' and r.project_id = ? and r.at > ? and +r.author is not null
        and {CURRENT} order by r.at desc limit ?"""
    return headings(db, where, [project_id, since, limit])


@dataclass(frozen=True)
class Calls:
    number: int
    failed: int
    latest: list[Heading]  # oldest first
    steps: list[Heading]  # those, with what the agent said between them


def page(
    db: Database,
    filters: Filters,
    beyond: tuple[float, int] | None,
    limit: int,
    firsts_only: bool,
    oldest_first: bool = False,
) -> list[Record]:
    """Return the records past a time and id. With `firsts_only`, a turn gives only its first."""
    where, values = filters.sql()
    sign, order = (">", "asc") if oldest_first else ("<", "desc")
    if beyond:
        where, values = f"{where} and (r.at, r.id) {sign} (?, ?)", [*values, *beyond]
    if firsts_only:
        where += f" and {_IS_FIRST}"
    return records.select(
        db, f"{where} order by r.at {order}, r.id {order} limit ?", [*values, limit]
    )


def first_of_its_turn(db: Database, record_id: int) -> list[Heading]:
    where = """r.id = coalesce((select min(id) from records
        where turn_id = (select turn_id from records where id = ?1)), ?1)"""
    return headings(db, where, [record_id])


def changed_since(db: Database, change: int, filters: Filters, firsts_only: bool) -> list[int]:
    """Return the records that changed or, with `firsts_only`, the first of each one's turn."""
    where, values = filters.sql(superseded_too=True)
    first = "coalesce((select min(id) from records where turn_id = r.turn_id), r.id)"
    sql = f"""select distinct {first if firsts_only else "r.id"}
        from records r indexed by records_by_change where r.change > ? and {where}"""
    return db.column(sql, [change, *values])


def findings(db: Database, turn_id: int) -> list[Record]:
    """Return what was distilled from a turn, and what was decided in it."""
    where = """r.turn_id = ? and r.superseded_by is null
        and (+r.kind in ('observation', 'summary') or r.role in ('plan', 'refusal', 'answer'))
        order by r.id"""
    return records.select(db, where, [turn_id])


def calls(db: Database, turn_id: int, limit: int) -> Calls:
    """Return a turn's tool calls, and what its subagents answered."""
    where = "r.turn_id = ? and (+r.kind = 'tool' or (+r.kind = 'reply' and r.subagent is not null))"
    sql = f"select count(*), total(failed) from records r where {where}"
    number, failed = db.execute(sql, [turn_id]).fetchone()
    latest = records.headings(
        db, f"{where} order by r.at desc, r.id desc limit ?", [turn_id, limit]
    )
    since = latest[-1].at if number > limit else 0
    steps = sorted([*latest, *narration(db, turn_id, since)], key=lambda step: (step.at, step.id))
    return Calls(number, int(failed), latest[::-1], steps)


def narration(db: Database, turn_id: int, since: float) -> list[Heading]:
    where = "r.turn_id = ? and r.role = 'narration' and +r.at >= ? order by r.at"
    return headings(db, where, [turn_id, since])


def replaced_by(db: Database, record_id: int) -> list[Heading]:
    return records.headings(db, "r.superseded_by = ? order by r.id limit 100", [record_id])


def earlier_versions(db: Database, ids: list[int]) -> defaultdict[int, list[int]]:
    """Return what each record made untrue. A rewound turn or its own draft does not count."""
    sql = """select new.id, old.id from json_each(?) j cross join records new on new.id = j.value
        cross join records old on old.superseded_by = new.id
        where new.role is not 'rewind' and coalesce(old.turn_id != new.turn_id, true)
        order by old.at"""
    found = defaultdict(list)
    for new, old in db.conn.execute(sql, [json.dumps(ids)]):
        found[new].append(old)
    return found


def authors(db: Database) -> list[str]:
    """List the authors. It takes one step along the index for each, however much they wrote."""
    sql = """with recursive found(name) as (select ''
            union all select (select min(author) from records where author > name) from found
            where name is not null)
        select name from found where name != ''"""
    names = db.column(sql)
    return names and [OWN, *names]


def pinned(db: Database, project_id: int | None) -> list[Record]:
    """Return the pinned records that hold in the project or, without one, in any."""
    where = f"""r.pinned and {CURRENT} and coalesce(r.project_id = ?, true)
        and {NOT_DROPPED} order by r.at desc"""
    return records.select(db, where, [project_id])


def of_session(
    db: Database, session_id: int, kind: str, limit: int, oldest_first: bool = False
) -> list[Record]:
    """Return a session's last or first records that have no role, in the order of time."""
    order = "asc" if oldest_first else "desc"
    where = f"""r.session_id = ? and +r.kind = ? and r.role is null and {CURRENT}
        order by r.at {order}, r.id {order} limit ?"""
    found = records.select(db, where, [session_id, kind, limit])
    return found if oldest_first else found[::-1]


def refusals_and_answers(db: Database, session_id: int, limit: int) -> list[Record]:
    """Return the user's refusals and answers in a session, newest first."""
    where = f"""r.session_id = ? and +r.kind = 'prompt' and r.role is not null and {CURRENT}
        order by r.at desc limit ?"""
    return records.select(db, where, [session_id, limit])


def commit_calls(db: Database, session_id: int) -> list[Record]:
    """Return the session's calls that may have made a commit, the oldest first."""
    where = "r.session_id = ? and +r.kind = 'tool' and r.text like '%git%commit%]%' order by r.at"
    return records.select(db, where, [session_id])


def task_calls(db: Database, session_id: int) -> list[Record]:
    where = """r.session_id = ? and r.subagent is null
        and json_extract(r.call, '$.action') = 'tasks' and +r.superseded_by is null
        order by r.at desc limit 300"""
    return records.select(db, where, [session_id])[::-1]


def same_note(db: Database, note: Record) -> Record | None:
    """Find a current note that says the same, but for a capital, spacing and a full stop."""

    def plain(text: str) -> str:
        return " ".join((text[:1].lower() + text[1:]).split()).rstrip(".!")

    sql = f"""select id, text from records r where kind = 'note' and project_id is ?
        and superseded_by is null and +author is null
        and coalesce(standing, '') not in ('retired', 'rejected') and not {IS_OF_A_FILE}
        and length(text) between ?2 / 2 - 2 and ?2 * 2 + 2"""
    rows, wanted = db.execute(sql, [note.project_id, len(note.text)]), plain(note.text)
    return next(iter(records.get(db, [i for i, text in rows if plain(text) == wanted])), None)


def unmerged_observations(db: Database, stored_before: float, limit: int) -> list[Record]:
    """Return observations that were stored since `mark_merged` was last called."""
    where = """r.id > (select value from counters where name = 'merged_through')
        and +r.kind = 'observation' and r.stored_at < ? order by r.id limit ?"""
    return records.select(db, where, [stored_before, limit])


def mark_merged(db: Database, through: int) -> None:
    db.set_counter("merged_through", through)


def earlier_namesakes(db: Database, observation: Record) -> list[Record]:
    title = " ".join(observation.title.replace('"', " ").split()[:12])
    where = """r.id in (select rowid from records_fts where records_fts match ? and rowid < ?)
        and +r.kind = 'observation' and +r.project_id is ? and r.type is ? and r.author is null
        and +r.superseded_by is null and r.approved and not r.pinned limit 20"""
    values = [f'title: "{title}"', observation.id, observation.project_id, observation.type]
    return records.select(db, where, values)


def written_since(db: Database, session: str, at: float) -> list[Record]:
    """Return the session's records since then, and the notes that its agent may have saved."""
    where = """r.id in (select id from records
            where session_id in (select id from sessions where key = ?1) and at >= ?2
        union select id from records where kind = 'note' and at >= ?2 and origin = 'agent'
            and coalesce(project_id in (select project_id from sessions where key = ?1), true)
            and author is null)"""
    return records.select(db, where, [session, at])


def titled_near(db: Database, record: Record, title: str, seconds: float) -> list[int]:
    sql = """select id from records where project_id = ?1 and at between ?2 - ?3 and ?2 + ?3
        and title = ?4 and superseded_by is null"""
    return db.column(sql, [record.project_id, record.at, seconds, title])


def twin(db: Database, session: str, record: Record, stored_by_change: int) -> int | None:
    """Find the same message under another uid, as from claude-mem or a client without ids."""
    if record.kind == "tool" or record.role:
        return None
    sql = """select id from records where session_id in (select id from sessions where key = ?1)
        and at between ?2 - ?3 and ?2 + ?3 and +kind = ?4 and +change <= ?5
        and (text = ?6 or (tool = 'compaction' and tool = ?7))"""
    values = [session, record.at, SAME_MOMENT, record.kind, stored_by_change]
    return db.value(sql, [*values, record.text, record.tool])
