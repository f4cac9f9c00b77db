"""The `lessons` command, with which the user sees and steers what was learned."""

import json
from typing import Annotated

import typer
from typer import Option

from backtrail.base.errors import BacktrailError, BadInput
from backtrail.base.home import Home
from backtrail.base.json_values import Json
from backtrail.base.text import headline
from backtrail.cli import knowledge_text
from backtrail.cli.common import (
    AsJson,
    ProjectName,
    emit,
    get,
    post,
    remark,
    remote_terminal,
    review_notice,
)
from backtrail.hosts.registry import HOSTS

commands = typer.Typer()

# For each decision: what an agent proposes, and what a person has done.
_OUTCOMES = {
    "confirm": ("confirming", "is verified"),
    "reject": ("rejecting", "is rejected, and will be neither told nor learned again"),
    "enforce": ("enforcing", "is enforced, and holds the agent once in a turn"),
    "relax": ("relaxing", "is only a reminder"),
    "close": ("closing", "is closed"),
}
_WHEN = "\nwhen:"


def _ids(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = Option(metavar="ID", help=f"{help}; may repeat.")
    return option


@commands.command()
def lessons(
    project: ProjectName = None,
    confirm: Annotated[
        list[str] | None, _ids("Confirm a lesson, so that it is always told")
    ] = None,
    reject: Annotated[list[str] | None, _ids("Reject a lesson, so that it is never told")] = None,
    enforce: Annotated[list[str] | None, _ids("Stop the agent when it breaks a lesson")] = None,
    relax: Annotated[list[str] | None, _ids("Stop enforcing a lesson")] = None,
    backtest: Annotated[list[str] | None, _ids("Try a trigger on past sessions")] = None,
    edit: Annotated[
        str | None,
        Option(metavar="ID", help="Edit a lesson in your editor, or with --text and --when."),
    ] = None,
    text: Annotated[str | None, Option(help="With --edit: its new words.")] = None,
    when: Annotated[
        str | None, Option(metavar="JSON", help="With --edit: its new trigger, or {} for none.")
    ] = None,
    rejected: Annotated[bool, Option("--rejected", help="List the rejected lessons.")] = False,
    markdown: Annotated[
        bool, Option("--markdown", help="Print the lessons for a CLAUDE.md.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List the preferences, commands, pitfalls and decisions that were learned."""
    decisions = {"confirm": confirm, "reject": reject, "enforce": enforce, "relax": relax}
    given = decisions | {
        "backtest": backtest,
        "edit": edit,
        "rejected": rejected,
        "markdown": markdown,
    }
    if len(chosen := [name for name, value in given.items() if value]) > 1:
        raise BadInput(f"Give only one of --{' and --'.join(chosen)}.")
    if (text is not None or when is not None) and not edit:
        raise BadInput("--text and --when go with --edit ID.")
    if chosen and (ids := decisions.get(chosen[0])):
        judge(chosen[0], ids, as_json)
    elif backtest:
        found = post("/internal/backtest", {"ids": backtest})
        emit(found if as_json else "\n\n".join(map(knowledge_text.backtest, found["results"])))
    elif edit:
        _edit(edit, text, when, as_json)
    elif markdown:
        _print_markdown(project, as_json)
    else:
        found = post("/internal/lessons", {"project": project, "rejected": rejected})
        describe = knowledge_text.rejected_lessons if rejected else knowledge_text.lessons
        emit(found if as_json else describe(found, project))


def judge(action: str, ids: list[str], as_json: bool, backtests: bool = True) -> None:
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
            if action == "enforce" and backtests:
                print_backtest(record)
    for host in HOSTS.values() if action == "enforce" else ():
        if host.installer.lacks_hook_before_a_call():  # An earlier release set it up.
            command = Home().command(f"install --agent {host.name}")
            remark(f"No call can be held in {host.title} until you run {command} again.")


def print_backtest(record: Json, names_trigger: bool = True) -> None:
    (found,) = post("/internal/backtest", {"ids": [record["id"]]})["results"]
    if names_trigger:
        emit(f"Its trigger fires {found['told_when']}.")
    emit(found["backtest"]["text"])


def _edit(citation: str, text: str | None, when: str | None, as_json: bool) -> None:
    old = get(f"/api/observation/{citation}")
    if old["kind"] not in ("lesson", "note"):
        raise BadInput(f"m{old['id']} is no lesson: its kind is {old['kind']}.")
    words = "\n".join(filter(None, [old["text"], old["reason"]]))
    if text is None and when is None:
        text, when = _in_an_editor(words, old["when"])
    try:
        given = {"text": words if text is None else text, "when": when, "standing": "verified"}
        new = post("/internal/remember", given | {"supersedes": [old["id"]]})
    except BacktrailError as error:  # What was typed in an editor must not be lost.
        raise BacktrailError(
            f"{error}\nNothing was changed. You wrote:\n{text or ''}{_WHEN} {when or ''}"
        ) from None
    if as_json or not new["approved"]:
        return emit(new if as_json else review_notice(f"replacing m{old['id']}"))
    emit(f"m{new['id']} replaces m{old['id']}: {headline(new['text'], 300)}")
    if new["when"]:
        print_backtest(new)
    if old["enforced"] and new["when"]:
        command = Home().command(f"lessons --enforce m{new['id']}")
        emit(f"It has changed, so it is not enforced until you run {command}.")
    return None


def _in_an_editor(text: str, when: Json | None) -> tuple[str, str]:
    if remote_terminal.get():  # After this failure, the command runs again in the user's terminal.
        raise BacktrailError("The worker has no editor.")
    import click  # Only this needs it.

    before = f"{text}\n{_WHEN} {json.dumps(when or {}, ensure_ascii=False)}\n"
    if (after := click.edit(before, require_save=False)) in (None, before):
        raise typer.Abort
    text, found, trigger = str(after).removeprefix("\ufeff").rpartition(_WHEN)
    return (text.strip(), trigger.strip()) if found else (trigger.strip(), "{}")


def _print_markdown(project: str | None, as_json: bool) -> None:
    """Remarks go to stderr, since the output may be appended to a file."""
    found = post("/internal/markdown", {"project": project})
    if as_json or found["text"]:
        emit(found if as_json else found["text"])
    if not found["project"]:
        remark("Without one project, only lessons that hold in all are printed.")
    elif not found["text"]:
        remark(f"There are no lessons of {found['project']} yet.")
