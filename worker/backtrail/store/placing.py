"""What ranking needs to know of a record, without its text."""

import json
from typing import NamedTuple

from backtrail.base.typed import PLAN_OPENING
from backtrail.store.connection import Database
from backtrail.store.filters import Filters

_IS_PLAN = f"(r.role is 'plan' or (r.kind = 'prompt' and r.text glob '{PLAN_OPENING}*'))"
_IS_MAIN_TALK = "+r.kind in ('prompt', 'reply') and r.role is null and r.subagent is null"


class Placed(NamedTuple):
    id: int
    kind: str
    at: float
    tokens: int
    session_id: int | None
    turn_id: int | None
    approved: bool
    failed: bool
    is_short_question: bool
    is_request: bool
    is_conclusion: bool
    is_plan: bool
    only_quotes: bool
    before: int | None  # its neighbours in the session
    after: int | None


def placed(db: Database, ids: list[int], filters: Filters) -> list[Placed]:
    """Those that pass the filters."""
    where, values = filters.sql()
    sql = f"""select r.id, r.kind, coalesce(r.happened_at, r.at), r.tokens, r.session_id,
        r.turn_id, r.approved, r.failed,
        case when r.kind in ('prompt', 'reply') and r.tokens < 200
            then substr(r.text, -100) glob '*[?\uff1f]*' end,
        r.kind = 'prompt' and {_IS_MAIN_TALK} and not {_IS_PLAN},
        r.kind = 'reply' and {_IS_MAIN_TALK}, {_IS_PLAN},
        r.made_by is 'rules' and r.kind != 'lesson',
        {_neighbour("<", "desc")}, {_neighbour(">", "asc")}
        from json_each(?) j cross join records r on r.id = j.value where {where}"""
    return list(map(Placed._make, db.conn.execute(sql, [json.dumps(ids), *values])))


def main_talk(db: Database, turn_ids: set[int]) -> list[int]:
    """The requests and the conclusions of these turns."""
    sql = f"""select r.id from json_each(?) j cross join records r on r.turn_id = j.value
        where {_IS_MAIN_TALK}"""
    return [row[0] for row in db.conn.execute(sql, [json.dumps(list(turn_ids))])]


def _neighbour(sign: str, order: str) -> str:
    """In two steps, since an import may give a whole session one time."""
    among = "select id from records where session_id = r.session_id"
    return f"""coalesce(({among} and at = r.at and id {sign} r.id order by id {order} limit 1),
        ({among} and at {sign} r.at order by at {order}, id {order} limit 1))"""
