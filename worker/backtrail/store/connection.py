"""What every query is given."""

import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

import sqlite_utils

from backtrail.clock import Clock

Values = Sequence[Any] | Mapping[str, Any]


class Database(sqlite_utils.Database):
    """A connection, with the clock of its store and short ways to read a query's answer."""

    def __init__(self, connection: sqlite3.Connection, clock: Clock) -> None:
        super().__init__(connection, execute_plugins=False)
        self.clock = clock

    def column(self, sql: str, values: Values = ()) -> list[Any]:
        """Return the first value of each row."""
        return [row[0] for row in self.conn.execute(sql, values)]

    def value(self, sql: str, values: Values = ()) -> Any | None:
        """Return the first value of the first row, or None if there is no row."""
        row = self.conn.execute(sql, values).fetchone()
        return row[0] if row else None

    def number(self, sql: str, values: Values = ()) -> int:
        return int(self.value(sql, values) or 0)

    def has(self, sql: str, values: Values = ()) -> bool:
        """Return whether the query gives any row."""
        return self.conn.execute(sql, values).fetchone() is not None

    def counter(self, name: str) -> int:
        return self.number("select value from counters where name = ?", [name])

    def set_counter(self, name: str, value: int) -> None:
        self.conn.execute("update counters set value = ? where name = ?", [value, name])
