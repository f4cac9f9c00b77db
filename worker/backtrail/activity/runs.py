"""What the shell commands of a turn say about faults: which failed, and which were then fixed."""

import re
from dataclasses import dataclass, field

from backtrail.activity.diagnostics import telling_line
from backtrail.base import shell
from backtrail.base.text import headline
from backtrail.events.call import Call
from backtrail.model import Record

# Their failing says that a guess was wrong, and nothing about the project.
_LOOKING = re.compile(
    r"(?:cd|ls|cat|head|tail|grep|rg|find|which|type|command|test|\[|diff|echo|wc|sed|awk|stat"
    r"|pwd|sleep|export|source|\.|true|kill|pkill|pgrep|ps"
    r"|git (?:diff|status|log|show|grep))(?: |$)"
)
_RUNNER = re.compile(
    r"(?:\w+=\S* +|(?:sudo|time|env|npx|bunx|timeout \S+|(?:uv|poetry|pipenv) run|python3? -m) +)*"
)
# How test runners and compilers sum up, which a pipe into `tail` keeps though it hides the status.
_VERDICT = re.compile(
    r"(?m)^(?:=+ )?[1-9]\d* (?:failed|failing)\b|^FAILED\b|^FAIL\b|^Tests?:? +[1-9]\d* failed"
    r"|^Traceback \(most recent|^error(?:\[\w+\])?: |^npm (?:ERR!|error) |^Found [1-9]\d* error"
    r"|^E   |^\w*Error\b.*: |^(?:ERROR|fatal): |:\d+: (?:fatal )?error: |\berror TS\d+:"
    r"|^thread .* panicked at|^# fail [1-9]|: (?:command )?not found$|^make: \*\*\* |ld returned 1"
)
_NARROWING = re.compile(r" (?:--(?:version|help|collect-only|co|dry-run|list)\b|-k \S+|-t \S+)")
_CHECK = re.compile(
    r"\b(?:\w*test\w*|spec|check|lint|build|mypy|tsc|ruff|eslint|clippy|jest|make|gcc|rustc)\b"
)
_CHANGING = re.compile(
    r"\b(?:install|add|upgrade|update|remove|uninstall|migrate|sync|generate|clean|restart|up)\b"
    r"|\b(?:rm|mv|cp|ln|mkdir|touch|chmod|chown|patch|tee) |--fix\b|\s>>? ?[\w.]"
    r"|\bgit (?:-C \S+ )?(?!commit|push|branch$|rev-|ls-|blame)\w"
)


@dataclass(frozen=True)
class Run:
    record: Record
    call: Call
    steps: tuple[shell.Step, ...]  # from the first that does more than look around

    @property
    def command(self) -> str:
        return self.steps[0].text

    @property
    def output(self) -> str:
        return self.call.output

    @property
    def failed(self) -> bool:
        # A pipe or `|| true` hides the status, and a client may not tell it.
        is_hidden = self.call.exit_code is None or any(
            step.then != "&&" for step in self.steps[:-1]
        )
        return self.call.outcome == "failed" or (is_hidden and bool(_VERDICT.search(self.output)))

    @property
    def program(self) -> str:
        """`uv run pytest -x` and `pytest tests` are the same kind of command."""
        words = _RUNNER.sub("", self.command, count=1).split() or [""]
        name = re.sub(r"^(python|pip)[\d.]+$", r"\1", words[0].rpartition("/")[2])
        if name in ("pytest", "mypy", "tsc", "jest", "vitest", "gcc", "rustc"):
            return name
        operands = [word for word in words[1:] if word[0].isalnum() and word != "run"]
        return " ".join([name, *operands[:1]])

    @property
    def key(self) -> tuple[str, str]:
        """The same program in another folder checks other code."""
        return self.program, self.call.folder

    def covers(self, failure: "Run") -> bool:
        """A run of other files, or of no tests at all, says nothing of those that failed."""
        if any(option not in failure.command for option in _NARROWING.findall(self.command)):
            return False
        words = _RUNNER.sub("", self.command, count=1).split()[1:]
        targets = [w.partition("::")[0] for w in words if re.match(r"[\w.][\w.-]*[/.]\w", w)]
        return not targets or any(t in failure.command + failure.output for t in targets)

    @property
    def shown(self) -> str:
        return f"`{headline(self.command, 50)}`"

    @property
    def error(self) -> str:
        return headline(telling_line(self.output) or self.output.partition("\n")[0], 160)

    @property
    def is_check(self) -> bool:
        return bool(_CHECK.search(self.program))

    @property
    def changes_things(self) -> bool:
        return not self.failed and bool(_CHANGING.search(self.call.command[:300]))

    def repeats(self, failure: "Run") -> bool:
        return self.key == failure.key and self.covers(failure)


@dataclass
class Fault:
    failure: Run
    latest: Run
    changes: list[Record] = field(default_factory=list)
    passed: Run | None = None


def run_of(record: Record) -> Run | None:
    """None unless it is a command that did some work, and came to its end."""
    call = record.call
    if not call or call.action != "run" or call.outcome not in ("ok", "failed"):
        return None
    steps = shell.steps(call.command)
    for position, step in enumerate(steps):
        is_a_filter = position and steps[position - 1].then == "|"
        if step.program and not is_a_filter and not _LOOKING.match(" ".join(step.arguments)):
            return Run(record, call, steps[position:])
    return None


def faults(turn: list[Record]) -> list[Fault]:
    """Each command that failed, followed until the same kind of command passes."""
    found: list[Fault] = []
    still_open: dict[tuple[str, str], Fault] = {}
    for record in turn:
        if any(use.changed for use in record.files):
            for fault in still_open.values():
                fault.changes.append(record)
        if not (run := run_of(record)):
            continue
        if run.key not in still_open and run.failed:
            found.append(Fault(run, run))
            still_open[run.key] = found[-1]
        elif run.failed:
            still_open[run.key].latest = run
        elif run.key in still_open and run.covers(still_open[run.key].latest):
            still_open.pop(run.key).passed = run
    return found
