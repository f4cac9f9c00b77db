"""What works here and what keeps failing, from the calls alone."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import takewhile

from backtrail.activity.cures import Cure, cure_of, is_reckless
from backtrail.activity.faults import Fault, faults_in
from backtrail.activity.invocations import sounds_miscalled, telling_difference
from backtrail.activity.purposes import purpose_of
from backtrail.activity.runs import Run, run_of
from backtrail.base import shell
from backtrail.base.shell import Step
from backtrail.base.system.paths import is_outside
from backtrail.base.text import headline
from backtrail.distill.lessons.signs import Sign
from backtrail.distill.lessons.wishes import reports_a_failure
from backtrail.model import Record
from backtrail.store.evidence import topic_of

LONGEST_COMMAND = 140
MOST_RULES = 8

_FOLDERS = re.compile(r"(?:[\w.@~-]*/){2,}")
_NO_SUCH_TASK = re.compile(
    r"(?i)missing script|script not found|no rule to make|no task\b|no recipe"
    r"|unknown (?:command|task)|does not contain recipe"
)
_PREPARES = ("export", "source", "nvm", "fnm")


def practices_in(turn: list[Record]) -> Iterator[Sign]:
    prompts = [record for record in turn if record.typed]
    for run in filter(None, map(run_of, turn)):
        if not is_outside(run.call.folder):
            for step in run.working:
                yield from _procedure(run, step, prompts)
            if any(error.rule for error in run.errors):
                topic, words = topic_of("rules", run.program), partial(_common_rules, run.shown)
                yield Sign(topic, "pitfall", words, (run.record,), 3)
    for fault in {f.failure.record.id: f for f in reversed(faults_in(turn))}.values():
        if (cure := cure_of(fault)) and not cure.hunk:
            yield from _pitfall(fault, cure)


def _procedure(run: Run, step: Step, prompts: list[Record]) -> Iterator[Sign]:
    before = takewhile(lambda other: other != step, shell.steps(run.call.command))
    command = " && ".join([*(one.text for one in before if one.program in _PREPARES), step.text])
    is_plain = len(command) <= LONGEST_COMMAND and not re.search(r"[$\n]", command)
    if not is_plain or not (purpose := purpose_of(step)) or is_reckless(command):
        return
    folder = run.call.folder
    topic, where = topic_of("command", command, folder), f" in {folder}" if folder else ""
    if run.failed and step == run.step and _NO_SUCH_TASK.search(run.output[:500]):
        yield Sign(topic, "procedure", "", (run.record,), 3)
    elif run.passed and not sounds_miscalled(run):
        yield Sign(topic, "procedure", f"{purpose} with `{command}`{where}.", (run.record,), 3)
    for prompt in (one for one in prompts if run.is_check and reports_a_failure(one, command)):
        claim = (
            f"Run `{command}`{where} before calling work done: the user kept finding it failing."
        )
        yield Sign(topic_of("reported", command, folder), "preference", claim, (prompt,), 2)


def _pitfall(fault: Fault, cure: Cure) -> Iterator[Sign]:
    failure, sources = fault.failure, (fault.failure.record, cure.step)
    error = headline(_FOLDERS.sub("", fault.error.message), 80)
    what = f"{failure.shown} fails ({error})"
    if (other := fault.other_way) and other.record is cure.step:
        topic = topic_of("way", failure.program, telling_difference(failure, other))
        yield Sign(topic, "pitfall", f"{what}; it works by {cure.words}.", sources, 2)
    elif cure.step.call and cure.step.call.action == "run":
        topic = topic_of("cure", fault.error.fingerprint.message, cure.words)
        yield Sign(topic, "pitfall", f"If {what}, mend it by {cure.words}.", sources, 2)


def _common_rules(command: str, failures: list[Record]) -> str:
    runs = filter(None, map(run_of, failures))
    broken = Counter(rule for run in runs for rule in sorted({e.rule for e in run.errors} - {""}))
    common = sorted(rule for rule, times in broken.most_common(MOST_RULES) if times > 1)
    return f"New code most often fails {command} on: {', '.join(common)}." if common else ""
