"""The internal routes for lessons, threads and the briefing."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from starlette.routing import Route

from backtrail.base.errors import BadInput
from backtrail.edge.billing import payer
from backtrail.llm.gateway import CATCH_UP_SHARE
from backtrail.memory.knowledge import Listed
from backtrail.model import Project, Record, parse_id
from backtrail.repo.scope import Caller
from backtrail.server.api.endpoint import Query, endpoint

MOST_THREADS = 10_000


def lessons(query: Query) -> dict[str, Any]:
    """A project's and the profile's. For all projects, each lesson once."""
    memory, project = query.memory, _project(query)
    others = [] if project else [memory.project_named(one["name"]) for one in memory.projects()]
    owners = [None, *([project] if project and project.id else others)]
    if query.arguments.get("rejected"):
        found = [one for owner in owners for one in memory.knowledge.rejected_lessons(owner)]
        return _listing(project, list(map(Listed, found)))
    owners = owners[-1:] if project else owners
    listed = {
        one.lesson.id: one for o in owners for one in memory.knowledge.listed(query.caller, o)
    }
    return _listing(project, [*listed.values()])


def markdown(query: Query) -> dict[str, Any]:
    """Without a project, the profile: no file should mix what holds in different projects."""
    project = _project(query)
    owner = project if project and project.id else None
    text = query.memory.knowledge.lessons_as_markdown(query.caller, owner)
    return {"project": project and project.name, "text": text}


def threads(query: Query) -> dict[str, Any]:
    project = _project(query)
    if project and not project.id:
        return _listing(project, [])
    return _listing(project, query.memory.knowledge.threads(query.caller, project, MOST_THREADS))


def judge(query: Query) -> dict[str, Any]:
    knowledge = query.memory.knowledge
    actions: dict[str, Callable[[Caller, list[int]], list[Record]]]
    actions = {"confirm": knowledge.confirm, "reject": knowledge.reject, "close": knowledge.close}
    actions |= {"enforce": knowledge.enforce, "relax": partial(knowledge.enforce, is_on=False)}
    ids = list(dict.fromkeys(map(parse_id, query.arguments["ids"])))
    found = actions[query.arguments["action"]](query.caller, ids)
    return {"results": [one.to_json() for one in found], "waits": query.caller.is_agent}


def backtest(query: Query) -> dict[str, Any]:
    found = map(query.memory.knowledge.backtest, map(parse_id, query.arguments["ids"]))
    results = [Listed(one).to_json() | {"backtest": outcome.to_json()} for one, outcome in found]
    return {"results": results}


def sessions(query: Query) -> dict[str, Any]:
    project = _project(query)
    found = query.memory.knowledge.sessions(project, query.arguments["limit"])
    return {"project": project and project.name, "results": list(map(vars, found))}


def why(query: Query) -> dict[str, Any]:
    path, line = query.arguments["path"], query.arguments.get("line")
    return query.memory.knowledge.why(query.caller, os.path.normpath(path), line).to_json()


def context(query: Query) -> dict[str, Any]:
    memory = query.memory
    if not (project := _project(query)):
        raise BadInput(
            "A briefing is for one project: go to its folder, or name it with --project; "
            f"{memory.home.command('projects')} lists them."
        )
    return {
        "project": project.name,
        "text": memory.knowledge.briefing(query.caller, project) if project.id else "",
        "is_recorded": bool(project.id),
        "context_tokens": memory.settings.current.context_tokens,
    }


def price(query: Query) -> dict[str, Any]:
    project, loaded = _project(query), query.memory.settings.load()
    return {
        **asdict(query.memory.knowledge.price_of_learning(query.caller, project)),
        "project": project and project.name,
        "payer": payer(vars(loaded.for_model)),
        "withheld": loaded.withheld,
        "tokens_a_day": int(loaded.settings.daily_token_budget * CATCH_UP_SHARE),
    }


def learn(query: Query) -> None:
    query.memory.knowledge.learn(query.caller, _project(query), query.arguments.get("tokens"))


def _project(query: Query) -> Project | None:
    """Return the project, or None for all. One with nothing recorded has the id 0."""
    return query.memory.scope(query.caller, query.arguments.get("project")).project


def _listing(project: Project | None, found: Sequence[Record | Listed]) -> dict[str, Any]:
    return {"project": project and project.name, "results": [one.to_json() for one in found]}


ROUTES = [
    Route(f"/internal/{function.__name__}", endpoint(function), methods=["POST"])
    for function in (
        lessons,
        markdown,
        threads,
        judge,
        backtest,
        sessions,
        why,
        context,
        price,
        learn,
    )
]
