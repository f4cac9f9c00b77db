"""Whom a command speaks for when the worker runs it, in place of its own process."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from io import StringIO

from backtrail.base.rendezvous import Address


@dataclass(frozen=True)
class Guest:
    worker: Address
    folder: str
    is_agent: bool
    columns: int
    output: StringIO = field(default_factory=StringIO)
    remarks: StringIO = field(default_factory=StringIO)


current = ContextVar[Guest | None]("guest", default=None)
