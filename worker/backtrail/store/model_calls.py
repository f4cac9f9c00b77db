"""The account of what the model was paid."""

from dataclasses import dataclass

from backtrail.store.connection import Database


@dataclass(frozen=True)
class Usage:
    calls: int
    tokens: int
    catching_up_tokens: int


def reserve(db: Database, provider: str, catching_up: bool, input_tokens: int) -> int:
    """Book a call before it is made, so that a crash cannot hide its cost. Return its id."""
    sql = "insert into model_calls values (null, ?, ?, ?, ?, ?, 0)"
    values = [db.clock.today().isoformat(), db.clock.now(), provider, catching_up, input_tokens]
    return db.execute(sql, values).lastrowid or 0


def settle(db: Database, call_id: int, input_tokens: int, output_tokens: int) -> None:
    sql = "update model_calls set input_tokens = ?, output_tokens = ? where id = ?"
    db.execute(sql, [input_tokens, output_tokens, call_id])


def today(db: Database) -> Usage:
    sql = """select count(*), total(input_tokens + output_tokens),
        total((input_tokens + output_tokens) * catching_up) from model_calls where day = ?"""
    return Usage(*map(int, db.execute(sql, [db.clock.today().isoformat()]).fetchone()))
