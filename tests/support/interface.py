"""What a release promises. `scripts/python -m tests.support.interface` records this version's."""

import gzip
import json
import tempfile
from pathlib import Path

from typer.main import get_command

from backtrail import cli
from backtrail.base.errors import BadInput
from backtrail.base.rendezvous import version_at
from backtrail.curate.notes import NoteRequest
from backtrail.edge.tools import RESOURCES, TOOLS
from backtrail.model import Record
from backtrail.search.requests import FetchRequest, SearchRequest, TimelineRequest
from backtrail.server.api import public
from backtrail.server.mcp.tools import ForgetArguments
from backtrail.settings import Settings
from backtrail.store import dumping
from tests.support.memory import Memory

RELEASES = Path(__file__).parents[1] / "samples" / "releases"

_REQUESTS = {
    "search": SearchRequest,
    "timeline": TimelineRequest,
    "get_observations": FetchRequest,
    "remember": NoteRequest,
    "forget": ForgetArguments,
}
_SAMPLES = {
    "string": ["m1", "inferred"],
    "integer": [1, 1000],
    "boolean": [True],
    "array": [["m1", 2]],
}


def interface():
    """One line for each thing that a program may rely on."""
    lines = list(_commands("backtrail", get_command(cli.app)))
    lines += [f"setting {key} = {json.dumps(value)}" for key, value in vars(Settings()).items()]
    lines += [f"route {min(route.methods)} {route.path}" for route in public.ROUTES]
    lines += [f"field {name}" for name in Record(kind="note", title="", text="", at=0).to_json()]
    for tool in TOOLS:
        schema = tool["inputSchema"]
        lines.append(f"tool {tool['name']} requires {schema.get('required', [])}")
        for name, argument in schema["properties"].items():
            samples = {one: [one] for one in argument.get("enum", ())} or _SAMPLES
            lines += [
                f"tool {tool['name']} {name} {kind}"
                for kind, values in samples.items()
                if any(_accepts(tool, name, value) for value in values)
            ]
    return [*lines, *(f"resource {resource['uri']}" for resource in RESOURCES)]


def _accepts(tool, name, value):
    """A schema may name fewer types than the tool takes."""
    required = dict.fromkeys(tool["inputSchema"].get("required", []), "m1")
    try:
        _REQUESTS[tool["name"]].parse(required | {name: value})
    except BadInput:
        return False
    return True


def _commands(name, command):
    yield f"command {name}"
    for parameter in command.params:
        yield from (f"command {name} {option}" for option in parameter.opts if option[0] == "-")
    for part, subcommand in getattr(command, "commands", {}).items():
        yield from _commands(f"{name} {part}", subcommand)


def contents(memory):
    with memory.parts.store.reading() as db:
        return [record.to_json() for record in dumping.by_id(db, None)]


def record_release():
    folder = RELEASES / version_at()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "interface.txt").write_text("\n".join(interface()) + "\n")
    with tempfile.TemporaryDirectory() as scratch:
        memory = Memory(Path(scratch))
        memory.seconds_ago = 3 * 86_400
        memory.session("/home/dev/shop").turn()
        memory.distill()
        memory.remember("Mondays", project="shop", pinned=True)
        memory.remember("Tuesdays, 화요일, see [[m6]]", supersedes=[memory.records("note")[0].id])
        memory.forget(memory.remember("Forgotten", project="*").id)
        (folder / "records.json").write_text(json.dumps(contents(memory), indent=1) + "\n")
        memory.parts.store.close()
        (folder / "backtrail.db.gz").write_bytes(gzip.compress(memory.home.database.read_bytes()))


if __name__ == "__main__":
    record_release()
