"""Sentences in which the user lays down a rule. Most with "always" or "never" are none."""

import re
from collections.abc import Iterator

from backtrail.base.prose import sentences

SHORT_MESSAGE, MOST_WORDS_ALONE = 300, 12

# What a developer does, as against what a program does ("show", "return", "send").
_OF_THE_PROCESS = (
    "run|commit|push|force|merge|rebase|squash|amend|deploy|release|ask|answer|reply|respond|use"
    "|lint|format|test|mock|install|edit|touch|indent|sign"
)
_OF_THE_WORK = (
    f"{_OF_THE_PROCESS}|add|write|modify|change|delete|remove|keep|put|place|check|verify|import"
    "|name|prefix|document|update|bump|create|read|mention|make|follow|avoid|prefer|wrap|build"
    "|explain|tell|work|branch|open|start|stage|skip|hard-?code|leave|regenerate|include|comment"
    "|assume|guess|review|search|look|talk|speak|be|do|pin|rename|refactor|generate|catch"
)
# A message that is nothing but the rule may have any verb, short of these and of other forms.
_ANY_VERB = (
    r"(?!(?:show|hide|display|render|return|send|redirect|retry|default|fall|mind|works?|fails?"
    r"|been|ha(?:d|ve)|seen?|saw|heard|got|knew|thought|said|did|was|is|a|an|the|on|in|at|so|too"
    r"|again|empty|null|true|false|zero|one|same|good|nice|slow|type"
    r"|\w+(?:ed|ing|[^s]s|ly))\b)[a-z]+"
)
_PLACE = r"in (?:this|our|the) (?:repo|repository|project|codebase)"
EVERYWHERE = re.compile(
    r"(?i)\b(?:in|for|across) (?:all|every|any)(?: of)?(?: my)? (?:projects?|repos?|repositories)"
    r"(?=[,.:!]|$| (?:always|never|I|you|we|please)\b)"
)
_LEAD_IN = (
    rf"(?:(?:no|and|also|but|btw|ok|please|important|note|{_PLACE}|{EVERYWHERE.pattern[4:]})[,:]? "
    r"|(?:I want you to|make sure (?:to|you)|remember to|you (?:should|must)|can you|we) )*"
)
_LASTING = (
    r"(?:from now on|going forward|in (?:the )?future|for (?:the )?future(?: reference)?|next time"
    r"|as a rule|in general)"
)
# All that may stand before an order's verb.
OPENING = rf"{_LEAD_IN}(?:(?:{_LASTING}|rule:|remember:),? {_LEAD_IN})?"
_NOT = r"(?:don't|do not|never)"
_IMPERATIVE = (
    rf"{_LEAD_IN}(?:always |only |{_NOT} |you can )?(?:{_OF_THE_WORK})(?![\w-]| \w+ing\W*$)"
)


def _blunt(verbs: str) -> re.Pattern[str]:
    return re.compile(
        rf"(?i){_LEAD_IN}(?:always|never|(?:don't|do not) ever) (?:{verbs})(?:,? \S|\.?$)"
    )


_BLUNT, _BLUNT_OF_THE_PROCESS = _blunt(_OF_THE_WORK), _blunt(_OF_THE_PROCESS)
_BLUNT_AND_ALONE = _blunt(_ANY_VERB)
_MARKED = re.compile(
    "(?i)"
    + "|".join(
        (
            rf"{_LEAD_IN}{_LASTING},? (?:{_IMPERATIVE}|no \w)",
            rf"(?:{_IMPERATIVE}|no \w).*(?:{_LASTING}|{_PLACE}|anymore|, ever|for everything)\W*$",
            rf"{_IMPERATIVE}.*(?:, never \w| here, not \w|{EVERYWHERE.pattern[4:]})",
            rf"{_LEAD_IN}(?:rule:|remember:|our convention is|for future reference,) \w",
            rf"{_LEAD_IN}(?:every time|whenever) you (?:{_OF_THE_WORK})\b[^,]*, {_IMPERATIVE}",
            rf"{_LEAD_IN}stop (?:add|us|writ|mak|creat|ask|commit|push|squash|runn)\w*ing \w",
            rf"{_LEAD_IN}I (?:always|never) want \w",
            r"(?:I )?prefer (?!the |your |this |that |it |to |option|if )"
            r"(?:.* (?:over|to) \w|[\w -]+s\W*$)|I prefer .* in all \w",
        )
    )
)
_FOR_A_WHILE = re.compile(
    r"(?i)\b(?:for (?:this (?:task|one|session|pr|time)|now|today)|this once|until I|just for)\b"
)
# What follows is somebody else's.
_INTRODUCES = re.compile(r"(?i):$|\b(?:the following|says|said|text to this|had (?:a|one) rule)\b")
_QUALIFIES = re.compile(r"(?i)(?:but only|only (?:for|if|when|in)|except|unless)\b")
_POINTS_AT_SOMETHING = re.compile(
    rf"(?i)\b(?:{_OF_THE_WORK}|doing) (?:that|this|these|those|it|them)(?: again| anymore)?\W*$"
)


def orders_in(message: str) -> Iterator[str]:
    """Each with the sentence that qualifies it, if one follows."""
    said = [] if _FOR_A_WHILE.search(message) else sentences(message)
    blunt = _BLUNT if len(message) <= SHORT_MESSAGE else _BLUNT_OF_THE_PROCESS
    is_alone = len(said) == 1 and len(message.split()) <= MOST_WORDS_ALONE
    for position, sentence in enumerate(said):
        is_a_request = re.search(rf"(?i)^{_LASTING},? can you", sentence)
        is_a_question = sentence.endswith("?") and not is_a_request
        is_an_order = blunt.match(sentence) or _MARKED.match(sentence)
        is_an_order = is_an_order or (_BLUNT_AND_ALONE.match(sentence) if is_alone else None)
        if is_an_order and not is_a_question and not _is_vague(sentence):
            qualifier = [one for one in said[position + 1 :][:1] if _QUALIFIES.match(one)]
            yield " ".join([sentence[0].upper() + sentence[1:], *qualifier])
        elif _INTRODUCES.search(sentence):
            return


def _is_vague(sentence: str) -> bool:
    """In another session, "never do that again" means nothing."""
    is_short = len(sentence.split()) <= 5 and _POINTS_AT_SOMETHING.search(sentence)
    return sentence.endswith(":") or bool(is_short)
