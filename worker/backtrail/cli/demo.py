"""A few short sessions, played through the real hooks into a scratch data folder."""

import json
import os
import signal
import sys
import tempfile
import tomllib
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import typer

from backtrail.base import git
from backtrail.base.errors import BacktrailError
from backtrail.base.files import write_object
from backtrail.base.home import Home
from backtrail.base.rendezvous import PACKAGE, ROOT
from backtrail.base.system import IS_WINDOWS
from backtrail.base.system.processes import HANGUPS
from backtrail.cli.common import emit, get, post, worker
from backtrail.hosts.claude_code.install import fire_hook
from backtrail.launch import client, release

commands = typer.Typer()

QUERY = "why were users logged out"


@commands.command()
def demo() -> None:
    """See it work, on made-up sessions. It needs no account and leaves your memories alone."""
    for ending in HANGUPS:
        signal.signal(ending, signal.default_int_handler)
    with tempfile.TemporaryDirectory(
        prefix="backtrail-demo-", ignore_cleanup_errors=IS_WINDOWS
    ) as scratch:
        home, shop = Home(Path(scratch) / "data").create(), Path(scratch) / "shop"
        write_object(home.settings, {"provider": "none", "port": 0, "vectors": False})
        shop.mkdir()
        os.chdir(shop)
        os.environ["BACKTRAIL_HOME"] = str(home.path)
        try:
            worker(home)
            _play(shop)
            _show(shop)
        finally:
            client.stop_worker(home)
            os.chdir(tempfile.gettempdir())  # Windows deletes no folder in which a process stands


def _play(shop: Path) -> None:
    script = tomllib.loads(Path(__file__).with_name("demo.toml").read_text(encoding="utf-8"))
    _heading("Playing made-up sessions through the hooks")
    git.run(str(shop), "init", "--quiet", "--template=")
    for (number, branch), turns in groupby(script["turn"], itemgetter("session", "branch")):
        emit(f"Session {number}, on {branch}")
        git.run(str(shop), "symbolic-ref", "HEAD", f"refs/heads/{branch}")
        session = f"demo-{number}"
        _fire(shop, "SessionStart", session_id=session, source="startup")
        for position, turn in enumerate(turns):
            _play_turn(shop, turn, session_id=session, prompt_id=f"{session}-{position}")
        _fire(shop, "SessionEnd", session_id=session, reason="prompt_input_exit")
        post("/internal/flush", {"timeout": 30})


def _play_turn(shop: Path, turn: dict[str, Any], **ids: str) -> None:
    emit(f"  > {turn['prompt']}")
    _fire(shop, "UserPromptSubmit", **ids, prompt=turn["prompt"])
    for call in turn["call"]:
        _change_file(shop, call["tool_input"])
        if command := call["tool_input"].get("command"):
            emit(f"    $ {command}{'   (fails)' if 'error' in call else ''}")
        _fire(shop, "PostToolUseFailure" if "error" in call else "PostToolUse", **ids, **call)
    _fire(shop, "Stop", **ids, last_assistant_message=turn["reply"])


def _change_file(shop: Path, given: dict[str, Any]) -> None:
    """Or the records would be marked as no longer fitting the code."""
    if text := given.get("content") or given.get("new_string"):
        path = shop / given["file_path"]
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")


def _show(shop: Path) -> None:
    _heading("What the next session is told")
    answer = json.loads(
        _fire(shop, "SessionStart", session_id="demo-next", source="startup") or "{}"
    )
    if "hookSpecificOutput" not in answer:
        raise BacktrailError(f"The demo recalled nothing. {answer.get('systemMessage', '')}")
    emit(answer["hookSpecificOutput"]["additionalContext"])
    _heading(f'backtrail search "{QUERY}"')
    emit(get("/api/search", as_json=False, query=QUERY, limit=5))
    _heading("What was kept of a command that printed a key")
    found = get("/api/search", query="cat .env", type="tool")["results"][0]
    emit(get(f"/api/observation/{found['id']}")["text"])
    _heading("Next")
    program = "backtrail" if ROOT == PACKAGE else Path(ROOT, "bin", Home().launcher.name)
    emit(f"To use it for real: {program} install")
    if sys.stdin.isatty() and sys.stdout.isatty():
        emit(f"The viewer is at {post('/internal/viewer-link', {})['url']}")
        with suppress(KeyboardInterrupt, EOFError):
            input("Press Enter to end the demo. ")


def _fire(shop: Path, event: str, **fields: Any) -> str:
    return fire_hook(release.newest(Home()), shop, event, **fields)


def _heading(text: str) -> None:
    typer.secho(f"\n── {text}\n", bold=True)
