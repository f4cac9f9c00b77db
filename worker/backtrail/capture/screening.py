"""Keeps a session's private words, and its wholly private turns, out of its events."""

from collections import defaultdict

from backtrail.capture.private_words import PrivateWords
from backtrail.edge.adapters.payload import strings_in
from backtrail.edge.event import Event, Json
from backtrail.edge.home import Home
from backtrail.edge.privacy import turns


class Screen:
    def __init__(self, home: Home) -> None:
        """`home` holds the markers of private turns."""
        self._home = home
        self._private: defaultdict[str, PrivateWords] = defaultdict(PrivateWords)

    def admit(self, event: Event, payload: Json) -> None:
        """Learn from the event, and drop its entry if that may not be kept."""
        if event.private:
            words = self._private[event.session]
            words.learn(strings_in(payload), typed=event.action == "prompt")
            if event.action == "prompt":
                words.prompts.add(event.at)
        if event.cause == "fork":  # the client does not say of which session
            inherited = set().union(*(other.words for other in self._private.values()))
            self._private[event.session].words |= inherited
        known = self._private.get(event.session)
        turns.admit(self._home, event, known.prompts if known else ())

    def mask_event(self, event: Event) -> None:
        if event.entry and (words := self._private.get(event.session)):
            words.mask_entry(event.entry)

    def mask(self, text: str) -> str:
        for words in self._private.values():
            text = words.mask(text)
        return text
