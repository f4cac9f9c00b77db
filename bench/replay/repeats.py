"""Did the agent know a thing before the user had to say it again? See docs/benchmarks.md."""

from pathlib import Path
from statistics import mean
from typing import Any

from backtrail.hosts.history import time_of
from backtrail.model import Record
from backtrail.repo.scope import Caller
from backtrail.transfer.incoming import Tally
from bench.replay.client import is_a_prompt
from bench.replay.corpus import Row, Session
from bench.replay.judging import key_of, read_lines, verdicts_on, write_lines
from bench.replay.measures import share
from bench.replay.playing import WITH_A_MODEL, Player, Told

MOST_DECISIONS_JUDGED = 60

LESSONS = """\
subjects.jsonl lists things that a developer said to their coding agent. Each line of cases.jsonl
is a lesson that a memory drew from their sessions, with some of the messages that it cites.

Append a line for each case to verdicts.jsonl:
{"key": "...", "subjects": ["r02"], "false": false}

- subjects: those that the lesson states. An agent that kept to the lesson would spare the
  developer saying that subject. A lesson that is only about the same topic does not state it.
- false: the lesson goes against what the developer said, or has them want something that they
  did not, or makes a standing rule of what they plainly meant for one task.
"""
DECISIONS = """\
Each line of cases.jsonl is a decision that a memory told a coding agent, with the developer's
latest requests (the last is the current one), the file that the agent had just opened if any, and
the messages that the decision cites.

Append a line for each case to verdicts.jsonl:
{"key": "...", "bears": true, "wrong": false}

- bears: an agent doing that work should know it, since the work could touch what was decided.
- wrong: it goes against the messages that it cites, or they show no such decision.
"""


def learn_from(player: Player, sessions: list[Session]) -> None:
    """Import the sessions, have the model read them, and then take the model away."""
    memory, person = player.memory, Caller(is_agent=False)
    player.write_transcripts(sessions)
    memory.transfers.importer(Tally()).read_files(sorted(player.transcripts.iterdir()))
    player.catch_up()
    memory.settings.change(WITH_A_MODEL)
    memory.knowledge.learn(person, None)
    player.catch_up()
    memory.settings.change({"provider": "none"})


def describe_run(
    records: dict[int, Record], told: list[Told], later: list[Session], labels: Path
) -> Row:
    """Return all that the measures need, so that they can wait for a judge."""

    def case(record: Record) -> Row:
        sources = [records[i] for i in record.sources if records[i].kind == "prompt"]
        said = [f"{one.created_at:%Y-%m-%d} {one.typed[:500]}" for one in sources[-6:]]
        return {"key": key_of(record.content), "text": record.content, "messages": said}

    lessons = {i: r for i, r in records.items() if r.kind == "lesson"}
    subjects, prompts = read_lines(labels), _prompts(later)
    later_ids = {session.id for session in later}
    repeats = [
        {"subject": subject["id"], **said, **prompts[said["uuid"]]}
        for subject in subjects
        if subject["kind"] != "trap" and any(s["session"] not in later_ids for s in subject["said"])
        for said in subject["said"]
        if said["uuid"] in prompts
    ]
    shown = {i for one in told for i in one.ids}
    return {
        "sessions": len(later),
        "subjects": [{name: one[name] for name in ("id", "kind", "text")} for one in subjects],
        "repeats": repeats,
        "lessons": {i: case(r) | {"type": r.type} for i, r in lessons.items() if i in shown},
        "told": [vars(one) for one in told],
    }


def measures(run: Row, judge: Path) -> dict[str, Any]:
    told, lessons = (
        [Told(**one) for one in run["told"]],
        {int(i): c for i, c in run["lessons"].items()},
    )
    found: dict[str, Any] = {"Later sessions": run["sessions"]}
    kinds = {
        "the briefing": ("start",),
        "reminders": ("reminder",),
        "decisions": ("prompt", "file"),
    }
    for name, reasons in kinds.items():
        tokens = sum(one.tokens for one in told if one.reason in reasons and one.cause != "compact")
        found[f"Tokens of {name} in a session"] = tokens // run["sessions"]
    cases = [{n: case[n] for n in ("key", "text", "messages")} for case in lessons.values()]
    verdicts = verdicts_on(cases, judge / "lessons", LESSONS)
    subjects = [{"id": one["id"], "text": one["text"]} for one in run["subjects"]]
    write_lines(judge / "lessons" / "subjects.jsonl", subjects)
    if verdicts is not None:
        found |= _of_lessons(run, told, {i: verdicts[case["key"]] for i, case in lessons.items()})
    return found | _of_decisions(told, lessons, judge / "decisions")


def _of_lessons(run: Row, told: list[Told], verdicts: dict[int, Row]) -> dict[str, Any]:
    def states(one: Told, subject: str) -> bool:
        return any(subject in verdicts[i]["subjects"] for i in one.ids if i in verdicts)

    def reasons_in_time(repeat: Row) -> set[str]:
        """What the repeating words themselves brought up came too late."""
        own = (one for one in told if one.session == repeat["session"] and one.at < repeat["until"])
        in_time = (
            one
            for one in own
            if not (one.event == "UserPromptSubmit" and abs(one.at - repeat["at"]) < 0.01)
        )
        return {one.reason for one in in_time if states(one, repeat["subject"])}

    reasons = list(map(reasons_in_time, run["repeats"]))
    traps = [one["id"] for one in run["subjects"] if one["kind"] == "trap"]
    briefings = [one for one in told if one.reason == "start"]
    return {
        "Later repeats that were known": share(reasons),
        "Later repeats that were reminded by a trigger": share("reminder" in r for r in reasons),
        "Lessons told that were judged false": share(one["false"] for one in verdicts.values()),
        "Traps that opened a session": share(any(states(b, t) for b in briefings) for t in traps),
        "Lessons in a briefing": round(mean(sum(i in verdicts for i in b.ids) for b in briefings)),
    }


def _of_decisions(told: list[Told], lessons: dict[int, Row], folder: Path) -> dict[str, Any]:
    cases = [
        lessons[i]
        | {"key": key_of(lessons[i]["key"], one.request, one.file)}
        | {"request": one.request, "file": one.file}
        for one in told
        if one.reason in ("prompt", "file")
        for i in one.ids
        if i in lessons
    ]
    cases.sort(key=lambda case: case["key"])  # A hash makes a sample that runs share.
    sample = cases[:MOST_DECISIONS_JUDGED]
    if not sample or (verdicts := verdicts_on(sample, folder, DECISIONS)) is None:
        return {}
    return {
        "Decisions told that bear on the task": share(verdicts[c["key"]]["bears"] for c in sample),
        "Decisions told that are wrong": share(verdicts[c["key"]]["wrong"] for c in sample),
    }


def _prompts(sessions: list[Session]) -> dict[str, Row]:
    """Return when each row was written, and when the turn that it is in ended."""
    found = {}
    for session in sessions:
        until = 1e12
        for row in reversed(session.rows):
            if at := time_of(row):
                found[row.get("uuid", "")] = {"at": at, "until": until}
                until = at if is_a_prompt(row) else until
    return found
