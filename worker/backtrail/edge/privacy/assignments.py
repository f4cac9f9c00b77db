"""Secrets that only their name gives away, as in `PASSWORD=hunter2`, told apart from code."""

from __future__ import annotations

import re

REDACTED = "[redacted]"

HINTS = ("pass", "pwd", "secret", "token", "key", "credential", "auth")

# The name must end with one of these, which spares `max_tokens` and `password_hash`.
_ASSIGNMENT = re.compile(
    r"""(?P<name>
          (?P<password> pass(?:word|wd|phrase) | (?<=[_-])(?:pass|pwd)
                        | \b(?:pass|pwd)(?= = | :\ ["'] ) )
        | secret(?:[_-]?key(?:_base)?)? | token | credentials? | (?<=_)auth
        | (?:api|access|private|signing|encryption|master|account|license|auth|app)[_-]?key
        | (?P<any_key> (?-i: (?<=[A-Z]_)KEY ) | (?<=")auth(?=") )
        )
        (?:_(?:prod|production|live|dev|staging|test|local|old|new|\d))?
        (?:\\?["']\]?)?
        (?::\ (?:str|string)(?=\ =))?
        (?P<sign> [ \t]{0,16} (?: := | => | =(?!=) | :(?![:=]) ) [ \t]{0,16}
                  (?: (?<==)\n[ \t]{1,16}(?=["']) )? )
        (?: (?:[bru](?=["']))? (?P<quote>\\?["'`]) (?P<quoted>[^\n]{0,4096}?) (?<!\\)(?P=quote)
          | (?P<bare> [^\s"'`]{1,4096} ) )
    """,
    re.I | re.X,
)
_PLACEHOLDER = re.compile(
    r"\$[{(]|\$[A-Za-z_]+$|\$[A-Z_0-9]+$|\{|<|%[(s]|\[redacted|[*x.…]+$|(?:your|my)[_ -].*here$",
    re.I,
)
# A call, an index, an attribute or a path says where the secret is, not what it is.
_EXPRESSION = re.compile(
    r"[&*!@]?[A-Za-z_][\w.:?>-]*[(\[<]|[(\[]|(?:[A-Za-z_]+\d?[?!]?(?:\.|::|->))+[A-Za-z_]+\d?!?$"
    r"|(?:~|\.{1,2})/|/[a-z]+/"
)
_ENVIRONMENT_CODE = re.compile(r"[~.]*/|(?:os|process|settings|config|self|env)\.|.*[(\[]$")
_TYPE_NAME = re.compile(r"[A-Z]\w*(?:Array|Error|Exception|Buffer|Type|Field)$")
_IDENTIFIER = re.compile(r"[&*_]*(?:[A-Za-z]+_+[A-Za-z_]*|[a-z]+(?:[A-Z][a-z]+)+)$")
_CODE_WORD = re.compile(
    r"(?i)&?(?:none|null|nil|undefined|true|false|yes|no|str|string|bytes|int|bool|boolean|any"
    r"|text|value|input|data|await|new|required|optional|missing|invalid|pw|.*(?:pass|pwd).*[a-z]"
    r"|.*(?:secret|secretstr|token|key))\??$"
)


def without_assigned_secrets(text: str) -> str:
    return _ASSIGNMENT.sub(_hide, text)


def _hide(match: re.Match[str]) -> str:
    if match["quote"]:
        group, value = "quoted", match["quoted"]
        is_secret = _is_secret_literal(match, value)
    else:
        # Punctuation that ends the statement, and further URL or connection parameters, stay.
        value = re.split(r"[&;,]\w+=|\\n", match["bare"], maxsplit=1)[0].rstrip(",;:)}]")
        group, is_secret = "bare", _is_secret_word(match, value)
    start = match.start(group) - match.start()
    hidden = REDACTED if is_secret and not _PLACEHOLDER.match(value) else value
    rest = match[0][start + len(value) :]
    # One bare value can run on into the next assignment: `token=abc&password=def`.
    return match[0][:start] + hidden + (_hide_each(rest) if group == "bare" else rest)


def _hide_each(parameters: str) -> str:
    if "=" not in parameters:
        return parameters
    return "".join(map(without_assigned_secrets, re.split(r"([&;,]|\\n)", parameters)))


def _is_secret_literal(match: re.Match[str], value: str) -> bool:
    if match["any_key"]:
        return _looks_generated(value)
    if not value.strip() or value != value.strip():
        return False  # a prompt such as input("Password: ") seen from its closing quote
    if " " in value:
        is_message = re.search(r"(?i)password|secret|token", value)
        return bool(match["password"] or match["name"].isupper()) and not is_message
    if match["password"] or match["name"].isupper() or "secret" in match["name"].lower():
        return True
    return _looks_random(value)


def _is_secret_word(match: re.Match[str], value: str) -> bool:
    if not value or match["any_key"]:
        return _looks_generated(value)
    if match["name"].isupper() and match["sign"] == "=":  # the shell's and .env's form
        is_switch = value.lower() in ("true", "false", "none", "null", "0", "1")
        return not is_switch and not _ENVIRONMENT_CODE.match(value)
    if _EXPRESSION.match(value) or _TYPE_NAME.match(value):
        return False
    follows = match.string[(end := match.start("bare") + len(value)) : end + 1]
    if match["password"] and match["sign"] == ": " and follows in ("", "\n") and value.isalpha():
        # YAML's form. Code would name a variable after what it holds, or go on with a comma.
        is_constant = match["name"].isupper() and value.islower() and len(value) > 7
        return is_constant or not _CODE_WORD.match(value)
    if _IDENTIFIER.match(value) or _CODE_WORD.match(value):
        return False
    if not match["password"] and "secret" not in match["name"].lower():
        return _looks_random(value)
    # A plain word counts where it is the whole value, and not the start of a sentence.
    return not value.isalpha() or match["sign"] == "=" or follows in ("", "\n", '"', "'")


def _looks_generated(value: str) -> bool:
    """For names such as `CACHE_KEY`, whose values are mostly harmless."""
    return bool(re.fullmatch(r"(?=\D*\d)[\w+/=-]*[A-Za-z0-9+/]{16}[\w+/=-]*", value[:200]))


def _looks_random(value: str) -> bool:
    return len(value) >= 20 or (len(value) >= 8 and any(map(str.isdigit, value)))
