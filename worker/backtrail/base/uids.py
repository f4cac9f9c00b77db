"""Ids that are the same on every machine."""

from __future__ import annotations

import hashlib
import json


def stable_uid(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
