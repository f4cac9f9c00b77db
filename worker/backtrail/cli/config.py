"""`backtrail config`."""

import json
import sys
from typing import Annotated, Any

import typer

from backtrail.base.errors import BadInput
from backtrail.base.home import Home
from backtrail.cli.common import AsJson, emit, worker
from backtrail.launch import client

commands = typer.Typer()


@commands.command(context_settings={"ignore_unknown_options": True})
def config(
    key: Annotated[str | None, typer.Argument()] = None,
    value: Annotated[
        str | None, typer.Argument(help='The new value. "-" reads it from stdin.')
    ] = None,
    unset: Annotated[bool, typer.Option("--unset", help="Go back to the default.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the settings, show one, or change one."""
    from backtrail.settings import ROUTE_KEYS, SettingsFile, check_key  # pydantic is slow to import

    home = Home()
    file = SettingsFile(home)
    if unset and (key is None or value is not None):
        raise BadInput("--unset takes a key, and no value.")
    if key and (unset or value is not None):
        file.change({key: sys.stdin.readline().strip() if value == "-" else value})
        if key == "port" and client.stop_worker(home):
            worker(home)
    elif key:
        check_key(key)
    file.saved()  # the defaults of a file that cannot be read would pass for its values
    loaded = file.load()
    values = loaded.settings.for_display()
    if key is None:
        lines = (f"{name} = {_spelled(shown)}" for name, shown in values.items())
        emit(values if as_json else "\n".join(lines))
    elif key in values:
        shown = json.dumps(values[key]) if as_json else _spelled(values[key])
        emit(shown if as_json or (value is None and not unset) else f"{key} = {shown}")
    withheld = loaded.withheld if key in (None, *ROUTE_KEYS) else None
    for problem in filter(None, [*loaded.problems, withheld]):
        print(problem, file=sys.stderr)


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
