"""Lessons that need no model: an order is quoted, and commands and pitfalls are counted.

Nothing here words what the user wants, or explains a fix.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile

from backtrail import activity
from backtrail.activity import Run
from backtrail.base import shell
from backtrail.base.shell import Step
from backtrail.base.system.paths import is_outside
from backtrail.base.text import headline
from backtrail.base.words import likeness, words_in
from backtrail.distill.lessons.saving import MOST_SESSIONS, current_of, retire, save
from backtrail.model import Lesson, Record, Standing, Trigger
from backtrail.store import evidence, lessons, records
from backtrail.store.connection import Database
from backtrail.store.evidence import Piece, topic_of

LONGEST_ORDER, LONGEST_COMMAND, LONGEST_EXAMPLE = 200, 140, 100
NEXT_TRIES = 3  # A retry is one of the next so many commands.
LEAST_SESSIONS = {"order": 1, "error": 2, "command": 3}
# A lesson takes its words from the newest turn that shows it, among so many.
TURNS_TRIED, CALLS_NEARBY = 8, 100

# "Never seen that" and "Always fails" report something, as the form of their second word shows.
_ORDER = re.compile(
    r"(?i)(?:please,? )?(?:(?:from now on|going forward)[,:]? \S+ |(?:always|never),? "
    r"(?!(?:mind|ran|did|had|saw|was|got|seen|been|heard|done|gonna|the|an?|\w+[^sue]s|\w+[^eb]ed)\b))\S"
)
# Words that were cut or hidden may have changed its sense.
_HAS_A_GAP = re.compile(r"\[(?:private|redacted)\]|\S  \S| [.,]$")
# A file, a number or a quoted name differs from one such error to the next.
_VARYING = re.compile(r"""\S*[/\\]\S*|\S+\.\w{1,5}\b\S*|\S*\d\S*""")
_GAINS_RIGHTS_OR_SKIPS = re.compile(
    r"(?i)^(?:sudo|doas|su|runas|chmod|chown|rm|kill|true|-[a-z]*[fknu]|-[Dx]|\+.*)$|=(?:false|0|off|no)$"
    r"|^-*no[-_A-Z]|force|skip|ignore|insecure|disable|unsafe|allow|admin|bypass|break|legacy"
    r"|mirror|exclude|deselect|privileged|trust|verify|hookspath|passwithno"
    r"|dry-?run|help|collect-only|snapshot|exit-zero|^(?:stash|reset|clean|restore|\|\|)$"
)
_REFUSED_BY_THE_SHELL = re.compile(
    r"no matches found|bad pattern|command not found|(?:parse|syntax) error near"
)
# For each purpose: the tools that serve it alone, and the names of a runner's tasks for it.
_PURPOSES = {
    "Check types": ("mypy pyright tsc", "typecheck types tsc"),
    "Run the tests": (
        "pytest unittest jest vitest mocha rspec tox nox phpunit ctest",
        "test tests spec e2e nextest",
    ),
    "Format": ("prettier black isort gofmt rustfmt", "fmt format"),
    "Lint": ("eslint biome rubocop golangci-lint flake8 pylint shellcheck", "lint clippy vet"),
    "Check": ("pre-commit", "check verify ci"),
    "Build": ("", "build compile"),
    "Generate": ("", "generate codegen"),
    "Start it": ("", "dev start serve"),
}
_TASK_RUNNER = re.compile(
    r"p?npm|yarn|bun|deno|nx|turbo|make|just|task|mise|rake|rails|composer|hatch|go|cargo|mvnw?"
    r"|gradlew?|sbt|dotnet|mix|swift|flutter|zig|bazel|playwright|ruff"
)
_OWN_SCRIPT = re.compile(r"(?:(?:ba)?sh |python3? )?(?:\./|scripts?/|bin/)(?:\S*/)?(\S+)")
_NOT_AT_ANY_TIME = re.compile(
    r"(?i)\b(?:prod|production|staging|live|deploy|publish|release(?! |$)|push|upload|drop|delete"
    r"|destroy|wipe|purge|reset|revert|(?:un)?install|add|version|help|watch|update|sudo|skip\w*"
    r"|ignore|force)\b|\b(?:npm|bun) ci\b|[$\n]"
)
_PREPARING = ("export", "source", "nvm", "fnm")


@dataclass(frozen=True)
class Occurrence:
    topic: str
    type: str
    text: str
    lesson: Lesson
    sources: tuple[Record, ...]
    standing: Standing = "inferred"


def occurrences(turn: list[Record]) -> Iterator[Occurrence]:
    yield from filter(None, map(_order, turn))
    for position, record in enumerate(turn):
        run = activity.run_of(record)
        if not run or is_outside(run.call.folder):
            continue
        if run.passed:
            yield from filter(None, (_command(run, step) for step in run.working))
        elif run.failed and (pitfall := _pitfall(run, turn[position + 1 :])):
            yield pitfall


def rebuild(db: Database, topic: str) -> None:
    """Bring the topic's lesson in each project in step with its evidence."""
    by_project = defaultdict(list)
    for piece in evidence.pieces(db, topic) if evidence.sort_of(topic) in LEAST_SESSIONS else ():
        by_project[piece.project_id].append(piece)
    versions = lessons.of_topic(db, topic)
    for project_id, pieces in by_project.items():
        old = current_of(db, [version for version in versions if version.project_id == project_id])
        is_settled = old and (old.superseded_by or old.standing in ("rejected", "retired"))
        is_banned = evidence.banned_at(db, topic, project_id)
        if not is_settled and (not is_banned or evidence.was_rejected(db, topic, project_id)):
            _build(db, topic, pieces, old)


def _build(db: Database, topic: str, pieces: list[Piece], old: Record | None) -> None:
    latest = list({piece.session_id: piece for piece in reversed(pieces)}.values())
    if len(latest) < LEAST_SESSIONS[evidence.sort_of(topic)] and not old:
        return
    if not (found := _newest_occurrence(db, topic, pieces)):
        if old and old.origin != "user":
            retire(db, old)
        return
    if old and old.type == "pitfall" and old.lesson:  # One example is as good as another.
        example = tuple(records.get(db, old.sources))
        found = replace(found, text=old.text, lesson=old.lesson, sources=example)
    latest = sorted(latest, key=lambda piece: piece.at)[-MOST_SESSIONS:]
    lesson = Record(
        kind="lesson",
        type=found.type,
        title=found.text,
        text=found.text,
        lesson=found.lesson,
        at=pieces[0].at,
        utc_offset=found.sources[-1].utc_offset,
        project_id=pieces[0].project_id,
        sources=list(dict.fromkeys([*(p.id for p in latest), *(r.id for r in found.sources)])),
        made_by="rules",
        standing=found.standing,
        topic=topic,
        sessions=len(latest),
    )
    save(db, lesson, old)


def _newest_occurrence(db: Database, topic: str, pieces: list[Piece]) -> Occurrence | None:
    if evidence.sort_of(topic) == "order":
        return _order(records.get(db, [pieces[0].id])[0])
    for piece in list({piece.turn_id: piece for piece in pieces}.values())[:TURNS_TRIED]:
        # A hook may be waiting for the database, and a turn may have thousands of calls.
        turn = records.verbatim_of_turn(db, piece.turn_id)
        start = next((n for n, record in enumerate(turn) if record.id == piece.id), 0)
        for found in occurrences(turn[start : start + CALLS_NEARBY]):
            if found.topic == topic:
                return found
    return None


def _order(prompt: Record) -> Occurrence | None:
    """Return a short message that is only an order, quoted whole so that the agent can judge it."""
    said = prompt.text
    if len(said) > LONGEST_ORDER or not _ORDER.match(said) or "?" in said or "\n" in said:
        return None
    if (
        prompt.role
        or prompt.author
        or prompt.typed != said
        or prompt.is_partial
        or _HAS_A_GAP.search(said)
    ):
        return None
    lesson = Lesson(quote=said, quoted_at=prompt.at, is_stated=True)
    topic = topic_of("order", said.casefold().rstrip(".!").split())
    return Occurrence(topic, "preference", said, lesson, (prompt,))


def _command(run: Run, step: Step) -> Occurrence | None:
    before = takewhile(lambda other: other != step, shell.steps(run.call.command))
    command = " && ".join([*(one.text for one in before if one.program in _PREPARING), step.text])
    if len(command) > LONGEST_COMMAND or _NOT_AT_ANY_TIME.search(command.replace("_", " ")):
        return None
    if not (purpose := _purpose_of(step)):
        return None
    folder = run.call.folder
    text = f"{purpose} with `{command}`{f' in {folder}' if folder else ''}."
    lesson = Lesson(purpose=purpose, command=command, folder=folder)
    return Occurrence(
        topic_of("command", command, folder), "procedure", text, lesson, (run.record,)
    )


def _purpose_of(step: Step) -> str | None:
    """Return what it is for, if it is a command that anybody may run at any time."""
    tool, *operands = activity.without_launcher(step).split() or [""]
    if script := _OWN_SCRIPT.match(" ".join(step.arguments)):
        operands = [script[1], *(operands if _TASK_RUNNER.fullmatch(tool) else ())]
    elif not _TASK_RUNNER.fullmatch(tool) and "manage.py" not in step.words:
        operands = []
    names = (word for word in operands if re.fullmatch(r"\w[\w:.-]*", word))
    tasks = {part for name in names for part in re.split(r"[:._-]", name)}
    for purpose, (tools, task_names) in _PURPOSES.items():
        if tool in tools.split() or tasks & set(task_names.split()):
            return purpose
    return None


def _pitfall(failure: Run, later: list[Record]) -> Occurrence | None:
    """Return the error with a retry that worked, if there was one before any edit."""
    own = (record for record in later if record.subagent == failure.record.subagent)
    unedited = takewhile(lambda record: not any(use.changed for use in record.files), own)
    # A command that only looks around can teach something only if the shell refused it.
    counts_all = bool(_REFUSED_BY_THE_SHELL.search(failure.error))
    if not (failure.working or counts_all):
        return None
    runs = (run for run in map(activity.run_of, unedited) if run and (run.working or counts_all))
    shows = max(_VARYING.split(failure.error), key=len).strip(" :;,'\"")
    if len(words_in(shows)) < 3:
        return None
    for retry in islice(runs, NEXT_TRIES):
        pair = _retried(failure, retry)
        # Another command, such as an install, may be what made the next try work.
        if not pair and retry.passed and retry.working:
            break
        if pair and retry.passed and shows not in retry.call.output:
            before, after = (headline(step.text, LONGEST_EXAMPLE) for step in pair)
            error = headline(failure.error, 120)
            text = f'`{before}` failed with "{error}". The retry `{after}` worked.'
            added = set(_words_of(retry)) - set(_words_of(failure))
            is_risky = any(map(_GAINS_RIGHTS_OR_SKIPS.search, added))
            when = None if is_risky else Trigger(on="error", shows=shows[:200])
            lesson = Lesson(when=when, failed_command=before)
            return Occurrence(
                topic_of("error", shows.casefold(), is_risky),
                "pitfall",
                text,
                lesson,
                (failure.record, retry.record),
                "tentative" if is_risky else "inferred",
            )
    return None


def _retried(failure: Run, retry: Run) -> tuple[Step, Step] | None:
    """Return the step that was called in another way, before and after. It keeps its operands."""
    tried, retried = (run.working or shell.steps(run.call.command) for run in (failure, retry))
    for before in tried:
        operands = {word for word in before.arguments[1:] if not word.startswith("-")}
        for after in retried:
            keeps_operands = len(operands - set(after.words)) <= len(operands) // 5
            if before.program == after.program and _files_in(after) - _files_in(before):
                continue  # It ran on other files, which says nothing about the first.
            is_alike = before.program in after.words or likeness(before.text, after.text) >= 0.5
            is_new = after.text not in (step.text for step in tried)
            if keeps_operands and is_alike and is_new:
                return before, after
    return None


def _files_in(step: Step) -> set[str]:
    """Return the operands that look like files, and do not follow a flag."""
    plain = (word for flag, word in pairwise(step.arguments) if not flag.startswith("--"))
    return {word for word in plain if re.fullmatch(r"[\w./-]+\.\w{1,5}(?:::\S+)?", word)}


def _words_of(run: Run) -> Iterator[str]:
    return (word for step in shell.steps(run.call.command) for word in (*step.words, step.then))
