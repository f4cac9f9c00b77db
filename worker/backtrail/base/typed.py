"""The part of a prompt that a person typed, as against what they pasted or the client added."""

from __future__ import annotations

import re

# How Claude Code starts the work on a plan that was approved, and adds what the user said to it.
PLAN_OPENING = "Implement the following plan:"
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "

# A refusal or an answer names what it is about in a line of its own, which begins so.
DECLINED, ASKED = "(Declined: ", "(Asked: "

_SET_OFF = re.compile(
    r"(?s:<pasted_content\b.*?(?:</pasted_content[^>]*>|\Z)|```.*?(?:```|\Z))"
    r'|(?<!\S)"[^"\s][^"]{120,}"|“[^“”]{120,}”'
    rf"|^(?:[ \t]*>|{re.escape(DECLINED)}|{re.escape(ASKED)}).*",
    re.M,
)
_OUTPUT_LINE = re.compile(
    r"\s*(?:[$\u276f✗✓✔✘●⎿│├└┌{}]|@@|[-=+]{3}|\[(?!Image|Pasted)[^]]{2,40}\]\s"
    r"|\d{4}[-/]\d\d[-/]\d\d[T ]\d|\d\d:\d\d:\d\d"
    r"|\S+\.\w{1,5}[:(]\d+(?:[:,]\d+)?\)?:\s|at \S.*:\d|File \".*\", line \d|Traceback \(|E {2,}"
    r"|(?:[\w.]*(?:Error|Exception)|error|warning|fatal|panic|hint)(?:\[\w+\])?: "
    r"|(?:FAIL|FAILED|PASS|ERROR|WARN|WARNING|INFO|DEBUG)\b|npm (?:ERR|WARN)|diff --git)"
    r"|(?: {4}|\t)\s*(?![-*] |\d+\. )\S"
)
_REVIEW_MARK = re.compile(
    r"(?im)^[^\w\n]*(?:(?:high|medium|low|critical) (?:severity|priority)[^\w\n]*$|severity\W*:"
    r"|potential issue\W|refactor suggestion\W|nitpick\W|\[P[0-3]\] |prompt for ai agents)"
)
_ANNOUNCEMENT = re.compile(
    r"(?i)\b(?:feedback|reviews?|reviewer|comments?|findings?|errors?|logs?|output|report"
    r"|says|said|wrote|suggests|got this|getting this)\b[^:.!?\n]{0,80}:(?!\S)"
)
_OWN_VOICE = re.compile(
    r"[a-z]+,? |(?:(?:But|And|Also|So),? )?I[ ']|(?:Can|Could|Would|Do|Should) (?:you|we)\b"
    r"|Please |Let's |Question\b|Always |Never |Don't |From now on\b|What |Why |How "
    r"|(?:Is|Fix) (?:this|that|it)\b"
)
_PERSONAL = re.compile(r"(?i)\b(?:I|me|my|we|us|our|you|your|please|let's|always|never)\b|\?")
_CODE_NAME = re.compile(r"\b[a-zA-Z][a-z]+[A-Z]\w+|\w_\w+|\w\(\)")


def typed_part(text: str, surely: bool = False) -> str:
    """Empty if all of it was pasted. Where that is in doubt, the words count as pasted.

    A paste with no marks around it ends where the user's voice returns, unless it must be `surely`.
    """
    if text.startswith(PLAN_OPENING):
        text = text.partition(_PLAN_FEEDBACK)[2]
    paragraphs = [p for p in re.split(r"\n\s*\n", _SET_OFF.sub("\n\n\0\n\n", text)) if p.strip()]
    kept, is_pasting = [], False
    for number, paragraph in enumerate(paragraphs):
        is_own = bool(_OWN_VOICE.match(paragraph.lstrip())) and not (surely and is_pasting)
        is_reviews_title = not is_own and any(map(_REVIEW_MARK.match, paragraphs[number + 1 :][:1]))
        if paragraph == "\0":  # what was announced has come, and ended
            is_pasting = False
        elif is_reviews_title or _REVIEW_MARK.search(paragraph):
            is_pasting = True
        elif is_own or not (is_pasting or _reads_as_a_report(paragraph)):
            announced = _announcement(paragraph, paragraphs[number + 1 :][:1])
            is_pasting = bool(announced)
            kept.append(_without_output(paragraph[: announced.end()] if announced else paragraph))
    return "\n\n".join(filter(None, kept))


def is_a_pasted_review(text: str) -> bool:
    """It bears a review tool's marks, and nobody has added a word."""
    return bool(_REVIEW_MARK.search(text)) and not typed_part(text)


def _announcement(paragraph: str, following: list[str]) -> re.Match[str] | None:
    """As in "I got this feedback:". What is short, as in "For errors: wrap them", is no paste."""
    if not (found := _ANNOUNCEMENT.search(paragraph)):
        return None
    announced = paragraph[found.end() :].strip() or "".join(following)
    return found if len(announced) > 100 else None


def _reads_as_a_report(paragraph: str) -> bool:
    is_about_code = len(_CODE_NAME.findall(paragraph)) > 1
    return len(paragraph) > 250 and is_about_code and not _PERSONAL.search(paragraph)


def _without_output(paragraph: str) -> str:
    """From the first line of a program's output to the last."""
    lines = paragraph.split("\n")
    if marked := [number for number, line in enumerate(lines) if _OUTPUT_LINE.match(line)]:
        lines = [*lines[: marked[0]], *filter(_OWN_VOICE.match, lines[marked[-1] + 1 :])]
    return "\n".join(lines).strip()
