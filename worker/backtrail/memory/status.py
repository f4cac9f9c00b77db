"""How the worker is doing, and what is wrong, each with the command that mends it."""

import difflib
import os
from typing import Any

from backtrail import scores
from backtrail.base.rendezvous import version_at
from backtrail.base.system.disk import full_disk_notice, is_nearly_full
from backtrail.base.text import count
from backtrail.edge.billing import chosen_provider, payer
from backtrail.events import spool
from backtrail.events.pauses import Pauses
from backtrail.events.switches import DEFAULT_SKIP_TOOLS, names_tool
from backtrail.hosts.registry import DEFAULT, HOSTS
from backtrail.memory.parts import Parts
from backtrail.model import KINDS
from backtrail.store import batches, embeddings, injections, model_calls, records, studies
from backtrail.store.file import restoring
from backtrail.transfer import progress

VERSION = version_at()


def status(parts: Parts, port: int) -> dict[str, Any]:
    home, settings = parts.home, parts.settings.load().for_model
    with parts.store.reading() as db:
        counts, used = records.counts(db), model_calls.today(db)
        failed = batches.failed(db)
        injected, score = injections.totals(db), scores.total(db)
        unindexed = embeddings.backlog(db) if settings.vectors else 0
        unfinished = len(spool.waiting(home)) + batches.pending(db)
        to_learn = sum(turn.reading == studies.Reading.URGENT for turn in studies.to_read(db))
    vectors, to_learn = parts.vectors.state, to_learn + parts.distiller.files_to_read
    return {
        "url": f"http://127.0.0.1:{port}",
        "pid": os.getpid(),
        "version": VERSION,
        "home": str(home.path),
        "counts": {kind: counts.get(kind, 0) for kind in KINDS},
        # Waiting does not help while the vector index cannot be had; that is among the problems.
        "pending": unfinished + (0 if vectors == "failed" else unindexed),
        "to_review": len(parts.review.waiting()),
        "to_learn": to_learn,
        # It has found nothing that it may do, as when the provider is down.
        "learning_is_stuck": bool(to_learn) and parts.distiller.is_idle,
        "queue": unfinished,
        "failed": failed,
        "paused": Pauses(home).names(),
        "model": {
            "provider": chosen_provider(vars(settings)),
            "payer": payer(vars(settings)),
            "calls_today": used.calls,
            "tokens_today": used.tokens,
            "daily_token_budget": settings.daily_token_budget,
        },
        "injected": injected,
        "score": score.to_json(),
        "vectors": {
            "state": vectors,
            "model": settings.embedding_model,
            "backlog": unindexed,
            "seconds_left": parts.vectors.pace.seconds_for(unindexed if vectors == "ready" else 0),
        },
        "erasing": erasing.to_json() if (erasing := parts.forgetter.progress) else None,
        "importing": progress.of_import(home),
        "sync": parts.syncer.status(),
        "problems": [*problems(parts, port), *spool.missed(home)],
    }


def problems(parts: Parts, port: int) -> list[str]:
    loaded = parts.settings.load()
    found = [
        *loaded.problems,
        loaded.withheld,
        *_unknown_tools(parts),
        parts.intake.problem,
        parts.listener.problem(),
        parts.distiller.problem,
        *parts.distiller.faults(),
        parts.hinter.problem,
        parts.notes_folders.problem,
        *parts.notes_folders.troubles,
        *parts.upkeep.problems(),
        *parts.syncer.problems(),
        restoring.notice(parts.home, parts.clock),
        full_disk_notice(parts.home.path) if is_nearly_full(parts.home.path) else None,
    ]
    if loaded.settings.port not in (0, port):
        found.append(
            f"Port {loaded.settings.port} is taken, so the worker is on {port}; "
            f"{parts.home.command('config port NUMBER')} picks another."
        )
    if loaded.for_model.provider != "none":
        found += _model_problems(parts)
    if loaded.settings.vectors:
        found += _vector_problems(parts)
    return list(filter(None, found))


def _unknown_tools(parts: Parts) -> list[str]:
    """Warn of an entry in `skip_tools` that looks mistyped. Any other may be a tool of its own."""
    renamed = {own: name for host in HOSTS.values() for own, name in host.tool_names.items()}
    stored = {*DEFAULT_SKIP_TOOLS, *DEFAULT.describers, *renamed.values()}
    problems = []
    for glob in parts.settings.current.skip_tools:
        close = difflib.get_close_matches(glob.partition("(")[0].title(), stored, 1, cutoff=0.7)
        if (
            close
            and "__" not in glob
            and not any(names_tool(glob, name) for name in (*stored, *renamed))
        ):
            problems.append(f"{glob!r} in skip_tools names no known tool; did you mean {close[0]}?")
    return problems


def _vector_problems(parts: Parts) -> list[str | None]:
    vectors, command = parts.vectors, parts.home.command
    with parts.store.reading() as db:
        failed = embeddings.failed(db)
    found = [vectors.problem]
    if vectors.failure:
        found.append(
            f"Search goes by keywords only, as {vectors.failure}; {command('reindex')} tries "
            f"again, and {command('config vectors false')} stops trying."
        )
    elif failed:
        found.append(
            f"{count(failed, 'record')} could not be embedded, and can be found by keywords only; "
            f"{command('reindex')} tries again."
        )
    return found


def _model_problems(parts: Parts) -> list[str]:
    command = parts.home.command
    found = [
        f"The model failed on {failure}, so simpler text was saved. "
        f"Once that is fixed, run {command('flush --retry')}."
        for failure in parts.distiller.failures()
    ]
    with parts.store.reading() as db:
        is_over_budget = batches.ran_out_of_budget_today(db)
    if is_over_budget:
        found.append(
            "Today's token budget is spent, so no model is called until tomorrow; "
            f"{command('config daily_token_budget NUMBER')} raises it."
        )
    return found
