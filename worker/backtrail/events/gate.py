"""Whether an event is kept, and how much of it. Hooks, the spool and imports all pass here."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from backtrail.base.home import Home
from backtrail.base.json_values import Json, strings_in
from backtrail.events import private_turns
from backtrail.events.event import Event
from backtrail.events.private_words import PrivateWords
from backtrail.events.switches import Switches


@dataclass(frozen=True)
class Refusal:
    reason: Literal["excluded", "paused", "skipped", "background"]
    pause: str = ""


class Gate:
    def __init__(
        self,
        markers: Home,
        switches: Callable[[], Switches],
        pause_for: Callable[[Event], str | None],
    ) -> None:
        """`markers` is where private turns are noted."""
        self._markers, self._switches, self._pause_for = markers, switches, pause_for
        self._private: defaultdict[str, PrivateWords] = defaultdict(PrivateWords)
        self._background: set[tuple[str, str | None]] = set()

    def admit(self, event: Event, payload: Json) -> Refusal | None:
        """An event that is admitted has its private words masked, and may have lost its entry."""
        if event.is_background:
            self._background.add((event.session, event.subagent))
        if (event.session, event.subagent) in self._background:
            return Refusal("background")
        switches = self._switches()
        is_excluded, is_skipped = switches.excludes(event), switches.skips(event)
        # Even from an event that is refused, since the rest of its turn may not be.
        self._learn(event, payload)
        try:
            pause = None if is_excluded else self._pause_for(event)  # while it names its files
        finally:
            known = self._private.get(event.session)
            private_turns.admit(self._markers, event, known.prompts if known else ())
        if is_excluded:
            return Refusal("excluded")
        if pause:
            return Refusal("paused", pause)
        if is_skipped:
            return Refusal("skipped")
        self._mask_event(event)
        return None

    def admit_again(self, event: Event) -> bool:
        """For one from the spool. An exclusion reaches back, and so do private words."""
        is_excluded = self._switches().excludes(event)
        self._mask_event(event)
        return not is_excluded

    def mask(self, text: str) -> str:
        for words in self._private.values():
            text = words.mask(text)
        return text

    def private_words(self, session: str) -> PrivateWords:
        return self._private[session]

    def _learn(self, event: Event, payload: Json) -> None:
        if event.private:
            words = self._private[event.session]
            words.learn(strings_in(payload), typed=event.action in ("prompt", "remark"))
            if event.action == "prompt":
                words.prompts.add(event.at)
        if event.cause == "fork":  # the client does not say of which session
            inherited = set().union(*(other.words for other in self._private.values()))
            self._private[event.session].words |= inherited

    def _mask_event(self, event: Event) -> None:
        if event.entry and (words := self._private.get(event.session)):
            words.mask_entry(event.entry)
