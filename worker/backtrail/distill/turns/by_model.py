"""What a model is asked about one batch, and the form of its answer."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator

from backtrail import trust
from backtrail.base.text import ends, headline
from backtrail.distill.turns.batches import Work, excerpt
from backtrail.llm.answers import Citations, Text, Texts, Word, as_list
from backtrail.llm.request import Request, element
from backtrail.model import Record
from backtrail.search import candidates
from backtrail.search.evidence import strength
from backtrail.search.keywords import terms_of
from backtrail.search.small_talk import telling_words
from backtrail.store import records
from backtrail.store.connection import Database
from backtrail.store.filters import Filters

PROMPT_VERSION = 4  # Raise it with any change that would change the answers.
BACKGROUND_LIMIT = 700
ENOUGH_WORDS = 4  # A prompt with fewer words of its own leans on the reply before it.
MOST_RELATED, LOOKED_AT = 3, 8
MOST_OBSERVATIONS = 20

_HISTORY = ("change", "feature", "refactor")  # What was done stays done.
_INSTRUCTIONS = Path(__file__).with_name("instructions.md").read_text(encoding="utf-8")


class Observation(BaseModel):
    type: Word = ""
    title: Text = ""
    narrative: Text = ""
    facts: Texts = []
    concepts: Texts = []
    files: Texts = []
    sources: Citations = []
    supersedes: Citations = []


class TurnSummary(BaseModel):
    request: Text = ""
    investigated: Text = ""
    learned: Text = ""
    completed: Text = ""
    next_steps: Text = ""


def _as_observations(value: Any) -> list[Any]:
    given = as_list(value)[:MOST_OBSERVATIONS]
    return [one if isinstance(one, dict) else {"title": one} for one in given]


def _as_summary(value: Any) -> Any:
    return value if isinstance(value, dict) else {"learned": value}


class TurnAnswer(BaseModel):
    observations: Annotated[list[Observation], BeforeValidator(_as_observations)] = []
    summary: Annotated[TurnSummary, BeforeValidator(_as_summary)] = TurnSummary()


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


def related_records(db: Database, work: Work) -> list[Record]:
    """Return the few earlier records that the batch may contradict."""
    changed = [use.path for call in work.records for use in call.files if use.changed]
    said = [record.text[:400] for record in (work.prompt, work.reply) if record]
    filters = Filters(work.turn[0].project_id, labels=(frozenset({"observation", "note"}),))
    terms = [term for text in (*said, " ".join(changed[:4])) for term in terms_of(text)[:15]]
    words = candidates.weigh(db, terms, filters, limit=100)
    scores = candidates.keyword_scores(words)
    best = records.get(db, sorted(scores, key=scores.__getitem__, reverse=True)[:LOOKED_AT])
    return [
        record
        for record in best
        if record.turn_id != work.batch.turn_id
        and record.type not in _HISTORY
        and record.made_by != "rules"
        and strength(record.id, words).words >= 2
        and trust.may_a_model_replace(record)
    ][:MOST_RELATED]
