"""What the shell commands of a turn say about faults: which failed, and which were then fixed."""

import re
from dataclasses import dataclass, field

from backtrail.distill.errors import telling_line
from backtrail.edge.adapters.tool_calls import IN_BACKGROUND, RESULT_MARK
from backtrail.edge.text import headline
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
_REFUSED = re.compile(r"The user doesn't want to proceed|.{0,200}requires? approval")


@dataclass(frozen=True)
class Run:
    record: Record
    command: str  # from its first step that does more than look around
    output: str

    @property
    def failed(self) -> bool:
        # A pipe or `|| true` hides the status, and Codex tells it only to its transcript.
        is_hidden = "|" in self.command or ";" in self.record.title or self.record.agent == "codex"
        return self.record.failed or (is_hidden and bool(_VERDICT.search(self.output)))

    @property
    def program(self) -> str:
        """`uv run pytest -x` and `pytest tests` are the same kind of command."""
        words = _RUNNER.sub("", self.command, count=1).split() or [""]
        name = re.sub(r"^(python|pip)[\d.]+$", r"\1", words[0].rpartition("/")[2])
        if name in ("pytest", "mypy", "tsc", "jest", "vitest", "gcc", "rustc"):
            return name
        operands = [word for word in words[1:] if word[0].isalnum() and word != "run"]
        return " ".join([name, *operands[:1]])

    def covers(self, failure: "Run") -> bool:
        """A run of other files, or of no tests at all, says nothing of those that failed."""
        if any(option not in failure.command for option in _NARROWING.findall(self.command)):
            return False
        words = _RUNNER.sub("", self.command.partition("|")[0], count=1).split()[1:]
        targets = [w.partition("::")[0] for w in words if re.match(r"[\w.][\w.-]*[/.]\w", w)]
        return not targets or any(t in failure.command + failure.output for t in targets)

    @property
    def shown(self) -> str:
        plain = re.split(r" 2>| \| |\n", self.command, maxsplit=1)[0]
        return f"`{headline(plain, 50)}`"

    @property
    def error(self) -> str:
        return headline(telling_line(self.output) or self.output.partition("\n")[0], 160)

    @property
    def is_check(self) -> bool:
        return bool(_CHECK.search(self.program))

    @property
    def changes_things(self) -> bool:
        return not self.failed and bool(_CHANGING.search(self.command[:300]))

    def repeats(self, failure: "Run") -> bool:
        return self.program == failure.program and self.covers(failure)


@dataclass
class Fault:
    failure: Run
    latest: Run
    changes: list[Record] = field(default_factory=list)
    passed: Run | None = None


def run_of(record: Record) -> Run | None:
    asked, _, output = record.text.partition(RESULT_MARK)
    if record.kind != "tool" or not asked.startswith("$ ") or _REFUSED.match(output):
        return None
    if output == IN_BACKGROUND:  # it has neither passed nor failed
        return None
    asked = re.sub(r"^\$ \((.*)\)", r"$ \1", asked)  # a subshell
    steps = [step.strip() for step in re.split(r"&&|;", asked[2:])]
    doing = [index for index, step in enumerate(steps) if step and not _LOOKING.match(step)]
    return Run(record, " && ".join(steps[doing[0] :]), output) if doing else None


def faults(turn: list[Record]) -> list[Fault]:
    """Each command that failed, followed until the same kind of command passes."""
    found: list[Fault] = []
    still_open: dict[str, Fault] = {}
    for record in turn:
        if any(use.changed for use in record.files):
            for fault in still_open.values():
                fault.changes.append(record)
        if not (run := run_of(record)):
            continue
        if run.program not in still_open and run.failed:
            found.append(Fault(run, run))
            still_open[run.program] = found[-1]
        elif run.failed:
            still_open[run.program].latest = run
        elif run.program in still_open and run.covers(still_open[run.program].latest):
            still_open.pop(run.program).passed = run
    return found
