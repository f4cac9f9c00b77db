"""How the user wants work done, from their own words alone."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from backtrail import trust
from backtrail.base.prose import sentences
from backtrail.base.text import headline
from backtrail.distill.lessons.contradictions import forbids, gist_of
from backtrail.distill.lessons.orders import EVERYWHERE, SHORT_MESSAGE, orders_in
from backtrail.distill.lessons.signs import Sign
from backtrail.hosts import talk
from backtrail.model import Record
from backtrail.search.small_talk import is_real
from backtrail.store.evidence import topic_of

LONGEST_READ = 4000

_HABITS = [
    (name, habit["claim"], re.compile("|".join(habit["patterns"]), re.I))
    for name, habit in tomllib.loads(
        Path(__file__).with_name("habits.toml").read_text(encoding="utf-8")
    ).items()
]
# Shortly before a habit's words, these turn them round.
_DISOWNS = re.compile(
    r"(?i)(?:\b(?:don't|do not|not|no|never|hate|skip|without|already)\b|\bshould be able to)"
    r"(?: \S+){0,2} $"
)
_CLAUSE_END = re.compile(r"[;:?!]|,(?! not )|\.$| (?:and|then|but|so) ")
_REQUEST = re.compile(
    r"(?i)(?:(?:can|could|would|will) (?:you|we) |please |also |let's |make sure (?:to |you )|now "
    r"|(?:don't forget|remember) to |you (?:forgot|need) to |and |ok |pls )*"
    r"(?P<wish>(?P<verb>add|write|update|run|use|bump|document|regenerate|rebuild|format|keep"
    r"|avoid|include|follow|(?:don't|do not) (?!know|think|see|care|understand|worry)\w+)"
    r" (?P<what>.+?))(?: (?:too|as well|again|please|pls|first|instead))?"
)
_NOT_GENERAL = re.compile(
    r"(?i)\b(?:it|this|that|these|those|them|one|both|anything|going|all|yet|now|branch)\b|\b\d"
    r"|\b(?:to|in|on|for) the\b"
)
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
        orders, sure_sentences = list(orders_in(sure)), set(sentences(sure))
        yield from (_order(order, prompt) for order in orders)
        for sentence in sentences(typed):
            if any(sentence[1:] in order for order in orders):
                continue
            if habits := list(_habits(sentence, prompt)):
                yield from habits
            elif sentence in sure_sentences and prompt.role != "answer":
                yield from _requests(sentence, prompt)
        if prompt.role == "refusal" and not orders:
            yield from _refusal(prompt, turn)
        elif prompt.role == "answer":
            yield from _choices(prompt)


def reports_a_failure(prompt: Record, command: str) -> bool:
    """As in "make check fails", or "fix the lint" of `npm run lint`."""
    name = re.split(r"[ :]", command)[-1]
    if not name.isalpha() or name in ("test", "tests", "check"):  # these may be any
        name = command
    names_it = re.compile(rf"(?i)\b{re.escape(name)}(?:er|ing)?(?![\w:])")
    said = (sentence for sentence in sentences(prompt.typed[:SHORT_MESSAGE]) if len(sentence) < 100)
    return any(_REPORTS_FAILURE.search(sentence) and names_it.search(sentence) for sentence in said)


def _order(claim: str, prompt: Record) -> Sign:
    topic = topic_of("order", gist_of(claim), forbids(claim))
    if EVERYWHERE.search(claim):
        return Sign(topic, "preference", claim, (prompt,), 1, True, "everywhere")
    return Sign(topic, "preference", claim, (prompt,), 1, True, "shareable")


def _habits(sentence: str, prompt: Record) -> Iterator[Sign]:
    for name, claim, pattern in _HABITS:
        found = pattern.search(sentence)
        if found and not _DISOWNS.search(sentence[: found.start()]):
            topic = topic_of("habit", name)
            yield Sign(topic, "preference", claim, (prompt,), 2, scope="shareable")


def _requests(sentence: str, prompt: Record) -> Iterator[Sign]:
    """Short enough to hold for any task, as "bump the version" does."""
    for clause in _CLAUSE_END.split(sentence):
        found = _REQUEST.fullmatch(clause.strip())
        if not found or _NOT_GENERAL.search(found["what"]) or len(found["what"].split()) > 4:
            continue
        wish = found["wish"][0].lower() + found["wish"][1:]
        if len(gist := gist_of(wish)) > 1:
            is_a_correction = forbids(wish) or found["verb"].lower() in ("use", "avoid")
            yield Sign(
                topic_of("request", gist, forbids(wish)),
                "preference",
                f'The user keeps having to say: "{wish}".',
                (prompt,),
                2 if is_a_correction else 3,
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
        if not habits:
            yield Sign(topic_of("refusal", gist_of(reason)), "preference", claim, (prompt,), 1)
