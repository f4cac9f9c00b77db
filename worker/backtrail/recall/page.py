"""Text for an agent's context, filled entry by entry until its budget is spent."""

import bisect
from collections.abc import Iterable

from backtrail.model import estimate_tokens

# Past 10,000, Claude Code swaps a hook's context for a short preview, and does not tell the hook.
MOST_UTF16_UNITS = 9_400


class Page:
    """Sections keep the order in which they were named, whatever the order of filling."""

    def __init__(
        self, most_tokens: int, opening: str, closing: str, sections: list[str], gap: str = "\n\n"
    ) -> None:
        self._gap = gap
        self._most_tokens, self._opening, self._closing = most_tokens, opening, closing
        self._sections: dict[str, list[tuple[float, str]]] = {section: [] for section in sections}
        self._spent = self._cost(f"{opening}\n\n{closing}")
        self.ids: list[int] = []

    def add(
        self, section: str, entry: str, ids: Iterable[int] = (), up_to: float = 1, place: float = 0
    ) -> bool:
        """Add a line, unless the page would then be fuller than `up_to`. `place` sorts it."""
        entries = self._sections[section]
        cost = self._cost(f"{entry}\n" if entries else f"\n{section}\n{entry}\n")
        if self._spent + cost > up_to:
            return False
        bisect.insort(entries, (place, entry), key=lambda placed: placed[0])
        self._spent += cost
        self.ids += [record_id for record_id in ids if record_id not in self.ids]
        return True

    def __bool__(self) -> bool:
        return any(self._sections.values())

    @property
    def share_spent(self) -> float:
        return self._spent

    def share_of(self, tokens: int) -> float:
        return tokens / self._most_tokens

    @property
    def text(self) -> str:
        filled = [
            "\n".join([name, *(entry for _, entry in entries)])
            for name, entries in self._sections.items()
            if entries
        ]
        return self._gap.join([self._opening, *filled, self._closing]) if filled else ""

    def _cost(self, text: str) -> float:
        """Return a text's share of the page, by whichever limit it strains more."""
        units = len(text.encode("utf-16-le")) // 2
        return max(estimate_tokens(text) / self._most_tokens, units / MOST_UTF16_UNITS)


def short_page(most_tokens: int, section: str) -> Page:
    """Return a page with one section, for what is told in the middle of a turn."""
    return Page(max(most_tokens, 1), "<backtrail-context>", "</backtrail-context>", [section], "\n")
