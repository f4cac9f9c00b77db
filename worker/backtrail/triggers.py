"""What a trigger means: when it reminds, when it objects, and how it is put in words.

Live hooks and backtests both use these functions, on a session's records.
"""

import fnmatch
import functools
import json
import re
from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError

from backtrail import activity
from backtrail.base import shell
from backtrail.base.errors import BadInput
from backtrail.base.shell import Step
from backtrail.base.system.paths import is_outside
from backtrail.base.text import headline
from backtrail.events.call import Call
from backtrail.model import Record, Trigger

MOST_ITEMS, LONGEST_ITEM = 20, 300
MATCH_SECONDS = 0.005  # This is for one regular expression on one line.

_STATE = ("changed", "unless_changed", "unless_ran")
# For each moment: the fields that it takes. It needs the first, unless it tests a state.
FIELDS = {
    "prompt": ("words",),
    "file": ("paths",),
    "error": ("shows",),
    "edit": ("adds", "paths"),
    "command": ("runs", "unless"),
    "commit": _STATE,
    "done": _STATE,
}
ENFORCEABLE = ("edit", "command", "commit", "done")

_BRACKETS = re.compile(r"\[[^\[\]]*\]|\{[^{}]*\}")
_BRACES = re.compile(r"\{([^{}]*)\}")
# A pattern that backtracks without end does so on one of these.
_PROBES = [piece * 40 + "\0" for piece in ("a", " ", "0", "a ", "ab", "x=", "a.")]
_too_slow: set[str] = set()


def parse(given: Any) -> Trigger:
    """Read a trigger from JSON or its text, and raise BadInput with the cause if it is unsound."""
    try:
        fields = json.loads(given) if isinstance(given, str) else given
        if isinstance(fields, dict):
            lists = {"words", "paths", "changed", "unless_changed"}
            fields = {
                name: [value] if name in lists and isinstance(value, str) else value
                for name, value in fields.items()
                if value
            }
        trigger = Trigger.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"])) or "it must be a JSON object"
        raise BadInput(f"The trigger is wrong ({field}: {fault['msg']}).") from None
    except ValueError as error:
        raise BadInput(f"The trigger is not JSON ({error}).") from None
    if problem := problem_with(trigger):
        raise BadInput(f"The trigger is wrong: {problem}.")
    return trigger


def parse_leniently(given: Any) -> Trigger | None:
    """Read a model's trigger without its stray fields, and return None if it is unsound."""
    if isinstance(given, dict):
        allowed = ("on", *FIELDS.get(str(given.get("on")), ()))
        given = {name: value for name, value in given.items() if name in allowed}
    try:
        return parse(given)
    except BadInput:
        return None


def problem_with(trigger: Trigger) -> str | None:
    allowed, given = FIELDS[trigger.on], trigger.to_json()
    if stray := given.keys() - {"on", *allowed}:
        return f"on {trigger.on} it takes {', '.join(allowed)}, and not {min(stray)}"
    if allowed is not _STATE and allowed[0] not in given:
        return f"on {trigger.on} it needs {allowed[0]}"
    for name, value in given.items():
        texts = value if isinstance(value, list) else [value]
        if len(texts) > MOST_ITEMS or not all(0 < len(t.strip()) <= LONGEST_ITEM for t in texts):
            return f"{name} takes up to {MOST_ITEMS} texts of 1 to {LONGEST_ITEM} characters"
    if any(command and not shell.steps(command) for command in (trigger.runs, trigger.unless_ran)):
        return "it names no command"
    for glob in (*trigger.paths, *trigger.changed, *trigger.unless_changed):
        if is_outside(glob) or glob.startswith(("~", "!")) or "\\" in glob:
            return f"{glob} must be a path from the project's root, with forward slashes"
        if re.search(r"[\[\]{}]", _BRACKETS.sub("", _BRACKETS.sub("", glob))):
            return f"{glob} has a bracket that is not closed"
        if glob.count(",") > MOST_ITEMS or glob.count("{") > 2:
            return f"{glob} has too many alternatives"
    return _problem_with_pattern(trigger.adds) if trigger.adds else None


def reminds(trigger: Trigger, record: Record) -> bool:
    """Return whether this prompt or call is a moment at which to tell the lesson."""
    call = record.call
    if trigger.on == "prompt":
        return any(_has_phrase(record.typed, phrase) for phrase in trigger.words)
    if not call or call.outcome == "declined":
        return False
    if trigger.on == "file":
        return bool(matching(record.paths, trigger.paths))
    if trigger.on == "error":
        run = activity.run_of(record)
        may_have_failed = record.failed or bool(run and run.working and run.hides_status)
        may_have_failed = may_have_failed or bool(run and not run.passed)
        return may_have_failed and trigger.shows.casefold() in call.output.casefold()
    if trigger.on in ("edit", "command"):
        return bool(objection_to_call(trigger, call, []))
    return bool(_watched(trigger, activity.changed_paths([record])))


def objection_to_call(trigger: Trigger, call: Call, earlier: Iterable[Record]) -> str | None:
    """Say what the call would do against the lesson. `earlier` are the calls of its session."""
    if trigger.on == "edit":
        for diff in call.diffs:
            if not is_outside(diff.path) and matching([diff.path], trigger.paths or ["*"]):
                for line in activity.added_lines(diff):
                    if _search(trigger.adds, line):
                        return f"this adds `{headline(line, 80)}` to {diff.path}"
    elif trigger.on == "command" and (steps := _steps_that_run(call.command, trigger.runs)):
        if not trigger.unless:
            return f"this runs `{trigger.runs}`"
        if not _has_exception(trigger.unless, steps, call.command):
            return f"this runs `{trigger.runs}` without `{trigger.unless}`"
    elif trigger.on == "commit" and is_a_commit(call):
        uncommitted: list[Record] = []
        for record in earlier:
            uncommitted = [] if _has_committed(record) else [*uncommitted, record]
        return objection_to_commit(trigger, call, uncommitted)
    return None


def objection_to_commit(trigger: Trigger, commit: Call, calls: list[Record]) -> str | None:
    """A check in the same call counts if it comes before the commit."""
    before = (step.text for step in activity.steps_up_to(commit.command, "git commit"))
    checks_first = trigger.unless_ran and _steps_that_run("\n".join(before), trigger.unless_ran)
    return None if checks_first else objection_to_state(trigger, calls)


def objection_to_state(trigger: Trigger, calls: list[Record]) -> str | None:
    """Say what these calls have left undone, for a trigger on `commit` or `done`."""
    changed = activity.changed_paths(calls)
    if not (watched := _watched(trigger, changed)) or matching(changed, trigger.unless_changed):
        return None
    seen = [f"{_either(watched[:3], 'and')} changed"]
    seen += [f"{_either(trigger.unless_changed)} did not"] if trigger.unless_changed else []
    if trigger.unless_ran:
        checks = (
            _missing_check(trigger, one.text, calls) for one in shell.steps(trigger.unless_ran)
        )
        if not (missing := next(filter(None, checks), None)):
            return None
        seen.append(missing)
    return ", and ".join(seen)


def is_a_commit(call: Call) -> bool:
    steps = _steps_that_run(call.command, "git commit")
    return any(not activity.has_flag(step, "--dry-run") for step in steps)


def describe(trigger: Trigger) -> str:
    """Put the trigger in words that follow "It is told"."""
    if trigger.on == "prompt":
        return "when a prompt says " + _either([f'"{phrase}"' for phrase in trigger.words])
    if trigger.on == "file":
        return f"when the agent first reads or edits {_either(trigger.paths)}"
    if trigger.on == "error":
        return f'when a call fails with "{trigger.shows}"'
    if trigger.on == "edit":
        where = f" to {_either(trigger.paths)}" if trigger.paths else ""
        return f"when an edit adds a line that matches `{trigger.adds}`{where}"
    if trigger.on == "command":
        lacking = f" without `{trigger.unless}`" if trigger.unless else ""
        return f"when the agent runs `{trigger.runs}`{lacking}"
    act = "commits" if trigger.on == "commit" else "ends a turn with"
    lacks = [f"changing {_either(trigger.unless_changed)}"] if trigger.unless_changed else []
    lacks += [f"running `{trigger.unless_ran}`"] if trigger.unless_ran else []
    without = f", without {_either(lacks)}" if lacks else ""
    return f"when the agent {act} changes to {_either(trigger.changed or ['any file'])}{without}"


def _either(names: list[str], joint: str = "or") -> str:
    return f" {joint} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _steps_that_run(command: str, words: str) -> list[Step]:
    """Return the command's steps that run `words`. If those have several steps, all must run."""
    found = []
    for wanted in shell.steps(words):
        if wanted.program not in command:  # This spares most calls the parsing.
            return []
        if not (
            own := [s for s in activity.all_steps(command) if activity.is_command(s, wanted.text)]
        ):
            return []
        found += own
    return found


def _has_exception(unless: str, steps: list[Step], command: str) -> bool:
    """Each step needs a flag of its own. Other text may stand anywhere, as in a here-document."""
    if re.fullmatch(r"-[\w-]+", unless):
        return all(activity.has_flag(step, unless) for step in steps)
    return unless in command


def _has_committed(record: Record) -> bool:
    """A call that went on to push may have failed after its commit was made."""
    call = record.call
    return bool(call and is_a_commit(call) and (call.outcome == "ok" or activity.commit_in(record)))


def _missing_check(trigger: Trigger, check: str, calls: list[Record]) -> str | None:
    """Say why the check does not cover the last watched change, or None if it does."""
    for record in reversed(calls):
        if (run := activity.run_of(record)) and _steps_that_run(run.call.command, check):
            return f"`{check}` failed when it last ran" if run.failed else None
        if _watched(trigger, activity.changed_paths([record])):
            break
    return f"`{check}` has not run since"


def _watched(trigger: Trigger, paths: list[str]) -> list[str]:
    others = matching(paths, trigger.unless_changed)
    return [path for path in matching(paths, trigger.changed or ["*"]) if path not in others]


def matching(paths: list[str], globs: list[str]) -> list[str]:
    inside = (path for path in paths if not is_outside(path))
    return [path for path in inside if any(_glob(glob).match(path) for glob in globs)]


@functools.lru_cache(1024)
def _glob(glob: str) -> re.Pattern[str]:
    """A name without a folder matches in any, and a folder matches all that is in it."""
    spellings = [glob.removeprefix("./").rstrip("/").replace("**/", "{,*/}", 3)]
    while first := next(filter(_BRACES.search, spellings), None):
        spellings.remove(first)
        before, choices, after = _BRACES.split(first, maxsplit=1)
        spellings += [f"{before}{one}{after}" for one in choices.split(",")]
    spellings += [one.replace("[", "[[]") for one in spellings]  # A folder may be named `[id]`.
    spellings += [f"*/{one}" for one in spellings if "/" not in one]
    spellings += [f"{one}/*" for one in spellings]
    return re.compile("|".join(map(fnmatch.translate, dict.fromkeys(spellings))))


def _has_phrase(text: str, phrase: str) -> bool:
    """It must begin a word, so that "merge" finds "merged" and "pr" does not find "improve"."""
    start = r"(?<![a-z0-9])" if phrase[0].isascii() and phrase[0].isalnum() else ""
    end = r"s?(?![a-z])" if len(phrase) < 4 and phrase.isascii() else ""
    return bool(re.search(start + re.escape(phrase.casefold()) + end, text.casefold()))


def _search(pattern: str, line: str) -> bool:
    """A pattern that runs out of time once is not tried again."""
    import regex  # Few stores have such a trigger, and it costs a megabyte.

    try:
        return pattern not in _too_slow and bool(
            regex.search(pattern, line[:1000], timeout=MATCH_SECONDS)
        )
    except TimeoutError:
        _too_slow.add(pattern)
        return False


def _problem_with_pattern(pattern: str) -> str | None:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        return f"adds is not a regular expression ({error})"
    if re.search(r"\{\d*,?\d{3}", pattern):  # The library would unroll it in memory.
        return "adds repeats something a hundred times or more"
    for probe in _PROBES:
        _search(pattern, probe)
    return "adds takes too long to match" if pattern in _too_slow else None
