"""Decides whether an event is kept, and masks it. Every way into the store passes here."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from backtrail.base.home import Home
from backtrail.events import private_turns
from backtrail.events.event import Event
from backtrail.events.switches import DEFAULT_SKIP_TOOLS, Switches
from backtrail.events.withheld import Withheld, file_mark, prompt_marks, turn_mark


@dataclass(frozen=True)
class Refusal:
    reason: Literal["excluded", "paused", "disabled", "skipped", "background"]
    pause: str = ""


class Gate:
    def __init__(
        self,
        withheld: Withheld,
        markers: Home,
        switches: Callable[[], Switches],
        pause_for: Callable[[Event], str | None] = lambda event: None,
    ) -> None:
        """Private turns are noted in `markers`, by their times. A transcript has its own."""
        self._withheld, self._markers = withheld, markers
        self._switches, self._pause_for = switches, pause_for
        self._background: set[tuple[str, str | None]] = set()

    def admit(self, event: Event) -> Refusal | None:
        """Mask the event, or say why it is refused. It may be admitted without its entry."""
        if event.is_background:
            self._background.add((event.session, event.subagent))
        if (event.session, event.subagent) in self._background:
            return Refusal("background")
        # Even a refused event is learned from, since the rest of its session may be kept.
        self._withheld.learn(event)
        is_private = private_turns.covers(self._markers, event)
        refusal = self._refusal(event)
        if refusal or is_private:
            with suppress(OSError):  # A full disk must not end a pause.
                self._note_gap(event, refusal)
        if is_private:
            event.entry = None
        self._mask(event)
        return refusal

    def admit_again(self, event: Event) -> bool:
        """Check an event that has waited, since exclusions and masks reach back."""
        is_excluded = self._switches().excludes(event)
        self._mask(event)
        return not is_excluded

    def is_open_to(self, event: Event) -> bool:
        """Whether the event would be kept whole. Nothing is learned from it."""
        is_background = event.is_background or (event.session, event.subagent) in self._background
        is_private = private_turns.covers(self._markers, event)
        return not (is_background or is_private or self._refusal(event))

    def _refusal(self, event: Event) -> Refusal | None:
        switches = self._switches()
        if event.is_disabled:
            return Refusal("disabled")
        if switches.excludes(event):
            return Refusal("excluded")
        if pause := self._pause_for(event):
            return Refusal("paused", pause)
        return Refusal("skipped") if switches.skips(event) else None

    def _note_gap(self, event: Event, refusal: Refusal | None) -> None:
        entry, marks = event.entry, []
        # An import applies the other switches by itself.
        if refusal and refusal.reason in ("paused", "disabled"):
            marks += [turn_mark(event)] if event.turn else []
            if entry and event.action == "prompt":
                marks += prompt_marks(entry.text, event.at, event.turn)
        if entry and not event.place.is_past:  # A notes folder may hold what the agent wrote.
            written = (use.path for use in entry.files if use.changed and ".md" in use.path)
            marks += (file_mark(os.path.join(event.place.worktree, path)) for path in written)
        self._withheld.add_marks(marks)
        if entry and entry.tool not in DEFAULT_SKIP_TOOLS:
            self._withheld.note_gap(event.session, event.place.root, event.at)

    def _mask(self, event: Event) -> None:
        if event.entry and (state := self._withheld.of(event.session)):
            if event.action == "compacted" and state.is_incomplete:
                event.entry = None  # The client's summary may repeat all that the session saw.
            elif state.masks:
                event.entry = event.entry.map_text(state.masks.apply)
