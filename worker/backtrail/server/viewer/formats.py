"""The templates' filters: stored text as Markdown, diffs and marked matches, and times."""

import functools
import re
from collections.abc import Callable
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from markupsafe import Markup, escape

from backtrail.base.prose import gist
from backtrail.base.text import count, head
from backtrail.base.typed import PLAN_OPENING
from backtrail.base.words import telling_words_in
from backtrail.model import LINK, Record, Summary, Thread

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# No stored text holds a control character.
MARK_START, MARK_END = "\x01", "\x02"
LONGEST_SEARCHED = 4000
_LABELS = {
    "dateStart": "“From”",
    "dateEnd": "“To”",
    "as_of": "“As of”",
    "orderBy": "“Order”",
    "happened_at": "The date",
}
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|$)", re.M)


@functools.cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # most workers never show a page

    return MarkdownIt("js-default", {"breaks": True}).disable("image")


def markdown(text: str) -> Markup:
    """Render it with no HTML, no images, and links only to the web and to records."""
    parser = _markdown()
    tokens = parser.parse(LINK.sub(r"[m\1](/m/\1)", text))
    for token in tokens:
        token.attrs.pop("style", None)  # a table's alignment, which the policy would refuse
        if token.type.startswith("heading"):
            token.tag = "h2"  # below the page's own
        for child in token.children or ():
            if child.type == "link_open":
                leads_out = re.match(r"https?://|/m/\d+$", str(child.attrs["href"]))
                child.attrs = {**child.attrs, "rel": "noreferrer"} if leads_out else {}
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def as_typed(text: str) -> Markup:
    """Change nothing, except that [[m12]] becomes a link."""
    return Markup(LINK.sub(r'<a href="/m/\1">\g<0></a>', str(escape(text))))


def in_plain_words(error: str) -> str:
    """Replace the names of arguments with the labels that a form gives them."""
    return re.sub(
        rf"(?:The argument )?\b({'|'.join(_LABELS)})\b", lambda name: _LABELS[name[1]], error
    )


def inline(text: str) -> Markup:
    """Render one line, with only its `code` set apart."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def marks(text: str, record: Record) -> Markup:
    """Render a passage of a search result. Its links are left out, since the result is one."""
    if is_typed(record) or record.kind == "tool":
        html = str(escape(text))
    else:
        unlinked = re.sub(r"\[([^][]*)\]\([^()\s]*\)|```\w*|##+ ", r"\1", text)
        html = re.sub(r"</?a\b[^>]*>", "", _markdown().renderInline(unlinked))
    return Markup(html.replace(MARK_START, "<mark>").replace(MARK_END, "</mark>"))


def is_typed(record: Record) -> bool:
    """Whether a person typed it, so that it is not Markdown. A plan in a prompt is the agent's."""
    is_a_plan = record.text.startswith(PLAN_OPENING)
    return record.kind in ("prompt", "note") and record.origin == "user" and not is_a_plan


def title(record: Record) -> Markup:
    return (
        escape(record.title) if record.kind == "tool" or is_typed(record) else inline(record.title)
    )


def diff_lines(text: str) -> list[tuple[str, str]]:
    """Return each line with its CSS class."""
    classes = {"+": "added", "-": "removed", "@": "hunk"}
    return [(classes.get(line[:1], ""), line) for line in text.split("\n")]


def summary_parts(record: Record) -> dict[str, str]:
    return (record.summary or Summary()).labelled() or {"Summary": record.text}


def progress(thread: Record) -> dict[str, str]:
    parts = (thread.thread or Thread()).labelled()
    labels = {"Open": "Left undone" if thread.standing == "closed" else "Left to do"}
    labels |= {"Left earlier": "Left to do earlier", "The user then said": "You then said"}
    return {labels.get(label, label): text for label, text in parts.items()}


def passage(typed: str, claim: str, limit: int) -> str:
    """Return the part of a long message that is closest to what was learned from it."""
    if len(typed) <= limit:
        return typed
    wanted = telling_words_in(claim)
    best = max(
        _SENTENCE.finditer(typed[:LONGEST_SEARCHED]),
        key=lambda sentence: len(wanted & telling_words_in(sentence[0])),
        default=None,
    )
    if not best or best.end() <= limit or not best.start():
        return head(typed, limit)
    return "…" + head(typed[best.start() :], limit)


def compact(number: int) -> str:
    """Shorten a round number, so that 20,000 becomes 20k."""
    for size, suffix in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if number >= size:
            return f"{number / size:g}{suffix}"
    return str(number)


def dated(at: float) -> str:
    when = date.fromtimestamp(at)
    return f"{when.day} {when:%b %Y}"


def day(at: float, today: date) -> str:
    when = date.fromtimestamp(at)
    near = {0: "Today, ", 1: "Yesterday, "}.get((today - when).days, f"{when:%A}, ")
    return f"{near}{when.day} {when:%B %Y}"


FILTERS: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (markdown, inline, marks, diff_lines, summary_parts, day)},
    **{f.__name__: f for f in (progress, passage, dated, compact, as_typed, is_typed)},
    "its_title": title,
    "gist": gist,
    "head": head,
    "count": count,
    "clock": lambda at: f"{datetime.fromtimestamp(at):%H:%M}",
    "number": "{:,}".format,
}
