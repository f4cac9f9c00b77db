"""The commands `threads`, `context` and `learn`."""

from typing import Annotated

import typer
from typer import Option

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.text import count
from backtrail.cli import knowledge_text
from backtrail.cli.common import (
    AsJson,
    ProjectName,
    command_in,
    emit,
    get,
    only_a_person,
    post,
    remark,
)
from backtrail.cli.confirmation import agreed
from backtrail.cli.lessons import judge

commands = typer.Typer()


@commands.command()
def threads(
    project: ProjectName = None,
    close: Annotated[
        list[str] | None, Option(metavar="ID", help="Call it finished; may repeat.")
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


@commands.command()
def learn(context: typer.Context, project: ProjectName = None) -> None:
    """Have the model find lessons in past sessions and CLAUDE.md. It asks before it spends."""
    only_a_person("have the model read past sessions")
    home, price = Home(), post("/internal/price", {"project": project}, timeout=600)
    where = price["project"] or "all projects"
    if not price["payer"]:
        remedy = price["withheld"] or f"set one with {home.command('config provider')}."
        raise BacktrailError(f"There is no model to learn with: {remedy}")
    if not price["tokens_a_day"]:
        remedy = home.command("config daily_token_budget NUMBER")
        raise BacktrailError(f"The model may use no tokens; {remedy} allows some.")
    if not price["requests"]:
        return emit(
            f"There is nothing new for the model to read in {where}. It reads what you typed, "
            f"once, and nothing of a paused or excluded project. {knowledge_text.import_advice()}"
        )
    files = f" It would also read {', '.join(sorted({*price['files']}))}." if price["files"] else ""
    emit(
        f"The model would read {count(price['messages'], 'message')} that you typed in {where}, "
        "each with the files and commands that followed and the end of the reply, and no tool's "
        f"output.{files}\nThat takes {count(price['requests'], 'request')} and about "
        f"{price['tokens']:,} input tokens, charged to {price['payer']}, at up to "
        f"{price['tokens_a_day']:,} tokens a day."
    )
    if not agreed(context, "Go ahead, in the background?"):
        raise typer.Abort
    post("/internal/learn", {"project": project})
    emit(
        f"It has begun. {home.command('status')} shows what is left to read, and "
        f"{command_in(project, 'lessons')} what was found."
    )
    for problem in get("/internal/status")["problems"]:
        remark(problem)
    return None
