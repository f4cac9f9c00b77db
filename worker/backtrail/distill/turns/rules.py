"""The distiller that needs no model. It states what the records show, and quotes the rest."""

import re
from collections.abc import Iterable, Iterator

from backtrail.activity.runs import Fault, faults, run_of
from backtrail.activity.tasks import open_tasks
from backtrail.base.prose import gist, sentences
from backtrail.base.text import count, headline
from backtrail.distill.turns.result import Distilled, Observation
from backtrail.distill.turns.work import Work
from backtrail.model import Record, Summary

MOST_OF_A_SORT = 3

# What a sentence must look like to be kept in its author's words.
_STATEMENTS = [
    (
        "prompt",
        "preference",
        r"^(?:no, |and |also,? )?(?:please |we |i )?(?:always|never(?! mind)|prefer)\b"
        r"|\bfrom now on\b|^(?:going forward|in (?:the )?future|remember(?: that|:))",
    ),
    (
        "prompt",
        "decision",
        r"\b(?:let's|we'll|we will) (?:use|go with|stick)\b|\b(?:we|i) decided\b",
    ),
    ("reply", "decision", r"\bI (?:chose|went with|decided|opted)\b.*\b(?:because|since|as|so)\b"),
    ("reply", "discovery", r"\b(?:root )?cause (?:is|was)\b|^root cause: \w|\bwas caused by\b"),
]
_OFFER = re.compile(
    r"(?i)^(?:next(?: steps?)?|still to do|remaining|todo)\b[,:]? \w"
    r"|\bstill (?:needs?|fails?|to do)\b|\bnot yet\b"
    r"|^(?:should|shall|do you|would you|want me)\b.*\?$"
)
_ANSWER = re.compile(r"(?i)(?:yes|yep|no|ok|okay|sure|go|do|please|both|continue|option|\d)\b")
_COMMIT = re.compile(r"(?m)^\[[^\]\n]* [0-9a-f]{7,}\] (.+)")


def distill_by_rules(work: Work) -> Distilled:
    found, here = faults(work.turn), {record.id for record in work.records}
    fixed = [f for f in found if f.passed and f.changes and f.passed.record.id in here]
    failing = [fault for fault in found if not fault.passed and work.ends_turn]
    explained = {record.id for fault in fixed for record in fault.changes}
    changes = [r for r in work.records if _changed([r]) and r.id not in explained]
    observations = [
        *list(statements(work.records))[:MOST_OF_A_SORT],
        *(_fix(fault, work) for fault in fixed[-MOST_OF_A_SORT:]),
        *([_change(changes, work)] if changes else []),
        *_commits(work.records),
        *map(_failure, failing[-MOST_OF_A_SORT:]),
    ]
    return Distilled(observations, summarize(work))


def summarize(work: Work) -> Summary:
    found, changed = faults(work.turn), _changed(work.turn)
    read = [path for record in work.turn for path in record.paths if path not in changed]
    runs = [run for run in map(run_of, work.turn) if run]
    passed = [run.shown for run in {run.program: run for run in runs}.values() if not run.failed]
    said = f"The agent said: {gist(work.reply.text)}" if work.reply else ""
    if work.reply and work.reply.failed:
        said = work.reply.text
    fixes = [
        f"{f.failure.shown} failed with {f.failure.error}, and later passed."
        for f in found
        if f.passed and f.changes
    ]
    failing = [f"{f.latest.shown} still fails: {f.latest.error}." for f in found if not f.passed]
    offers = [s for s in sentences(work.reply.text) if _OFFER.search(s)] if work.reply else []
    offers = [re.sub(r"(?i)^next(?: steps?)?: ", "", offer) for offer in offers]
    work_done = [_listing("Changed", changed), _listing("Ran", passed[-MOST_OF_A_SORT:])]
    return Summary(
        request=_request(work),
        investigated=_listing("Read", read),
        learned=" ".join([*fixes[-2:], "" if changed else said]),
        completed=" ".join([*work_done, said if changed else ""]),
        next_steps=" ".join([*failing[-2:], open_tasks(work.turn), *offers[-2:]]),
    )


def _request(work: Work) -> str:
    if not work.prompt:
        return ""
    request = headline(work.prompt.text, 300)
    if len(request) < 30 and _ANSWER.match(request) and work.earlier_reply:
        return f"{request} (in answer to: {headline(sentences(work.earlier_reply.text)[-1], 200)})"
    return request


def _fix(fault: Fault, work: Work) -> Observation:
    assert fault.passed
    files = _changed(fault.changes)
    story = (
        f"{fault.failure.shown} failed with {fault.failure.error}. "
        f"After changes to {_names(files, 8)}, {fault.passed.shown} passed."
    )
    return Observation(
        "bugfix",
        f"Fixed in {_names(files, 2)}: {fault.failure.error}",
        "\n".join([story, *_background(work)]),
        files=files,
        sources=[r.id for r in (fault.failure.record, *fault.changes, fault.passed.record)],
    )


def _failure(fault: Fault) -> Observation:
    run = fault.latest
    return Observation(
        "discovery",
        f"{run.shown} failed: {run.error}",
        f"{run.shown} had not passed again when the turn ended.",
        sources=[fault.failure.record.id, run.record.id],
    )


def _change(changes: list[Record], work: Work) -> Observation:
    files = _changed(changes)
    purpose = f" for: {work.prompt.title}" if work.prompt else ""
    return Observation(
        "change",
        f"Changed {_names([path.rpartition('/')[2] for path in files], 2)}{purpose}",
        "\n".join(_background(work)),
        files=files,
        sources=[record.id for record in changes],
    )


def _commits(batch: list[Record]) -> Iterator[Observation]:
    for run in map(run_of, batch):
        if run and "git" in run.call.command and (commit := _COMMIT.search(run.output)):
            yield Observation(
                "change", f"Committed: {commit[1]}", commit[0], sources=[run.record.id]
            )


def statements(batch: list[Record]) -> Iterator[Observation]:
    for record in batch:
        patterns = [(type_, text) for kind, type_, text in _STATEMENTS if kind == record.kind]
        for sentence in sentences(record.text) if patterns and not record.subagent else ():
            types = [type_ for type_, text in patterns if re.search(text, sentence, re.I)]
            if types and not sentence.endswith(("?", ":")):
                author = "user" if record.kind == "prompt" else "agent"
                quoted = f"The {author} said: {sentence}"
                yield Observation(types[0], headline(sentence), quoted, sources=[record.id])


def _background(work: Work) -> list[str]:
    quotes = {"Request": work.prompt, "The agent said": work.reply}
    return [f"{who}: {gist(record.text)}" for who, record in quotes.items() if record]


def _changed(calls: Iterable[Record]) -> list[str]:
    """Scratch files and plans outside the project come last."""
    paths = dict.fromkeys(use.path for call in calls for use in call.files if use.changed)
    return sorted(paths, key=lambda path: path.startswith("/"))


def _listing(verb: str, names: list[str]) -> str:
    return f"{verb} {_names(names, 6)}." if names else ""


def _names(names: list[str], most: int) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {count(len(names) - most, 'other')}" if len(names) > most else ""
    return ", ".join(names[:most]) + more
