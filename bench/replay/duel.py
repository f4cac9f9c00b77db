"""Two runs' briefings, by what a model would do with each. Nobody sees which run wrote which."""

import json
import random
from pathlib import Path

from backtrail.hosts.history import rows_in
from bench.replay.judging import read_lines

SESSIONS = 10

PLANNING = """\
Each line of openings-1.jsonl or openings-2.jsonl, whichever is yours, is all that a coding agent
knows as a session begins: what its memory told it, and the user's first prompt. Take each line
alone. Say what you would do first, which commands you would run, and what you would avoid, in 150
words at most.
Write plans-1.jsonl or plans-2.jsonl, a line for each: {"session": "...", "plan": "..."}.
"""
COMPARING = """\
plans-1.jsonl and plans-2.jsonl each have a plan for the same sessions, made at their start. What
happened is in transcripts/SESSION.jsonl. For each session, which plan better meets what it really
needed: fewer corrections by the user, failed commands and wasted steps?
Write winners.jsonl, a line for each: {"session": "...", "winner": 1, "why": "..."}.
The winner of a tie is 0.
"""


def prepare(first: Path, second: Path, out: Path, seed: int) -> None:
    """The key stays in the first run's folder."""
    briefings = [
        {t["session"]: t["text"] for t in read_lines(run / "told.jsonl") if t["cause"] == "startup"}
        for run in (first, second)
    ]
    chance, openings, key = random.Random(seed), ([], []), {}
    (out / "transcripts").mkdir(parents=True)
    for session in chance.sample(sorted({*briefings[0], *briefings[1]}), SESSIONS):
        transcript = (first / "transcripts" / f"{session}.jsonl").read_text()
        (out / "transcripts" / f"{session}.jsonl").write_text(transcript)
        key[session] = chance.choice((1, 2))
        for side, told in zip((key[session], 3 - key[session]), briefings, strict=True):
            opening = {"memory": told.get(session, ""), "prompt": _first_prompt(transcript)}
            openings[side - 1].append(json.dumps({"session": session, **opening}) + "\n")
    for side, lines in enumerate(openings, 1):
        (out / f"openings-{side}.jsonl").write_text("".join(lines))
    (out / "planning.md").write_text(PLANNING)
    (out / "comparing.md").write_text(COMPARING)
    (first / f"{out.name}.key.json").write_text(json.dumps(key))


def outcome(first: Path, out: Path) -> str:
    key = json.loads((first / f"{out.name}.key.json").read_text())
    decided = [line for line in read_lines(out / "winners.jsonl") if line["winner"]]
    won = sum(line["winner"] == key[line["session"]] for line in decided)
    return f"The first run won {won}, lost {len(decided) - won} and tied {len(key) - len(decided)}."


def _first_prompt(transcript: str) -> str:
    for row in (row for line in transcript.split("\n") if line for row in rows_in(line)):
        content = (row.get("message") or {}).get("content")
        if isinstance(content, list):
            content = "\n".join(block.get("text", "") for block in content)
        is_local = str(content).startswith(("<local-command", "<command-name>/clear", "[Request"))
        if row.get("type") == "user" and content and not row.get("isMeta") and not is_local:
            return content[:4000]
    return ""
