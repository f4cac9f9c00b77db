"""What made a fault go away, if that is sure and fit to be done again."""

import re
from dataclasses import dataclass, replace

from backtrail.activity.attempts import ToolRun
from backtrail.activity.diagnostics import Diagnostic
from backtrail.activity.faults import Fault
from backtrail.activity.hunks import WAIVER, Hunk, hunks_of
from backtrail.activity.invocations import steps_of, words_of
from backtrail.activity.runs import Run, is_changing
from backtrail.base import shell
from backtrail.base.text import headline
from backtrail.model import Record

MOST_LINES = 8  # of a change that can be told in a line

# These make an error go away by skipping a check, or by throwing work away.
_RECKLESS_COMMAND = re.compile(
    r"--no-(?:verify|gpg-sign|check-certificate)|--force\b|--insecure|--break-system-packages"
    r"|\bgit (?:-C \S+ )?(?:stash|restore|reset|clean|checkout"
    r"|commit.* -\w*n\b|push.* \+\w|.* -[fD]\b)"
    r"|\b(?:SKIP\w*|HUSKY|\w*NO_VERIFY|\w*TLS_REJECT\w*)=|hooksPath|\|\| *(?:true|:)|curl.* -k\b"
    r"|--(?:ignore|deselect|exclude|skip|disable|no-(?:strict|cov|check)|passWithNo|exit-zero)|-DskipTests"
    r"|\brm -\w*r(?!.*(?:node_modules|cache|\b(?:dist|build|target|\.venv|\.next)\b))|\bchmod.* 777"
    r"|\b(?:LEFTHOOK|OVERCOMMIT_DISABLE|PRE_COMMIT_ALLOW\w*)=|--no(?:Check|-typecheck)|-D\S*[sS]kip"
    r"|\bgradlew? .*-x |\b(?:jest|vitest|test)\b.* -u\b|--(?:update-?[sS]nap|snapshot-update)"
    r"|\bsudo (?:npm|pip|gem|rm|chown)|\bkill (?:-\w+ )?\d|\brm (?!.*cache).*(?:test|spec)"
    r"|\bdown\b.* (?:-v|--volumes)\b|\b(?:volume rm|system prune|dropdb|accept-data-loss)\b"
    r"|\b(?:migrate|db)[ :](?:reset|drop)\b|\brm .*\.(?:db|sqlite3?)\b|\bpush\b.* -\w*f"
    r"|--(?:mirror|admin)\b|-auto-approve|-lock=false|\b(?:destroy|flushall|delete-\w+)\b"
)
_SKIPPED_TEST = re.compile(
    r"(?i)\.(?:skip|xfail|only)\w*\b|#\[ignore|@Disabled|\bx(?:it|describe)\("
)
_LOOSENED_CHECK = re.compile(
    r"""\bas any\b|^"(?:strict|no[A-Z])\w*": false|: \[?["']off["']|^Enabled: false"""
    r"|^(?:(?:extend-)?ignore|ignore_errors|disable_error_code) ?="
    r"|^(?:strict|disallow_\w+) ?= ?[fF]|^assert True\b|^expect\(true\)"
)
# A linter's rule may be waived for a line, but only with a reason.
_REASON = re.compile(r"(?://|#|--|:) +\w+ \w+")


@dataclass(frozen=True)
class Cure:
    words: str  # as in "running `make clean`"
    step: Record
    hunk: Hunk | None = None


def cure_of(fault: Fault) -> Cure | None:
    if fault.other_way and not (fault.proof and fault.steps):
        return _other_way(fault, fault.other_way)
    if not fault.proof or not fault.steps or fault.error.is_vague:
        return None
    hunks = [hunk for step in fault.steps for hunk in hunks_of(step)]
    if any(_SKIPPED_TEST.search(line) for hunk in hunks for line in hunk.added):
        return None
    if any(map(_loosens_a_check, hunks)):
        return None
    if hunk := _at_the_fault(fault, hunks):
        return _by_hunk(_as_amended(hunk, fault.later_steps))
    if len(fault.steps) > 1:
        return None  # any of them may have been it
    if hunks:
        path = hunks[0].path
        is_beside_it = path.endswith((".md", ".rst")) and path not in fault.failure.output
        return _by_hunk(hunks[0]) if len(hunks) == 1 and not is_beside_it else None
    return _by_step(fault.steps[0])


def is_reckless(command: str) -> bool:
    return bool(_RECKLESS_COMMAND.search(command))


def _loosens_a_check(hunk: Hunk) -> bool:
    uncommented = [line.lstrip("#/ ") for line in hunk.added if line not in hunk.removed]
    is_commented_out = bool(hunk.removed) and uncommented == hunk.removed
    return is_commented_out or any(map(_LOOSENED_CHECK.search, hunk.added))


def _other_way(fault: Fault, run: Run) -> Cure | None:
    # If the first way passed too in the end, the failure was chance.
    if fault.proof or is_reckless(run.call.command):
        return None
    said = " && ".join(step.text for step in steps_of(run))
    if isinstance(run, ToolRun):
        added = words_of(run) - words_of(fault.failure)
        lines = [line for line in said.split("\n") if any(word in line for word in added)]
        return Cure(f"calling it with `{headline(' '.join(lines) or said, 200)}`", run.record)
    if run.call.folder != fault.failure.call.folder and not said.startswith("cd "):
        return Cure(f"running `{said}` in {run.call.folder or 'the root folder'}", run.record)
    return Cure(f"running `{said}` instead", run.record) if len(said) <= 220 else None


def _at_the_fault(fault: Fault, hunks: list[Hunk]) -> Hunk | None:
    """By the best evidence that there is: its rule, source, a name in it, or its line number."""
    for test in (_waives_its_rule, _has_source, _has_name, _has_line):
        for error in fault.places:
            own = [hunk for hunk in hunks if error.is_in(hunk.path)] if error.path else hunks
            if matching := [hunk for hunk in own if test(hunk, error)]:
                is_sure = test in (_waives_its_rule, _has_source) or len(matching) == 1
                return matching[-1] if is_sure else None
    return None


def _waives_its_rule(hunk: Hunk, error: Diagnostic) -> bool:
    def waives(lines: list[str]) -> bool:
        return any(WAIVER.search(line) and error.rule.split()[0] in line for line in lines)

    return bool(error.rule) and waives(hunk.added) and not waives(hunk.removed)


def _has_source(hunk: Hunk, error: Diagnostic) -> bool:
    is_just_above = not hunk.removed and hunk.below == error.source
    return len(error.source) > 3 and (error.source in hunk.removed or is_just_above)


def _has_name(hunk: Hunk, error: Diagnostic) -> bool:
    def has(lines: list[str], name: str) -> bool:
        return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", line) for line in lines)

    return any(has(hunk.added, name) != has(hunk.removed, name) for name in error.names)


def _has_line(hunk: Hunk, error: Diagnostic) -> bool:
    return bool(hunk.line) and hunk.line <= error.line <= hunk.line + max(len(hunk.removed) - 1, 0)


def _as_amended(hunk: Hunk, later_steps: list[Record]) -> Hunk:
    """If its own lines had to be mended before the check passed, it is told as mended."""
    for later in (later for step in later_steps for later in hunks_of(step)):
        if later.path == hunk.path and (gone := set(later.removed) & set(hunk.added)):
            before = hunk.added[: min(map(hunk.added.index, gone))]
            after = [line for line in hunk.added[len(before) :] if line not in later.removed]
            hunk = replace(hunk, record=later.record, added=before + later.added + after)
    return hunk


def _by_hunk(hunk: Hunk) -> Cure | None:
    hunk = hunk.without_comments
    waivers = [line[m.end() :] for line in hunk.added if (m := WAIVER.search(line))]
    if any(not _REASON.search(waiver) for waiver in waivers) or hunk.added == hunk.removed:
        return None
    drops_a_check = not hunk.added and any(re.match(r"assert|expect", t) for t in hunk.removed)
    if drops_a_check or max(len(hunk.added), len(hunk.removed)) > MOST_LINES:
        return None
    return Cure(f"{hunk.words} in {hunk.path}", hunk.record, hunk)


def _by_step(step: Record) -> Cure | None:
    if step.call and step.call.action == "run":
        steps = shell.steps(step.call.command)
        chosen = list(filter(is_changing, steps)) or [s for s in steps if "build" in s.text]
        changing = " && ".join(s.text for s in chosen)
        is_fit = changing and "$" not in changing and not is_reckless(step.call.command)
        return Cure(f"running `{headline(changing, 200)}`", step) if is_fit else None
    new_files = [diff.path for diff in step.call.diffs if diff.is_new_file] if step.call else []
    return Cure(f"creating {new_files[0]}", step) if new_files else None
