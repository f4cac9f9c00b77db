"""Notes, verdicts, review and forgetting. Whoever is in the viewer is a person."""

from starlette.responses import Response

from backtrail.base.errors import BadInput
from backtrail.curate.forget_plan import ForgetRequest
from backtrail.curate.forgetting import HIDDEN_SECONDS
from backtrail.curate.notes import NoteRequest
from backtrail.model import Record, parse_id
from backtrail.repo.scope import EVERY_PROJECT, Caller
from backtrail.server.viewer.formats import in_plain_words
from backtrail.server.viewer.lessons import load_lesson
from backtrail.server.viewer.pages import Visit, back_to, route

PERSON = Caller(is_agent=False)


def notes(visit: Visit, error: str = "") -> Response:
    pinned, newest = visit.memory.views.notes()
    return visit.page(
        "notes.html",
        400 if error else 200,
        lists={"Pinned": pinned, "Newest": newest},
        projects=visit.memory.views.choices().projects,
        error=error,
    )


def remember(visit: Visit) -> Response:
    given = {**visit.given, "project": visit.given.get("project") or EVERY_PROJECT}
    given["text"] = given.get("text", "").replace("\r\n", "\n") or " "
    given.pop("page", None)
    try:
        note = visit.memory.remember(PERSON, NoteRequest.parse(given))
    except BadInput as error:
        return notes(visit, in_plain_words(str(error)))  # with what was typed
    return _back(visit, note)


def pin(visit: Visit) -> Response:
    pinned = bool(visit.given.get("pinned"))
    record = visit.memory.pin(PERSON, parse_id(visit.given["id"]), pinned)
    return _back(visit, record)


def confirm(visit: Visit) -> Response:
    return _back(visit, *visit.memory.knowledge.confirm(PERSON, [parse_id(visit.given["id"])]))


def reject(visit: Visit) -> Response:
    return _back(visit, *visit.memory.knowledge.reject(PERSON, [parse_id(visit.given["id"])]))


def close(visit: Visit) -> Response:
    return _back(visit, *visit.memory.knowledge.close(PERSON, [parse_id(visit.given["id"])]))


def _back(visit: Visit, record: Record) -> Response:
    """Go back to the form's page.

    A form names it by its project, and not by an address that could lead anywhere.
    """
    if not (page := visit.given.get("page")):
        return back_to(f"/m/{record.id}")
    return back_to("/profile") if page == EVERY_PROJECT else back_to("/project", name=page)


def review(visit: Visit) -> Response:
    waiting, hidden = visit.memory.waiting(), visit.memory.hidden()
    found = [one.record for one in waiting if one.record.kind == "lesson"]
    lessons = {record.id: load_lesson(visit.memory, record) for record in found}
    return visit.page(
        "review.html",
        waiting=waiting,
        lessons=lessons,
        hidden=hidden,
        grace=HIDDEN_SECONDS,
        with_them=[
            one for one in visit.memory.hidden(were_named=False) if one.row["kind"] != "digest"
        ],
    )


def decide(visit: Visit) -> Response:
    ids = [parse_id(given) for given in visit.given.get("id", "").split(" ")]
    visit.memory.decide(PERSON, visit.given["action"], ids)
    return back_to("/review")


def mark_wrong(visit: Visit) -> Response:
    ids = [parse_id(given) for given in visit.given.get("ids", "").split()]
    visit.memory.decide(PERSON, "wrong", ids)
    return back_to(f"/session/{parse_id(visit.given['id'])}")


def forget(visit: Visit, dry_run: bool = True) -> Response:
    names = visit.memory.views.choices().projects
    plan, error = None, ""
    try:
        if any(visit.given.values()):
            request = ForgetRequest.parse({**visit.given, "dry_run": dry_run})
            plan = visit.memory.forget(PERSON, request)
    except BadInput as fault:
        error = in_plain_words(str(fault))
    return visit.page("forget.html", 400 if error else 200, plan=plan, projects=names, error=error)


ROUTES = [
    route("/notes", notes),
    route("/notes", remember, "POST"),
    route("/m/{id}/pin", pin, "POST"),
    route("/m/{id}/confirm", confirm, "POST"),
    route("/m/{id}/reject", reject, "POST"),
    route("/m/{id}/close", close, "POST"),
    route("/review", review),
    route("/session/{id}/wrong", mark_wrong, "POST"),
    route("/review/{action}", decide, "POST"),
    route("/forget", forget),
    # The preview is posted too, so that text which someone regrets enters no browser's history.
    route("/forget/preview", forget, "POST"),
    route("/forget", lambda visit: forget(visit, dry_run=False), "POST"),
]
