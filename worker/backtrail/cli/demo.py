"""A few short sessions, played through the real hooks into a scratch data folder."""

import json
import os
import signal
import sys
import tempfile
import threading
import tomllib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import typer

from backtrail.base import git
from backtrail.base.errors import BacktrailError
from backtrail.base.files import write_object
from backtrail.base.home import Home
from backtrail.base.json_values import Json, mapping
from backtrail.base.rendezvous import PACKAGE, ROOT
from backtrail.base.system import IS_WINDOWS
from backtrail.base.system.processes import HANGUPS
from backtrail.cli import knowledge_text
from backtrail.cli.common import emit, get, post, worker
from backtrail.hosts.claude_code.install import fire_hook
from backtrail.hosts.registry import HOSTS
from backtrail.launch import client, release

commands = typer.Typer()

QUERY = "why were users logged out"
_AS_NOBODY = (
    *("-c", "user.name=Demo", "-c", "user.email=demo@example.com"),
    *("-c", "commit.gpgSign=false", "-c", f"core.hooksPath={os.devnull}"),
)
_SETTINGS: Json = {"provider": "none", "port": 0, "vectors": False}


@commands.command()
def demo() -> None:
    """See it work, on made-up sessions. It needs no account and leaves your memories alone."""
    for ending in HANGUPS:
        signal.signal(ending, signal.default_int_handler)
    with tempfile.TemporaryDirectory(
        prefix="backtrail-demo-", ignore_cleanup_errors=IS_WINDOWS
    ) as scratch:
        home, shop = Home(Path(scratch) / "data").create(), Path(scratch) / "shop"
        write_object(home.settings, _SETTINGS)
        shop.mkdir()
        os.chdir(shop)
        os.environ["BACKTRAIL_HOME"] = str(home.path)
        for host in HOSTS.values():  # In this scratch memory, whoever runs the demo is the user.
            for mark in host.shell_marks:
                os.environ.pop(mark, None)
        try:
            worker(home)
            _run(home, shop)
        finally:
            client.stop_worker(home)
            os.chdir(tempfile.gettempdir())  # Windows deletes no folder in which a process stands


def _run(home: Home, shop: Path) -> None:
    script = tomllib.loads(Path(__file__).with_name("demo.toml").read_text(encoding="utf-8"))
    *earlier, last = (list(turns) for _, turns in groupby(script["turn"], itemgetter("session")))
    git.run(str(shop), "init", "--quiet", "--template=")
    _heading("Two made-up sessions go through the real hooks")
    for turns in earlier:
        _play(shop, turns)

    _heading("Backtrail learns from the correction")
    emit("No model is asked here. The demo plays back an answer that was recorded in advance.\n")
    _learn(home, script["answer"])
    found = [one["id"] for one in post("/internal/lessons", {})["results"] if one["quote"]]
    if not found:
        raise BacktrailError(f"The demo learned nothing. {get('/internal/status')['problems']}")
    (lesson,) = post("/internal/backtest", {"ids": found})["results"]
    emit(knowledge_text.backtest(lesson | {"can_be_enforced": False}))
    emit(f"\n$ backtrail lessons --enforce m{lesson['id']}")
    post("/internal/judge", {"action": "enforce", "ids": found})

    _heading("What the next session is told")
    emit(post("/internal/context", {})["text"])
    _heading("The next session is about to make the same mistake")
    _play(shop, last)

    _heading(f'backtrail search "{QUERY}"')
    emit(get("/api/search", as_json=False, query=QUERY, limit=2))
    _heading("What was kept of a command that printed a key")
    command = get("/api/search", query="cat .env", type="tool")["results"][0]
    emit(get(f"/api/observation/{command['id']}")["text"])
    _heading("Next")
    program = "backtrail" if ROOT == PACKAGE else Path(ROOT, "bin", Home().launcher.name)
    emit(f"To use it for real: {program} install")
    if sys.stdin.isatty() and sys.stdout.isatty():
        emit(f"The viewer is at {post('/internal/viewer-link', {})['url']}")
        with suppress(KeyboardInterrupt, EOFError):
            input("Press Enter to end the demo. ")


def _play(shop: Path, turns: list[Json]) -> None:
    session, branch = f"demo-{turns[0]['session']}", turns[0]["branch"]
    emit(f"Session {turns[0]['session']}, on {branch}")
    git.run(str(shop), "symbolic-ref", "HEAD", f"refs/heads/{branch}")
    _fire(shop, "SessionStart", session_id=session, source="startup")
    for number, turn in enumerate(turns):
        ids = {"session_id": session, "prompt_id": f"{session}-{number}"}
        emit(f"  > {turn['prompt']}")
        _fire(shop, "UserPromptSubmit", **ids, prompt=turn["prompt"])
        for call in turn["call"]:
            _play_call(shop, call | ids)
        _fire(shop, "Stop", **ids, last_assistant_message=turn["reply"])
    _fire(shop, "SessionEnd", session_id=session, reason="prompt_input_exit")
    post("/internal/flush", {"timeout": 30})
    git.run(str(shop), "add", "--all")  # The next session begins with nothing uncommitted.
    git.run(str(shop), *_AS_NOBODY, "commit", "--quiet", "--message", "Work")


def _play_call(shop: Path, call: Json) -> None:
    given = call["tool_input"]
    if command := given.get("command"):
        emit(f"    $ {command}{'   (fails)' if 'error' in call else ''}")
        if reason := _fire(shop, "PreToolUse", **call).get("permissionDecisionReason"):
            return _quote("Backtrail denies the call", reason)
    elif path := given.get("file_path"):
        emit(f"    Edit {path}")
        change_file(shop, given)
    answer = _fire(shop, "PostToolUseFailure" if "error" in call else "PostToolUse", **call)
    return _quote("Backtrail reminds the agent", answer.get("additionalContext", ""))


def change_file(shop: Path, tool_input: Json) -> None:
    if path := tool_input.get("file_path"):
        with (shop / path).open("a", encoding="utf-8") as file:
            print(tool_input["new_string"], file=file)


def _quote(label: str, told: str) -> None:
    if lines := [line for line in told.split("\n") if line.startswith(("m", "What was seen"))]:
        typer.secho(
            "\n".join([f"      {label}:", *(f"        {line}" for line in lines)]), bold=True
        )


def _learn(home: Home, answer: str) -> None:
    """Have the worker read the sessions, with a server on this machine in a model's place."""

    class Model(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            is_about_lessons = b"<lessons>" in self.rfile.read(int(self.headers["Content-Length"]))
            content = answer if is_about_lessons else '{"observations": [], "goal": ""}'
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        model = {"provider": "openai", "base_url": f"http://127.0.0.1:{server.server_port}"}
        write_object(home.settings, _SETTINGS | model | {"model": "recorded"})
        post("/internal/learn", {})
        post("/internal/flush", {"timeout": 30})
        write_object(home.settings, _SETTINGS)
        server.shutdown()


def _fire(shop: Path, event: str, **fields: Any) -> Json:
    """Return what the hook has for the agent."""
    printed = fire_hook(release.newest(Home()), shop, event, **fields)
    return mapping(json.loads(printed or "{}").get("hookSpecificOutput"))


def _heading(text: str) -> None:
    typer.secho(f"\n── {text}\n", bold=True)
