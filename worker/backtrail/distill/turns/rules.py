"""The distiller that needs no model. It states what the records show, and quotes the rest."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from backtrail.activity.cures import cure_of
from backtrail.activity.faults import Fault, faults_in, still_failing
from backtrail.activity.runs import run_of
from backtrail.activity.tasks import open_tasks
from backtrail.base.prose import gist, sentences
from backtrail.base.system.paths import is_absolute
from backtrail.base.text import ERROR_LINE, count, headline
from backtrail.distill.turns.result import Distilled, Observation
from backtrail.distill.turns.statements import statements
from backtrail.distill.turns.subject import commit_in, subject_of
from backtrail.distill.turns.work import Work
from backtrail.model import Record, Summary

MOST_OF_A_SORT = 3
# A decision told in a turn that changed more files than this is about none in particular.
FEW_FILES = 2

_OFFER = re.compile(
    r"(?i)^(?:next(?: steps?)?|still to do|remaining|todo)[,:] \w"
    # "Not yet" and "still" are more often about how the code works than about what is left.
    r"|^(?:I|we)(?: still need to| have(?:n't| not) (?:yet|\w+ .* yet))\b.*\.$"
    r"|^(?!.*\b(?:if|when|once)\b).*\b(?:tests?|specs?|build|lint) still fails?\b.*\.$"
    r"|^(?:should|shall|do you|would you|want me)\b.*\?$"
)


def distill_by_rules(work: Work) -> Distilled:
    found, here = faults_in(work.turn), {record.id for record in work.records}
    fixed = [f for f in _fixed(found) if f.proof and f.proof.record.id in here]
    explained = {record.id for fault in fixed for record in fault.steps}
    changes = [r for r in work.records if _changed([r]) and r.id not in explained]
    failing = [f for f in still_failing(found, work.turn) if work.ends_turn and not f.steps]
    said = list({one.title: one for one in statements(work.records)}.values())
    observations = [
        *(_with_its_edits(one, work) for one in said[:MOST_OF_A_SORT]),
        *(_fix(fault, work) for fault in fixed[-MOST_OF_A_SORT:]),
        *list(_other_ways(found, here))[-MOST_OF_A_SORT:],
        *([_change(changes, work)] if changes else []),
        *_commits(work.records),
        *map(_failure, failing[-MOST_OF_A_SORT:]),
    ]
    return Distilled(observations, summarize(work))


def summarize(work: Work) -> Summary:
    found, changed = faults_in(work.turn), _changed(work.turn)
    read = [path for record in work.turn for path in record.paths if path not in changed]
    runs = [run for run in map(run_of, work.turn) if run]
    passed = [run.shown for run in {run.program: run for run in runs}.values() if run.passed]
    subject = subject_of(work)
    if not (subject or changed or found or open_tasks(work.turn)):
        return Summary()
    said = f"The agent said: {gist(work.reply.text)}" if work.reply else ""
    if work.reply and work.reply.failed:
        said = work.reply.text
    fixes = [f"{f.failure.shown} failed with {_error(f)}, and later passed." for f in _fixed(found)]
    failing = list(map(_as_it_was_left, still_failing(found, work.turn)))
    offers = [s for s in sentences(work.reply.text) if _OFFER.search(s)] if work.reply else []
    offers = [re.sub(r"(?i)^next(?: steps?)?: ", "", offer) for offer in offers]
    work_done = [_listing("Changed", changed), _listing("Ran", passed[-MOST_OF_A_SORT:])]
    return Summary(
        request=subject,
        investigated=_listing("Read", read),
        learned=" ".join([*fixes[-2:], "" if changed else said]),
        completed=" ".join([*work_done, said if changed else ""]),
        next_steps=" ".join([*failing[-2:], open_tasks(work.turn), *offers[-2:]]),
    )


def _fixed(found: list[Fault]) -> list[Fault]:
    """One for each failed run, of those that edits mended."""
    mended = [f for f in found if f.proof and _changed(f.steps) and not f.error.is_vague]
    return list({f.failure.record.id: f for f in reversed(mended)}.values())[::-1]


def _fix(fault: Fault, work: Work) -> Observation:
    assert fault.proof
    cure = cure_of(fault)
    steps = [cure.step] if cure and cure.hunk else fault.steps
    files = _changed(steps)
    how = cure.words if cure else f"changes to {_names(files, 8)}"
    story = f"{fault.failure.shown} failed with {_error(fault)}. That went away after {how}."
    return Observation(
        "bugfix",
        f"Fixed in {_names([path.rpartition('/')[2] for path in files], 2)}: {_error(fault)}",
        "\n".join([story, *_background(work)]),
        files=files,
        sources=[r.id for r in (fault.failure.record, *steps, fault.proof.record)],
    )


def _other_ways(found: list[Fault], here: set[int]) -> Iterator[Observation]:
    for fault in {f.failure.record.id: f for f in reversed(found) if f.other_way}.values():
        if (cure := cure_of(fault)) and cure.step.id in here and not fault.proof:
            yield Observation(
                "discovery",
                headline(f"{fault.failure.shown} fails; it works by {cure.words}", 200),
                f"{fault.failure.shown} failed with {_error(fault)}. It worked by {cure.words}.",
                sources=[fault.failure.record.id, cure.step.id],
            )


def _failure(fault: Fault) -> Observation:
    run = fault.failure
    return Observation(
        "discovery",
        f"{run.shown} failed: {_error(fault)}",
        f"{run.shown} had not passed again when the turn ended.",
        sources=[run.record.id],
    )


def _change(changes: list[Record], work: Work) -> Observation:
    files, subject = _changed(changes), subject_of(work)
    purpose = f" for: {headline(subject)}" if subject else ""
    return Observation(
        "change",
        f"Changed {_names([path.rpartition('/')[2] for path in files], 2)}{purpose}",
        "\n".join(_background(work)),
        files=files,
        sources=[record.id for record in changes],
    )


def _commits(batch: list[Record]) -> Iterator[Observation]:
    for record in batch:
        if said := commit_in(record):
            yield Observation("change", f"Committed: {said}", said, sources=[record.id])


def _with_its_edits(said: Observation, work: Work) -> Observation:
    files = [path for path in _changed(work.turn) if not is_absolute(path)]
    is_the_agents = not work.prompt or work.prompt.id not in said.sources
    if said.type != "decision" or not is_the_agents or len(files) > FEW_FILES:
        return said
    edits = [record.id for record in work.turn if set(_changed([record])) & set(files)]
    return replace(said, files=files, sources=[*said.sources, *edits])


def _as_it_was_left(fault: Fault) -> str:
    if fault.steps:
        return f"{fault.failure.shown} was not run again after the last changes."
    is_just_its_last_line = fault.error.is_vague and not ERROR_LINE.search(fault.error.message)
    why = "" if is_just_its_last_line else f": {_error(fault)}"
    return f"{fault.failure.shown} still fails{why}."


def _error(fault: Fault) -> str:
    return headline(fault.error.message, 160)


def _background(work: Work) -> list[str]:
    quotes = {"Request": subject_of(work), "The agent said": work.reply and gist(work.reply.text)}
    return [f"{who}: {said}" for who, said in quotes.items() if said]


def _changed(calls: Iterable[Record]) -> list[str]:
    """Scratch files and plans outside the project come last."""
    paths = dict.fromkeys(use.path for call in calls for use in call.files if use.changed)
    return sorted(paths, key=is_absolute)


def _listing(verb: str, names: list[str]) -> str:
    return f"{verb} {_names(names, 6)}." if names else ""


def _names(names: list[str], most: int) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {count(len(names) - most, 'other')}" if len(names) > most else ""
    return ", ".join(names[:most]) + more
