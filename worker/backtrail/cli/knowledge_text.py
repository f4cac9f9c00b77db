"""Lessons and threads as a person reads them in a terminal."""

import textwrap
from collections import defaultdict
from itertools import chain, zip_longest
from typing import Any

from backtrail.base.home import Home
from backtrail.base.json_values import Json
from backtrail.base.text import count, headline
from backtrail.cli.common import columns, command_in

HEADINGS = {
    "preference": "How you want work done",
    "pitfall": "Pitfalls",
    "procedure": "Commands",
    "decision": "Decisions",
    "fact": "Facts",
}
MOST_CLOSED = 10
# After an import.
MOST_PROJECTS, MOST_SHOWN = 3, 5


def lessons(found: Json, asked_for: str | None) -> str:
    if not found["results"]:
        return (
            f"There are no lessons{_of(found)} yet. They come from what you tell the agent, and "
            f"from commands and mistakes that recur over sessions.\n{import_advice()}\n"
            f"{command_in(asked_for, 'lessons --rejected')} lists any that you rejected."
        )
    command = Home().command
    return (
        f"{_grouped(found)}\n\n"
        "Tentative: seen in one session. Inferred: drawn from your sessions. Verified: you wrote "
        "or confirmed it.\n"
        f"{command('show ID')} names a lesson's evidence.\n"
        f"{command('lessons --confirm ID')} confirms one. There are also --reject, --edit, "
        "--backtest, --enforce and --relax."
    )


def backtest(lesson: Json) -> str:
    found = lesson["backtest"]
    lines = [
        f"m{lesson['id']} {headline(lesson['text'], 600)}",
        f"  Its trigger fires {lesson['told_when']}.",
        f"  {found['text']}",
    ]
    for one in found["firings"][-MOST_SHOWN:]:
        lines.append(f"    m{one['id']} {one['created_at'][:10]} {headline(one['seen'], 140)}")
    if offer := _offer(lesson):
        lines.append(f"  {offer}")
    return "\n".join(lines)


def lesson_to_review(lesson: Json) -> str:
    tested = lesson.get("backtest")
    shown = _lesson_in_full(lesson | {"score": None, "left_out": None})
    warning = (
        "" if lesson["approved"] else "It has a command, an address or words that you did not type."
    )
    return "\n".join(
        [shown, *(_entry("", line) for line in (tested and tested["text"], warning) if line)]
    )


def rejected_lessons(found: Json, asked_for: str | None) -> str:
    if not found["results"]:
        return f"You have rejected no lesson{_of(found)}."
    return f"{_grouped(found)}\n\n{Home().command('lessons --confirm ID')} brings one back."


def threads(found: Json) -> str:
    if not found["results"]:
        return (
            f"There are no threads{_of(found)} yet. One begins with a session's first piece of "
            f"work.\n{import_advice()}"
        )
    by_standing, with_project = _by("standing", found["results"]), not found["project"]
    still_open, closed = by_standing["open"], by_standing["closed"]
    lines = [f"Open threads{_of(found)}" if still_open else f"No thread{_of(found)} is open."]
    for thread in still_open:
        fields = thread["thread"]
        parts = {"State": headline(fields["state"], 200), "To do": fields["open"]}
        parts |= {
            "Left earlier": fields["left_earlier"],
            "You then said": fields["the_user_then_said"],
        }
        lines.append(_thread(thread, with_project))
        lines += [_entry("", f"{name}: {text}") for name, text in parts.items() if text]
    if closed:
        is_cut = len(closed) > MOST_CLOSED
        lines += ["", f"Closed (the last {MOST_CLOSED} of {len(closed):,})" if is_cut else "Closed"]
        lines += [_thread(thread, with_project) for thread in closed[:MOST_CLOSED]]
    lines += ["", f"{Home().command('show ID')} prints one in full."]
    if still_open:
        lines.append(f"{Home().command('threads --close ID')} marks one as finished.")
    return "\n".join(lines)


def learned(names: list[str], lessons: list[Json], threads: list[Json], has_model: bool) -> str:
    """Describe what is known of the projects that an import added to, the largest first."""
    lessons = [one for one in lessons if one["project"] in (*names, None)]
    lessons = [one for one in lessons if one["standing"] != "tentative"]
    threads = [one for one in threads if one["project"] in names]
    where = names[0] if len(names) == 1 else count(len(names), "project")
    lines = [
        f"Backtrail now has {count(len(lessons), 'lesson')} and "
        f"{count(len(threads), 'thread')} of work for {where}."
    ]
    by_project = _by("project", lessons)
    shown = [name for name in names if by_project[name]][:MOST_PROJECTS]
    for name in (*shown, None):
        if own := by_project[name]:
            title = f"{name or 'In all projects'}: {count(len(own), 'lesson')}"
            lines += ["", f"{title}, such as" if len(own) > MOST_SHOWN else title]
            lines += map(_lesson, _best(own))
    scope = names[0] if len(names) == 1 else "*"
    lines.append("")
    if lessons:
        lines.append(f"{command_in(scope, 'lessons')} lists them all, to confirm or reject.")
    if threads:
        lines.append(f"{command_in(scope, 'threads')} shows where the work stands.")
    if has_model:
        lines.append(f"{command_in(scope, 'learn')} has the model find more; it names the price.")
    return "\n".join(lines)


def import_advice() -> str:
    return f"{Home().command('import SOURCE')} adds your past sessions; see its --help."


def _best(found: list[Json]) -> list[Json]:
    """Pick a few of each type, since commands recur most and would crowd out the rest."""
    ranks = zip_longest(*_by_heading(found).values())
    best = list(filter(None, chain.from_iterable(ranks)))[:MOST_SHOWN]
    return [one for group in _by_heading(best).values() for one in group]


def _grouped(found: Json) -> str:
    by_project, blocks = _by("project", found["results"]), []
    for name in sorted(by_project, key=lambda name: name is None):
        title = f"{name or 'In all projects'}: {count(len(by_project[name]), 'lesson')}"
        blocks.append(f"── {title}")
        for heading, group in _by_heading(by_project[name]).items():
            blocks.append("\n".join([heading, *map(_lesson_in_full, group)]))
    return "\n\n".join(blocks)


def _by_heading(found: list[Json]) -> dict[str, list[Json]]:
    groups: dict[str, list[Json]] = {heading: [] for heading in HEADINGS.values()}
    for lesson in found:
        groups[HEADINGS.get(lesson["type"], HEADINGS["fact"])].append(lesson)
    return {heading: group for heading, group in groups.items() if group}


def _by(field: str, found: list[Json]) -> defaultdict[Any, list[Json]]:
    groups = defaultdict(list)
    for record in found:
        groups[record[field]].append(record)
    return groups


def _lesson_in_full(lesson: Json) -> str:
    score, verb = lesson["score"], "Enforced" if lesson["enforced"] else "Told"
    is_quoted = lesson["quote"] and lesson["quote"] != lesson["text"]
    details = [
        lesson["reason"] and f"Why: {headline(lesson['reason'], 300)}",
        is_quoted and f'You said: "{headline(lesson["quote"], 160)}"',
        lesson["when"] and f"{verb} {lesson['told_when']}.",
        score and score["told"] and f"Score: {score['text']}.",
        score and score["said_again"] and _offer(lesson),
        lesson["left_out"] and f"Not in the briefing: {lesson['left_out']}.",
    ]
    return "\n".join([_lesson(lesson), *(_entry("", detail) for detail in details if detail)])


def _offer(lesson: Json) -> str:
    if lesson["enforced"] or not lesson["can_be_enforced"]:
        return ""
    command = Home().command(f"lessons --enforce m{lesson['id']}")
    return f"{command} holds the agent to it."


def _lesson(lesson: Json) -> str:
    day = (lesson["happened_at"] or lesson["created_at"])[:10]
    remarks = [
        lesson["standing"],
        f"{count(lesson['sessions'], 'session')}, last {day}"
        if lesson["sessions"]
        else f"noted {day}",
        lesson["pinned"] and "pinned",
        lesson["files"] and f"for {', '.join(lesson['files'][:3])}",
        *(f"conflicts with m{other}" for other in lesson["conflicts_with"]),
    ]
    said = headline(lesson["text"], 600)
    return _entry(f"m{lesson['id']}", f"{said} ({', '.join(filter(None, remarks))})")


def _thread(thread: Json, with_project: bool) -> str:
    project = f"[{thread['project']}] " if with_project else ""
    evidence = f"{count(thread['sessions'] or 1, 'session')}, last {thread['created_at'][:10]}"
    return _entry(f"m{thread['id']}", f"{project}{thread['title']} ({evidence})")


def _entry(citation: str, text: str) -> str:
    """Wrapped only on a terminal, so that grep finds a whole entry."""
    margin = f"  {citation:<7} "
    if not (width := columns()):
        return margin + text
    return textwrap.fill(
        text,
        width,
        initial_indent=margin,
        subsequent_indent=" " * len(margin),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _of(found: Json) -> str:
    return f" of {found['project']}" if found["project"] else ""
