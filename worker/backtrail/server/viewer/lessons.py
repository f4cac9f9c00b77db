"""The Lessons place: the list, the profile, the next briefing, the editor and the verdicts."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from starlette.responses import Response

from backtrail import model, triggers
from backtrail.base.errors import BadInput
from backtrail.curate.notes import NoteRequest
from backtrail.memory.facade import Memory
from backtrail.memory.knowledge import Listed
from backtrail.memory.views import Evidence
from backtrail.model import IN_FORCE, Record, Trigger, estimate_tokens
from backtrail.recall.page import MOST_UTF16_UNITS
from backtrail.server.viewer.pages import PERSON, Visit, fragment, route

PAGE_SIZE = 20
TREND_BARS = 12
# These are the labels of a trigger's fields in the editor.
LABELS = {
    "words": "Phrases in your prompt",
    "shows": "Text of the error",
    "adds": "Pattern of the added line",
    "paths": "Files",
    "runs": "Start of the command",
    "unless": "Unless the command contains",
    "changed": "Changed files",
    "unless_changed": "Unless these files changed too",
    "unless_ran": "Unless this command ran afterwards",
}
ANSWERS = {
    "confirm": "You kept the lesson.",
    "reject": "You dropped the lesson. It will not be learned again.",
    "enforce": "The lesson is enforced. It stops the agent at most once in a turn.",
    "relax": "The lesson is only a reminder now.",
    "close": "You closed the thread. More work on it opens it again.",
}


@dataclass(frozen=True)
class Lesson:
    record: Record
    evidence: Evidence
    left_out: str = ""  # This says why it is not in the briefing, if it is not.
    is_outdated: bool = False

    @property
    def is_new(self) -> bool:
        return self.record.standing in ("tentative", "inferred") and not self.is_outdated

    @property
    def is_counted(self) -> bool:
        """Whether it was counted from commands, so that the user never said it."""
        original = self.evidence.original
        return original.made_by == "rules" and not (original.lesson and original.lesson.quote)

    @property
    def can_be_enforced(self) -> bool:
        when, is_told = self.record.when, self.record.standing in (*IN_FORCE, "tentative")
        return bool(when and when.on in triggers.ENFORCEABLE and is_told)

    @property
    def needs_enforcing(self) -> bool:
        """Whether the user has had to say it again, although the agent was told."""
        was_said_again = bool(self.record.score and self.record.score["said_again"])
        return was_said_again and self.can_be_enforced and not self.record.is_enforced

    def trend(self, start: float, end: float) -> list[int]:
        """Count its evidence in each of some equal stretches of that time."""
        length = (end - start + 1) / TREND_BARS
        counts = Counter((source.at - start) // length for source in self.evidence.sources)
        return [counts[bar] for bar in range(TREND_BARS)]


TABS: dict[str, Callable[[Lesson], bool]] = {
    "all": lambda one: one.record.standing != "rejected",
    "new": lambda one: one.is_new,
    "kept": lambda one: one.record.standing == "verified",
    "enforced": lambda one: one.record.is_enforced,
    "repeated": lambda one: one.needs_enforcing,
    "conflicts": lambda one: bool(one.evidence.conflicts),
    "dropped": lambda one: one.record.standing == "rejected",
}


def load_lesson(memory: Memory, record: Record) -> Lesson:
    project = memory.project_named(record.project) if record.project else None
    listed = (one for one in memory.knowledge.listed(PERSON, project) if one.lesson.id == record.id)
    return _with_evidence(memory, next(listed, Listed(record)))


def load_tabs(visit: Visit) -> dict[str, list[Lesson]]:
    """Return the lessons of the chosen project, of the profile or of everything, under each tab."""
    memory, knowledge, project = visit.memory, visit.memory.knowledge, visit.project
    if visit.path == "/profile":
        listed, owners = knowledge.listed(PERSON, None), []
    elif project:
        listed, owners = knowledge.listed(PERSON, project), [project]
    else:
        listed = knowledge.listed_everywhere(PERSON)
        owners = list(map(memory.project_named, memory.views.choices().projects))
    listed += [Listed(one) for o in (*owners, None) for one in knowledge.rejected_lessons(o)]
    found = sorted((_with_evidence(memory, one) for one in listed), key=_rank)
    return {name: list(filter(belongs, found)) for name, belongs in TABS.items()}


def _with_evidence(memory: Memory, one: Listed) -> Lesson:
    return Lesson(one.lesson, memory.views.evidence(one.lesson), one.left_out, one.is_outdated)


def _rank(one: Lesson) -> tuple[bool, int, float, int]:
    """Rank by the evidence alone, so that keeping or editing a lesson does not move it."""
    original = one.evidence.original
    return one.is_counted, -(original.sessions or 1), -original.at, original.id


def lessons(visit: Visit) -> Response:
    tabs, tab = load_tabs(visit), visit.given.get("show") or "all"
    if tab not in tabs:
        raise BadInput(f"There is no list of lessons named {tab[:40]!r}.")
    times = [source.at for one in tabs["all"] for source in one.evidence.sources] or [0]
    span, offset = (min(times), max(times)), visit.number("offset")
    return visit.page("lessons.html", tabs=tabs, tab=tab, span=span, offset=offset, size=PAGE_SIZE)


def backtests(visit: Visit) -> Response:
    """A page asks for these once it is shown, since they can take seconds."""
    found = visit.memory.knowledge.backtests(visit.memory.views.stored(visit.ids("ids")))
    return fragment("backtests.html", backtests=found)


def briefing(visit: Visit) -> Response:
    memory, project = visit.memory, visit.project
    if not project and (active := memory.projects()):
        project = memory.project_named(active[0]["name"])
    text = memory.knowledge.briefing(PERSON, project) if project else ""
    return visit.page(
        "briefing.html",
        scope=project and project.name,
        text=text,
        tokens=estimate_tokens(text),
        budget=memory.settings.current.context_tokens,
        cap=MOST_UTF16_UNITS // 4,
        is_off=bool(project and memory.knowledge.is_switched_off(project)),
    )


def editor(visit: Visit) -> Response:
    record = visit.memory.record(visit.id)
    return fragment("editor.html", record=record, text=_editable_text(record), labels=LABELS)


def try_trigger(visit: Visit) -> Response:
    record = visit.memory.record(visit.id)
    try:
        draft = replace(record, lesson=model.Lesson(when=_trigger_in(visit.given)))
    except BadInput as error:
        return fragment("trial.html", error=error)
    found = visit.memory.knowledge.backtests([draft]).get(draft.id)
    return fragment("trial.html", error=None, when=draft.when, backtest=found)


def save(visit: Visit) -> Response:
    old, given = visit.memory.record(visit.id), visit.given
    text, title = given.get("text", "").replace("\r\n", "\n").strip(), given.get("title", "")
    when = _trigger_in(given) if "on" in given else old.when
    if text == _editable_text(old) and when == old.when and title in ("", old.title):
        return visit.answer("Nothing was changed.", f"/m/{old.id}")
    fields = {"text": text or " ", "title": title, "when": when.to_json() if when else {}}
    new = visit.memory.remember(PERSON, NoteRequest.parse({**fields, "supersedes": [old.id]}))
    again = " It has changed, so it is not enforced until you enforce it again." * old.is_enforced
    return visit.answer(f"Saved in your words.{again}", f"/m/{new.id}")


def _editable_text(record: Record) -> str:
    reason = record.lesson.reason if record.lesson else ""
    parts = [record.text or record.title, reason, *record.facts]
    return "\n".join(filter(None, parts)).strip()


def _trigger_in(form: dict[str, str]) -> Trigger | None:
    if not (moment := form.get("on")):
        return None
    fields: dict[str, object] = {"on": moment}
    for name in triggers.FIELDS.get(moment, ()):
        lines = [line for line in form.get(name, "").splitlines() if line.strip()]
        is_list = Trigger.model_fields[name].default == []
        # A space at the end of a pattern or a command may be meant.
        fields[name] = [line.strip() for line in lines] if is_list else "\n".join(lines)
    try:
        return triggers.parse(fields)
    except BadInput as error:
        message = str(error)
        for name, label in LABELS.items():
            if message.endswith(f"it needs {name}."):
                message = f"Fill in “{label}”."
            message = message.replace(f"wrong: {name} ", f"wrong: “{label}” ")
        raise BadInput(message) from None


def judge(visit: Visit, verdict: str) -> Response:
    knowledge, ids = visit.memory.knowledge, [visit.id]
    acts: dict[str, Callable[[], object]] = {
        "confirm": lambda: knowledge.confirm(PERSON, ids),
        "reject": lambda: knowledge.reject(PERSON, ids),
        "enforce": lambda: knowledge.enforce(PERSON, ids),
        "relax": lambda: knowledge.enforce(PERSON, ids, is_on=False),
        "close": lambda: knowledge.close(PERSON, ids),
    }
    return visit.decide(ids, acts[verdict], ANSWERS[verdict], f"/m/{visit.id}")


ROUTES = [
    route("/lessons", lessons),
    route("/profile", lessons),
    route("/lessons/backtests", backtests),
    route("/briefing", briefing),
    route("/m/{id}/edit", editor),
    route("/m/{id}/edit", save, "POST"),
    route("/m/{id}/try", try_trigger, "POST"),
    *(route(f"/m/{{id}}/{name}", partial(judge, verdict=name), "POST") for name in ANSWERS),
]
