"""The worker's log: rotated, and redacted like everything else that reaches the disk."""

import logging
from logging.handlers import RotatingFileHandler

from backtrail.base.home import Home
from backtrail.privacy.redact import redact


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def start_logging(home: Home) -> None:
    handler = RotatingFileHandler(home.logs / "worker.log", "a", 1 << 20, 2, "utf-8")
    handler.setFormatter(_Redacting("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("backtrail").setLevel(logging.INFO)
