"""Made-up work, seeded. Its words are as unevenly common as those of real text."""

import itertools
import random
import re
import sysconfig
import uuid
from collections import Counter
from pathlib import Path
from typing import Any

from tests.support.memory import Memory
from tests.support.payloads import Session
from tests.support.sandbox import Sandbox


class Writer:
    """Draws from the words of Python's own documentation and modules, by their frequency there."""

    def __init__(self, seed: int = 0) -> None:
        library = Path(sysconfig.get_path("stdlib"))
        files = [library / "pydoc_data" / "topics.py", *sorted(library.glob("*.py"))]
        text = " ".join(file.read_text(errors="replace") for file in files)
        counts = Counter(re.findall(r"[a-z]{2,}", text.lower()))
        self._words = list(counts)
        self._weights = list(itertools.accumulate(counts.values()))
        self.random = random.Random(seed)

    def words(self, number: int) -> str:
        return " ".join(self.random.choices(self._words, cum_weights=self._weights, k=number))

    def output(self, length: int) -> str:
        return "\n".join(self.words(12) for _ in range(length // 30))[:length]

    def path(self) -> str:
        return f"src/part{self.random.randrange(20)}/file{self.random.randrange(25)}.py"

    def call(self, session: Session) -> dict[str, Any]:
        """The payload of a command with 2 KB of output."""
        return dict(
            session.payload(
                "PostToolUse",
                tool_name="Bash",
                tool_use_id=uuid.uuid4().hex,
                tool_input={"command": f"make {self.words(2)}"},
                tool_response={"stdout": self.output(2048)},
            )
        )

    def wish(self) -> str:
        """Now and then, an order or a common request, so that there are lessons to tell."""
        said = [f"Always {self.words(5)}.", "Add a test for it.", "Update the docs too."]
        return self.random.choice(said) if self.random.random() < 0.05 else ""

    def turn(self, session: Session) -> None:
        session.prompt(f"{self.words(20)}. {self.wish()}")
        session.bash("pytest", f"{self.output(600)}\nE  ValueError: {self.words(6)}", fails=True)
        for _ in range(2):
            session.edit(self.path(), self.output(200), self.output(300))
            session.bash(f"make {self.words(1)}", self.output(1000))
        session.bash("pytest", "12 passed")
        session.reply(self.words(80))


def fill_with_work(box: Sandbox, records: int) -> None:
    """Half a year of sessions of five turns, captured and distilled before the worker starts."""
    memory, writer = Memory(box.folder, box.home), Writer()
    sessions = records // 50  # a turn makes ten records
    for number in range(sessions):
        memory.seconds_ago = (sessions - number) * 180 * 86_400 // sessions
        session = memory.session()
        for _ in range(5):
            writer.turn(session)
        session.end()
    memory.distill()
    memory.parts.store.close()
