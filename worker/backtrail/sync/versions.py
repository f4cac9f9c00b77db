"""Which version is current. It follows from the claims alone, in whatever order they came."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from backtrail.model import Record
from backtrail.store import proposals, records, replacements, shares
from backtrail.store.connection import Database
from backtrail.store.replacements import ME, Claim


@dataclass
class Lines:
    successors: dict[str, Claim] = field(default_factory=dict)
    # A person's note, and the newer version that would have replaced any other record.
    disputes: dict[str, str] = field(default_factory=dict)

    def end(self, uid: str) -> str:
        while uid in self.successors:
            uid = self.successors[uid].new
        return uid


def arrange(claims: Iterable[Claim], live: Mapping[str, Record]) -> Lines:
    def weight(claim: Claim) -> tuple[object, ...]:
        is_by_its_author = claim.old in live and claim.author == (live[claim.old].author or ME)
        return is_by_its_author, claim.at, claim.new, claim.old

    ordered = sorted(_between_live_records(claims, live), key=weight, reverse=True)
    lines, newness = Lines(), {claim.new: claim.at for claim in sorted(ordered)}
    for claim in ordered:
        if claim.old not in lines.successors and lines.end(claim.new) != claim.old:
            lines.successors[claim.old] = claim
    # Where two replaced one record, their lines now end apart, and the newer end prevails.
    for claim in ordered:
        ends = {lines.end(claim.old), lines.end(claim.new)}
        if len(ends) == 2:
            loser, winner = (live[uid] for uid in sorted(ends, key=lambda u: (newness[u], u)))
            if loser.origin == "user" and (winner.origin, winner.author) != ("user", loser.author):
                lines.disputes[loser.uid] = winner.uid
            else:
                verdict = Claim(newness[winner.uid], winner.uid, loser.uid, winner.author or ME)
                lines.successors[loser.uid] = verdict
    return lines


def _between_live_records(claims: Iterable[Claim], live: Mapping[str, Record]) -> Iterator[Claim]:
    """Yield the claims between records that are here.

    A record that is forgotten, or stays at its author's, passes its place to its successors.
    """
    later = defaultdict(list)
    for claim in (claims := list(claims)):
        later[claim.old].append(claim)
    for claim in claims:
        waiting, seen = [claim], set()
        while waiting:
            if (step := waiting.pop()) in seen or step.new == claim.old:
                continue
            seen.add(step)
            if step.new in live:
                yield step
                continue
            # Once somebody else's word is on the way, it is not the first author's any more.
            is_firsts = step.author == claim.author
            waiting += [
                step._replace(new=on.new, author=on.author if is_firsts else step.author)
                for on in later[step.new]
            ]


def settle(db: Database, uids: Iterable[str]) -> None:
    """Bring these records, and their other versions, in line with the claims."""
    claims = replacements.around(db, uids)
    ids = (records.id_of(db, uid) for claim in claims for uid in (claim.old, claim.new))
    live = {record.uid: record for record in records.get(db, filter(None, ids))} if claims else {}
    lines = arrange(claims, live)
    for uid, record in live.items():
        claim = lines.successors.get(uid)
        if claim and _needs_review(record, claim, live[claim.new]):
            _ask(db, record, live[lines.end(uid)])
            claim = None
        elif not claim and uid in lines.disputes and not record.author:
            _ask(db, record, live[lines.end(lines.disputes[uid])])
        successor = live[claim.new].id if claim else None
        records.set_superseded(db, record.id, successor, claim.at if claim else None)
        if claim and not record.superseded_by:
            proposals.withdraw_all(db, record.id)
            if record.pinned:
                records.set_flag(db, live[claim.new].id, "pinned", True)


def _needs_review(old: Record, claim: Claim, new: Record) -> bool:
    is_own_note = old.origin == "user" and not old.author
    if claim.author != ME and (is_own_note or not new.approved):
        return True
    is_own_edit = claim.author == ME and new.origin == "user" and not new.author
    return old.pinned and not old.superseded_by and not is_own_edit


def _ask(db: Database, old: Record, new: Record) -> None:
    if old is not new and shares.is_first_request(db, old.uid, new.uid):
        proposals.add(db, new.id, old.id)
