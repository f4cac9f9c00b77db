"""Putting Backtrail into a client's configuration, checking it there, and taking it out."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from backtrail.base.finding import Finding
from backtrail.base.home import Home


@dataclass(frozen=True)
class Dialogue:
    say: Callable[[str], None]
    agrees: Callable[[str], bool]  # False where nobody can be asked


@dataclass(frozen=True)
class Installation:
    finding: Finding
    version: str | None = None  # of a copy that the client keeps
    root: Path | None = None  # from which that copy runs
    how_to_update: str = ""


class Installer(Protocol):
    """Each host has a module with these functions."""

    def is_present(self) -> bool:
        """Whether the client is on this machine."""

    def install(self, home: Home, dialogue: Dialogue) -> None: ...

    def uninstall(self) -> None: ...

    def installation(self, home: Home) -> Installation | None:
        """None if Backtrail is not in the client."""
