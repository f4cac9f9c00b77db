"""Checks what a model wrote against what happened. Each check works in any language."""

import os
import re
from contextlib import suppress

from backtrail import activity, trust
from backtrail.backtests import History
from backtrail.base.git import GitFailed, ask
from backtrail.base.words import CODE_NAME, likeness, sentences_with, telling_words_in
from backtrail.events.event import FileUse
from backtrail.model import Record, Trigger
from backtrail.store import lessons, projects, records
from backtrail.store.connection import Database

# A shorter message may well be typed anew each time.
SHORTEST_TEMPLATE, COPY_LIKENESS = 120, 0.8
# A name that more files have, or a turn that changed more, points at none of them.
MOST_FILES, MOST_NAMES = 4, 8

_A_QUESTION = re.compile(
    r"(?i)[?\uff1f؟吗呢]!?$"
    r"|^(?:how|what|why|where|which|who) (?:do|does|did|is|are|can|would|should) "
)
_PLACEHOLDER = re.compile(r"<[^<>]*>|\{[^{}]*\}|\$\w+|\b[A-Z][A-Z_]*\b|\d+|…|\.{3}(?![\w/])")
_FILE_NAME = re.compile(r"[\w./\[\]-]+\.[a-z]{1,5}\b")


def find_quote(quote: str, messages: list[Record]) -> tuple[Record, str, bool] | None:
    """Return the latest message that has the quote, the words as typed, and whether they ask."""
    for message in reversed(messages):
        if words := sentences_with(message.typed, quote):
            return message, words, bool(_A_QUESTION.search(words))
    return None


def without_copies(messages: list[Record]) -> list[Record]:
    """A template or a ticket that was pasted again is no further evidence."""
    kept: list[Record] = []
    for message in messages:
        if not any(is_a_copy(message, other) for other in kept):
            kept.append(message)
    return kept


def is_a_template(db: Database, message: Record) -> bool:
    """Return whether another session has nearly the same long message."""
    if len(message.text) < SHORTEST_TEMPLATE:
        return False
    longest_word = max(re.findall(r"[^\W\d]+", message.text), key=len, default="")
    alike = lessons.prompts_with(db, message.project_id or 0, longest_word)
    return any(is_a_copy(message, other) for other in alike)


def is_a_copy(message: Record, other: Record) -> bool:
    is_long = len(message.text) >= SHORTEST_TEMPLATE and message.session_id != other.session_id
    return is_long and likeness(message.text[:2000], other.text[:2000]) >= COPY_LIKENESS


def is_vouched_for(db: Database, lesson: Record, sources: list[Record]) -> bool:
    """Return whether it may be told with no review.

    It must have a word of the user's, and no command or address but one that the user typed or
    that worked in two sessions.
    """
    if trust.may_be_planted(lesson.content, "agent"):  # The user may only have asked about it.
        return False
    said = {
        word[:4]
        for source in sources
        for word in telling_words_in(source.text if source.typed else "")
    }
    if not said & {word[:4] for word in telling_words_in(lesson.content)}:
        return False
    to_run = [lesson.when.unless_ran] if lesson.when and lesson.when.unless_ran else []
    for named in [*trust.commands_and_addresses(lesson.content), *to_run]:
        fixed = [" ".join(part.split()) for part in _PLACEHOLDER.split(_unquoted(named))]
        pattern = re.compile(".{0,80}".join(map(re.escape, fixed)))
        word = max(" ".join(fixed).split(), key=len, default="")
        prompts = [*sources, *lessons.prompts_with(db, lesson.project_id or 0, word)]
        if not any(pattern.search(_unquoted(prompt.typed)) for prompt in prompts):
            calls = lessons.latest_commands(db, lesson.project_id or 0, word)
            every = filter(None, map(activity.run_of, calls))
            runs = (run for run in every if not run.failed or lesson.type == "pitfall")
            ran = (run for run in runs if pattern.search(_unquoted(run.call.command)))
            if len({run.record.session_id for run in ran}) < 2:
                return False
    return True


def _unquoted(text: str) -> str:
    return " ".join(re.sub("['\"]", "", text).split())


def mended(db: Database, trigger: Trigger, sources: list[Record]) -> Trigger | None:
    """Return it if it would have come before its evidence, or else a wider form that would."""
    history, forms = History(db), [trigger]
    if trigger.on == "edit" or trigger.unless_ran:
        forms.append(trigger.model_copy(update={"changed": [], "paths": []}))
    # The file that the agent forgot is touched only after the correction, which is too late.
    or_after = trigger.on != "file" or not all(map(history.is_a_correction, sources))
    return next((form for form in forms if history.came_before(form, sources, or_after)), None)


def files_of_decision(db: Database, decision: Record, given: list[str]) -> list[FileUse]:
    """Return the files that it names, that hold a name from it, or that its turns changed."""
    sources = records.get(db, decision.sources)
    turns = [records.verbatim_of_turn(db, turn_id or 0) for turn_id in {s.turn_id for s in sources}]
    used = {path for turn in turns for record in turn for path in record.paths}
    named = [*given, *_FILE_NAME.findall(decision.content)]
    found = [path for path in used for name in named if f"/{path}".endswith(f"/{name}")]
    roots = (c.root for c in projects.checkouts(db) if c.project.id == decision.project_id)
    if root := next(filter(os.path.isdir, roots), None):
        with suppress(GitFailed):
            found += _files_with_its_names(root, decision.content, named)
    for changed in map(activity.changed_paths, turns):
        found += changed if len(changed) <= MOST_FILES else []
    return [FileUse(path) for path in dict.fromkeys([*found, *decision.paths])]


def _files_with_its_names(root: str, text: str, file_names: list[str]) -> list[str]:
    listed = ask(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    hits = [[path for path in listed if f"/{path}".endswith(f"/{name}")] for name in file_names]
    for name in list(dict.fromkeys(CODE_NAME.findall(text)))[:MOST_NAMES]:
        holding = ask(root, "grep", "--untracked", "-lIwFz", "-e", name).split("\0")
        hits.append([path for path in holding if path and not path.endswith((".md", ".rst"))])
    return [path for paths in hits if len(paths) <= MOST_FILES for path in paths]
