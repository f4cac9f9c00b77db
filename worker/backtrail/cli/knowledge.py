"""What Backtrail has learned: lessons, threads, and the briefing that is made of them."""

from typing import Annotated

import typer
from typer import Option

from backtrail.base.errors import BacktrailError, BadInput
from backtrail.base.home import Home
from backtrail.base.text import count, headline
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
    review_notice,
)
from backtrail.cli.confirmation import agreed

commands = typer.Typer()

# For each decision: what an agent proposes, and what a person has done.
_OUTCOMES = {
    "confirm": ("confirming", "is verified"),
    "reject": ("rejecting", "is rejected, and will be neither told nor learned again"),
    "close": ("closing", "is closed"),
}


@commands.command()
def lessons(
    project: ProjectName = None,
    confirm: Annotated[
        list[str] | None, Option(metavar="ID", help="Vouch for it; may repeat.")
    ] = None,
    reject: Annotated[
        list[str] | None, Option(metavar="ID", help="Never tell it again; may repeat.")
    ] = None,
    rejected: Annotated[bool, Option("--rejected", help="List the rejected ones.")] = False,
    markdown: Annotated[bool, Option("--markdown", help="Print them for a CLAUDE.md.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the preferences, commands, pitfalls and decisions that were learned."""
    if sum(map(bool, (confirm, reject, rejected, markdown))) > 1:
        raise BadInput("Give only one of --confirm, --reject, --rejected and --markdown.")
    if ids := confirm or reject:
        return _judge("confirm" if confirm else "reject", ids, as_json)
    if markdown:
        return _print_markdown(project, as_json)
    found = post("/internal/lessons", {"project": project, "rejected": rejected})
    describe = knowledge_text.rejected_lessons if rejected else knowledge_text.lessons
    return emit(found if as_json else describe(found, project))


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
        return _judge("close", close, as_json)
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
    """Have the model find lessons in what you typed in past sessions. It asks before it spends."""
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
    emit(
        f"The model would read {count(price['messages'], 'message')} that you typed in {where}, "
        f"and no tool's output.\nThat takes {count(price['requests'], 'request')} and about "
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


def _judge(action: str, ids: list[str], as_json: bool) -> None:
    done = post("/internal/judge", {"action": action, "ids": ids})
    proposal, outcome = _OUTCOMES[action]
    if as_json:
        emit(done)
    elif done["waits"]:
        named = ", ".join(f"m{record['id']}" for record in done["results"])
        emit(review_notice(f"{proposal} {named}"))
    else:
        for record in done["results"]:
            emit(f"m{record['id']} {outcome}: {headline(record['title'])}")


def _print_markdown(project: str | None, as_json: bool) -> None:
    """Remarks go to stderr, since the output may be appended to a file."""
    found = post("/internal/markdown", {"project": project})
    if as_json or found["text"]:
        emit(found if as_json else found["text"])
    if not found["project"]:
        remark("Without one project, only lessons that hold in all are printed.")
    elif not found["text"]:
        remark(f"There are no lessons of {found['project']} yet.")
