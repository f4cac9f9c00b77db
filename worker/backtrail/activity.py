"""What can be counted in tool calls: commands and how they ended, commits, edits and tasks."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, takewhile

from backtrail.base import shell
from backtrail.base.shell import Step
from backtrail.base.system.paths import is_outside
from backtrail.base.text import ERROR_LINE
from backtrail.events.call import Call, Diff, Task
from backtrail.model import Record

# These only look around, so their failing says nothing about the project.
_LOOKING = re.compile(
    r"(?:cd|ls|cat|head|tail|grep|rg|find|which|type|command|test|\[|diff|echo|wc|sed|awk|stat"
    r"|pwd|sleep|export|source|\.|true|exit|kill|pkill|pgrep|ps|lsof|printf|for|do|done|if|then|fi"
    r"|git (?:diff|status|log|show|grep))(?: |$)"
)
# These run the command that follows them.
_LAUNCHER = re.compile(
    r"(?:(?:sudo(?: -u \S+)?|time|env|nohup|command|exec|xargs(?: -\S+)*|if|then|else|do|[{!]"
    r"|\w+=\S*|timeout \S+|python[\d.]* -m|(?:ba|z)?sh -l?c"
    r"|(?:npx|bunx|uvx|(?:uv|poetry|pipenv) run|(?:bundle|pnpm|npm) exec)"
    r"(?: --(?:with|group|extra|python|project|directory|package) \S+| -\S+)*) )*"
)
_GIT_OPTIONS = re.compile(r"^git(?: (?:-[Cc]|--git-dir|--work-tree) \S+| --\S+)+")
_COMMITTED = re.compile(r"(?m)^\[[^\]\n]* ([0-9a-f]{7,})\] (.+)")
_PULL_REQUEST = re.compile(r"""(?s)\b(?:pr|mr) create\b.*? (?:--title|-t)[ =](["'])([^\n$]+?)\1""")
_ELSEWHERE = re.compile(r"\bgit (?:init|clone)\b|\bmktemp\b")
_SUBSTITUTION = re.compile(r"\$\(([^()]*)\)")
_RUN_A_TASK = re.compile(r"^(p?npm|yarn|bun) run (?=\S)")
_COUNT_OF_FAILURES = re.compile(r"\b[1-9]\d* (?:fail|failed|failing|failures?|errors?)\b")
_EXIT_CODE = re.compile(r"Exit code \d+$")
SHORT_OUTPUT = 3  # lines


@dataclass(frozen=True)
class Run:
    """A shell command that came to its end."""

    record: Record
    call: Call

    @cached_property
    def working(self) -> list[Step]:
        """These are its steps that do more than look around or filter."""
        steps = shell.steps(self.call.command)
        filters = {after for before, after in pairwise(steps) if before.then == "|"}
        doing = (step for step in steps if step.program and step not in filters)
        return [step for step in doing if not _LOOKING.match(" ".join(step.arguments))]

    @cached_property
    def error(self) -> str:
        """This is the first line that names an error, or the first of a short failure."""
        lines = [line.strip() for line in self.call.output.split("\n")]
        lines = [line for line in lines if line and not _EXIT_CODE.match(line)]
        is_short = self.call.outcome == "failed" and len(lines) <= SHORT_OUTPUT
        telling = (*filter(ERROR_LINE.search, lines), *filter(_COUNT_OF_FAILURES.search, lines))
        return next(iter(telling), lines[0] if lines and is_short else "")

    @property
    def failed(self) -> bool:
        is_short = self.call.output.count("\n") < SHORT_OUTPUT
        shows_it = (is_short and self.error) or _COUNT_OF_FAILURES.search(self.call.output[-400:])
        return self.call.outcome == "failed" or (self.hides_status and bool(shows_it))

    @property
    def passed(self) -> bool:
        if self.call.outcome != "ok" or not self.hides_status:
            return self.call.outcome == "ok"
        # A lone sentence is more likely a refusal to run than the report of a run.
        is_a_lone_sentence = re.fullmatch(r"(?:[^\s\d]+ +){5,}\S+", self.call.output.strip())
        return not self.error and not is_a_lone_sentence

    @property
    def hides_status(self) -> bool:
        steps = shell.steps(self.call.command)
        return self.call.exit_code is None or any(step.then != "&&" for step in steps[:-1])


def run_of(record: Record) -> Run | None:
    call = record.call
    has_ended = call and call.action == "run" and call.outcome in ("ok", "failed")
    return Run(record, call) if call and has_ended else None


def without_launcher(step: Step) -> str:
    """Return the command itself, so that `uv run pytest -x` gives `pytest -x`."""
    command = " ".join([step.program, *step.arguments[1:]])
    return _GIT_OPTIONS.sub("git", _LAUNCHER.sub("", command, count=1))


def name_of(step: Step) -> str:
    """Return its first plain words, such as `gh pr create` or `pytest`."""
    program, *arguments = without_launcher(step).split() or [""]
    plain = takewhile(re.compile(r"[a-z][a-z:-]*").fullmatch, arguments)
    return " ".join([program, *plain][: 2 if program == "git" else 3])


def all_steps(command: str) -> Iterator[Step]:
    """Yield a command's steps, with those inside a substitution or a script for `sh -c`."""
    for step in shell.steps(command):
        is_a_script = step.program.endswith("sh") and has_flag(step, "-c")
        for inner in step.arguments[-1:] if is_a_script else _SUBSTITUTION.findall(step.text):
            yield from all_steps(inner)
        if not is_a_script:
            yield step


def steps_up_to(command: str, words: str) -> list[Step]:
    """Return the steps up to and with the first one that runs `words`, or none if none does."""
    steps = list(all_steps(command))
    return steps[: next((n for n, step in enumerate(steps, 1) if is_command(step, words)), 0)]


def is_command(step: Step, words: str) -> bool:
    """Return whether the step begins with those words, and has their flags in any place.

    `bun lint` and `bun run lint` count as the same.
    """
    if not all(has_flag(step, word) for word in words.split() if word.startswith("-")):
        return False
    wanted = _plain_words(_RUN_A_TASK.sub(r"\1 ", words))
    forms = [" ".join(step.arguments), without_launcher(step)]
    forms += [_RUN_A_TASK.sub(r"\1 ", form) for form in forms]
    return any(_plain_words(form)[: len(wanted)] == wanted for form in forms)


def has_flag(step: Step, *flags: str) -> bool:
    """Return whether it has any of these flags. `-a` is also found in `-am`."""
    given = {word.partition("=")[0] for word in step.arguments}
    given |= {f"-{one}" for word in given if re.fullmatch(r"-[a-zA-Z]{2,4}", word) for one in word}
    return not given.isdisjoint(flags)


def _plain_words(command: str) -> list[str]:
    return [word.removeprefix("./") for word in command.split() if not word.startswith("-")]


@dataclass(frozen=True)
class Commit:
    hash: str
    subject: str
    lines: int  # This many were added or removed.


def commit_in(record: Record) -> Commit | None:
    """Return the commit that a call made, unless it was in another repository."""
    call = record.call
    if not call or "git" not in call.command or is_outside(call.folder):
        return None
    if _ELSEWHERE.search(call.command) or not (found := _COMMITTED.search(call.output)):
        return None
    counts = re.findall(r"(\d+) \w+\([-+]\)", call.output)
    return Commit(found[1], found[2], sum(map(int, counts)))


def pull_request_in(record: Record) -> str | None:
    """Return the title of the pull request that a call opened."""
    found = record.call and not record.failed and _PULL_REQUEST.search(record.call.command)
    return found[2] if found else None


def changed_paths(records: list[Record]) -> list[str]:
    """Return the project's files that the calls changed, each once."""
    uses = (use for record in records for use in record.files if use.changed)
    return [path for path in dict.fromkeys(use.path for use in uses) if not is_outside(path)]


def added_lines(diff: Diff) -> Iterator[str]:
    lines = diff.text.split("\n")
    if diff.is_new_file:
        return iter(lines)
    added, removed = (Counter(line[1:] for line in lines if line[:1] == sign) for sign in "+-")
    return iter(added - removed)


def open_tasks(records: list[Record]) -> list[str]:
    """Return what is not ticked off on the agent's own list."""
    tasks: dict[str, Task] = {}
    for call in (r.call for r in records if r.call and r.call.action == "tasks" and not r.failed):
        if all(task.id is None for task in call.tasks):  # This is a whole new list.
            tasks = {}
        for task in call.tasks:
            key = task.id or task.subject
            tasks[key] = replace(task, subject=task.subject or tasks.get(key, task).subject)
    left = (task for task in tasks.values() if task.status not in ("completed", "deleted"))
    return [task.subject for task in left if task.subject]
