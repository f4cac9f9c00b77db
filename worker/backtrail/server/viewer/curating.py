"""Notes, pins, the review and forgetting."""

from starlette.responses import Response

from backtrail.base.errors import BadInput, NotFound
from backtrail.base.text import count
from backtrail.curate.forget_plan import ForgetRequest
from backtrail.curate.forgetting import HIDDEN_SECONDS
from backtrail.curate.notes import NoteRequest
from backtrail.repo.scope import EVERY_PROJECT
from backtrail.server.viewer.formats import in_plain_words
from backtrail.server.viewer.lessons import Lesson
from backtrail.server.viewer.pages import PERSON, Visit, route

STALE = "Nothing was changed, because this was already decided elsewhere. Reload the page."


def notes(visit: Visit) -> Response:
    pinned, newest = visit.memory.views.notes(visit.project)
    return visit.page("notes.html", pinned=pinned, newest=newest)


def remember(visit: Visit) -> Response:
    given = {**visit.given, "project": visit.given.get("project") or EVERY_PROJECT}
    given["text"] = given.get("text", "").replace("\r\n", "\n") or " "
    note = visit.memory.remember(PERSON, NoteRequest.parse(given))
    return visit.answer("Your note is saved.", f"/m/{note.id}")


def pin(visit: Visit) -> Response:
    record = visit.memory.pin(PERSON, visit.id, bool(visit.given.get("pinned")))
    message = "It is pinned, and opens every briefing." if record.pinned else "It is unpinned."
    return visit.answer(message, f"/m/{record.id}")


def review(visit: Visit) -> Response:
    memory, waiting = visit.memory, visit.memory.waiting()
    taught = [one.record for one in waiting if one.record.lesson or one.record.kind == "lesson"]
    return visit.page(
        "review.html",
        waiting=waiting,
        lessons={record.id: Lesson(record, memory.views.evidence(record)) for record in taught},
        hidden=memory.hidden(),
        grace=HIDDEN_SECONDS,
        with_them=[one for one in memory.hidden(were_named=False) if one.row["kind"] != "digest"],
    )


def decide(visit: Visit) -> Response:
    """Act only on what is still under review, since the page may be an old one."""
    memory, action, ids = visit.memory, visit.given["action"], visit.ids("id")
    waiting = {one.record.id: one.record for one in memory.waiting()}
    hidden = {one.id for one in memory.hidden()}
    if action not in ("approve", "reject", "restore", "erase"):
        raise NotFound("There is no such page.")
    if not ids or not set(ids) <= (hidden if action in ("restore", "erase") else waiting.keys()):
        raise BadInput(STALE)
    if action == "erase":
        erased = memory.forget(PERSON, ForgetRequest(ids=ids))
        return visit.answer(f"You erased {count(erased.size, 'record')} for good.", "/review")
    if action == "restore":
        memory.decide(PERSON, action, ids)
        return visit.answer(f"You restored {count(len(ids), 'record')}.", "/review")
    fate = "stays as it was" if waiting[ids[0]].approved else "is erased"
    message = "You approved it." if action == "approve" else f"You rejected it. The record {fate}."
    return visit.decide(ids, lambda: memory.decide(PERSON, action, ids), message, "/review")


def undo(visit: Visit) -> Response:
    visit.memory.undo.take_back(visit.given.get("key", ""))
    return visit.answer("That is undone.", "/")


def forget(visit: Visit, dry_run: bool = True) -> Response:
    plan, error = None, ""
    try:
        if any(visit.given.values()):
            request = ForgetRequest.parse({**visit.given, "dry_run": dry_run})
            plan = visit.memory.forget(PERSON, request)
    except BadInput as fault:
        error = in_plain_words(str(fault))
    return visit.page("forget.html", 400 if error else 200, scope=None, plan=plan, error=error)


ROUTES = [
    route("/notes", notes),
    route("/notes", remember, "POST"),
    route("/m/{id}/pin", pin, "POST"),
    route("/review", review),
    route("/review/{action}", decide, "POST"),
    route("/undo", undo, "POST"),
    route("/forget", forget),
    # The preview is posted too, so that text which someone regrets enters no browser's history.
    route("/forget/preview", forget, "POST"),
    route("/forget", lambda visit: forget(visit, dry_run=False), "POST"),
]
