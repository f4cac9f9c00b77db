"""The request that a model gets for one batch. It carries nothing over from any other."""

import re
from dataclasses import dataclass
from pathlib import Path

from backtrail.distill.work import Work, excerpt
from backtrail.edge.text import ends, headline
from backtrail.model import Record, estimate_tokens

BACKGROUND_LIMIT = 1_500

_INSTRUCTIONS = Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")
_OUR_TAG = re.compile(
    r"<(?=\s*/?\s*(?:log|known|prompt|tool|reply|earlier_reply|summary_so_far)\b)", re.I
)


@dataclass(frozen=True)
class Request:
    system: str
    user: str

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.system + self.user)


def build_request(work: Work, language: str) -> Request:
    parts, shown = [], work.records
    if work.prompt and work.prompt not in shown:
        shown = [work.prompt, *shown]
    if len(work.records) < len(work.turn) and work.summary:
        parts.append(element("summary_so_far", ends(work.summary.text, 2 * BACKGROUND_LIMIT)))
    elif work.earlier_reply:
        parts.append(element("earlier_reply", ends(work.earlier_reply.text, BACKGROUND_LIMIT)))
    if work.rivals:
        lines = (
            f"{r.citation} {r.created_at:%Y-%m-%d} {headline(f'{r.title}. {r.text}', 240)}"
            for r in work.rivals
        )
        parts.append(element("known", "\n".join(lines)))
    parts += ["<log>", *map(_entry, shown), "</log>"]
    if not work.ends_turn:
        parts.append("The turn goes on after this part.")
    elif not any(record.kind == "tool" for record in work.turn):
        parts.append("No tool was called in this turn, so nothing was changed or run.")
    language = language or "the language of the developer's prompt"
    parts.append(
        f"Write the JSON object now. Its text is in {language}; keys and types stay as given."
    )
    return Request(_INSTRUCTIONS, "\n".join(parts))


def _entry(record: Record) -> str:
    marks = {
        "failed": record.failed,
        "subagent": record.subagent,
        "outside": record.origin == "outside",
    }
    attributes = "".join(f" {name}" for name, applies in marks.items() if applies)
    return element(record.kind, excerpt(record), f' id="{record.citation}"{attributes}')


def element(tag: str, text: str, attributes: str = "") -> str:
    return f"<{tag}{attributes}>\n{_OUR_TAG.sub('&lt;', text)}\n</{tag}>"
