"""The `learn` command, which has the model read past sessions."""

import sys
import time
from contextlib import suppress

import typer

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.json_values import Json
from backtrail.base.text import count
from backtrail.cli import knowledge_text
from backtrail.cli.common import ProjectName, command_in, emit, get, only_a_person, post, remark
from backtrail.cli.confirmation import agreed, has_yes
from backtrail.cli.importing import progress_bars

commands = typer.Typer()


@commands.command()
def learn(context: typer.Context, project: ProjectName = None) -> None:
    """Have the model find lessons in past sessions and CLAUDE.md. It asks before it spends."""
    only_a_person("have the model read past sessions")
    home, price = Home(), post("/internal/price", {"project": project}, timeout=600)
    if not price["payer"]:
        remedy = price["withheld"] or f"set one with {home.command('config provider')}."
        raise BacktrailError(f"There is no model to learn with: {remedy}")
    if not price["tokens_a_day"]:
        remedy = home.command("config daily_token_budget NUMBER")
        raise BacktrailError(f"The model may use no tokens; {remedy} allows some.")
    if not price["requests"]:
        return emit(
            f"There is nothing new for the model to read in {price['project'] or 'any project'}. "
            "It reads what you typed, once, and nothing of a paused or excluded project. "
            f"{knowledge_text.import_advice()}"
        )
    emit(describe_price(price))
    if not agreed(context, "Go ahead?"):
        raise typer.Abort
    learn_and_wait(project, price, waits=sys.stderr.isatty() and not has_yes(context))
    return emit(f"{command_in(project, 'lessons')} shows what was found.")


def describe_price(price: Json) -> str:
    files = f" It would also read {', '.join(sorted({*price['files']}))}." if price["files"] else ""
    return (
        f"The model would read {count(price['messages'], 'message')} that you typed in "
        f"{price['project'] or 'all projects'}, each with the files and commands that followed and "
        f"the end of the reply. It reads no tool's output.{files}\n"
        f"That takes at most {count(price['requests'], 'request')} and {price['tokens']:,} input "
        f"tokens, charged to {price['payer']}. It runs at once, apart from the daily budget."
    )


def learn_and_wait(project: str | None, price: Json, waits: bool = True) -> None:
    post("/internal/learn", {"project": project, "tokens": price["tokens"]})
    status = get("/internal/status")
    if waits:
        emit("You can press Ctrl-C, and it goes on in the background.")
        with suppress(KeyboardInterrupt), progress_bars() as stages:
            advance = stages("Learning", status["to_learn"])
            while status["to_learn"] and not status["learning_is_stuck"]:
                time.sleep(1)
                before, status = status, get("/internal/status")
                advance(before["to_learn"] - status["to_learn"])
    if status["to_learn"]:
        emit(f"It goes on in the background. {Home().command('status')} shows what is left.")
    for problem in status["problems"]:
        remark(problem)
