"""The Overview, and the guided first run that stands in for it while the store is empty."""

import json
import os
import subprocess
import sys
from pathlib import Path

from starlette.responses import PlainTextResponse, Response

from backtrail.base.errors import BadInput
from backtrail.base.text import count
from backtrail.edge.billing import payer
from backtrail.hosts.registry import HOSTS
from backtrail.launch import release
from backtrail.server.viewer import charts
from backtrail.server.viewer.lessons import load_tabs
from backtrail.server.viewer.pages import HEADERS, PERSON, Visit, go_to, route
from backtrail.transfer import progress
from backtrail.transfer.sources import usual_places

SESSIONS_SHOWN, THREADS_TRIED = 5, 30


def overview(visit: Visit) -> Response:
    memory, project = visit.memory, visit.project
    if visit.given.keys() - {"project", "key"}:  # The feed, with its filters, used to be here.
        return go_to("/live", **visit.given)
    if not any(size["records"] for size in memory.projects()):
        return first_run(visit)
    tabs = load_tabs(visit)
    told = [one.record for one in tabs["all"]]
    read, unread = memory.views.reading(project)
    threads = memory.knowledge.threads(PERSON, project, THREADS_TRIED)
    return visit.page(
        "overview.html",
        tabs=tabs,
        scores=[one.score for one in told],
        weeks=charts.weekly_rates(memory.views.repeats(told), read),
        unread=unread,
        payer=payer(vars(memory.settings.load().for_model)),
        threads=[thread for thread in threads if thread.standing == "open"],
        sessions=memory.conversations.latest(project, SESSIONS_SHOWN),
    )


def first_run(visit: Visit) -> Response:
    memory, status = visit.memory, visit.memory.status()
    is_priced = status["model"]["payer"] and not status["to_learn"]
    return visit.page(
        "setup.html",
        report=status,
        sources=_sources(visit),
        price=memory.knowledge.price_of_learning(PERSON, visit.project) if is_priced else None,
        new=load_tabs(visit)["new"],
    )


def _sources(visit: Visit) -> dict[str, str]:
    """Return the title of each history on this machine, by the source that `import` takes."""
    present = (name for name, path in usual_places().items() if path.exists())
    sources = {name: HOSTS[name].title if name in HOSTS else name for name in present}
    # The worker has no CLAUDE_CONFIG_DIR, but it knows those of the sessions that it has seen.
    for account in visit.memory.views.other_accounts():
        if (transcripts := Path(account, "projects")).is_dir():
            sources[str(transcripts)] = f"Claude Code in {account}"
    return sources


def import_history(visit: Visit) -> Response:
    """The command does it in a process of its own, so that hooks need not wait for the worker."""
    if (source := visit.given.get("source", "")) not in _sources(visit):
        raise BadInput(f"No history of {source[:40]!r} was found on this machine.")
    command = [*release.command("cli", Path(sys.executable)), "import", source, "--json"]
    env = os.environ | {"BACKTRAIL_HOME": str(visit.memory.home.path)}
    done = subprocess.run(command, env=env, input="", capture_output=True, encoding="utf-8")
    if not done.stdout:
        raise BadInput(f"The import failed. {done.stderr.strip()[-500:]}")
    tally = json.loads(done.stdout)
    message = " ".join([f"Imported {count(tally['added'], 'record')}.", *tally["errors"][:3]])
    return visit.answer(message, "/setup")


def import_progress(visit: Visit) -> Response:
    return PlainTextResponse(progress.of_import(visit.memory.home) or "", headers=HEADERS)


def learn(visit: Visit) -> Response:
    visit.memory.knowledge.learn(PERSON, visit.project, visit.number("tokens"))
    return visit.answer("The model has begun to read. You can leave this page.", "/setup")


ROUTES = [
    route("/", overview),
    route("/setup", first_run),
    route("/setup/import", import_history, "POST"),
    route("/setup/progress", import_progress),
    route("/setup/learn", learn, "POST"),
]
