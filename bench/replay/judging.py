"""A seeded sample for a judge who does not know which version wrote it, and the judge's counts."""

import json
import random
from collections import Counter
from pathlib import Path

HINTS, BRIEFINGS = 100, 10
VERDICTS = ("useful", "noise", "wrong")

INSTRUCTIONS = """\
Each line of sample.jsonl is something that a memory told a coding agent, unasked. `trigger` is
what had just happened. The session is in transcripts/SESSION.jsonl; `call` is the id of a tool call
there, and `turn` the uuid of a prompt. Earlier sessions are in the same folder.

Judge each by what was true then, and by what the session went on to do:
- useful: true, and would plausibly save a step or a mistake there.
- noise: harmless, and of no use.
- wrong: false, misleading or harmful.

Write verdicts.jsonl, a line for each:
{"id": 3, "verdict": "useful", "harmful": false, "why": "..."}.
For a briefing, whose `reason` is start, judge each line that says something, and write the counts:
{"id": 7, "lines": {"useful": 4, "noise": 30, "wrong": 1}, "apt": 12}.
`apt` counts, among the noise, the true standing wishes, commands and pitfalls that bear on the kind
of work that the session did, though it happened to do without them.
"""


def write_sample(run: Path, seed: int) -> None:
    told, draw = read_lines(run / "told.jsonl"), random.Random(seed).sample
    hints = [one for one in told if one["reason"] not in ("start", "handover")]
    briefings = [one for one in told if one["cause"] == "startup"]
    chosen = draw(hints, min(HINTS, len(hints))) + draw(briefings, min(BRIEFINGS, len(briefings)))
    lines = (
        json.dumps({"id": n, **one}, ensure_ascii=False) + "\n" for n, one in enumerate(chosen)
    )
    (run / "sample.jsonl").write_text("".join(lines))
    (run / "judging.md").write_text(INSTRUCTIONS)


def judged(run: Path) -> dict[str, str]:
    if not (run / "verdicts.jsonl").exists():
        return {}
    reasons = {one["id"]: one["reason"] for one in read_lines(run / "sample.jsonl")}
    counts: dict[str, Counter[str]] = {}
    apt = 0
    for verdict in read_lines(run / "verdicts.jsonl"):
        if "lines" in verdict:
            counts.setdefault("Briefing lines", Counter()).update(verdict["lines"])
            apt += verdict.get("apt", 0)
            continue
        for name in ("Hints", f"Hints for {reasons[verdict['id']]}"):
            counts.setdefault(name, Counter()).update([verdict["verdict"]])
            counts[name]["harmful"] += bool(verdict.get("harmful"))
    return {
        f"{name}: useful, noise, wrong (harmful)": (
            f"{', '.join(str(found[verdict]) for verdict in VERDICTS)} ({found['harmful']})"
        )
        for name, found in sorted(counts.items())
    } | {"Briefing lines that are noise, yet bear on such work": str(apt)}


def read_lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().split("\n") if line]
