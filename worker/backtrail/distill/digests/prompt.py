"""What a model is asked about one day, week or month, and how its answer is read."""

from pathlib import Path
from typing import Any

from backtrail.base.json_values import mapping
from backtrail.base.text import head, headline
from backtrail.distill.digests.building import Digest, credited, uid_of
from backtrail.distill.markup import element
from backtrail.llm.reading import as_list, as_text, as_texts, missing_fields
from backtrail.llm.request import STRING, Request, Schema
from backtrail.model import Record
from backtrail.store.digests import Span

PROMPT_VERSION = 1  # raise it with any change that would change the answers
REQUEST_LIMIT = 16_000

_INSTRUCTIONS = Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")


def build_request(span: Span, children: list[Record], language: str) -> Request:
    room = max(REQUEST_LIMIT // len(children), 80)
    lines = [headline(f"{c.label}: {credited(c)}. {c.text}", room) for c in children]
    closing = f"Write the JSON object now, in {language or 'the language of the records'}."
    log = element("log", head("\n".join(lines), REQUEST_LIMIT))
    # Its own uid is made of project and period, where those of observations differ in each run.
    uids = (uid_of(span, children),)
    return Request(
        "digests", PROMPT_VERSION, uids, _INSTRUCTIONS, f"{log}\n{closing}", catching_up=True
    )


def _read(answer: Any) -> Digest:
    """A list of observations, as a turn's answer has, counts for its first."""
    given = as_list(mapping(answer).get("observations", answer))
    fields = mapping(given[0]) if given else {}
    title, narrative = as_text(fields.get("title")), as_text(fields.get("narrative"))
    if not title and not narrative:
        raise missing_fields(answer)
    return Digest(title or headline(narrative), narrative, as_texts(fields.get("facts")))


SCHEMA = Schema({"title": STRING, "narrative": STRING}, _read)
