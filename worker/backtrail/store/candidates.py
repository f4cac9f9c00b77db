"""What ranking needs to know of a record, without its text."""

import json
from typing import NamedTuple

from backtrail.base.typed import PLAN_OPENING
from backtrail.store.connection import Database
from backtrail.store.filters import Filters

_IS_PLAN = f"(r.role is 'plan' or (r.kind = 'prompt' and r.text glob '{PLAN_OPENING}*'))"


class Candidate(NamedTuple):
    id: int
    kind: str
    at: float
    tokens: int
    session_id: int | None
    turn_id: int | None
    approved: bool
    failed: bool
    is_plan: bool
    before: int | None  # These two are its neighbours in the session.
    after: int | None


def load_candidates(db: Database, ids: set[int], filters: Filters) -> dict[int, Candidate]:
    """Return, by id, those of these records that pass the filters."""
    where, values = filters.sql()
    sql = f"""select r.id, r.kind, coalesce(r.happened_at, r.at), r.tokens, r.session_id,
        r.turn_id, r.approved, r.failed, {_IS_PLAN},
        {_neighbour("<", "desc")}, {_neighbour(">", "asc")}
        from json_each(?) j cross join records r on r.id = j.value where {where}"""
    rows = db.conn.execute(sql, [json.dumps(list(ids)), *values])
    return {row[0]: Candidate._make(row) for row in rows}


def _neighbour(sign: str, order: str) -> str:
    """Return SQL for the next record. It looks twice, as an import may give many the same time."""
    among = "select id from records where session_id = r.session_id"
    return f"""coalesce(({among} and at = r.at and id {sign} r.id order by id {order} limit 1),
        ({among} and at {sign} r.at order by at {order}, id {order} limit 1))"""
