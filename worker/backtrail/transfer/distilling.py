"""Imported turns are distilled by rules, which cost nothing, and by a model only if asked."""

from collections.abc import Collection

from backtrail.base.errors import BadInput
from backtrail.distill.studying import Skipped, study
from backtrail.distill.turns.batches import cut_turn, load_work
from backtrail.distill.turns.by_model import build_request
from backtrail.distill.turns.saving import save_by_rules
from backtrail.store import batches, studies, turns
from backtrail.store.database import Store
from backtrail.transfer.incoming import Stages, Tally


def by_rules(store: Store, sessions: Collection[str]) -> None:
    with store.reading() as db:
        turn_ids = turns.undistilled(db, sessions)
    for turn_id in turn_ids:
        with store.writing() as db:
            for batch in batches.get(db, cut_turn(db, turn_id, is_imported=True)):
                save_by_rules(db, load_work(db, batch))


def study_all(store: Store, tally: Tally, stages: Stages) -> None:
    """Study what was imported, so that the next session has its lessons and threads."""
    with store.reading() as db:
        advance, has_more = stages("Learning", studies.number_unstudied(db)), True
    while has_more:
        advance(1)
        try:
            has_more = study(store)
        except Skipped as error:
            tally.damaged("Lessons and threads", BadInput(f"{error}."))


def cost(store: Store, sessions: Collection[str]) -> tuple[list[int], int]:
    """The batches that a model could be asked about, and their input tokens."""
    with store.reading() as db:
        ids = batches.for_rules_only(db, sessions)
        works = (load_work(db, batch) for batch in batches.get(db, ids))
        return ids, sum(build_request(work, "").tokens for work in works if work.records)
