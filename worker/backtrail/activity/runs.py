"""A shell command that did some work, and how it ended."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from backtrail.activity.diagnostics import Diagnostic
from backtrail.activity.error_output import errors_in
from backtrail.activity.verdicts import Verdict, found_nothing, verdict_of
from backtrail.base import shell
from backtrail.base.shell import Step
from backtrail.base.text import headline
from backtrail.events.call import Call
from backtrail.model import Record

# Their failing says that a guess was wrong, and nothing about the project.
_LOOKING = re.compile(
    r"(?:cd|ls|cat|head|tail|grep|rg|find|which|type|command|test|\[|diff|echo|wc|sed|awk|stat"
    r"|pwd|sleep|export|source|\.|true|exit|kill|pkill|pgrep|ps|lsof"
    r"|git (?:diff|status|log|show|grep))(?: |$)"
)
_RUNNER = re.compile(
    r"(?:\w+=\S* +|(?:sudo|time|env|timeout \S+|(?:\S*/)?python[\d.]* -m"
    r"|(?:npx|bunx|uvx|(?:uv|poetry|pipenv) run|(?:bundle|pnpm|npm) exec)"
    r"(?: --(?:with|extra|group|python|package) \S+| -\S+)*) +)*"
)
# These take a value, which is not the command's verb.
_WHERE = re.compile(r" (?:--(?:filter|prefix|cwd|dir|workspace)|-[CF]) \S+")
_WITHOUT_VERBS = ("pytest", "mypy", "tsc", "jest", "vitest", "rspec", "gcc", "rustc")
_ON_FILES = r"(?:rm|mv|cp|ln|mkdir|touch|chmod|chown|patch)\b"
_NARROWING = re.compile(
    r" (?:--(?:version|help|collect-only|co|dry-run|no-run|list|lf|last-failed|ignore|deselect)\b"
    r"|(?:-[kmt]|-run|-skip|--grep|--filter|--package|--tests|-Dtest)[ =]\S+|-p (?!no:)\D\S*)"
)
CHECK = re.compile(
    rf"^(?!{_ON_FILES}).*?\b(?:\w*test\w*|r?spec|\w*check|lint|build|vet|mypy|pyright|tsc|ruff"
    r"|eslint|biome|rubocop|clippy|jest|make|gcc|rustc|javac|mvnw?|pre-commit)\b"
)
_CHANGING = re.compile(
    r"\b(?:install|add|upgrade|update|remove|uninstall|migrate|sync|generate|clean|restart|up)\b"
    r"|\b(?:fmt|gofmt|format|fix|tidy)\b|^kill\b|^sed .*-i|--write\b"
    rf"|^{_ON_FILES}|^(?:npm|pnpm|bun) (?:i|rebuild)\b|^npm ci\b|^(?:yarn|bundle)$"
    r"|^(?:docker|brew|systemctl|colima)\b.* start\b"
)
_STASHED = re.compile(r"(?s)git stash(?! pop| apply).*git stash (?:pop|apply)")
_STATUS = re.compile(r"\b\d{1,3}$")
_CHANGING_GIT = re.compile(
    r"git (?:-C \S+ )?(?:checkout|switch|restore|reset|stash(?! list| show)|pull|merge|rebase|fetch"
    r"|cherry-pick|revert|apply|submodule|config \S+ \S|mv|rm|clean)"
)


@dataclass(frozen=True)
class Run:
    record: Record
    call: Call
    working: tuple[Step, ...]  # its steps that do more than look around or filter

    @property
    def output(self) -> str:
        return self.call.output

    @cached_property
    def verdict(self) -> Verdict:
        steps = shell.steps(self.call.command)
        after = steps[steps.index(self.working[0]) :]
        is_piped = any(step.then == "|" for step in after)
        last_line = self.output.rstrip().rpartition("\n")[2]
        if after[-1].then == "&":
            return "unknown"
        if after[-1] not in self.working and last_line.startswith(f"{after[-1].program}: "):
            return verdict_of(self.output, self.is_whole)  # the status is that of a look after it
        if self.call.outcome == "failed" and not is_piped:
            return "failed"
        if "$?" in after[-1].text and not is_piped and (status := _STATUS.search(last_line)):
            return "passed" if status[0] == "0" else "failed"
        if self.is_check and found_nothing(self.output):
            return "failed"
        if self.call.exit_code == 0 and all(step.then == "&&" for step in after[:-1]):
            return "passed"
        if self.call.outcome == "failed" and after[-1].program not in ("grep", "rg"):
            return "failed"
        return verdict_of(self.output, self.is_whole)

    @property
    def failed(self) -> bool:
        return self.verdict == "failed"

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"

    @cached_property
    def is_whole(self) -> bool:
        """Whether its output reaches to its end."""
        steps, lines = shell.steps(self.call.command), self.output.count("\n") + 1
        for step in (after for before, after in pairwise(steps) if before.then == "|"):
            most = int(re.sub(r"\D", "", step.text) or 10)
            if step.program not in ("tail", "tee", "cat") and (
                step.program != "head" or lines >= most - 2
            ):
                return False
        is_discarded = "/dev/null" in self.call.command and not self.output.strip()
        return not is_discarded and not any(step.writes for step in self.working)

    @cached_property
    def errors(self) -> list[Diagnostic]:
        return errors_in(self.output) if self.failed else []

    @cached_property
    def step(self) -> Step:
        """Of several, the one that ended it: the last whose name its output has."""
        checks = [step for step in self.working if CHECK.search(program_of(step))]
        named = [step for step in checks if program_of(step).split()[-1] in self.output]
        return (
            (named[-1:] or checks[:1] or self.working)[0]
            if self.failed
            else (checks or self.working)[0]
        )

    @property
    def program(self) -> str:
        return program_of(self.step)

    @property
    def is_check(self) -> bool:
        return any(CHECK.search(program_of(step)) for step in self.working)

    @property
    def shown(self) -> str:
        return f"`{headline(self.step.text, 60)}`"

    @property
    def error(self) -> str:
        return headline(self.errors[0].message if self.errors else "no message", 160)

    def repeats(self, failure: "Run") -> bool:
        """Whether it got as far as checking again what had failed, in the same folder."""
        reached = self.working[: self.working.index(self.step) + 1] if self.failed else self.working
        if _STASHED.search(self.call.command) and not _STASHED.search(failure.call.command):
            return False  # that was other code
        return self.call.folder == failure.call.folder and any(
            program_of(step) == failure.program
            and _WHERE.findall(step.text) == _WHERE.findall(failure.step.text)
            and covers(step, failure)
            for step in reached
        )


def run_of(record: Record) -> Run | None:
    """None unless it is a command that did some work, and came to its end."""
    call = record.call
    if not call or call.action != "run" or call.outcome not in ("ok", "failed"):
        return None
    steps = shell.steps(call.command)
    working = tuple(
        step
        for before, step in zip((None, *steps), steps, strict=False)
        if step.program
        and not (before and before.then == "|")
        and not _LOOKING.match(" ".join(step.arguments))
    )
    return Run(record, call, working) if working else None


def program_of(step: Step) -> str:
    """`uv run pytest -x` and `pytest tests` are the same kind of command."""
    words = _WHERE.sub("", _RUNNER.sub("", step.text, count=1)).split() or ["env"]
    name = (
        re.sub(r"^(python|pip)[\d.]+$", r"\1", words[0].rpartition("/")[2].removesuffix(".exe"))
        or words[0]
    )
    if name in _WITHOUT_VERBS:
        return name
    operands = [word for word in words[1:] if word[0].isalnum() and word != "run"]
    return " ".join([name, *operands[:1]])


def covers(step: Step, failure: Run) -> bool:
    """A run of other files, or of no tests at all, says nothing of those that failed."""
    seen, text = failure.call.text, _RUNNER.sub("", step.text, count=1)
    for option in _NARROWING.findall(text):
        name = re.split("[ =]", option)[-1].strip("'\"")
        is_seen = name in seen and not name.startswith("-") and name != "not"
        if option not in failure.call.command and not is_seen:
            return False
    words = text.split()[1:]
    targets = [word for word in words if re.match(r"[\w.][\w.-]*[/.]\w", word)]
    if program_of(step) in _WITHOUT_VERBS:
        targets += [word for word in words[:1] if word[0].isalpha() and word != "run"]
    elif program_of(step) == "cargo test":
        targets += [word for word in words[1:2] if word[0].isalpha()]
    return not targets or any(
        all(part in seen for part in target.removeprefix("./").rstrip("./").split("::"))
        for target in targets
    )


def changes_things(record: Record) -> bool:
    """An edit, or a command after which the same check may end otherwise."""
    if any(use.changed for use in record.files):
        return True
    steps = shell.steps(record.call.command) if record.call and not record.failed else ()
    return any(map(is_changing, steps))


def is_changing(step: Step) -> bool:
    if step.program == "git":
        return bool(_CHANGING_GIT.match(step.text))
    is_written = any(not path.startswith("/tmp/") for path in step.writes)
    words = " ".join(word for word in step.arguments[:6] if not re.search(r"[\s/]", word))
    is_a_look = step.program not in ("sed", "kill") and _LOOKING.match(step.text)
    return is_written or (not is_a_look and bool(_CHANGING.search(words)))
