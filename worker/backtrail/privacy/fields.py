"""Values that stand apart from their name: in another field, under a heading, in a manifest."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from backtrail.base.json_values import Json
from backtrail.privacy.matches import Matches
from backtrail.privacy.names import Kind, Mention, kind_in, kind_of
from backtrail.privacy.values import (
    MARGIN,
    REDACTED,
    Span,
    fits,
    is_code,
    is_placeholder,
    value_at,
    whole_span,
)

REACH = 400  # how far from its name a value is looked for
MOST_ROWS = 200

_LABEL = r"name|key|label|id|variable|field|selector|element|path"
_VALUE = r"value|val|default|computed|raw|plaintext|content"
_SIGN = r"""\\?["']?[ \t]{0,40}(?:=>|[:=>])[ \t]{0,40}"""
_LABEL_FIELD = rf"(?:(?P<label>{_LABEL}){_SIGN}|\b(?:variable|output) )"
_ANY_LABEL = re.compile(_LABEL_FIELD, re.I)
_LABELLED = re.compile(_LABEL_FIELD + r"""\\?["']?[\w/:#-]{0,80}\Z""", re.I)
_LABEL_ENDINGS = (":", "=", ">", "variable", "output")
_IN_A_NAME = "abcdefghijklmnopqrstuvwxyz0123456789_/#-"
_OPENS = re.compile(r"""\\?["']?(?: ?[:=]? ?\{|:\n(?=[^\n]{0,80}(?:value|type|sensitive):))""")
_VALUE_FIELD = re.compile(
    rf"(?:(?<![\w-])(?i:(?:parameter|secret_?|option_?|default_?|string_?)?(?:{_VALUE})){_SIGN}"
    r"|</key>\s{0,2}[^<\n]{0,120}<string>|--value[ =])(?:[|>][+-]?\n[ \t+]{1,40})?"
)
# A brace, an empty line, or the dash of a YAML list as opposed to that of a diff.
_RECORD_EDGE = re.compile(r"(?<!\$)[{}]|/>|\n\n|\n[+-]? {0,40}(?<![+\n])- (?=\w)|\n- (?=\w)")
_CHANGED = re.compile(r" -> |\n\+[ \t]{0,40}\"?(?i:value|default)" + _SIGN)


class Fields:
    """The records of one text, such as `name: DB_PASSWORD` with a `value:` before or after it."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._values, self._edges = Matches(_VALUE_FIELD, text), Matches(_RECORD_EDGE, text)
        self._labels = Matches(_ANY_LABEL, text)

    def value_of(self, name: Mention) -> Iterator[Span]:
        if opening := _OPENS.match(self._text, name.end):
            start, label = opening.end(), None
        elif labelled := self._label_of(name):
            start, label = name.end, labelled["label"]
        else:
            return
        if found := self._below(start, label) or (self._above(name.start) if label else None):
            yield from _field_value(self._text, found.end(), name.kind)

    def _label_of(self, name: Mention) -> re.Match[str] | None:
        text = self._text
        if text[name.start - 1 : name.start] not in "\"'/:#=> ":
            return None
        before = text[max(0, name.start - 130) : name.start].lower()
        has_sign = before.rstrip(_IN_A_NAME).rstrip("\\\"' \t").endswith(_LABEL_ENDINGS)
        if not has_sign:  # which spares most texts the searches below
            return None
        if not self._values.starting_in(name.start - REACH, name.end + REACH):
            return None
        for label in self._labels.starting_in(name.start - 130, name.start):
            if labelled := _LABELLED.match(text, label.start(), name.start):
                return labelled
        return None

    def _below(self, start: int, label: str | None) -> re.Match[str] | None:
        """Find the value below a label, unless the record ends or the label comes again first."""
        values = self._values.starting_in(start, start + REACH)
        if not values or self._edges.starting_in(start, values[0].start()):
            return None
        between = self._text[start : values[0].start()]
        return None if label and re.search(rf"(?<![\w/]){label}{_SIGN}", between) else values[0]

    def _above(self, end: int) -> re.Match[str] | None:
        values = self._values.starting_in(end - REACH, end)
        if not values or values[-1].end() > end or self._edges.starting_in(values[-1].start(), end):
            return None
        return values[-1]


def _field_value(text: str, position: int, kind: Kind) -> Iterator[Span]:
    for _ in range(2):  # the old value and the new
        if not (value := value_at(text, position)):
            return
        if not value.is_quoted and (words := _PLAIN_LINE.match(text, position)):
            value = value._replace(text=words[0], after=words.end())
        if fits(kind, value.text) and (value.is_quoted or not is_code(value.text)):
            yield whole_span(text, value)
        if not (change := _CHANGED.match(text, value.after)):
            return
        position = change.end()


_PLAIN_LINE = re.compile(r"(?m)\w{1,40}(?: \w{1,40}){1,23}$")


def without_labelled_secrets(fields: Json, label: str = "") -> Json:
    """Hide the value that a JSON object labels as a secret. `label` may be a tool's name."""
    texts = {key: value for key, value in fields.items() if isinstance(value, str)}
    labels = [value[:200] for key, value in texts.items() if re.search(rf"(?i)({_LABEL})$", key)]
    kind = kind_in(" ".join([label, *labels]))
    return fields | {
        key: REDACTED
        for key, value in texts.items()
        if kind and re.search(r"(?i)value$|^text$", key) and fits(kind, value)
    }


_HEADING = re.compile(r"[\w |│,\t\"-]{1,200}(?<!,)")
_ENDS_CELL = re.compile(r'  |[ "]{0,200}(?:[|│\t,\n]|\Z)')
_BAR = re.compile(r"[|│\t]|,(?! )")
_GAP = re.compile(r" {2,}")
_ROW = re.compile(r"\n(.{1,1000})")


def in_the_column(text: str, name: Mention) -> Iterator[Span]:
    """Find the secrets under a heading, in a database client's table or in CSV."""
    if not _ENDS_CELL.match(text, name.end):
        return
    right = text[name.end : name.end + 200].partition("\n")[0]
    above, _, left = text[max(0, name.start - 400) : name.start].rpartition("\n")
    heading = left + name.name + right
    if not _HEADING.fullmatch(heading) or not (
        found := _BAR.search(heading) or _GAP.search(heading)
    ):
        return
    split, above = found.re.split, above.rpartition("\n")[2]
    if len(split(above)) > 1 and re.search(r"\w", above):
        return  # a row, and not the heading
    column, position = len(split(left)) - 1, name.end + len(right)
    if found.re is _GAP and not (left.strip() and heading.isupper()):
        return  # spaces also align code and lists of names
    for _ in range(MOST_ROWS):
        if not (row := _ROW.match(text, position)):
            return
        position, cells = row.end(), split(row[1])
        if not re.search(r"\w", row[1]):
            continue  # a ruler
        cell = cells[column].strip(' "') if len(cells) == len(split(heading)) else None
        if cell is None or cell == name.name:
            return
        if fits(min(name.kind, Kind.TOKEN), cell) and not is_code(cell):
            start = text.find(cell, row.start(1) + len("".join(cells[:column])))
            yield start, start + len(cell)


_INSERT = re.compile(r"(?i)\(([\w\s,`\"]{1,400})\)\s{0,20}values\s{0,20}\(([^\n]{1,1000})")
_SQL_VALUE = re.compile(r" ?(?:'(?P<text>(?:[^']|'')*)'|[^,()']*(?:\([^()]*\))?)(?:,|\)(?:, ?\()?)")


def in_inserts(text: str) -> Iterator[Span]:
    """Find the secrets in SQL's `(name, password) VALUES ('…', '…')`."""
    for insert in _INSERT.finditer(text):
        position = insert.start(2)
        for column in itertools.cycle(insert[1].split(",")):
            if not (value := _SQL_VALUE.match(text, position, insert.end())):
                break
            if value["text"] and fits(kind_of(column.strip()), value["text"]):
                yield value.span("text")
            position = value.end()


_IS_MANIFEST = re.compile(r"""kind"?: "?Secret\b|type"?: "?(?:Opaque|kubernetes\.io/)""")
_DATA = re.compile(r"""\b(?:data|stringData)(?::$|\\?": ?\{(?P<json>[^{}]*))""", re.M)
_JSON_ENTRY = re.compile(r"""": ?\\?"(?P<value>[^"\\\n]+)""")
_YAML_LINE = re.compile(
    rf"\n(?P<margin>{MARGIN})(?:[\w.-]{{1,253}}:(?: +|$))?(?:[|>][+-]?$)?(?P<value>.*)", re.M
)


def in_manifests(text: str) -> Iterator[Span]:
    """Find every entry of a Kubernetes Secret, whatever its name."""
    position = 0
    for document in re.split(r"(?m)(?=^\W?---$|^- apiVersion:)", text):
        start, position = position, position + len(document)
        if _IS_MANIFEST.search(document):
            for entry in _entries(document):
                if not is_placeholder(entry["value"].strip("\"'")):
                    yield start + entry.start("value"), start + entry.end("value")


def _entries(document: str) -> Iterator[re.Match[str]]:
    position = 0
    while data := _DATA.search(document, position):
        position = data.end()
        if data["json"] is not None:
            yield from _JSON_ENTRY.finditer(document, data.start("json"), position)
            continue
        column = len(document[max(0, data.start() - 200) : data.start()].rpartition("\n")[2])
        while (line := _YAML_LINE.match(document, position)) and len(line["margin"]) > column:
            yield line
            position = line.end()
