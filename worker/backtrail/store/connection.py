"""What every query is given."""

import sqlite3

import sqlite_utils

from backtrail.clock import Clock


class Database(sqlite_utils.Database):
    """A connection, with the clock of its store."""

    def __init__(self, connection: sqlite3.Connection, clock: Clock) -> None:
        super().__init__(connection, execute_plugins=False)
        self.clock = clock
