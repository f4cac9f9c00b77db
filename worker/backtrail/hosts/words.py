"""The agent's latest words in a transcript: narration or a reply, by what follows."""

from collections.abc import Iterator
from dataclasses import replace

from backtrail.hosts.history import Moment


class LatestWords:
    def __init__(self) -> None:
        self._held: Moment | None = None

    @property
    def text(self) -> str:
        return str(self._held.payload["last_assistant_message"]) if self._held else ""

    def hold(self, now: Moment, text: str) -> None:
        name = "SubagentStop" if now.payload.get("agent_id") else "Stop"
        self._held = now.named(name, last_assistant_message=text)

    def reply(self) -> Iterator[Moment]:
        words, self._held = self._held, None
        if words:
            yield words

    def narration(self) -> Iterator[Moment]:
        """A subagent's is left out, since its report says what it found."""
        return (words.named("Narration") for words in self.reply() if words.name == "Stop")

    def last(self) -> Iterator[Moment]:
        """At the file's end, after which a call may still be written."""
        return (replace(reply, is_provisional=True) for reply in self.reply())
