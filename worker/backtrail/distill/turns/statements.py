"""The sentences that are worth keeping in their author's words."""

import re
from collections.abc import Iterable, Iterator

from backtrail.base.prose import sentences
from backtrail.base.text import headline
from backtrail.distill.turns.result import Observation
from backtrail.model import Record
from backtrail.search.small_talk import telling_words

_OF_THE_USER = {
    "decision": r"\b(?:let's|we'll|we will) (?:use|go with|stick)\b|\b(?:we|i) decided\b",
}
_OF_THE_AGENT = {
    "decision": r"\bI(?:'ve)? (?:chose|went with|decided|opted|kept|put|used|switched)\b"
    r".*\b(?:because|since|so that|to avoid)\b"
    r"|^(?:fixed|solved) .{15,} by (?:replac|switch|us)ing\b",
    "discovery": r"\b(?:root )?cause (?:is|was) \w|^root cause: \w|\bwas caused by\b"
    r"|^the (?:real |actual )?(?:bug|issue|problem) (?:was|is) that\b"
    r"|^\S+ does(?:n't| not) (?:\w+ly )?(?:support|respect|honou?r|use|read|follow)\b",
}
_UNSURE = re.compile(
    r"(?i)\b(?:might|maybe|probably|likely|possibly|could|I think|seems|lint\w*)\b"
)


def statements(records: Iterable[Record]) -> Iterator[Observation]:
    for record in records:
        is_the_users = record.kind == "prompt"
        if record.subagent or record.call or record.role in ("plan", "rewind"):
            continue
        for sentence in sentences(record.typed if is_the_users else record.text):
            patterns = _OF_THE_USER if is_the_users else _OF_THE_AGENT
            types = [type_ for type_, text in patterns.items() if re.search(text, sentence, re.I)]
            if not types or sentence.endswith("?"):
                continue
            if is_the_users and not sentence.endswith(":"):
                said = f"The user said: {sentence}"
                yield Observation(types[0], headline(sentence), said, sources=[record.id])
            elif not is_the_users and _stands_alone(sentence):
                said = f"The agent said: {sentence.removesuffix(':')}"
                title = headline(sentence.removesuffix(":"))
                yield Observation(types[0], title, said, sources=[record.id])


def _stands_alone(sentence: str) -> bool:
    least = 8 if sentence.endswith(":") else 3
    return telling_words(sentence) >= least and not _UNSURE.search(sentence)
