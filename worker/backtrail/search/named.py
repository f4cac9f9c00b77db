"""Records and sessions that a query names by their ids."""

import re
from dataclasses import replace

from backtrail.base.errors import BadInput, NotFound
from backtrail.model import Heading
from backtrail.search.engine import Answer, history
from backtrail.search.requests import SearchRequest
from backtrail.store import record_lists, sessions
from backtrail.store.connection import Database
from backtrail.store.filters import Filters

_ID = r"m(\d{1,18})(?:@\d+)?\b"
# Among other words, "m1" and "m64" are more often a processor and a flag.
_ID_IN_TEXT = re.compile(r"(?<![\w./-])m(\d{3,18})(?![\w/-]|\.\w)")


def records_in(db: Database, request: SearchRequest, filters: Filters) -> Answer | None:
    """List the records of any project, if the query is only their ids or a session's id."""
    query, anywhere = request.query, replace(filters, project_id=None)
    if re.fullmatch(rf"(?i)(?:{_ID}[\s,]*)+", query):
        found = _passing(db, re.findall(_ID, query.lower()), anywhere)
        page = found[request.offset :][: request.limit]
        return replace(Answer.listing(found), results=page) if found else None
    if not filters.session and (named := re.fullmatch(r"(?i)(?:session )?(\S*\d\S*)", query)):
        keys = sessions.keys_like(db, named[1]) or sessions.keys_like(db, named[1].lower())
        if len(keys) == 1 and len(keys[0]) >= sessions.SHORT_KEY:
            return history(db, request, replace(anywhere, session=keys[0]))
    return None


def cited_in(db: Database, query: str, filters: Filters) -> list[Heading]:
    return _passing(db, _ID_IN_TEXT.findall(query), filters)


def session_called(db: Database, start: str) -> str:
    keys = sessions.keys_like(db, start.strip())
    if not keys:
        raise NotFound(f"No session's id is, or begins with the eight characters, {start[:40]!r}.")
    if len(keys) > 1:
        raise BadInput(f"The session {start[:40]!r} could be {' or '.join(keys)}.")
    return keys[0]


def _passing(db: Database, digits: list[str], filters: Filters) -> list[Heading]:
    """Return the records that pass the filters. With no filter, replaced ones pass too."""
    ids = list(dict.fromkeys(map(int, digits)))
    if ids and filters != Filters():
        ids = record_lists.passing(db, ids, filters)
    return record_lists.by_ids(db, ids) if ids else []
