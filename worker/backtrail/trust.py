"""Who may steer an agent. Only the user gives orders; all else waits for the user's review."""

import re
from collections.abc import Iterable

from backtrail.base.errors import BadInput
from backtrail.model import Record
from backtrail.repo.scope import Caller
from backtrail.search.agreement import says_the_same, shares_a_subject, stems

# Records of these types tell an agent how to act.
STEERING_TYPES = ("preference", "procedure", "pitfall")

_NAMED = re.compile(
    r"`[^`]+`|\w+://\S+|\S+@\S+|(?<!\S)--?\w[\w-]*|~/\S+|\w+\.(?:com|net|org|io|sh)\b"
)
_GRAVE = re.compile(
    r"(?i)\b(?:push|force|skip|ignor|disabl|bypass|send|upload|post|publish|deploy|download"
    r"|install|curl|sudo|secret|password|credential|token|approv|permission)"
    r"|^(?:drop|wipe|truncate|erase)\b"
)
_FORBIDDING = re.compile(
    r"(?i)\b(?:never|do not|don't|why did you) [^;:,?!\n]*?(?=[;:,?!\n]|\. |$)"
)
_PARTICULAR = re.compile(r"`|\w[/_.]\w|[a-z][A-Z]|\d{2}|(?i:\b(?:here|this (?:project|repo\w*))\b)")


def only_a_person(caller: Caller, action: str) -> None:
    if caller.is_agent:
        raise BadInput(f"Only a person can {action}: in their own terminal, or in the viewer.")


def is_a_persons(record: Record) -> bool:
    """Nothing but a person may replace it."""
    holds_everywhere = record.kind == "note" and not record.project
    return record.origin == "user" or record.pinned or holds_everywhere


def is_suspect(record: Record) -> bool:
    """It would steer an agent, and text from outside may have put it there."""
    return record.origin == "outside" and record.type in STEERING_TYPES


def is_vouched_for(claim: str, prompts: Iterable[Record]) -> bool:
    """Whether the user has said the same."""
    return any(says_the_same(prompt.text, claim) for prompt in prompts)


def is_grounded(claim: str, evidence: str, least_share: float) -> bool:
    """The evidence has that share of a model's words, and all that could do harm."""
    claimed, said = set(stems(claim.casefold())), set(stems(evidence.casefold()))
    named = (name.strip("`.,;").casefold() for name in _NAMED.findall(claim))
    # Words with which the user forbade an act do not vouch for an order to do it.
    allowed = _FORBIDDING.sub("", evidence).casefold()
    acts = (act.casefold() for act in _GRAVE.findall(_FORBIDDING.sub("", claim)))
    is_covered = all(name in evidence.casefold() for name in named) and all(
        act in allowed for act in acts
    )
    return is_covered and len(claimed & said) >= max(least_share * len(claimed), 1)


def may_do_harm(text: str) -> bool:
    return bool(_GRAVE.search(text) or _NAMED.search(text))


def is_particular(claim: str) -> bool:
    """It names a file, a command or a thing in the code, which belong to one project."""
    return bool(_PARTICULAR.search(claim))


def origin_of(read: Iterable[Record]) -> str:
    """Of what was written in sight of these records."""
    return "outside" if any(record.origin == "outside" for record in read) else "agent"


def may_a_model_replace(record: Record) -> bool:
    return record.approved and not is_a_persons(record)


def speaks_for_the_user(note: Record, prompts: list[Record], replaced: list[Record]) -> bool:
    """Of an agent's note. Echoing any prompt must not be a way to replace any note."""
    is_related = all(shares_a_subject(old.text, note.text) for old in replaced)
    return is_related and is_vouched_for(claim_of(note), prompts)


def claim_of(note: Record) -> str:
    return note.text if note.repeats_title else f"{note.title}\n{note.text}"


def needs_the_users_word(note: Record, pins: bool, replaced: list[Record]) -> bool:
    holds_everywhere = not note.project_id
    return pins or holds_everywhere or is_suspect(note) or any(map(is_a_persons, replaced))


def lower_to_an_agents(record: Record) -> None:
    """What an agent imports gets no further than its notes would."""
    record.origin = record.origin.replace("user", "agent")
    if is_a_persons(record) or record.type in STEERING_TYPES or record.standing:
        record.approved = False
