"""The one line that the user sees when a session starts, with or without a worker."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from backtrail.base.files import read_state, write_object
from backtrail.base.home import Home
from backtrail.base.json_values import string
from backtrail.base.uids import stable_uid
from backtrail.edge.billing import cost_notice
from backtrail.events import spool
from backtrail.events.event import Event
from backtrail.events.pauses import Pauses
from backtrail.hosts.registry import HOSTS


def start_line(notices: list[str]) -> str:
    line = " · ".join(" ".join(notice.split()).removesuffix(".") for notice in notices)
    return f"Backtrail: {line}"


def line_due(home: Home, event: Event, line: str = "") -> str:
    """Return what this hook shows the user. `line` is the start line, if this is a start."""
    if not HOSTS[event.agent].shows_line_after_reply or event.headless or event.subagent:
        return line
    path = home.state / "lines" / stable_uid(event.session)
    with suppress(OSError):
        if line:
            write_object(path, {"line": line})
        elif event.action in ("reply", "end"):
            line = string(read_state(path).get("line"))
            path.unlink()
    return line


def paused_notice(home: Home, pause: str) -> str:
    option = "" if pause == Pauses.EVERYTHING else f" --project {shlex.quote(pause)}"
    return (
        f"paused, so nothing is recorded or recalled; {home.command('resume' + option)} ends that"
    )


def first_time_notices(
    home: Home, event: Event, env: Mapping[str, str], settings: Mapping[str, Any]
) -> list[str]:
    """Return what the user is told once, and again only when it changes."""
    notices = {"model": cost_notice(home, settings)}
    if not (home.state / "guided").exists():  # Installing only the plugin asks nothing.
        notices["setup"] = f"{home.command('setup')} learns from your past sessions"
    if advice := HOSTS[event.agent].advice(home, env):
        notices["rules"] = advice

    path = home.state / ("told-headless.json" if _may_go_unseen(event) else "told.json")
    told = read_state(path)
    news = {topic: text for topic, text in notices.items() if told.get(topic) != text}
    if news:
        write_object(path, {**told, **news})
    return list(news.values())


def missed_notices(home: Home, event: Event) -> list[str]:
    notices = spool.missed(home)
    if notices and not _may_go_unseen(event):
        spool.mark_missed_as_told(home)
    return notices


def _may_go_unseen(event: Event) -> bool:
    """Return whether nobody may see the line, in which case its notices do not count as told."""
    return event.headless or not HOSTS[event.agent].shows_messages
