"""The account of what the model was paid."""

from dataclasses import dataclass

from backtrail.store.connection import Database


@dataclass(frozen=True)
class Usage:
    calls: int
    tokens: int
    budgeted_tokens: int  # These leave out what the user agreed to pay for `learn`.
    catching_up_tokens: int


def reserve(
    db: Database, provider: str, input_tokens: int, catching_up: bool, is_agreed: bool
) -> int:
    """Book a call before it is made, so that a crash cannot hide its cost. Return its id."""
    sql = "insert into model_calls values (null, ?, ?, ?, ?, ?, 0, ?)"
    when = [db.clock.today().isoformat(), db.clock.now()]
    values = [*when, provider, catching_up and not is_agreed, input_tokens, is_agreed]
    return db.execute(sql, values).lastrowid or 0


def agreed_tokens(db: Database) -> int:
    """Return what is left of the price that the user agreed to."""
    return db.counter("agreed_tokens")


def set_agreed_tokens(db: Database, tokens: int) -> None:
    db.set_counter("agreed_tokens", tokens)


def settle(db: Database, call_id: int, input_tokens: int, output_tokens: int) -> None:
    sql = "update model_calls set input_tokens = ?, output_tokens = ? where id = ?"
    db.execute(sql, [input_tokens, output_tokens, call_id])


def today(db: Database) -> Usage:
    sql = """select count(*), total(input_tokens + output_tokens),
        total((input_tokens + output_tokens) * (not was_agreed)),
        total((input_tokens + output_tokens) * catching_up) from model_calls where day = ?"""
    return Usage(*map(int, db.execute(sql, [db.clock.today().isoformat()]).fetchone()))
