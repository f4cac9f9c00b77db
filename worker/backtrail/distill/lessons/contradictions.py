"""When a newer lesson leaves no room for an older one, as far as their words show."""

import functools
import re

from backtrail.distill.lessons.orders import EVERYWHERE, OPENING
from backtrail.model import Record
from backtrail.search.keywords import terms_of

# A project has one of each.
_RIVALS = [
    set(group.split())
    for group in (
        "npm pnpm yarn bun",
        "pip uv poetry pipenv conda",
        "tab space",
        "single double",
        "jest vitest mocha",
        "pytest unittest",
        "rspec minitest",
        "maven gradle",
        "merge rebase squash",
    )
]
_FRAMING = re.compile(
    r"(?i)\b(?:always|never|ever|please|remember|anymore|stop|from now on|going forward"
    rf"|the user keeps having to say)\b|{EVERYWHERE.pattern[4:]}"
)
_OPENING = re.compile(rf'(?i)^(?:The user keeps having to say: ")?{OPENING}')
_FORBIDS = re.compile(rf"{_OPENING.pattern}(?:I )?(?:never|do not|don't|avoid|stop|no(?!,))\b")
_TURNED_DOWN = re.compile(r"(?i)(?:,? (?:not|instead of|rather than|over)|, never) ([\w./+#-]+)")
_REASON = re.compile(
    r"(?i)(?<=\w{3}), (?!not |never )(?!.*\b(?:always|never)\b).*| (?:unless|because|except) .*"
)
_ENDING = re.compile(r"(?<=\w{3})(?:ing|s)$")
_COMMAND = re.compile("`([^`]+)`")


@functools.lru_cache(1024)
def gist_of(claim: str) -> tuple[str, ...]:
    """Its telling words. An order and its opposite have the same."""
    terms = terms_of(_FRAMING.sub(" ", claim).casefold(), or_any=False)
    return tuple(sorted({_ENDING.sub("", term.word) for term in terms if term.role == "word"}))


def forbids(claim: str) -> bool:
    return bool(_FORBIDS.match(claim))


def contradicts(new: Record, old: Record) -> bool:
    if new.at <= old.at or old.pinned:
        return False
    if {new.type, old.type} == {"pitfall", "procedure"} and new.made_by == old.made_by == "rules":
        # One says that the command fails, and the other that it works.
        return "fails (" in new.text + old.text and _first_command(new) == _first_command(old)
    is_an_order = new.type == "preference" and new.origin == "user"
    return (
        is_an_order and old.type in ("preference", "procedure") and _overrules(new.text, old.text)
    )


def _first_command(lesson: Record) -> list[str]:
    return [] if lesson.text.startswith("If ") else _COMMAND.findall(lesson.text)[:1]


@functools.lru_cache(20_000)
def _overrules(order: str, old: str) -> bool:
    core = _REASON.sub("", _OPENING.sub("", order))
    asked, before = _asked(core), _asked(_OPENING.sub("", old))
    if forbids(order) != forbids(old):
        return len(asked) > 1 and asked <= before
    if forbids(order) or len(asked - before) != 1 or len(before - asked) != 1:
        return False
    turned_down = set(gist_of(" ".join(_TURNED_DOWN.findall(core))))
    return before - asked <= turned_down or any(asked ^ before <= group for group in _RIVALS)


def _asked(claim: str) -> set[str]:
    return set(gist_of(_TURNED_DOWN.sub("", claim)))
