"""Where a value ends, and whether it is a secret or only stands for one."""

from __future__ import annotations

import re
from typing import NamedTuple

from backtrail.privacy.names import Kind, word_set

REDACTED = "[redacted]"
Span = tuple[int, int]
LONG_WORD = 200
WIDE_PUNCTUATION = "\u3001\u3002\uff01\uff08\uff09\uff0c\uff1a\uff1b\uff1d\uff1f"
_LOOKAHEAD = 40  # how far past a character `_BARE` may have to see

# What `grep -n`, `cat -n`, a diff, a comment or a list puts in front of a line.
MARGIN = (
    r"(?:(?:[\w./-]{1,100}[:-])?\d{1,6}[:-]| {0,8}\d{1,6}[→\t]|[\w/.-]{0,100}\.\w{1,10}[:-])?"
    r"[ \t+~#>*-]{0,60}"
)

_QUOTED = re.compile(
    r"""(?:[bruN@](?=["']))? (?P<quote>\"\"\"|'''|\\{0,3}["'`])
        (?P<text> (?:(?!(?P=quote))(?:[^\n\\]|\\.)){0,4096} ) (?P=quote)""",
    re.X,
)
# A bare value stops at the next parameter of an address or a connection string.
_BARE = re.compile(
    rf"""(?:["'](?![+,)]))?
        (?P<text> (?: [^\s"'`&;,\\<{WIDE_PUNCTUATION}]+ | [&;,](?![\w ]{{1,30}}=) | \\(?![nr"'])
                    | <(?!/) | (?<=\w)'(?=\w) )+ )""",
    re.X,
)
_REST_OF_WORD = re.compile(r"[^\s\"'`]*")
_PLACEHOLDER = re.compile(
    r"\$[{(]|\$(?:env:)?[A-Za-z_]+$|\$[A-Z_0-9]+$|[#%]?\{(?:\{|.*\}|\w*$)|<(?:<|.*>|[A-Za-z_-]*$)"
    r"|%[(svq]|%\w+%$|.*\[(?:redacted|base64)|\[?(?i:redacted|filtered|hidden|masked)\]?$"
    r"|[\W_xX]*$|.{0,12}(?:\.\.\.|…|\*\*\*|xxxx)$|(?i:your[_ -]|my[_ -].*here$)"
    r"|(?i:true|false|none|null)$|[A-Z_]+_(?:KEY|TOKEN|SECRET|PASSWORD)$"
    r"|\((?:sensitive|known|not|none)|(?:op|vault|https?)://|arn:|!(?:vault|Ref|Sub|secret)\b"
)
_PATH = re.compile(r"(?:~|\.\.?|\$\w+|/[a-z]{3,}|/Users)/|[A-Z]:\\|[\w./-]+\.(?:pem|key|json|txt)$")
_CODE = re.compile(
    r"[&*!@]?[A-Za-z_][\w.:?>-]*[(\[<](?:$|.*[)\]>]$|[A-Za-z_.(\[{]+$)|[(\[{]"
    r"|[A-Za-z_.]{4,}\("
    r"|[&*$@]?(?:[A-Za-z_]+\d{0,2}[?!]?(?:\.|::|->))+[A-Za-z_]+\d{0,2}!?$"
)
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[A-Za-z]")
_INNER_SYMBOL = re.compile(r"[!@#$%^&*](?<=[A-Za-z].)[!@#$%^&*]*[A-Za-z]")
_LONG_LOWER = re.compile(r"[a-z]{20,}")
_GENERATED = re.compile(r"(?:base64:)?[\w+/=.~!@#$%^&*-]{12,}", re.A)
_RUN = re.compile(r"[A-Za-z0-9+/]{12}")
_HEX = re.compile(r"[0-9a-fA-F-]{20,}")
_TECHNICAL = re.compile(
    r"(?i)(?:u?int|float|sha|aes|utf|base|[hre]s|rsa|ed|x|oauth|argon|pbkdf|md|v|curve|bcrypt|socksv?|pkcs#?)-?[\d.]+"
    r"(?:id|array|-?gcm|[- ]encoded)?|[\d.,]+-?[a-z]{1,10}|\d{4}-\d\d-\d\d.*"
    r"|[\w./-]+\.[a-z]{1,4}:\d+.*"
)
_PLAIN_ENGLISH = word_set(
    "the a an is are was be not no of to for in on or and if with from that this must should can"
    " cannot your you it as by when password passwords secret token key required invalid"
)


class Value(NamedTuple):
    text: str
    start: int
    is_quoted: bool
    after: int  # past the closing quote

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.text)


def value_at(text: str, position: int) -> Value | None:
    if quoted := _QUOTED.match(text, position):
        return Value(quoted["text"], quoted.start("text"), True, quoted.end())
    if not (bare := _BARE.match(text, position, position + LONG_WORD + _LOOKAHEAD)):
        return None
    word, start = bare["text"][:LONG_WORD], bare.start("text")
    if word[-1] in ",;:)]}" and not word.endswith(REDACTED) and word[0] not in "{[":
        closed = "".join(right for left, right in ("()", "[]", "{}") if left not in word)
        word = word.rstrip(",;:" + closed)
    return Value(word, start, False, start + len(word))


def whole_span(text: str, value: Value) -> Span:
    """A long word is judged by its start, and hidden to its end."""
    rest = (
        len(value.text) >= LONG_WORD
        and not value.is_quoted
        and _REST_OF_WORD.match(text, value.after)
    )
    return (value.start, rest.end()) if rest else value.span


def is_placeholder(value: str) -> bool:
    """Whether it says where the secret is, or that it is hidden."""
    return bool(_PLACEHOLDER.match(value) or _PATH.match(value))


def is_code(word: str) -> bool:
    """Whether the value is a call, an index or an attribute."""
    return bool(_CODE.match(word))


def is_sentence(value: str) -> bool:
    return " " in value and not _PLAIN_ENGLISH.isdisjoint(re.findall(r"[a-z]+", value.lower()))


def pieces(word: str) -> list[str]:
    return [piece.lower() for piece in _PIECE.findall(word)]


def fits(kind: Kind, value: str) -> bool:
    """Whether a literal is a secret, given what its name says."""
    if not kind:
        return False
    if kind == Kind.PASSWORD:
        # Space at an end shows a prompt such as input("Password: "), seen from its closing quote.
        could_be = value == value.strip() and len(value) > 2 and not is_sentence(value)
    else:
        could_be = looks_random(value) if kind == Kind.TOKEN else looks_generated(value)
    return could_be and not is_placeholder(value)


def looks_random(word: str) -> bool:
    """Whether the value is unlike a word, a number, a version or a name in code."""
    if len(word) < 6 or not word.isprintable() or " " in word:
        return False
    if _DIGIT.search(word):
        is_odd = len(word) >= 16 or bool(_LETTER.search(word))
    else:
        is_odd = _is_jumbled(word) or bool(
            _INNER_SYMBOL.search(word) or _LONG_LOWER.fullmatch(word)
        )
    return is_odd and not _TECHNICAL.fullmatch(word)


def looks_generated(word: str) -> bool:
    if not _GENERATED.fullmatch(word):
        return False
    has_run = bool(_RUN.search(word)) and len(_PIECE.findall(word)) > len(word) / 6
    return (has_run or bool(_HEX.fullmatch(word))) and looks_random(word)


def _is_jumbled(word: str) -> bool:
    return len(word) >= 12 and len(_PIECE.findall(word)) > len(word) / 3
