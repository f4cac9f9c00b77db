"""All that is asked of the hub. Its tables and policies are in schema/."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from psycopg import sql

from backtrail.store.replacements import Claim
from backtrail.sync.connection import Connection, HubError, Refused

MIGRATIONS = sorted(Path(__file__).with_name("schema").glob("*.sql"))
PAGE_ROWS, PAGE_BYTES = 1000, 4_000_000
_MIGRATION_LOCK = int.from_bytes(b"backtrai")


@dataclass(frozen=True)
class Repository:
    name: str
    remotes: list[str]
    first_commit: str | None


class HubRow(NamedTuple):
    """A record, or with `new_uid` somebody's word that it was replaced."""

    position: int
    author: str
    uid: str
    body: str | None
    new_uid: str | None
    at: float | None


class Hub:
    def __init__(self, connection: Connection) -> None:
        self._ask, self.name = connection.ask, connection.address.name
        ((role, encoding),) = self._ask("select current_user::text, getdatabaseencoding()")
        self.role: str = role
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise HubError(f"The hub at {self.name} keeps text as {encoding}; use one with UTF8.")
        self._migrate()

    def find(self, repository: Repository) -> tuple[str, str | None]:
        """Return the repository's name on the hub, and its key if it is there.

        Without a grant for it, raise `Refused`.
        """
        ((name, key, is_granted),) = self._ask(
            """select called, (select key::text from backtrail.projects where name = called),
                not row_security_active('backtrail.projects')
                or exists (select from backtrail.grants where project in (called, '*'))
            from backtrail.name_of(%s, %s, %s) called""",
            [repository.name, repository.remotes, repository.first_commit],
        )
        if not is_granted:
            grant = sql.SQL("insert into backtrail.grants values ({}, {})")
            member = self._ask("select quote_ident(current_user)")[0][0]
            granting = f"`{grant.format(member, name).as_string()}`"
            if re.fullmatch(rf"{re.escape(repository.name)}-\d+", name):
                raise Refused(
                    f"The hub's {repository.name} is not the repository that you have "
                    f"({', '.join(repository.remotes) or 'no remote'}); its administrator adds "
                    f"your remote to it if yours is a fork, and otherwise runs {granting}."
                )
            raise Refused(
                f"The role {self.role} has no grant for {name} on the hub; its administrator "
                f"gives one with {granting}."
            )
        return name, key

    def enter(self, repository: Repository) -> str:
        """Put it on the hub, or add what the hub did not know of it. Gives its key."""
        key, known = None, [repository.remotes, repository.first_commit]
        while not key:  # another member may take the name meanwhile
            name, key = self.find(repository)
            if not key:
                insert = "insert into backtrail.projects (name, remotes, first_commit)"
                self._ask(f"{insert} values (%s, %s, %s) on conflict do nothing", [name, *known])
        self._ask(
            """update backtrail.projects set remotes = %s, first_commit = coalesce(first_commit, %s)
            where key = %s and remotes = '{}'""",
            [*known, key],
        )
        return key

    def after(self, key: str, position: int, erasures_only: bool) -> list[HubRow]:
        page = f"project = %s and position > %s order by position limit {PAGE_ROWS}"
        rows = self._ask(
            f"""select position, author, uid, body, new_uid, at from (
                select *, sum(octet_length(body)) over (order by position) size from (
                    (select position, author, uid, body, null new_uid, null::float8 "at"
                        from backtrail.records where (body is null or not %s) and {page})
                    union all (select position, author, old_uid, null, new_uid, at
                        from backtrail.replacements where not %s and {page})
                    order by position limit {PAGE_ROWS}) page) measured
            where coalesce(size, 0) <= {PAGE_BYTES} order by position""",
            [erasures_only, key, position] * 2,
        )
        return list(map(HubRow._make, rows))

    def number_after(self, key: str, position: int) -> int:
        sql = "select count(*) from backtrail.records where project = %s and position > %s"
        return int(self._ask(sql, [key, position])[0][0])

    def write(self, key: str, bodies: dict[str, Any]) -> dict[str, int]:
        """Write records, and return the position of each.

        A body of None erases. A record that is another's, or was erased, is left as it is and gets
        no position.
        """
        rows = self._ask(
            """insert into backtrail.records as r (project, uid, body)
            select %s, * from unnest(%b::text[], %b::text[])
            on conflict (project, uid) do update set body = excluded.body
                where r.author = current_user and r.body is not null
            returning uid, position""",
            [key, list(bodies), list(bodies.values())],
        )
        return dict(rows)

    def claim(self, key: str, claims: list[Claim]) -> dict[str, int]:
        rows = self._ask(
            """insert into backtrail.replacements (project, old_uid, new_uid, at)
            select %s, * from unnest(%s::text[], %s::text[], %s::float8[])
            on conflict do nothing returning old_uid, position""",
            [key, *([getattr(claim, name) for claim in claims] for name in ("old", "new", "at"))],
        )
        return dict(rows)

    def authors(self, key: str, uids: list[str]) -> dict[str, str]:
        """Return the author of each of these records that is not erased."""
        rows = self._ask(
            """select uid, author from backtrail.records
            where project = %s and uid = any(%s) and body is not null""",
            [key, uids],
        )
        return dict(rows)

    def has(self, key: str, uid: str, position: int) -> bool:
        found = """select 1 from backtrail.records
            where project = %s and uid = %s and position >= %s
            union all select 1 from backtrail.replacements
            where project = %s and old_uid = %s and position = %s"""
        return bool(self._ask(found, [key, uid, position] * 2))

    def is_still_there(self, key: str) -> bool:
        """Whether the project still exists, even if it is closed to this role."""
        return bool(self._ask("select backtrail.has_project(%s)", [key])[0][0])

    def _migrate(self) -> None:
        while (version := self._version()) < len(MIGRATIONS):
            script = MIGRATIONS[version].read_text(encoding="utf-8")
            try:
                self._ask(f"select pg_advisory_xact_lock({_MIGRATION_LOCK}); {script}")
            except (HubError, Refused) as error:
                with suppress(HubError):
                    if self._version() > version:  # another client was quicker
                        continue
                if isinstance(error, HubError):
                    raise
                raise HubError(
                    f"The hub at {self.name} is not {'up to date' if version else 'set up'}, and "
                    f"{self.role} may not change that; its owner must run `backtrail sync` once."
                ) from None

    def _version(self) -> int:
        if not self._ask("select to_regclass('backtrail.version')")[0][0]:
            return 0
        ((version, oldest_client),) = self._ask(
            "select schema, oldest_client from backtrail.version"
        )
        if oldest_client > len(MIGRATIONS):
            raise HubError(f"The hub at {self.name} needs a newer Backtrail; update the plugin.")
        return int(version)
