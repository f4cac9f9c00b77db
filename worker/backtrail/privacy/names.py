"""What a secret's name is, and where a text mentions one."""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple


class Kind(enum.IntEnum):
    """What a name says of its value. The more it says, the less the value has to show."""

    NONE = 0
    KEY = 1  # `CACHE_KEY`: mostly harmless, so the value must look generated
    TOKEN = 2  # `token`, also a parser's word: the value must look random
    PASSWORD = 3  # chosen by a person: any value that is not code


class Mention(NamedTuple):
    name: str
    kind: Kind
    start: int
    end: int


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_STEM = re.compile(r"p(?:ass|w|sk|epper|at\b|in\b)|s(?:ecret|alt)|token|key|cred|auth")
_NAME_PART = re.compile(r"[\w.-]{0,80}", re.A)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_KEY_FOR = (
    "api|access|secret|private|priv|signing|encryption|master|account|license|auth|app|admin"
    "|subscription|shared|preshared|client|service|role|unseal|recovery|hmac|consumer"
)
_TELLING = [
    (
        Kind.PASSWORD,
        r"(?!nopasswd)\w*(?:password|passwd|passphrase|passcode|secret)|pwd|pw|psk|secretkey|masterauth"
        r"|(?:db|pg|ssh|root|admin|user|smtp|store|key|require|bind)?p(?:ass|wd?)",
    ),
    (
        Kind.TOKEN,
        rf"\w*token|credentials?|creds|auth|authorization|passwords|(?:{_KEY_FOR})keys?",
    ),
    (Kind.KEY, r"keys?|secrets|salt|pepper|pat"),
]
_KEY_PURPOSE = re.compile(rf"(?:{_KEY_FOR})$")
_SPACED_PURPOSE = re.compile(rf"\b(?:{_KEY_FOR}) $")
# After the telling word, these leave the name's meaning as it is.
_SAME_THING = word_set(
    "prod production live dev staging test local old new value string text plain base b raw data"
    " confirm confirmation wo"
)
# After the telling word, these make it the name of something else: `password_file`.
_ABOUT = word_set(
    "file files path dir name names id ids arn url uri endpoint host domain port type kind ref"
    " hash digest sha fingerprint length len size count limit min max age ttl timeout expiry"
    " expires expiration lifetime at days seconds policy pattern regex re format prefix suffix"
    " field label header param env var error message prompt required enabled method mode scheme"
    " provider backend class algorithm version usage user username email source store manager"
    " authentication encryption validators hashers stdin command cmd reset rate chars region"
    " encode decode startswith endswith"
)
# In front of it, these do: `public_key`, `next_page_token`.
_HARMLESS = word_set(
    "public pub publishable cache sort partition foreign idempotency object host gpg page next"
    " continuation cancellation has is use show hide no require ask skip max first second"
)


@functools.lru_cache(4096)
def kind_of(name: str) -> Kind:
    words = [word.lower() for word in _WORD.findall(name)]
    for place in reversed(range(len(words))):
        if kind := _kind_of_word(words[place], words[place - 1] if place else ""):
            break
    else:
        return Kind.NONE
    word, rest = words[place], set(words[place + 1 :]) - _SAME_THING
    if words == ["secret", "id"] and name.islower():  # Vault's, where AWS's `SecretId` is a name
        return Kind.KEY
    if rest & _ABOUT or (place and words[place - 1] in _HARMLESS):
        return Kind.NONE
    if word == "pass" and (rest or not place):  # also a verb, and a test's verdict
        return Kind.KEY if rest else Kind.TOKEN
    if rest:  # `API_KEY_OPENWEATHER`, but also `tokenStart`
        return kind if name.isupper() and place else Kind(kind - 1)
    return kind


def _kind_of_word(word: str, previous: str) -> Kind:
    if word in ("key", "keys") and _KEY_PURPOSE.match(previous):
        return Kind.PASSWORD if previous == "secret" else Kind.TOKEN
    if word == "pin" and previous in ("user", "card", "sim", "admin", "so"):
        return Kind.PASSWORD
    return next((kind for kind, words in _TELLING if re.fullmatch(words, word)), Kind.NONE)


def lower_ascii(text: str) -> str:
    """Unlike `str.lower`, this keeps every position."""
    return text.lower() if text.isascii() else text.encode("ascii", "replace").lower().decode()


def mentions(text: str) -> Iterator[Mention]:
    lowered, end = lower_ascii(text), 0
    while stem := _STEM.search(lowered, end):
        before = lowered[max(end, stem.start() - 80) : stem.start()]
        start = stem.start() - _name_length(before[::-1], 0)
        end = stem.start() + _name_length(lowered, stem.start())
        if text[start - 1 : start + 1] in ("\\n", "\\t"):
            start += 1
        is_spaced_key = stem[0] == "key" and before.endswith(" ")
        if is_spaced_key and (purpose := _SPACED_PURPOSE.search(before[-14:])):
            start = stem.start() - len(purpose[0])
        name = text[start:end].rstrip(".")
        if kind := kind_of(name):
            yield Mention(name, kind, start, start + len(name))


def _name_length(text: str, position: int) -> int:
    match = _NAME_PART.match(text, position)
    return len(match[0]) if match else 0


def kind_in(text: str) -> Kind:
    """Return the surest kind of secret that any name in the text stands for."""
    return max((mention.kind for mention in mentions(text)), default=Kind.NONE)
