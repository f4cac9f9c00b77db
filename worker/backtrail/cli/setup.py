"""The guided first run: import past sessions, learn from them, and go through what was learned."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import typer

from backtrail.base.errors import BacktrailError, BadInput
from backtrail.base.files import read_state
from backtrail.base.home import Home
from backtrail.base.json_values import Json
from backtrail.base.place import locate
from backtrail.base.rendezvous import ROOT
from backtrail.base.system import IS_WINDOWS
from backtrail.base.text import count
from backtrail.cli import knowledge_text
from backtrail.cli.common import emit, is_agent, post, remark
from backtrail.cli.confirmation import has_yes
from backtrail.cli.importing import import_source
from backtrail.cli.learning import describe_price, learn_and_wait
from backtrail.cli.lessons import judge
from backtrail.edge.billing import cost_notice, payer
from backtrail.hosts.codex.client import can_offer_codex
from backtrail.hosts.registry import HOSTS

commands = typer.Typer()

_CHOICES = {"k": "confirm", "d": "reject", "e": "enforce"}


@commands.command()
def setup(context: typer.Context) -> None:
    """Import your past sessions, learn from them, and review the lessons. Each step asks first."""
    guide(Home().create(), has_yes(context))


def guide(home: Home, yes: bool) -> None:
    """With --yes, or with nobody to ask, it imports and spends nothing, and names the commands."""
    asks = sys.stdin.isatty() and not yes and not is_agent()
    _offer_the_path(home, asks)
    _offer_following(home, asks)
    _offer_imports(home, asks)
    _offer_a_model(home, asks)
    if not asks:
        return emit(f"{home.command('setup')} goes through these in a terminal, and then learns.")
    (home.state / "guided").touch()
    project = _offer_learning(home)
    _review(post("/internal/lessons", {"project": project})["results"])
    return emit(
        f"\nThat is all. {home.command('open')} shows what Backtrail knows, and "
        f"{home.command('setup')} takes up any step that you skipped."
    )


def link_on_the_path() -> Path:
    return Path.home() / ".local" / "bin" / "backtrail"


def _offer_the_path(home: Home, asks: bool) -> None:
    link = link_on_the_path()
    if shutil.which("backtrail") or not home.launcher.exists():
        return
    if IS_WINDOWS or not asks:
        emit(f"To type plain `backtrail`, put {home.launcher.parent} on your PATH.")
        return
    if not os.path.lexists(link):
        if not typer.confirm(f"Link {link}, so that you can type plain `backtrail`?", default=True):
            return
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(home.launcher)
    if not shutil.which("backtrail"):
        emit(f'Add this line to your shell\'s profile: export PATH="{link.parent}:$PATH"')


def _offer_following(home: Home, asks: bool) -> None:
    from backtrail.settings import SettingsFile  # Pydantic is slow to import.

    settings = SettingsFile(home)
    for host in (one for one in HOSTS.values() if one.installer.is_present()):
        folders, followed = host.own_notes_folders(), settings.current.notes_folders
        if not folders or folders in followed:
            continue
        if not asks:
            command = home.command(
                f"config notes_folders {shlex.quote(json.dumps([*followed, folders]))}"
            )
            emit(f"To follow {host.title}'s own memory: {command}")
        elif typer.confirm(f"Let every agent search {host.title}'s own memory?", default=True):
            settings.change({"notes_folders": [*followed, folders]})


def _offer_imports(home: Home, asks: bool) -> None:
    """Always ask, even with --yes, since a transcript may hold what its owner would not keep."""
    from backtrail.transfer.sources import usual_places

    titles = {name: host.title for name, host in HOSTS.items()}
    present = (name for name, path in usual_places().items() if path.exists())
    found = {name: f"your past sessions from {titles.get(name, name)}" for name in present}
    if (place := locate(os.getcwd())).in_git and place.root != ROOT:
        found["git"] = "this repository's commits"
        notes = (Path(place.worktree, name) for name in ("CLAUDE.md", "AGENTS.md"))
        found |= {str(path): path.name for path in notes if path.exists()}
    for source, what in found.items():
        if not asks:
            emit(f"To import {what}: {home.command(f'import {shlex.quote(source)}')}")
        elif typer.confirm(f"Import {what}? That calls no model.", default=True):
            try:
                import_source(source)
            except BadInput as error:
                emit(str(error))


def _offer_a_model(home: Home, asks: bool) -> None:
    from backtrail.settings import SettingsFile  # Pydantic is slow to import.

    if payer(saved := read_state(home.settings)):
        return
    emit("\nWithout a model, Backtrail only quotes your orders and counts commands.")
    is_half_set_up = any(saved.get(key) for key in ("base_url", "model"))
    if not is_half_set_up and can_offer_codex():
        chosen = {"provider": "codex-cli"}
        if not asks:
            emit(f"To use your Codex account: {home.command('config provider codex-cli')}")
            return
        emit(f"With Codex as its model, {cost_notice(home, saved | chosen)}.")
        if typer.confirm("Use Codex?", default=False):
            SettingsFile(home).change(chosen)
            return
    emit(f"{home.command('config provider NAME')} sets one.")


def _offer_learning(home: Home) -> str | None:
    """Offer the project that the user stands in, or else all. Return the one that was meant."""
    project, price = None, post("/internal/price", {}, timeout=600)
    if not price["messages"]:
        project, price = "*", post("/internal/price", {"project": "*"}, timeout=600)
    if price["payer"] and price["tokens_a_day"] and price["requests"]:
        emit(f"\nNow the model can find what you keep having to say. {describe_price(price)}")
        if typer.confirm("Go ahead?", default=False):
            learn_and_wait(project, price)
    return project


def _review(found: list[Json]) -> None:
    """Counted commands and decisions are left out, since they give the agent no order."""
    found = [one for one in found if one["quote"] and one["type"] != "decision"]
    found = [one for one in found if one["standing"] != "verified"]
    found.sort(key=lambda lesson: -(lesson["sessions"] or 0))
    question = f"\nGo through {count(len(found), 'lesson')}, the most repeated first?"
    if not found or not typer.confirm(question, default=True):
        return
    emit("A lesson that you keep opens every session. One that you skip stays as it is.")
    for number, lesson in enumerate(found, 1):
        if lesson["when"]:
            (lesson,) = post("/internal/backtest", {"ids": [lesson["id"]]})["results"]
        emit(f"\n{number} of {len(found)}, in {lesson['project'] or 'all projects'}")
        emit(knowledge_text.lesson_to_review(lesson))
        if (choice := _ask_about(lesson)) == "q":
            return
        try:
            if choice in _CHOICES:
                judge(_CHOICES[choice], [str(lesson["id"])], as_json=False, backtests=False)
        except BacktrailError as error:  # The model may have revised it meanwhile.
            remark(str(error))


def _ask_about(lesson: Json) -> str:
    options = ["keep", "drop", *(["enforce"] if lesson["can_be_enforced"] else []), "skip", "quit"]
    question = ", ".join(f"[{option[0]}]{option[1:]}" for option in options)
    while True:
        answer = str(typer.prompt(question, default="skip")).strip().lower()
        if answer and any(option.startswith(answer) for option in options):
            return answer[0]
