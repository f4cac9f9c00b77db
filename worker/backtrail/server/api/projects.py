"""The internal routes that list, pause, rename and merge projects."""

from typing import Any

from starlette.routing import Route

from backtrail.server.api.endpoint import Query, endpoint


def projects(query: Query) -> list[dict[str, Any]]:
    return query.memory.projects()


def pause(query: Query) -> None:
    query.memory.pause(query.arguments["name"])


def rename(query: Query) -> str:
    return query.memory.rename_project(query.arguments["name"], query.arguments["new_name"])


def merge(query: Query) -> str:
    return query.memory.merge_projects(query.arguments["name"], query.arguments["into"])


ROUTES = [
    Route(f"/internal/{function.__name__}", endpoint(function), methods=["POST"])
    for function in (projects, pause, rename, merge)
]
