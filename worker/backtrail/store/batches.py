"""The durable queue of work for the distiller."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from backtrail.store.connection import Database
from backtrail.store.schema import AMONG
from backtrail.store.sessions import WITH_KEYS


class State(StrEnum):
    QUEUED = "queued"  # nothing has been made of it yet
    RETRYING = "retrying"  # the model failed; rules stood in, and it will be asked again
    CATCHING_UP = "ruled"  # there was no model or budget; rules stood in until there is
    FAILED = "failed"  # the model failed too often; what the rules made stays
    DONE = "done"


CATCH_UP_SECONDS = 7 * 86_400
OVER_BUDGET = "over budget"

# Both take the horizon. An import is distilled however old it is.
_IS_WANTED = "(at >= ? or imported)"
_IS_TROUBLED = f"""state in ('retrying', '{State.CATCHING_UP}', 'failed') and {_IS_WANTED}
    and error != '{OVER_BUDGET}'"""


@dataclass(frozen=True)
class Batch:
    id: int
    turn_id: int
    first_id: int
    last_id: int
    at: float
    state: State
    attempts: int
    due_at: float
    error: str | None
    imported: int

    @property
    def is_catching_up(self) -> bool:
        return self.state == State.CATCHING_UP


def add(
    db: Database, turn_id: int, first_id: int, last_id: int, at: float, is_imported: bool
) -> int:
    """Add a batch, and return its id. An imported one is left to the importer, and not queued."""
    sql = """insert into batches (turn_id, first_id, last_id, at, imported, state)
        values (?, ?, ?, ?, ?5, iif(?5, 'done', 'queued'))"""
    return db.execute(sql, [turn_id, first_id, last_id, at, is_imported]).lastrowid or 0


def extend_last(db: Database, turn_id: int, last_id: int) -> None:
    sql = (
        "update batches set last_id = ? where id = (select max(id) from batches where turn_id = ?)"
    )
    db.execute(sql, [last_id, turn_id])


def get(db: Database, ids: list[int]) -> list[Batch]:
    sql = "select * from batches where id in (select value from json_each(?)) order by id"
    return [Batch(*row) for row in db.execute(sql, [json.dumps(ids)])]


def first_in(db: Database, state: State, due_by: float = float("inf")) -> Batch | None:
    """Return the next batch to work on.

    Live work goes in order, while catching up goes back from today, for seven days or as asked.
    """
    since, order = (_horizon(db), "at desc") if state == State.CATCHING_UP else (0, "at")
    sql = f"""select * from batches where state = ? and {_IS_WANTED} and due_at <= ?
        order by {order} limit 1"""
    row = db.execute(sql, [state, since, due_by]).fetchone()
    return Batch(*row) if row else None


def update(
    db: Database, batch: Batch, state: State, due_at: float = 0, error: str | None = None
) -> None:
    sql = "update batches set state = ?, attempts = ?, due_at = ?, error = ? where id = ?"
    db.execute(sql, [state, batch.attempts, due_at, error, batch.id])


def hurry(db: Database, failed_too: bool) -> None:
    """Make every retry due now."""
    if failed_too:
        # An import stays catching up, and so within that share of the budget.
        sql = f"""update batches
            set state = iif(imported, '{State.CATCHING_UP}', 'retrying'), attempts = 0
            where state = 'failed' and {_IS_WANTED}"""
        db.execute(sql, [_horizon(db)])
    sql = f"""update batches set due_at = 0
        where state = 'retrying' or (state = '{State.CATCHING_UP}' and {_IS_WANTED})"""
    db.execute(sql, [_horizon(db)])


def later_one_is_done(db: Database, batch: Batch) -> bool:
    sql = "select 1 from batches where turn_id = ? and id > ? and +state = 'done' and imported != 1"
    return db.has(sql, [batch.turn_id, batch.id])


def pending(db: Database) -> int:
    sql = """select (select count(*) from batches where state in ('queued', 'retrying'))
        + (select count(*) from turns where state != 'batched' and state = 'closed')"""
    return db.number(sql)


def next_retry(db: Database) -> float | None:
    sql = "select min(due_at) from batches where state = 'retrying'"
    return db.value(sql)


def failed(db: Database) -> int:
    sql = f"select count(*) from batches where state = 'failed' and {_IS_WANTED}"
    return db.number(sql, [_horizon(db)])


def trouble(db: Database) -> tuple[int, str | None]:
    """Return how many batches the model has failed on, and the latest error."""
    sql = f"select count(*), error, max(due_at) from batches where {_IS_TROUBLED}"
    number, error, _ = db.execute(sql, [_horizon(db)]).fetchone()
    return number, error


def troubled(db: Database, limit: int) -> list[Batch]:
    sql = f"select * from batches where {_IS_TROUBLED} order by at desc limit ?"
    return [Batch(*row) for row in db.execute(sql, [_horizon(db), limit])]


def ran_out_of_budget_today(db: Database) -> bool:
    midnight = datetime.combine(db.clock.today(), datetime.min.time()).timestamp()
    sql = f"select 1 from batches where state = '{State.CATCHING_UP}' and at >= ? and error = ?"
    return db.has(sql, [midnight, OVER_BUDGET])


def _horizon(db: Database) -> float:
    return db.clock.now() - CATCH_UP_SECONDS


def distill_again(db: Database, turn_ids: Iterable[int]) -> None:
    sql = f"""update batches set state = 'queued', attempts = 0, due_at = 0, error = null
        where turn_id {AMONG}"""
    db.execute(sql, [json.dumps(list(turn_ids))])


def never_distill_again(db: Database, turn_ids: Iterable[int]) -> None:
    db.execute(f"delete from batches where turn_id {AMONG}", [json.dumps(list(turn_ids))])


def for_rules_only(db: Database, sessions: Iterable[str]) -> list[int]:
    sql = f"""select id from batches where imported = 1
        and turn_id in (select id from turns where session_id in ({WITH_KEYS}))"""
    return db.column(sql, [json.dumps(list(sessions))])


def ask_model_for(db: Database, batch_ids: list[int]) -> None:
    sql = """update batches set imported = 2, state = ?, due_at = 0
        where id in (select value from json_each(?))"""
    db.execute(sql, [State.CATCHING_UP, json.dumps(batch_ids)])
