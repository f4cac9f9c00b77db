"""Every command, tool, route, page and hook, on a small store and on a large one.

`scripts/python -m bench.everything SOURCE... [--keep FOLDER] [--only REGEX]` prints a Markdown
table, with the slowest first. The large store has all the sources, which are as for
`bench.importing`, and the small one has the first one's last three sessions. It prints none of
their text.
"""

import html
import itertools
import re
import shutil
import sqlite3
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import typer
from typer.main import get_command

from backtrail import cli
from backtrail.base.errors import BacktrailError
from backtrail.edge.tools import RESOURCES, TOOLS
from backtrail.launch import client
from backtrail.server import viewer
from backtrail.server.api import public
from bench.harness import bare_python, cpu_seconds, fire, machine, relay
from bench.importing import transcripts
from tests.support.payloads import repository
from tests.support.sandbox import MANIFEST, Sandbox

QUERY = "why does the test fail after a commit"
ROUNDS, SECONDS_A_ROW = 7, 2
# These need a model, a hub or vectors, or never end. The tools go through `mcp`.
NOT_TIMED = {"learn", "sync", "reindex", "serve", "mcp"}
BARE = "A bare Python"

Action = Callable[[], object]
Rows = Iterator[tuple[str, Action]]


class Store:
    """A machine with a copy of a store, whose user stands in its largest project."""

    def __init__(self, box: Sandbox, database: Path, source: Path) -> None:
        self.box, self.source = box, source
        shutil.copy(database, box.home.database)
        with closing(sqlite3.connect(box.home.database)) as db, db:
            db.execute("delete from checkouts")  # so that this machine's folder joins by its name
        self.project = max(box.cli("projects", "--json"), key=lambda one: one["records"])["name"]
        box.repo = repository(box.folder / self.project)
        box.cli("flush", "--timeout", 3600)
        with closing(sqlite3.connect(box.home.database)) as db:
            self.record, self.file = db.execute(
                """select max(r.id), path from record_files join records r on r.id = record_id
                where changed and path not like '/%' and kind = 'summary'
                    and project_id = (select id from projects where name = ?)
                group by path order by count(*) desc""",
                [self.project],
            ).fetchone()
        (box.repo / self.file).parent.mkdir(parents=True, exist_ok=True)
        (box.repo / self.file).write_text("\n")
        trigger = '{"on": "done", "changed": ["*"], "unless_ran": "make test"}'
        self.lesson = box.cli("remember", "Run the tests", "--when", trigger, "--json")["id"]

    def ask(self, path: str, body: object = None) -> Any:
        headers = client.caller_headers(str(self.box.repo), is_agent=False)
        return client.request(self.box.home.worker(), path, body, headers, 600)

    def new_note(self) -> int:
        return int(self.ask("/internal/remember", {"text": uuid.uuid4().hex})["id"])


def hooks(store: Store) -> Rows:
    box, file = store.box, {"file_path": str(store.box.repo / store.file)}
    command = {"tool_name": "Bash", "tool_input": {"command": "make test"}}
    fields: dict[str, dict[str, Any]] = {
        "SessionStart": {"source": "startup"},
        "SubagentStart": {"agent_id": "a"},
        "UserPromptSubmit": {"prompt": QUERY},
        "PreToolUse": command,
        "PostToolUse": {"tool_name": "Read", "tool_input": file},
        "PostToolUseFailure": {**command, "error": "Exit code 1\nError: no such file"},
        "Stop": {"last_assistant_message": "The test passes now."},
        "SubagentStop": {"agent_id": "a", "last_assistant_message": "I found it."},
        "PostCompact": {"compact_summary": "We mended a test."},
    }

    def in_a_new_session(event: str) -> None:
        session = box.session()
        fire(box, session.payload(event, **fields.get(event, {})), session.env)

    return ((f"Hook {event}", partial(in_a_new_session, event)) for event in MANIFEST)


def tools(store: Store, ask: Callable[..., Any]) -> Rows:
    arguments: dict[str, Callable[[], dict[str, Any]]] = {
        "search": lambda: {"query": QUERY},
        "timeline": lambda: {"anchor": store.record},
        "get_observations": lambda: {"ids": [store.record]},
        "remember": lambda: {"text": uuid.uuid4().hex},
        "forget": lambda: {"ids": [store.new_note()]},
    }

    def call(name: str) -> None:
        assert not ask("tools/call", name=name, arguments=arguments[name]())["isError"], name

    yield from ((f"Tool `{one['name']}`", partial(call, one["name"])) for one in TOOLS)
    for uri in (one["uri"] for one in RESOURCES):
        yield f"Resource `{uri}`", partial(ask, "resources/read", uri=uri)


def routes(store: Store) -> Rows:
    arguments: dict[str, dict[str, Any]] = {
        "/api/search/by-file": {"file": store.file},
        "/api/search/by-concept": {"concept": "test"},
        "/api/search/by-type": {"type": "summary"},
        "/api/timeline": {"anchor": store.record},
        "/api/observations/batch": {},
        "/api/context/recent": {},
        "/api/context/inject": {},
    }
    for route in public.ROUTES:
        query = urlencode(arguments.get(route.path, {"query": QUERY}))
        address = f"{route.path.format(id=store.record)}?{query}"
        body = {"ids": [store.record]} if "POST" in (route.methods or ()) else None
        yield f"Route `{route.path}`", partial(store.ask, address, body)
    yield "The price of `learn`", partial(store.ask, "/internal/price", {"project": "*"})


def pages(store: Store) -> Rows:
    """Follow the viewer's links. Each route counts once for each argument that a link gives it."""
    found, waiting = {"/": "/"}, ["/"]
    while waiting:
        page = store.box.request("GET", waiting.pop(0)).text
        links = re.findall(r'(?:href|hx-get)="(/[^"#]*)', page)
        searches = re.findall(r'(?s)<form action="(/\w+)" role="search".*?name="(\w+)"', page)
        links += [f"{path}?{urlencode({name: QUERY})}" for path, name in searches]
        for link in map(html.unescape, links):
            parts = urlsplit(link)
            route = next(one for one in viewer.ROUTES if one.path_regex.match(parts.path))
            names = [name for name, _ in parse_qsl(parts.query) if name != "project"]
            shape = "?".join([route.path, *names[:1]])
            if shape not in found and not shape.startswith(("/static", "/stream")):
                found[shape] = link
                waiting.append(link)
    return ((f"Page `{shape}`", partial(store.ask, link)) for shape, link in found.items())


def commands(store: Store) -> Rows:
    box, numbers = store.box, itertools.count()
    box.cli("import", store.source)  # A kept store has seen these files under another path.
    backup = box.cli("backup").strip()
    values: dict[str, Callable[[], object]] = {
        "QUERY": lambda: QUERY,
        "ID": lambda: store.record,
        "LESSON": lambda: store.lesson,
        "NOTE": store.new_note,
        "FILE": lambda: store.file,
        "TEXT": lambda: uuid.uuid4().hex,
        "NEW": lambda: box.folder / f"export-{next(numbers)}",
        "AGAIN": lambda: store.source,
        "BACKUP": lambda: backup,
    }

    def run(line: str) -> None:
        for step in line.split(", "):
            done = box.run(*(values[w]() if w in values else w for w in step.split()), "--yes")
            assert not done.returncode or step == "doctor", (step, done.stderr)

    lines = [
        *("search QUERY", "search QUERY -p *", "search", "timeline", "timeline ID", "show ID"),
        *("lessons", "lessons -p *", "lessons --backtest LESSON", "threads", "threads -p *"),
        *("context", "sessions", "why FILE", "remember TEXT", "pin ID", "unpin ID", "review"),
        *("status", "start", "projects", "config", "config hints true", "pause", "resume"),
        *("search --help", "open", "flush", "setup", "doctor", "demo", "import AGAIN"),
        *("export -o NEW", "export --format markdown -o NEW", "backup", "stop, start"),
        *("forget --matching TEXT --dry-run", "forget NOTE", "restore BACKUP", "encrypt, decrypt"),
        "install --agent gemini, uninstall",
    ]
    timed = {step.split()[0] for line in lines for step in line.split(", ")}
    assert timed | NOT_TIMED == get_command(cli.app).commands.keys()  # type: ignore[attr-defined]
    return ((f"`{line.replace(', ', '`, `')}`", partial(run, line)) for line in lines)


def build(database: Path, folders: list[Path]) -> Path:
    if not database.exists():
        with machine() as box:
            for folder in folders:
                box.cli("import", folder)
            box.cli("flush", "--timeout", 3600)
            box.cli("stop")
            database.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(box.home.database, database)
    return database


def measure(stores: list[Store], actions: list[Action]) -> list[float]:
    """Return the median CPU time on each store. The first round warms up, unless it is the last."""
    rounds: list[list[float]] = []
    began = time.monotonic()
    while len(rounds) < 2 or (len(rounds) <= ROUNDS and time.monotonic() < began + SECONDS_A_ROW):
        rounds.append([cpu_seconds(s.box, a) for s, a in zip(stores, actions, strict=True)])
        if max(rounds[-1]) > SECONDS_A_ROW:
            break
    return [median(column) for column in zip(*rounds[1:] or rounds, strict=True)]


def main(sources: list[Path], keep: Path | None = None, only: str = "") -> None:
    """`keep` is a folder in which the stores are kept for the next run."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folders = [transcripts(source, scratch) for source in sources]
        (few := scratch / "few").mkdir()
        for path in sorted(folders[0].iterdir(), key=lambda path: path.stat().st_mtime)[-3:]:
            shutil.copy2(path, few)
        stores, tables = [], []
        for name, imported in (("small", [few]), ("large", folders)):
            database = build((keep or scratch) / f"{name}.db", imported)
            box = stack.enter_context(machine(key_file="key", raw_retention_days=36_500))
            stores.append(store := Store(box, database, imported[0]))
            print(f"The {name} store has {sum(box.cli('status', '--json')['counts'].values()):,}.")
            _, ask = stack.enter_context(relay(box))
            rows = (routes(store), pages(store), tools(store, ask), hooks(store), commands(store))
            tables.append({BARE: bare_python(box), **dict(itertools.chain(*rows))})
        small, large = tables
        times = {}
        for name in (one for one in large if one in small and re.search(only, one)):
            try:
                times[name] = measure(stores, [small[name], large[name]])
                print(name, *(f"{one * 1000:.0f}" for one in times[name]), file=sys.stderr)
            except (AssertionError, BacktrailError) as error:
                print(f"{name} failed: {str(error)[:200]!r}", flush=True)
            for store in stores:
                store.box.home.worker() or store.box.start()
    print("\n| What | Small store, ms | Large store, ms | Large over small |\n|---|---|---|---|")
    for name, (few_s, many_s) in sorted(times.items(), key=lambda row: -row[1][1]):
        growth = f"{many_s / few_s:.1f}\N{MULTIPLICATION SIGN}"
        print(f"| {name} | {few_s * 1000:,.0f} | {many_s * 1000:,.0f} | {growth} |")


if __name__ == "__main__":
    typer.run(main)
