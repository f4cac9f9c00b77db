"""What the briefings of a run tell, by the labels' keywords."""

import re
from collections import defaultdict
from statistics import mean

from backtrail.model import Record
from bench.replay.corpus import Row
from bench.replay.labels import collapsed, holds, states
from bench.replay.measures import Measures, Run, share


def briefing_measures(run: Run) -> Measures:
    briefings = {one.session: one.text for one in run.told if one.cause == "startup"}
    if briefings and run.labels.lines("instructions"):
        yield from _instructions(run, briefings)
        yield "One-offs told as instructions", _one_offs(run, briefings)
        yield from _invocations(run, briefings)
        yield "Continued threads whose briefing opens with theirs", _threads(run, briefings)


def _tells(briefing: str, label: Row) -> bool:
    cures = [label, *label.get("also", ())]
    return any(states(line, one["keywords"]) for line in briefing.split("\n") for one in cures)


def _instructions(run: Run, briefings: dict[str, str]) -> Measures:
    order = list(dict.fromkeys(one.session for one in run.told))
    labels = [
        (one, sorted({p["session"] for p in one["said"]} & set(order), key=order.index))
        for one in run.labels.lines("instructions")
    ]
    lines = {session: _lessons(run, text) for session, text in briefings.items()}
    last = [*lines.values()][-1]
    for least in (2, 3):
        found = (_tells(last, one) for one, sessions in labels if len(sessions) >= least)
        yield f"Instructions of {least} sessions or more in the last briefing", share(found)
    foretold = [
        mean(_tells(lines.get(session, ""), one) for session in sessions[2:])
        for one, sessions in labels
        if len(sessions) > 2
    ]
    yield (
        "Repeats from the third on that were told before, by instruction",
        round(mean(foretold), 2),
    )


def _lessons(run: Run, briefing: str) -> str:
    """Other lines are long, and match by chance."""
    cited = ((line, _cited(run, line)[:1]) for line in briefing.split("\n"))
    return "\n".join(line for line, found in cited if found and found[0].kind == "lesson")


def _one_offs(run: Run, briefings: dict[str, str]) -> tuple[int, int]:
    """A preference counts if it quotes the one-off, or rests on its prompt alone."""
    told = {
        r.id: r for text in briefings.values() for r in _cited(run, text) if r.type == "preference"
    }
    texts = [lesson.text for lesson in told.values()]
    texts += [run.records[min(one.sources)].text for one in told.values() if one.sessions == 1]
    places = filter(run.labels.was_played, run.labels.lines("one-offs"))
    return share(any(holds(collapsed(t), run.labels.words_at(p)) for t in texts) for p in places)


def _invocations(run: Run, briefings: dict[str, str]) -> Measures:
    """The first occurrence of a failure has no line in the labels."""
    groups = defaultdict(dict)
    for failure in run.labels.lines("failures"):
        if (
            failure["kind"] == "invocation"
            and failure["cured_by"]
            and run.labels.was_played(failure)
        ):
            groups[failure["group"]].setdefault(failure["session"], failure)
    late = [failure for group in groups.values() for failure in [*group.values()][1:]]
    if late:
        told = share(_tells(_lessons(run, briefings.get(f["session"], "")), f) for f in late)
        yield "Wrong invocations, from the third session on, whose cure was in the briefing", told


def _threads(run: Run, briefings: dict[str, str]) -> tuple[int, int]:
    """The first thread that it names had its latest turn, by then, in the same labelled thread."""
    labels = {line["session"]: line for line in run.labels.lines("threads")}
    began = {one.session: one.at for one in run.told if one.cause == "startup"}

    def opens_with(session: str) -> str | None:
        for record in _cited(run, briefings[session]):
            turns = (
                [run.records[i] for i in record.sources] if record.kind == "thread" else [record]
            )
            if earlier := [turn for turn in turns if turn.session and turn.at <= began[session]]:
                return labels[max(earlier, key=lambda turn: turn.at).session]["thread"]
        return None

    continuing = (
        line for line in labels.values() if line["continues"] and line["session"] in briefings
    )
    return share(opens_with(line["session"]) == line["thread"] for line in continuing)


def _cited(run: Run, text: str) -> list[Record]:
    return [run.records[int(n)] for n in re.findall(r"\bm(\d+)\b", text) if int(n) in run.records]
