"""Reading memory, and adding to it."""

from typing import Annotated, Literal

import typer
from typer import Argument, Option

from backtrail.base.errors import NotFound
from backtrail.cli.common import (
    AsJson,
    ProjectName,
    emit,
    get,
    is_agent,
    post,
    remark,
    review_notice,
)
from backtrail.cli.lessons import print_backtest
from backtrail.model import parse_place

commands = typer.Typer()


@commands.command()
def search(
    query: Annotated[
        list[str] | None, Argument(help="Leave it out to list the newest records.")
    ] = None,
    project: ProjectName = None,
    type: Annotated[str | None, Option(help="Types or kinds, such as bugfix,summary.")] = None,
    file: Annotated[str | None, Option(help="A path, its last parts, or a folder.")] = None,
    concept: Annotated[str | None, Option(help="A topic word of an observation.")] = None,
    branch: Annotated[str | None, Option(help="The branch that the work was done on.")] = None,
    session: Annotated[
        str | None, Option(help="A session's id, or its first eight characters.")
    ] = None,
    date_start: Annotated[str | None, Option(help="The first day or time.")] = None,
    date_end: Annotated[str | None, Option(help="The last day or time.")] = None,
    as_of: Annotated[str | None, Option(help="Search memory as it was on that date.")] = None,
    order_by: Annotated[str | None, Option(help="relevance, date_desc or date_asc.")] = None,
    limit: int = 20,
    offset: int = 0,
    as_json: AsJson = False,
) -> None:
    """Search memory: one line for each record."""
    what = {"query": " ".join(query or []), "type": type, "file": file, "concept": concept}
    what |= {"branch": branch, "session": session}
    when = {"dateStart": date_start, "dateEnd": date_end, "as_of": as_of}
    page = {"orderBy": order_by, "limit": limit, "offset": offset}
    emit(get("/api/search", as_json, project=project, **what, **when, **page))


@commands.command()
def timeline(
    anchor: Annotated[
        str | None, Argument(metavar="[ID]", help="Leave it out to list the history by month.")
    ] = None,
    query: Annotated[str | None, Option(help="Centre on this query's best match.")] = None,
    depth_before: int = 5,
    depth_after: int = 5,
    project: ProjectName = None,
    as_json: AsJson = False,
) -> None:
    """Show what happened before and after a record."""
    depths = {"depth_before": depth_before, "depth_after": depth_after}
    emit(get("/api/timeline", as_json, anchor=anchor, query=query, project=project, **depths))


@commands.command()
def show(
    ids: Annotated[
        list[str],
        Argument(metavar="ID...", help="An id such as m123. m123@1800 starts at that character."),
    ],
    as_json: AsJson = False,
) -> None:
    """Print records in full."""
    wanted, path = [parse_place(given)[0] for given in ids], "/api/observations/batch"
    found = post(path, {"ids": wanted})
    present = [record["id"] for record in found]
    if found:
        places = [given for given in ids if parse_place(given)[0] in present]
        emit(found if as_json else post(path, {"ids": places, "max_tokens": 10**9}, False))
    if missing := [f"m{record_id}" for record_id in wanted if record_id not in present]:
        raise NotFound(f"There is no record {', '.join(missing)}.")


@commands.command()
def remember(
    text: Annotated[list[str], Argument(metavar="TEXT", help="The note.")],
    project: ProjectName = None,
    title: Annotated[
        str | None, Option(help="By default, the title is the start of the text.")
    ] = None,
    type: Annotated[str | None, Option(help="fact, decision, preference and so on.")] = None,
    file: Annotated[
        list[str] | None, Option(metavar="PATH", help="A file that the note is about; may repeat.")
    ] = None,
    pin: Annotated[bool, Option("--pin", help="Open every session with it.")] = False,
    supersedes: Annotated[
        list[str] | None, Option(metavar="ID", help="A record that the note replaces.")
    ] = None,
    standing: Annotated[
        Literal["inferred", "verified"] | None, Option(help="List it among the lessons.")
    ] = None,
    happened_at: Annotated[
        str | None, Option(metavar="DATE", help="When it happened, if not now.")
    ] = None,
    when: Annotated[
        str | None, Option(metavar="JSON", help='When to remind the agent, as in {"on": "commit"}.')
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Save a note, word for word."""
    given = {"text": " ".join(text), "title": title, "type": type, "files": file}
    given |= {"standing": standing, "happened_at": happened_at, "when": when}
    note = post(
        "/internal/remember", {**given, "project": project, "pinned": pin, "supersedes": supersedes}
    )
    emit(note if as_json else post("/api/observations/batch", {"ids": [note["id"]]}, False))
    if note["when"] and not as_json:
        print_backtest(note, names_trigger=False)
    if is_agent() and standing == "verified" != note["standing"]:
        (remark if as_json else emit)(review_notice(f"making m{note['id']} verified"))
