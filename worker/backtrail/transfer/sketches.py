"""Tells whether two texts have most of their words in common, without keeping a word of either."""

import hashlib
import re
import struct

_SIZE = 32


def sketch_of(text: str) -> str:
    """MinHash. One byte of each minimum is too little to guess a word from."""
    words = set(re.findall(r"\w+", text.casefold())) or {""}
    hashes = (struct.unpack(f"<{_SIZE}H", hashlib.blake2b(w.encode()).digest()) for w in words)
    return bytes(min(column) % 256 for column in zip(*hashes, strict=True)).hex()


def likeness(one: str, other: str) -> float:
    """About the share of all their words that both have."""
    pairs = zip(bytes.fromhex(one), bytes.fromhex(other), strict=True)
    return sum(a == b for a, b in pairs) / _SIZE
