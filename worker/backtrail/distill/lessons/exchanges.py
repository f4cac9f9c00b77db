"""The log that a model learns from: what the user typed, and a line on what the agent then did.

It never holds a tool's output.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from backtrail import activity
from backtrail.base.text import ends, headline
from backtrail.base.typed import DECLINED
from backtrail.hosts import talk
from backtrail.model import Record
from backtrail.store import lessons, records, sessions, turns
from backtrail.store.connection import Database
from backtrail.store.studies import Turn

# These count characters.
LONGEST_PASSAGE, LONGEST_MESSAGE, LONGEST_PASTE = 20_000, 900, 160
# Where the two only talked, the reply may hold the terms that the user then agrees to.
REPLY_AFTER_WORK, REPLY_IN_TALK = 160, 700
MOST_FILES, MOST_COMMANDS = 5, 4

_CHORES = {"mkdir", "cp", "mv", "rm", "touch", "git add"}


@dataclass
class Passage:
    """Turns of one project and one account, which are read in one request."""

    turns: list[Turn] = field(default_factory=list)
    messages: list[Record] = field(default_factory=list)  # A lesson may cite these.
    lines: list[str] = field(default_factory=list)

    @property
    def log(self) -> str:
        return "\n".join(self.lines)


def passages(db: Database, unread: list[Turn]) -> Iterator[Passage]:
    """Yield the oldest first. `unread` is in the order of time."""
    by_owner = defaultdict[tuple[int, str], dict[int, list[Turn]]](dict)
    for turn in unread:
        owner = turn.project_id, sessions.account(db, turn.session_id)
        by_owner[owner].setdefault(turn.session_id, []).append(turn)
    for (project_id, _), by_session in by_owner.items():
        routine, passage = _routine_commands(db, project_id), Passage()
        for turn in (turn for own in by_session.values() for turn in own):
            is_new_session = not passage.turns or passage.turns[-1].session_id != turn.session_id
            # A session is cut in two only if it is very long.
            if len(passage.log) > LONGEST_PASSAGE * (1 if is_new_session else 2):
                yield passage
                passage, is_new_session = Passage(), True
            _add_turn(db, passage, turn, routine, is_new_session)
        yield passage


def _add_turn(
    db: Database, passage: Passage, turn: Turn, routine: set[str], is_new_session: bool
) -> None:
    passage.turns.append(turn)
    happened = [one for one in records.verbatim_of_turn(db, turn.id) if not one.author]
    if is_new_session and happened:
        passage.lines.append(f"\nSession of {happened[0].created_at:%Y-%m-%d}")
        before = records.verbatim_of_turn(db, turns.previous(db, turn.id) or 0)
        passage.lines += filter(None, [_agents_line(before, routine)])
    for is_prompt, group in groupby(happened, lambda record: record.kind == "prompt"):
        if not is_prompt:
            passage.lines += filter(None, [_agents_line(list(group), routine)])
            continue
        # Without the private part, "Never commit <private>…</private>" means something else.
        for prompt in (one for one in group if not one.is_partial):
            if prompt.typed or prompt.origin == "user":
                passage.messages.append(prompt)
                passage.lines.append(_users_line(prompt))


def _users_line(prompt: Record) -> str:
    if not prompt.typed:
        return f"{prompt.citation} (Pasted: {headline(prompt.text, LONGEST_PASTE)})"
    said = " ".join(ends(prompt.typed, LONGEST_MESSAGE).split())
    if prompt.role == "answer":
        pairs = talk.decisions_in(prompt.text)
        chosen = (f"(Asked: {headline(asked, 140)}) {headline(one, 300)}" for one, asked in pairs)
        said = headline(" ".join(chosen), 2 * LONGEST_MESSAGE) or said
    elif prompt.role:
        said += f" {headline(prompt.text[prompt.text.rfind(DECLINED) :], 140)}"
    elif len(prompt.text) > len(prompt.typed) + LONGEST_PASTE:
        pasted = next((line for line in prompt.text.split("\n") if line not in prompt.typed), "")
        said += f" (Pasted: {headline(pasted, LONGEST_PASTE // 2)})"
    return f"{prompt.citation} {said}"


def _agents_line(happened: list[Record], routine: set[str]) -> str:
    changed = activity.changed_paths(happened)
    runs = (run for run in map(activity.run_of, happened) if run and run.passed)
    commands = {activity.name_of(step): step.text for run in runs for step in run.working}
    shown = [
        f"`{name if name.startswith('git ') else headline(command, 110)}`"
        for name, command in commands.items()
        if name in routine
    ]
    parts = []
    if changed:
        others = f" and {len(changed) - MOST_FILES} more" if len(changed) > MOST_FILES else ""
        parts.append(f"changed {', '.join(changed[:MOST_FILES])}{others}")
    if shown:
        parts.append(f"ran {', '.join(shown[-MOST_COMMANDS:])}")
    if replies := [one for one in happened if one.kind == "reply" and not one.subagent]:
        said, length = " ".join(replies[-1].text.split()), REPLY_AFTER_WORK
        length = length if any(one.call for one in happened) else REPLY_IN_TALK
        parts.append(f"said: {'…' * (len(said) > length)}{said[-length:]}")
    return f"  Agent {'; '.join(parts)}" if parts else ""


def _routine_commands(db: Database, project_id: int) -> set[str]:
    """Return the names of those that worked in two sessions. A lesson may name no other."""
    ran_in = defaultdict(set)
    for run in map(activity.run_of, lessons.latest_commands(db, project_id)):
        for step in run.working if run else ():
            ran_in[activity.name_of(step)].add(run and run.record.session_id)
    return {name for name, session_ids in ran_in.items() if len(session_ids) > 1} - _CHORES
