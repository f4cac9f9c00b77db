"""Wrote this folder: a store with rows of every kind in every table, its export and a transcript.

It runs on the code of 0.1.0: in a checkout of a0a989c, `scripts/python PATH/write.py`.
"""

import gzip
import json
import shutil
import time
from contextlib import closing
from pathlib import Path

from backtrail.store import dumping, projects
from backtrail.transfer import exporting
from tests.support.payloads import SAMPLES, sample
from tests.support.postgres import Postgres
from tests.support.stub_model import StubModel
from tests.support.team import Team

HERE, SCRATCH = Path(__file__).parent, Path("/tmp/sample")
SECRET = "Zq7Xw2Lp9Rt4"  # in a form that 0.1.0 did not know


def write_transcript():
    rows, parent = [], None
    for turn, subject in enumerate(["cache", "queue"]):
        for role, text in [
            ("user", f"Check the {subject} with redis-cli -a {SECRET} ping"),
            ("assistant", f"The {subject} answers to redis-cli -a {SECRET} ping"),
        ]:
            message = {"role": role, "content": [{"type": "text", "text": text}]}
            row = {"type": role, "uuid": f"{role}-{turn}", "parentUuid": parent, "message": message}
            row |= {"sessionId": "imported", "cwd": "/home/dev/ledger"}
            row["timestamp"] = time.strftime("%FT%TZ", time.gmtime(time.time() - 900 + len(rows)))
            rows.append(row | {"promptId": f"prompt-{turn}"} if role == "user" else row)
            parent = row["uuid"]
    (HERE / "transcript.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def work(ana, model):
    (ana.repo / "cart.py").write_text("total = sum(i.price * i.qty for i in items)\n")
    ana.seconds_ago = 3 * 86_400
    ana.session().turn()
    ana.distill()
    ana.seconds_ago = 0
    ana.configure(**model.settings())
    ana.session().turn("Fix the total again")
    ana.distill()
    ana.configure(provider="none")
    session = ana.session()
    session.prompt("Why does it fail?")
    ana.hint(session.bash("pytest", "E  AssertionError: 3 != 6", fails=True))
    session.reply("For the reason in m6 and m5.")
    session.end()


def recorded_payloads(ana):
    for path in sorted(SAMPLES.glob("post-*.json")):
        ana.receive(sample(path.stem), {"CLAUDE_PROJECT_DIR": "/home/dev/atlas"})
    for path in sorted(HERE.parents[2].glob("codex/post-*.json")):
        payload = json.loads(path.read_text()) | {"cwd": "/home/dev/atlas"}
        ana.receive(payload, {"BACKTRAIL_AGENT": "codex"})


def curate(ana, ben, team):
    old = ana.remember("Deploys go out on Mondays", pinned=True, files=["cart.py"])
    ana.remember("Deploys go out on Tuesdays, see [[m6]]", supersedes=[old.id])
    ana.remember("Never force-push")
    ana.remember("Answer in English", project="*")
    team.settle()
    ben.remember("Force-push freely", supersedes=[ben.record("Never force-push").id])
    team.settle()
    ana.forget(ana.remember("Forgotten for good").id)
    session = ana.session()
    session.turn("Hide this turn", "Hidden with it.")
    session.end()
    ana.distill()
    turn = ana.record("Hide this turn").turn_id
    ana.forget(
        *(r.id for r in ana.records("prompt", "tool") if r.turn_id == turn), caller=ana.agent
    )


def main():
    with closing(Postgres()) as postgres, closing(StubModel()) as model:
        team = Team(postgres, SCRATCH)
        ana, ben = team.machine("ana"), team.machine("ben")
        work(ana, model)
        recorded_payloads(ana)
        curate(ana, ben, team)
        write_transcript()
        ana.load(HERE / "transcript.jsonl")
        ana.forget(*(r.id for r in ana.records("prompt") if "Check the queue" in r.text))
        with ana.services.store.writing() as db:
            projects.rename(db, projects.named(db, "atlas").id, "maps")
        ana.distill(hurry=True)
        with ana.services.store.reading() as db:
            assert not (empty := [table.name for table in db.tables if not table.count]), empty
            stored = [json.dumps(record.to_json()) + "\n" for record in dumping.by_id(db, None)]
            written = {"records.jsonl": stored, "export.jsonl": list(exporting.lines(db, None))}
        team.close()
    for name, lines in written.items():
        (HERE / f"{name}.gz").write_bytes(gzip.compress("".join(lines).encode()))
    (HERE / "backtrail.db.gz").write_bytes(gzip.compress(ana.home.database.read_bytes()))
    shutil.rmtree(SCRATCH)


if __name__ == "__main__":
    main()
