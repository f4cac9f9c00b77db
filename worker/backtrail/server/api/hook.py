"""The route that hooks post to. Any status but 200 sends the hook to the spool."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from backtrail.base.errors import BadInput
from backtrail.base.text import count
from backtrail.capture.intake import Paused, Stored
from backtrail.capture.recording import ends_turn
from backtrail.edge.start_line import (
    first_time_notices,
    missed_notices,
    paused_notice,
    start_answer,
)
from backtrail.events import spool
from backtrail.events.event import Envelope, open_envelope
from backtrail.memory.parts import Parts
from backtrail.memory.status import problems
from backtrail.model import estimate_tokens
from backtrail.recall.handover import handover
from backtrail.recall.hints.hinter import tell
from backtrail.recall.start_context import Arrival, start_context
from backtrail.server.api.access import Access

# Their own threads, so that no number of searches keeps a hook waiting.
_THREADS = ThreadPoolExecutor(4, "hook")
# These conversations still hold what they were told when they began.
_CARRIED_OVER = ("resume", "fork")
# Past 2,500 tokens of four bytes, Codex cuts the middle out.
CODEX_TOKENS = 2_400


async def hook(request: Request) -> Response:
    state, body = request.app.state, await request.body()
    state.services.upkeep.stand_back()
    if state.services.store.is_being_rewritten:
        return Response(status_code=503)
    loop = asyncio.get_running_loop()
    return Response(
        await loop.run_in_executor(_THREADS, _answer, state.services, state.access, body)
    )


def _answer(services: Parts, access: Access, body: bytes) -> bytes:
    try:
        envelope, payload = open_envelope(body)
        outcome = services.intake.receive(envelope, payload)
    except BadInput as error:
        spool.note_missed(services.home, str(error))
        return b""
    if isinstance(outcome, Stored) and outcome.event.action in ("start", "prompt"):
        services.vectors.need()
    else:
        services.vectors.keep_awake()
    if outcome and ends_turn(outcome.event):
        services.distiller.wake()
    if isinstance(outcome, Stored) and outcome.event.action != "start":
        hint = services.hinter.hint(outcome)
        answer = {"hookEventName": payload["hook_event_name"], "additionalContext": hint}
        return json.dumps({"hookSpecificOutput": answer}).encode() if hint else b""
    if not outcome or outcome.event.action != "start":
        return b""
    if isinstance(outcome, Paused):
        return start_answer([paused_notice(services.home, outcome.pause)])
    return _welcome(services, access, envelope, outcome)


def _welcome(services: Parts, access: Access, envelope: Envelope, stored: Stored) -> bytes:
    home, event = services.home, stored.event
    recalled, context = _recall(services, stored)
    parts = [
        recalled,
        access.viewer_address(services.port),
        *_for_review(services),
        *problems(services),
        *missed_notices(home, event),
        *first_time_notices(home, event, envelope.env, vars(services.settings.current)),
    ]
    return start_answer(parts, context)


def _for_review(services: Parts) -> list[str]:
    number = len(services.review.waiting()) + len(services.review.hidden())
    return [f"{count(number, 'record')} to review: {services.home.command('review')}"] * bool(
        number
    )


def _recall(services: Parts, stored: Stored) -> tuple[str, str]:
    """What to tell the user, and the model."""
    event, name = stored.event, stored.project.name
    budget = services.settings.current.context_tokens
    budget = min(budget, CODEX_TOKENS) if event.agent == "codex" else budget
    if event.cause in _CARRIED_OVER or not budget:
        return f"recording {name}", ""
    arrival = Arrival(
        stored.project, event.place.worktree, stored.session_id, event.client_pid, event.cause
    )
    is_endless = event.cause == "compact" and services.settings.current.channel == "beta"
    with services.store.reading() as db:
        page = handover(db, stored) if is_endless else start_context(db, arrival, budget)
    if not (context := tell(services.store, stored, "handover" if is_endless else "start", page)):
        return f"recording {name}, with nothing to recall yet", ""
    tokens = estimate_tokens(context)
    return f"recalled {count(len(page.ids), 'record')} of {name} (~{tokens:,} tokens)", context


ROUTES = [Route("/hook", hook, methods=["POST"])]
