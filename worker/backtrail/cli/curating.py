"""Pinning, reviewing and forgetting."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.base.pace import with_time_left
from backtrail.base.text import count, headline
from backtrail.cli.common import AsJson, emit, is_agent, post, post_with_progress
from backtrail.cli.confirmation import agreed, has_yes
from backtrail.model import parse_id

commands = typer.Typer()

Id = Annotated[str, Argument(metavar="ID")]
Ids = Annotated[list[str] | None, Argument(metavar="[ID]...")]
LISTED = 15
# Approving a rejection is easy to misread, so these say what each answer does.
_PROPOSALS = {
    "to be verified": "an agent proposes to confirm it: --approve makes it verified",
    "to be rejected": "an agent proposes to drop this lesson: --approve drops it",
    "to be closed": "an agent proposes to close this thread: --approve closes it",
}


@commands.command()
def pin(record: Id, as_json: AsJson = False) -> None:
    """Open every session with this record."""
    found = post("/internal/pin", {"id": record, "pinned": True})
    said = "is pinned" if found["pinned"] else "will be pinned once a person approves"
    emit(found if as_json else f"m{found['id']} {said}.")


@commands.command()
def unpin(record: Id, as_json: AsJson = False) -> None:
    """Undo a pin."""
    found = post("/internal/pin", {"id": record, "pinned": False})
    emit(found if as_json else f"m{found['id']} is not pinned.")


@commands.command()
def review(
    context: typer.Context,
    ids: Ids = None,
    approve: Annotated[
        bool, Option("--approve", help="Approve these records, so that they take effect.")
    ] = False,
    reject: Annotated[
        bool, Option("--reject", help="Refuse the change that is proposed for these records.")
    ] = False,
    restore: Annotated[
        bool, Option("--restore", help="Bring back records that an agent has forgotten.")
    ] = False,
    wrong: Annotated[
        bool, Option("--wrong", help="Never use these records in a hint again.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List what waits for your approval, and what agents have forgotten."""
    flags = {"approve": approve, "reject": reject, "restore": restore, "wrong": wrong}
    actions = [action for action, is_given in flags.items() if is_given]
    if len(actions) != bool(ids):
        raise BadInput("Give ids with one of --approve, --reject, --restore and --wrong, or none.")
    if reject and not agreed(context, _question_on_rejecting(ids or [])):
        raise typer.Abort
    found = post("/internal/review", dict.fromkeys(actions, ids), timeout=3600)
    lines = [f"{_line(record)}\n    {_request(record)}" for record in found["results"]]
    lines += [f"m{r['id']} hidden until {r['until']}: {r['title']}" for r in found["hidden"]]
    advice = f"{Home().command('review --approve ID')}, or --reject, or --restore what is hidden."
    lines = [*lines, advice] if lines else ["Nothing waits for review."]
    if wrong:
        lines = [f"No hint will cite {', '.join(ids or [])} again."]
    emit(found if as_json else "\n".join(lines))


@commands.command()
def forget(
    context: typer.Context,
    ids: Ids = None,
    session: Annotated[str | None, Option(help="Forget a whole session.")] = None,
    project: Annotated[
        str | None, Option("--project", "-p", help="Forget a whole project.")
    ] = None,
    matching: Annotated[
        str | None, Option(help="Forget every record that holds this text.")
    ] = None,
    with_sources: Annotated[
        bool, Option("--with-sources", help="Also forget records that hold the same text.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List what would go, and change nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Erase records, and the summaries made from them, from the database and its backups."""
    for name, value in (("session", session), ("project", project), ("matching", matching)):
        if value is not None and not value.strip():  # left out, it would widen what is erased
            raise BadInput(f"--{name} is empty, so nothing was forgotten.")
    request: dict[str, Any] = {"ids": ids, "session": session, "project": project}
    request |= {"matching": matching, "with_sources": with_sources}
    plan = post_with_progress("/internal/forget", {**request, "dry_run": True}, 3600, _progress)
    number = sum(len(plan[part]) for part in ("results", "derived", "hidden", "backed_up"))
    if dry_run:
        return emit(plan if as_json else _listing(plan) or "No record matches.")
    if matching and not number:
        request["confirmed"] = 0
    elif not (has_yes(context) or is_agent()):
        typer.echo(_listing(plan), err=as_json)
        if not agreed(context, f"Erase {count(number, 'record')} for good?"):
            raise typer.Abort
        request["confirmed"] = len(plan["results"])
        if plan["offered"]:
            request["with_sources"] = agreed(
                context, "Also erase the records that hold the same text?"
            )
    done = post_with_progress("/internal/forget", request, 3600, _progress)
    if matching and not number and not as_json:
        return emit("\n".join(["No record matches.", *done["remains"][:-1]]))
    return emit(done if as_json else _outcome(done))


def _progress(report: dict[str, Any]) -> str:
    if not (done := report.get("erasing")):
        return "Working…"
    return with_time_left(f"Erasing: {done['share']:.0%}", done["seconds_left"])


def _request(record: dict[str, Any]) -> str:
    asks = " and ".join(record["asks"])
    if record["approved"] and asks in _PROPOSALS:
        return f"{_PROPOSALS[asks]}, --reject leaves it as it is"
    return f"asks {asks}"


def _question_on_rejecting(ids: list[str]) -> str:
    """Return the question to ask, which names the records that rejecting would forget."""
    waiting, wanted = post("/internal/review", {})["results"], list(map(parse_id, ids))
    lost = [f"m{r['id']}" for r in waiting if r["id"] in wanted and not r["approved"]]
    forgetting = f", and forget {', '.join(lost)}" if lost else ""
    return f"Refuse what is asked for {', '.join(f'm{one}' for one in wanted)}{forgetting}?"


def _outcome(done: dict[str, Any]) -> str:
    number = count(len(done["results"]) + len(done["derived"]), "record")
    others = {"hidden": done["hidden"], "that only backups held": done["backed_up"]}
    if done["outcome"] == "hidden":
        return f"Hid {number}. They are erased in seven days, unless a person restores them."
    also = "".join(f", and {len(found):,} {where}" for where, found in others.items() if found)
    lines = [f"Erased {number}{also}."]
    if offered := " ".join(f"m{record['id']}" for record in done["offered"]):
        lines.append(
            f"Others hold some of the same text; {Home().command(f'forget {offered}')} erases them."
        )
    return "\n".join([*lines, *done["remains"]])


def _listing(plan: dict[str, Any]) -> str:
    parts = {
        "results": "To be forgotten",
        "derived": "Summaries of those, which will be erased or written again",
        "backed_up": "Only in backups, and to be erased there",
        "revived": "Earlier versions, which will be current again",
        "offered": "These hold some of the same text, and stay unless you say so",
    }
    lines = []
    for part, heading in parts.items():
        if found := plan[part]:
            lines += [f"{heading}:", *(f"  {_line(record)}" for record in found[:LISTED])]
            if len(found) > LISTED:
                lines.append(f"  and {len(found) - LISTED:,} more")
    if plan["hidden"]:
        lines.append(f"Hidden already: {', '.join(f'm{i}' for i in plan['hidden'])}")
    return "\n".join(lines)


def _line(record: dict[str, Any]) -> str:
    text = record.get("text") if record["kind"] != "thread" else None
    said = headline(text or record["title"], 600)
    said = f"[by {record['author']}] {said}" if record["author"] else said
    return f"m{record['id']} {record['created_at'][:10]} {record['type'] or record['kind']}: {said}"
