"""The evaluation sets, as JSONL records and the questions to ask of them."""

import gzip
import json
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from tests.support.interface import contents
from tests.support.memory import Memory


@dataclass
class Question:
    arguments: dict[str, str]  # of the search
    answers: set[str]  # uids; of LongMemEval, sessions


@dataclass
class Dataset:
    records: list[dict[str, Any]] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    def add(self, project: str, uid: str, text: str, **fields: Any) -> None:
        self.records.append({"uid": uid, "project": project, "text": text, **fields})

    def ask(self, project: str, query: str, answers: list[str], **filters: str) -> None:
        self.questions.append(Question({"project": project, "query": query, **filters}, {*answers}))


def locomo(data: Path) -> Dataset:
    found = Dataset()
    for path in sorted((data / "locomo").glob("*.json")):
        talk, name = json.loads(path.read_text()), path.stem
        uids = set()
        for session in filter(re.compile(r"session_\d+").fullmatch, talk):
            when = datetime.strptime(talk[f"{session}_date_time"], "%I:%M %p on %d %B, %Y")
            place = {"kind": "prompt", "session": session, "created_at": when.isoformat()}
            for turn in talk[session]:
                text = f"{turn['speaker']}: {turn['text']} {turn.get('blip_caption', '')}"
                found.add(name, uid := f"{name}/{turn['dia_id']}", text.strip(), **place)
                uids.add(uid)
        for qa in talk["qa"]:
            cited = re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))
            answers = [uid for turn in cited if (uid := f"{name}/{turn}") in uids]
            if qa["category"] != 5 and answers:
                found.ask(name, qa["question"], answers)
    return found


def longmemeval(data: Path) -> Dataset:
    found = Dataset()
    with gzip.open(data / "longmemeval" / "s-50.jsonl.gz") as lines:
        for item in map(json.loads, lines):
            name = item["question_id"]
            columns = (item[f"haystack_{key}"] for key in ("session_ids", "dates", "sessions"))
            for session, date, turns in zip(*columns, strict=True):
                when = datetime.strptime(date, "%Y/%m/%d (%a) %H:%M").isoformat()
                for turn in turns:
                    place = {"kind": "prompt", "session": session, "created_at": when}
                    found.add(name, str(len(found.records)), turn["content"], **place)
            found.ask(name, item["question"], item["answer_session_ids"])
    return found


def toon(data: Path) -> Dataset:
    found, folder = Dataset(), data / "toon-memory"
    corpus = (folder / "retrieval-corpus.toon").read_text()
    lines = corpus.splitlines()[2:]
    for row in (re.split(r"(?<!\\)\|", line) for line in lines):
        # A few rows have stray separators, and one has only a year for its date.
        key, date = row[2], next(filter(re.compile(r"\d{4}(-\d\d-\d\d)?").fullmatch, row[4:]))
        *content, file, tags = row[3 : row.index(date, 4)]
        about = {"title": key, "concepts": tags.split(";"), "files": file.split()}
        about["links"] = [linked for linked in row[-4].split() if f"|{linked}|" in corpus]
        found.add("toon", key, "|".join(content), created_at=date, **about)
    for query in json.loads((folder / "gold-queries.json").read_text())["queries"]:
        as_of = {"as_of": query["asOf"]} if "asOf" in query else {}
        found.ask("toon", query["q"], query["gold"], **as_of)
    return found


def korean(data: Path) -> Dataset:
    found = Dataset()
    for line in (data / "korean" / "recall-goldset.psv").read_text().splitlines():
        uid, memory, query = line.split("|")
        found.add("korean", uid, memory)
        found.ask("korean", query, [uid])
    return found


def coding(data: Path) -> Dataset:
    """The transcripts, as capture and the rules would have stored them."""
    found = Dataset()
    with tempfile.TemporaryDirectory() as scratch:
        memory = Memory(Path(scratch))
        memory.load(data / "transcripts" / "projects")
        records = memory.records()
        # With those of rewound turns, which are history: an answer there counts as missed.
        uids = {record["id"]: record["uid"] for record in contents(memory)}
        memory.parts.store.close()
    for record in records:
        found.records.append(record.to_json() | {"sources": [uids[i] for i in record.sources]})
    lines = (Path(__file__).parent / "data" / "coding_questions.jsonl").read_text().splitlines()
    for item in map(json.loads, lines):
        assert set(item["answers"]) <= set(uids.values())
        found.ask(item["project"], item["question"], item["answers"])
    return found


LOADERS: dict[str, Callable[[Path], Dataset]] = {
    load.__name__: load for load in (locomo, longmemeval, toon, korean, coding)
}
