"""The request that a model gets for one batch. It carries nothing over from any other."""

from pathlib import Path

from backtrail.base.text import ends, headline
from backtrail.distill.markup import element
from backtrail.distill.turns.excerpts import excerpt
from backtrail.distill.turns.work import Work
from backtrail.llm.request import Request
from backtrail.model import Record
from backtrail.search.small_talk import telling_words

PROMPT_VERSION = 3  # raise it with any change that would change the answers
BACKGROUND_LIMIT = 700
# A prompt with fewer words of its own leans on the reply before it.
ENOUGH_WORDS = 4

_INSTRUCTIONS = Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")


def build_request(work: Work, language: str) -> Request:
    parts, shown = [], work.records
    if work.prompt and work.prompt not in shown:
        shown = [work.prompt, *shown]
    if len(work.records) < len(work.turn) and work.summary:
        parts.append(element("summary_so_far", ends(work.summary.text, 4 * BACKGROUND_LIMIT)))
    elif work.earlier_reply and work.prompt and telling_words(work.prompt.text) < ENOUGH_WORDS:
        parts.append(element("earlier_reply", ends(work.earlier_reply.text, BACKGROUND_LIMIT)))
    if work.related:
        lines = (
            f"{r.citation} {r.created_at:%Y-%m-%d} {headline(f'{r.title}. {r.text}', 240)}"
            for r in work.related
        )
        parts.append(element("known", "\n".join(lines)))
    parts += ["<log>", *filter(None, map(_entry, shown)), "</log>"]
    read = dict.fromkeys(use.path for r in shown for use in r.files if not use.changed)
    if read:
        parts.append(element("files_read", headline(" ".join(read), 300)))
    if not work.ends_turn:
        parts.append("The turn goes on after this part.")
    elif not any(record.kind == "tool" for record in work.turn):
        parts.append("No tool was called in this turn, so nothing was changed or run.")
    language = language or "the language of the developer's prompt"
    parts.append(
        f"Write the JSON object now. Its text is in {language}; keys and types stay as given."
    )
    return Request(
        job="turns",
        prompt_version=PROMPT_VERSION,
        uids=tuple(record.uid for record in work.records),
        system=_INSTRUCTIONS,
        user="\n".join(parts),
        catching_up=work.batch.is_catching_up,
        citations={record.citation: record.uid for record in (*work.related, *shown)},
        session_id=work.turn[0].session_id,
    )


def _entry(record: Record) -> str:
    if not (text := excerpt(record)):
        return ""
    marks = {
        "failed": record.failed,
        "subagent": record.subagent,
        "outside": record.origin == "outside",
        "by_agent": record.kind == "prompt" and record.origin == "agent",
    }
    attributes = "".join(f" {name}" for name, applies in marks.items() if applies)
    return element(record.role or record.kind, text, f' id="{record.citation}"{attributes}')
