"""The commands `threads` and `context`, which show where the work stands."""

from typing import Annotated

import typer
from typer import Option

from backtrail.base.home import Home
from backtrail.base.text import count
from backtrail.cli import knowledge_text
from backtrail.cli.common import (
    AsJson,
    ProjectName,
    emit,
    post,
)
from backtrail.cli.lessons import judge

commands = typer.Typer()


@commands.command()
def threads(
    project: ProjectName = None,
    close: Annotated[
        list[str] | None, Option(metavar="ID", help="Mark a thread as finished; may repeat.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the pieces of work that span sessions, and what is left to do in each."""
    if close:
        return judge("close", close, as_json)
    found = post("/internal/threads", {"project": project})
    return emit(found if as_json else knowledge_text.threads(found))


@commands.command("context")
def print_context(project: ProjectName = None, as_json: AsJson = False) -> None:
    """Print the briefing that the next session will open with."""
    found = post("/internal/context", {"project": project})
    name, text, budget = found["project"], found["text"], found["context_tokens"]
    if as_json:
        emit({"project": name, "text": text})
    elif text:
        emit(text)
    elif not budget:
        remedy = Home().command("config context_tokens --unset")
        emit(f"Sessions are told nothing, since context_tokens is 0; {remedy} ends that.")
    elif found["is_recorded"]:
        emit(f"There is nothing to tell of {name} yet, within {count(budget, 'token')}.")
    else:
        emit(
            f"Nothing is recorded of {name} yet, so a session is told only what holds in all "
            f"projects. {knowledge_text.import_advice()}"
        )
