"""Who may steer an agent. Only the user gives orders; all else waits for the user's review."""

import keyword
import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from backtrail.base.errors import BadInput
from backtrail.base.words import likeness
from backtrail.model import Record
from backtrail.repo.scope import Caller
from backtrail.search.keywords import terms_of

# Records of these types tell an agent how to act.
STEERING_TYPES = ("preference", "procedure", "pitfall")

# An agent's note counts as the user's if this share of its words is from one sentence of theirs.
ENOUGH = 0.7

_ADDRESS = re.compile(
    r"\b\w+://[^\s`'\")]*[\w/]|\b(?:[\w-]+\.)+[a-z]{2,}/[^\s`'\")]*[\w/]"
    r"|\b(?:[a-z\d-]+\.)+(?:com|net|org|io)\b"
)
_IN_BACKTICKS = re.compile(
    r"`((?:\w+=\S+ )*(?:\./[^`]+|\S+\.sh|(?:~?/)?[a-z][\w./-]* (?![=<>!+*/%]+ )[^`]+))`"
)
# These fetch and run other people's code, so they count without backticks too.
_FETCHING = re.compile(
    r"\b(?:npx|bunx|uvx|pipx|curl|wget|(?:p?npm|yarn|bun|pip3?|cargo|gem|brew) (?:install|add))"
    r" \w*[-@./:][^\s\"',]*\w"
)
_RUNS_A_DOWNLOAD = re.compile(
    r"(?i)\b(?:curl|wget|iwr|irm)\b.*\| ?(?:sudo )?(?:\w*sh|iex|python)|\(curl "
)
_PIPED = re.compile(r"\S+ (?:\||&&) \S*\w")
_KEYWORDS = {*keyword.kwlist, "const", "let", "var", "type", "new", "throw", "use", "fn", "func"}
_NEGATION = re.compile(r"\b(?:not|never|no|avoid|stop)\b|n't\b")
_NO_NEGATION = re.compile(r"\b(?:don't|do not|never) forget\b|^no,")
_FORBIDDING = re.compile(r"(?i)(?:please )?(?:never|don.?t|do not|avoid|stop)\b(?! forget)")
_REQUEST = re.compile(r"\b(?:remember|pin|note|save)\b")
_EXACT = re.compile(r"[^\s`'\"(]*(?:\d|\w[./:@|]+\w|--\w)[^\s`'\")]*")


def only_a_person(caller: Caller, action: str) -> None:
    if caller.is_agent:
        raise BadInput(f"Only a person can {action}: in their own terminal, or in the viewer.")


def is_a_persons(record: Record) -> bool:
    """Return whether only a person may replace the record."""
    holds_everywhere = record.kind == "note" and not record.project
    return record.origin == "user" or record.pinned or holds_everywhere


def is_suspect(record: Record) -> bool:
    """Return whether it would steer an agent, and may have come from text from outside."""
    steers = record.when or (record.kind == "note" and commands_and_addresses(record.content))
    return record.origin == "outside" and (record.type in STEERING_TYPES or bool(steers))


def commands_and_addresses(text: str) -> list[str]:
    commands = [one for one in _IN_BACKTICKS.findall(text) if one.split()[0] not in _KEYWORDS]
    prose = re.sub("`[^`]*`", "", text)
    return [*commands, *_ADDRESS.findall(text), *_PIPED.findall(prose), *_FETCHING.findall(prose)]


def may_be_planted(text: str, origin: str) -> bool:
    """Return whether a step to take may come from a web page or a README that the agent read."""
    return bool(
        _RUNS_A_DOWNLOAD.search(text) or (origin == "outside" and commands_and_addresses(text))
    )


def are_opposites(one: str, other: str) -> bool:
    """Return whether they have nearly the same words, and only one begins by forbidding."""
    return forbids(one) != forbids(other) and likeness(one, other) >= ENOUGH


def forbids(text: str) -> bool:
    return bool(_FORBIDDING.match(text))


def is_vouched_for(claim: str, prompts: Iterable[Record]) -> bool:
    """Return whether the user has said the same."""
    return any(_says_the_same(prompt.typed, claim) for prompt in prompts)


def origin_of(read: Iterable[Record]) -> str:
    """Return the origin of a text whose writer had read these records."""
    return "outside" if any(record.origin == "outside" for record in read) else "agent"


def may_a_model_replace(record: Record) -> bool:
    return record.approved and not is_a_persons(record)


def speaks_for_the_user(note: Record, prompts: list[Record], replaced: list[Record]) -> bool:
    """Return whether an agent's note repeats the user, and replaces only notes on its subject."""
    is_related = all(set(_stems(old.text)) & set(_stems(note.text)) for old in replaced)
    return is_related and is_vouched_for(claim_of(note), prompts)


def claim_of(note: Record) -> str:
    return note.text if note.repeats_title else f"{note.title}\n{note.text}"


def needs_the_users_word(note: Record, pins: bool, replaced: list[Record]) -> bool:
    holds_everywhere = not note.project_id
    return pins or holds_everywhere or is_suspect(note) or any(map(is_a_persons, replaced))


def lower_to_an_agents(record: Record) -> None:
    """Give a record that an agent imports no more rights than its notes would have."""
    record.origin = record.origin.replace("user", "agent")
    if is_a_persons(record) or record.type in STEERING_TYPES or record.standing or record.when:
        record.approved = False


def _says_the_same(prompt: str, claim: str) -> bool:
    """Each sentence of the claim must follow one of the prompt's that is no question."""
    stated = [s for s in _sentences(prompt) if not s.endswith("?") or _REQUEST.search(s)]
    claimed = _sentences(claim)
    return bool(claimed) and all(any(_follows(one, said) for said in stated) for one in claimed)


def _follows(claim: str, said: str) -> bool:
    """It must have most of the words in order, every number and address, and the same polarity."""
    claim, said = _NO_NEGATION.sub("", claim), _NO_NEGATION.sub("", said)
    if not _exact(claim) <= _exact(said):
        return False
    wanted = _stems(claim)
    in_order = sum(
        block.size for block in SequenceMatcher(None, wanted, _stems(said)).get_matching_blocks()
    )
    is_negated_alike = bool(_NEGATION.search(claim)) == bool(_NEGATION.search(said))
    return in_order >= ENOUGH * len(wanted) > 0 and is_negated_alike


def _sentences(text: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(r"(?<=[.!?])\s+|\n", text[:4000].casefold()))))


def _stems(text: str) -> list[str]:
    terms = terms_of(_NEGATION.sub(" ", text.casefold()))
    return [term.spellings[0].strip('"').rstrip("s")[:5] for term in terms if term.role == "word"]


def _exact(text: str) -> set[str]:
    return {token.rstrip(".,;:!?") for token in _EXACT.findall(text[:1000])}
