"""How a value follows a secret's name: after a sign, in a call, as the next word, or below it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from backtrail.privacy.names import Kind, Mention, word_set
from backtrail.privacy.values import (
    MARGIN,
    Span,
    Value,
    fits,
    is_code,
    is_placeholder,
    is_sentence,
    looks_random,
    pieces,
    value_at,
    whole_span,
)

_LINK = re.compile(
    r"""(?P<closing> \\{0,3}["'`]\]? | \]| \*\* | \[\d{0,4}\] | [ ]\d(?=:) )?
    (?: (?: (?::[ ]{0,2}|[ ])(?i:&?(?:'static[ ])?str(?:ing)?\??|\w+\[str\]) (?=[ ]=) )?  # a type
        (?P<sign> [ \t]{0,120} (?: [:?]= | => | <- | =(?![=~]) | :(?![:=]) | \uff1a )
                  (?:\*\*(?=[ ]))? [ \t]{0,120} )
        (?: \n[ \t+-]{1,40}(?=["'][^\n:]{1,200}$) )?
      | (?P<fallback> \)?[ ]?(?: \|\| | \?\? | \?: | \bor\b | \.unwrap_or\( | \{ )[ ]? )
      | (?P<comparison> [ ]?[!=]==?[ ]? | \.equals\( | ,[ ]?default= )
      | (?P<call> \( | \)\.(?:fill|type|send_?[Kk]eys)\( )
      | (?P<comma> ,[ ]{0,4} )
      | (?P<tag> (?:[ ][^<>\n]{1,80})?>(?:<!\[CDATA\[|\s{0,60})
                (?=[^<>\n]{1,500}(?:\]\]>|\s{0,60}</)) )
      | (?P<cell> [ \t]{0,120}[|│][ \t]{1,120} )
      | (?P<space> [ \t]{1,120} ) )""",
    re.X | re.M,
)
_LINE_START = re.compile(MARGIN + r"(?:(?:export|set|ENV|ARG)[ ])?")
_LINE_END = re.compile(r"[ \t]{0,120}(?:$|[#|│]|\\n)", re.M)
_MORE_WORDS = re.compile(r"(?: [\w!@%^*+][\w!@#%^*+-]{0,40}){1,23}(?=[ \t]{0,40}(?:$|#))", re.M)
# Terraform's `"old" -> "new"`, and the rest of a list.
_NEXT_VALUE = re.compile(r" (?:->|=>) |,\s{0,40}(?=\"[^\"\n]{1,200}\"(?!\s?:))")
# `env("NAME") || "default"`, `SecretStr("value")`, `["value"]`
_WRAPPER = re.compile(
    r"(?:new )?(?:[\w.:]{0,30}(?:Secret(?:Str)?|String|from|Some|byte)|str|sensitive)\("
    r"|\[\s{0,40}|ConvertTo-SecureString |[\w.]{1,60}(?:[(\[][\w'\"]{1,60}[)\]])? (?:\|\||\?\?|or) "
)
_SETS_BY_NAME = re.compile(r"(?i)(?:env|define|set|put|add|fill|type|config|fetch)[\w.]*\( ?.$")
_SETS_NEXT_WORD = re.compile(
    r"(?:\b(?:ENV|setx?|SET|setenv|set -[a-zA-Z]+|config (?:--\w+ )?\S*)|\b(?:login|user) \S+) +.?$"
)
_BLOCK = re.compile(r"(?:[|>][+-]?|<<[-~]?['\"]?(?P<end>\w+)['\"]?|\"\"\"|''')?\n")
_TYPE_NAME = re.compile(r"[A-Z]\w*(?:Array|Error|Exception|Buffer|Types?|Field|PrivateKey)$")
_CONSTANT = re.compile(r"[A-Z]+(?:_[A-Z]+\d{0,3})+")
_MARGIN = re.compile(MARGIN)
_PROGRAMS = word_set(
    "npm npx pnpm yarn bun node deno python python3 uv poetry pytest go cargo make mvn gradle java"
    " ruby rails rake bundle php docker kubectl helm terraform psql pg_dump mysql gh git aws bash"
    " sh sudo env curl sshpass restic ansible dotnet mix mise vault"
)
# A variable that holds a secret is named after it, and a declaration names a type.
CODE_WORDS = word_set(
    "none null nil undefined yes no on off str string bytes int bool boolean any text value val"
    " input data await new required optional missing invalid pw pwd pass password passwd secret"
    " token key passphrase credentials auth hash hashed array error exception buffer type field"
    " arg args config env empty unknown write read raw plain self default option options flag"
)


def assigned(text: str, name: Mention) -> Iterator[Span]:
    if not (link := _LINK.match(text, name.end)):
        return
    before = text[max(0, name.start - 200) : name.start].rpartition("\n")[2]
    if link["sign"]:
        yield from _after_sign(text, name, link, before)
    elif link["tag"]:
        content = re.split(r"\]\]>|\s*<", text[link.end() : link.end() + 600], maxsplit=1)[0]
        if re.search(r"<(?:\w+:)?$", before[-20:]) and fits(name.kind, content):
            yield link.end(), link.end() + len(content)
    elif value := value_at(text, link.end()):
        is_word = link["space"] or link["cell"]
        kind = (_kind_of_word if is_word else _kind_of_operand)(text, name, link, before, value)
        if fits(kind, value.text):
            yield whole_span(text, value)


def _after_sign(text: str, name: Mention, link: re.Match[str], before: str) -> Iterator[Span]:
    position, kind = link.end(), name.kind
    if name.name in ("PWD", "PASS") and (text.startswith("/", position) or link["sign"] == ": "):
        return  # the shell's folder, and a test's verdict
    is_default = before.endswith("${")  # the shell's and Spring's
    if is_default and link["sign"] == ":":
        if text.startswith("-", position):
            position += 1
        elif text.startswith(("?", "+"), position):
            return
    if block := _BLOCK.match(text, position):
        yield from _lines_below(text, block, len(before), kind)
        return
    if (wrapper := _WRAPPER.match(text, position)) and text.startswith(("'", '"'), wrapper.end()):
        position = wrapper.end()
    if not (value := value_at(text, position)):
        return
    sign = "=" if is_default else link["sign"]
    is_setting = name.name.isupper() and (sign == "=" or sign.strip() == ":")
    if kind == Kind.TOKEN and name.name.isupper() and name.name.endswith(("TOKEN", "KEY")):
        kind = Kind.PASSWORD
    if not value.is_quoted and sign != "=" and _CONSTANT.fullmatch(value.text):
        return  # another constant
    if value.is_quoted:
        if not link["closing"] and before.endswith(('"', "'")) and value.text[:1] in ",)+":
            return  # the quote closes the string that the name is in: `print("token=", token)`
        if len(words := pieces(value.text)) > 1 and set(words) <= set(pieces(name.name)):
            return  # a constant that spells its own name
        yield from _literals(text, value, kind)
        return
    more = _MORE_WORDS.match(text, value.after) if kind == Kind.PASSWORD else None
    if more and _LINE_START.fullmatch(before) and _is_phrase(value.text, more[0], is_setting):
        yield value.start, more.end()
    elif _is_bare_secret(text, value, kind, sign, is_setting, before):
        yield whole_span(text, value)


def _literals(text: str, first: Value, kind: Kind) -> Iterator[Span]:
    value: Value | None = first
    for _ in range(20):
        if not value or not value.is_quoted:
            return
        if fits(kind, value.text):
            yield value.span
        if not (link := _NEXT_VALUE.match(text, value.after)):
            return
        if link[0].startswith(","):
            if "[" not in text[max(0, first.start - 42) : first.start].rstrip(' \t\n"')[-1:]:
                return
            kind = min(kind, Kind.TOKEN)
        value = value_at(text, link.end())


def _is_phrase(first: str, more: str, is_setting: bool) -> bool:
    """Whether these words are one password, and not a description or a command."""
    if is_placeholder(first) or is_code(first) or more.split()[0] in _PROGRAMS:
        return False
    if is_setting:
        return first.lower() not in CODE_WORDS or not is_sentence(first + more)
    return not is_sentence(first + more) and CODE_WORDS.isdisjoint(pieces(first + more))


def _is_bare_secret(
    text: str, value: Value, kind: Kind, sign: str, is_setting: bool, before: str
) -> bool:
    word = value.text
    if not fits(kind, word) or _TYPE_NAME.match(word):
        return False
    if "\uff1a" in sign and not word[0].isascii():
        return False  # a sentence in a script without spaces
    if is_setting and sign == "=":  # the shell's and .env's form, in which nothing is code
        return not re.match(r"(?:os|process|settings|config|self|env)\.|.*[(\[]$", word)
    ends_line = bool(_LINE_END.match(text, value.after))
    if is_code(word):  # unless it is a setting's `correct.horse.battery`
        is_dotted = bool(re.fullmatch(r"[a-z\d.]+", word)) and ends_line and is_setting
        return is_dotted and CODE_WORDS.isdisjoint(pieces(word))
    if not re.fullmatch(r"[&*:]?[A-Za-z_]+\d?[?!.]?", word) or looks_random(word):
        return True
    # What is left could be a variable, a type, or the first word of a sentence.
    if is_setting and ends_line and word.islower() and word not in ("str", "string", "required"):
        return True
    if not CODE_WORDS.isdisjoint(pieces(word)):
        return False
    if sign == "=" and not text.startswith((",", ")"), value.after):
        return True
    is_whole = ends_line or text.startswith(('"', "'"), value.after)
    starts_line = bool(_LINE_START.fullmatch(before))
    return is_whole and word[-1] != "." and (starts_line or ":" in sign) and ":=" not in sign


def _lines_below(text: str, opening: re.Match[str], column: int, kind: Kind) -> Iterator[Span]:
    """Find a value that begins on the next line, such as a YAML block or a here-document."""
    is_marked, position = opening[0] != "\n", opening.end()
    end = min(len(text), position + (8000 if is_marked else 400))
    for _ in range(100):
        line_end = text.find("\n", position, end)
        line = text[position : end if line_end < 0 else line_end]
        margin = _MARGIN.match(line)
        indent = margin.end() if margin else 0
        content = line[indent:].rstrip()
        is_outside = indent <= column and opening[0][0] in "|>"
        if is_outside or content in ("", opening["end"]) or content.startswith(('"""', "'''")):
            return
        if not is_marked and (is_code(content) or not re.fullmatch(r"[^\s:(]+", content)):
            return
        if fits(kind if is_marked else min(kind, Kind.TOKEN), content):
            yield position + indent, position + indent + len(content)
        position += len(line) + 1


def _kind_of_operand(
    text: str, name: Mention, link: re.Match[str], before: str, value: Value
) -> Kind:
    """Judge a string in code, as in `setPassword("…")` or `env.PASSWORD

    "…"`.
    """
    if not value.is_quoted:
        is_csv_row = link["comma"] == "," and not before and _LINE_END.match(text, value.after)
        return min(name.kind, Kind.TOKEN) if is_csv_row else Kind.NONE
    if (link["comma"] and not link["closing"]) or _CONSTANT.fullmatch(value.text):
        return Kind.NONE
    if link["call"] and not text.startswith(")", value.after):
        return Kind.NONE
    is_setter = link["call"] and re.search(r"(?i)(?:^|\.)(?:set|with|password$)", name.name)
    is_default = link["comma"] and _SETS_BY_NAME.search(before[-40:])
    if is_setter or is_default or (link["fallback"] and name.name[-1].isupper()):
        return name.kind
    return min(name.kind, Kind.TOKEN)


def _kind_of_word(text: str, name: Mention, link: re.Match[str], before: str, value: Value) -> Kind:
    """Judge a word after white space: a flag's argument, a directive, or a table's next cell."""
    if name.name == "PASS" and link["cell"]:
        return Kind.NONE  # a test's verdict
    if value.text.startswith("-") or (not value.is_quoted and is_code(value.text)):
        return Kind.NONE
    if link["closing"] and not before.endswith(link["closing"][-1]):
        return Kind.NONE
    is_word = not value.is_quoted and value.text.lower() in CODE_WORDS
    if name.name.startswith("-") and link["space"] == " ":
        is_help = value.text.isupper() and not looks_random(value.text)
        is_prose = is_sentence(value.text + " ") and value.text.isalpha()
        return Kind.NONE if is_word or is_help or is_prose else name.kind
    if (value.is_quoted or _ends(text, value)) and _SETS_NEXT_WORD.search(before[-60:]):
        return Kind.NONE if is_word else name.kind
    is_row = link["cell"] or (_ends(text, value) and _LINE_START.fullmatch(before))
    if not is_row:
        return Kind.NONE
    is_plain_name = name.name.isupper() or re.fullmatch(r"[a-z_]+", name.name)
    is_cell = is_plain_name and (link["cell"] or len(link["space"]) > 1 or name.name != "secret")
    is_lower = value.text.islower() and len(value.text) > 9 and "`" not in text[value.start - 1]
    is_sure = is_cell and is_lower and "#" not in before and not link["closing"]
    return name.kind if is_sure else min(name.kind, Kind.TOKEN)


def _ends(text: str, value: Value) -> bool:
    return bool(_LINE_END.match(text, value.after)) or text.startswith((";", "  "), value.after)
