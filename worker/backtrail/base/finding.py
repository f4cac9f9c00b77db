"""The result of one check by `doctor`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    status: Literal["PASS", "WARN", "FAIL"]
    detail: str
    remedy: str = ""
    fix: Callable[[], object] | None = None  # It is offered only if it can lose nothing.


def passed(detail: str) -> Finding:
    return Finding("PASS", detail)
