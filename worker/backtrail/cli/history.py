"""Going back: `sessions` lists past sessions, and `why` finds the one behind a file or a line."""

import os
import re
import shlex
from typing import Annotated

import typer
from typer import Argument, Option

from backtrail.base.json_values import Json
from backtrail.base.text import count, headline
from backtrail.cli.common import AsJson, ProjectName, current_folder, emit, post
from backtrail.cli.knowledge_text import import_advice

commands = typer.Typer()


@commands.command()
def sessions(
    project: ProjectName = None,
    limit: Annotated[int, Option(min=1, max=10_000, help="How many sessions to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List past sessions, each with the command that resumes it."""
    found = post("/internal/sessions", {"project": project, "limit": limit})
    if as_json:
        emit(found)
    elif not found["results"]:
        emit(f"No session of {found['project'] or 'any project'} is recorded. {import_advice()}")
    else:
        emit("\n\n".join(_session(one, not found["project"]) for one in found["results"]))


@commands.command()
def why(
    place: Annotated[
        str, Argument(metavar="FILE[:LINE]", help="A file or a line, as in src/cart.py:42.")
    ],
    as_json: AsJson = False,
) -> None:
    """Show the request, the reason and the session behind a file or a line."""
    has_a_line = re.fullmatch(r"(.+?):(\d+)(?::\d+)?", place)
    path, line = (has_a_line[1], int(has_a_line[2])) if has_a_line else (place, None)
    found = post("/internal/why", {"path": os.path.join(current_folder(), path), "line": line})
    emit(found if as_json else _why(found, line))


def _session(session: Json, with_project: bool) -> str:
    minutes = session["minutes"]
    length = f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min"
    about = [
        session["started_at"][:16].replace("T", " "),
        session["project"] if with_project else "",
        session["agent"] + " (scripted)" * session["headless"],
        session["branch"],
        f"{count(session['turns'], 'turn')} in {length}",
    ]
    return f"{session['title']}\n  {' · '.join(filter(None, about))}\n  {_resume(session)}"


def _resume(session: Json) -> str:
    """Most clients find a session only in the folder in which it ran."""
    folder, command = session["folder"], session["resume"]
    if not command:
        return f"Session {session['session']}"
    is_here = not folder or os.path.realpath(folder) == os.path.realpath(current_folder())
    return str(command) if is_here else f"cd {shlex.quote(folder)} && {command}"


def _why(found: Json, line: int | None) -> str:
    lines = [f"{found['path']}:{line}  {headline(found['line'], 120)}" if line else found["path"]]
    if found["former_paths"]:
        lines.append(f"It was once {', '.join(found['former_paths'])}.")
    if commit := found["commit"]:
        lines.append(f"Commit {commit['hash'][:10]}: {commit['subject']}")
    for cause in found["results"]:
        lines += ["", f"{cause['created_at'][:10]}, edit m{cause['edit']}"]
        lines += [
            f"  Request m{one['id']}: {headline(one['text'], 400)}" for one in cause["requests"]
        ]
        if reason := cause["reason"]:
            lines.append(f"  Reason m{reason['id']}: {headline(reason['text'], 600)}")
        lines.append(f"  Session: {cause['session']['title']}\n    {_resume(cause['session'])}")
    if not found["results"]:
        subject = "this line" if line else "this file"
        lines.append(f"No recorded session changed {subject}. {import_advice()}")
    if found["more"]:
        lines += ["", f"{count(found['more'], 'earlier turn')} changed it too."]
    if found["decisions"]:
        lines += ["", "Decisions and notes on the file:"]
        lines += [f"  m{one['id']} {headline(one['text'], 300)}" for one in found["decisions"]]
    return "\n".join(lines)
