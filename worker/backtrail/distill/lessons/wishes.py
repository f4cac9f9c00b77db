"""How the user wants work done, from their own words alone."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from backtrail import trust
from backtrail.base.prose import sentences
from backtrail.base.text import headline
from backtrail.distill.lessons.signs import Sign
from backtrail.hosts import talk
from backtrail.model import Record
from backtrail.search.agreement import stems
from backtrail.search.small_talk import is_real
from backtrail.store.evidence import topic_of

# In a longer message, "always" and "never" mostly describe the feature that is asked for.
SHORT_MESSAGE = 300
LONGEST_READ = 4000

_HABITS = [
    (name, habit["claim"], re.compile("|".join(habit["patterns"]), re.I))
    for name, habit in tomllib.loads(Path(__file__).with_name("habits.toml").read_text()).items()
]
_ORDER = re.compile(
    r"(?i)(?:(?:no|and|also|but|btw|ok|please),? )*"
    r"(?:you (?:should|must) |we (?=\w+ (?:use|run)\b))?"
    r"(?:always|never(?! ?mind| seen| heard| had))\b|(?:I (?:always|never) want|(?:I )?prefer)\b"
)
_LASTING = re.compile(
    r"(?i)\bfrom now on\b|\bgoing forward\b|^(?:please )?remember(?: that| to always|:)"
    r"|^(?:in (?:the )?future|for the future|next time),? (?:please|always|never|do|use|run|make)"
    r"|^(?:every time|whenever) you\b"
)
EVERYWHERE = re.compile(
    r"(?i)\b(?:in|for|across) (?:all|every|any)(?: of)?(?: my)? (?:project|repo)\w*"
)
_POINTS_AT_SOMETHING = re.compile(
    r"(?i)\bprefer (?:it|if|the|to keep|option|\w\b)|\b(?:that|this|these|those|it|them)\W*$"
)
_FRAMING = re.compile(
    rf"(?i)\b(?:always|please|remember|from now on|going forward)\b|{EVERYWHERE.pattern[4:]}"
)
_CLAUSE_END = re.compile(r"[,;:?!]|\.$| (?:and|then|but|so) ")
_REQUEST = re.compile(
    r"(?i)(?:(?:can|could|would|will) (?:you|we) |please |also |let's |make sure (?:to |you )|now "
    r"|(?:don't forget|remember) to |you (?:forgot|need) to |and |ok |pls )*"
    r"(?P<wish>(?P<verb>add|write|update|run|use|bump|document|regenerate|rebuild|restart|format"
    r"|keep|avoid|include|follow|(?:don't|do not) \w+) (?P<what>.+?))"
    r"(?: (?:too|as well|again|please|pls|first|now|instead\b.*|(?:for|if|with|to|in|on) .*))?"
)
_PRONOUN = re.compile(r"(?i)\b(?:it|this|that|these|those|them|one|both|anything|going|all)\b|^\d")
_GIVES_A_RULE = re.compile(r"(?i)\b(?:not|never|don't|use|instead|only)\b")
_FOR_THE_MOMENT = re.compile(r"(?i)\?|\b(?:yet|now|first|wait|this time|today|later|let's|sorry)\b")
_AGREES = re.compile(r"(?i)(?:yes|no|ok|looks|approve|proceed|continue)\b")
_REPORTS_FAILURE = re.compile(r"(?i)\b(?:fail|error|broke|break|red\b|fix\b)")


def wishes_in(turn: list[Record]) -> Iterator[Sign]:
    for prompt in (record for record in turn if record.typed and not record.author):
        typed, sure = (
            text[:LONGEST_READ].replace("\u2019", "'")
            for text in (prompt.typed, prompt.surely_typed)
        )
        sure_sentences = set(sentences(sure))
        for sentence in sentences(typed):
            if sentence in sure_sentences and is_an_order(sentence, typed):
                yield _order(sentence, prompt)
            elif habits := list(_habits(sentence, prompt)):
                yield from habits
            elif sentence in sure_sentences and prompt.role != "answer":
                yield from _requests(sentence, prompt)
        if prompt.role == "refusal":
            yield from _refusal(prompt, turn)
        elif prompt.role == "answer":
            yield from _choices(prompt)


def is_an_order(sentence: str, message: str) -> bool:
    if sentence.endswith(("?", ":")) or _POINTS_AT_SOMETHING.search(sentence):
        return False
    is_blunt = len(message) <= SHORT_MESSAGE and _ORDER.match(sentence)
    return bool(
        (
            is_blunt
            or _LASTING.search(sentence)
            or (EVERYWHERE.search(sentence) and _ORDER.search(sentence))
        )
        and gist_of(sentence)
    )


def gist_of(claim: str) -> list[str]:
    """The same for an order and its opposite, so that the newer replaces the older."""
    return sorted(set(stems(_FRAMING.sub(" ", claim).casefold())))


def reports_a_failure(prompt: Record, command: str) -> bool:
    """As in "make check fails", or "fix the lint" of `npm run lint`."""
    name = re.split(r"[ :]", command)[-1]
    if not name.isalpha() or name in ("test", "tests", "check"):  # these may be any
        name = command
    names_it = re.compile(rf"(?i)\b{re.escape(name)}(?:er|ing)?(?![\w:])")
    said = (sentence for sentence in sentences(prompt.typed[:SHORT_MESSAGE]) if len(sentence) < 100)
    return any(_REPORTS_FAILURE.search(sentence) and names_it.search(sentence) for sentence in said)


def _order(sentence: str, prompt: Record) -> Sign:
    topic, claim = topic_of("order", gist_of(sentence)), sentence[0].upper() + sentence[1:]
    if EVERYWHERE.search(sentence):
        return Sign(topic, "preference", claim, (prompt,), 1, True, "everywhere")
    return Sign(topic, "preference", claim, (prompt,), 1, True, "shareable")


def _habits(sentence: str, prompt: Record) -> Iterator[Sign]:
    for name, claim, pattern in _HABITS:
        found = pattern.search(sentence)
        is_negated = found and re.search(
            r"(?i)(?:n't|\bnot?|never)(?: need to)? $", sentence[: found.start()]
        )
        if found and not is_negated:
            yield Sign(
                topic_of("habit", name), "preference", claim, (prompt,), 2, scope="shareable"
            )


def _requests(sentence: str, prompt: Record) -> Iterator[Sign]:
    """Short enough to hold for any task, as "bump the version" does."""
    for clause in _CLAUSE_END.split(sentence):
        found = _REQUEST.fullmatch(clause.strip())
        if found and not _PRONOUN.search(found["what"]) and len(found["what"].split()) <= 4:
            gist, wish = gist_of(found["wish"]), found["wish"][0].lower() + found["wish"][1:]
            is_negated = " " in found["verb"]
            if len(gist) > 1:
                yield Sign(
                    topic_of("request", gist, is_negated),
                    "preference",
                    f'The user keeps having to say: "{wish}".',
                    (prompt,),
                    2 if is_negated else 3,
                    scope="project" if trust.is_particular(wish) else "shareable",
                )


def _choices(answer: Record) -> Iterator[Sign]:
    """The agent need not ask again what always gets the same answer."""
    for choice, question in talk.decisions_in(answer.text):
        choice = choice.removesuffix(" (Recommended)")
        if len(choice) <= 80 and is_real(choice) and not _AGREES.match(choice):
            claim = f'Asked "{headline(question, 100)}", the user keeps choosing "{choice}".'
            yield Sign(topic_of("choice", gist_of(choice)), "preference", claim, (answer,), 3)


def _refusal(prompt: Record, turn: list[Record]) -> Iterator[Sign]:
    """A reason for declining an edit or a plan is about that task. One for a command may last."""
    calls = [r.call for r in turn if r.call and r.call.outcome == "declined" and r.at <= prompt.at]
    reason = " ".join(prompt.typed.split())
    if not calls or calls[-1].action != "run" or not 15 < len(reason) <= 200:
        return
    if _GIVES_A_RULE.search(reason) and not _FOR_THE_MOMENT.search(reason):
        habits = [habit for s in sentences(reason) for habit in _habits(s, prompt)]
        claim = f'The user declined `{headline(calls[-1].command, 60)}`: "{reason}"'
        for habit in habits:
            yield Sign(habit.topic, "preference", habit.claim, (prompt,), 1, scope="shareable")
        if not habits and not any(is_an_order(s, reason) for s in sentences(reason)):
            yield Sign(topic_of("refusal", gist_of(reason)), "preference", claim, (prompt,), 1)
