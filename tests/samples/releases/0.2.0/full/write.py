"""Wrote this folder: a store with rows of every kind in every table, its export and its spool.

It runs on the code of 0.2.0: in a checkout of 6d10aa9, `scripts/python PATH/write.py`.
"""

import gzip
import json
import re
import shutil
import uuid
from contextlib import closing
from pathlib import Path

from backtrail.events.event import Envelope
from backtrail.hosts.registry import read_hook
from backtrail.store import dumping, evidence
from backtrail.transfer import exporting
from tests.support.payloads import SAMPLES, sample
from tests.support.postgres import Postgres
from tests.support.sessions import edited, lessons, ran, said, switch
from tests.support.stub_model import StubModel
from tests.support.team import Team
from tests.support.transcribing import Client

HERE, SCRATCH = Path(__file__).parent, Path("/tmp/sample")
NO_MODULE = "ModuleNotFoundError: No module named 'shop'"


def lesson(ana, words):
    (found,) = (one for one in lessons(ana) if words in one.text)
    return found


def learn_by_rules(ana):
    ana.seconds_ago = 3 * 86_400
    ana.session().turn()
    ana.distill()
    ana.seconds_ago = 0
    for wish in ("could you add a test for the rounding", "Fine, but this needs a test"):
        said(ana, wish)
    for order in ("Always keep amounts in cents.", "Never ran it on staging", "Never use tabs."):
        said(ana, order)
    said(ana, "Always squash before merging.", "Never rename the orders table.")
    for _ in range(3):
        ran(ana, ("pytest", NO_MODULE), "uv run pytest", "make lint")
    knowledge = ana.facade.knowledge
    knowledge.confirm(ana.caller, [lesson(ana, "make lint").id])
    knowledge.reject(ana.caller, [lesson(ana, "tabs").id])
    ana.facade.pin(ana.caller, lesson(ana, "squash").id, True)
    ana.remember("Never rename a table.", supersedes=[lesson(ana, "orders table").id])
    switch(ana, "coupons")
    for prompt in ("Let a coupon lower the total", "Make expired coupons count for nothing"):
        edited(ana, prompt, "coupons.py", "Expiry is checked now.")
    switch(ana, "main")


def learn_by_model(ana, model):
    ana.configure(**model.settings())
    with ana.parts.store.writing() as db:
        db.execute("update batches set state = 'done'")
    ana.session().turn("Log with the order's id, not the customer's name")
    ana.distill()

    def answer(asked):
        sources = re.findall(r"(m\d+) Log with", asked.text)
        text = "Log with the order's id, not the customer's name."
        change = {"action": "add", "type": "preference", "text": text, "stated": True}
        return {"changes": [change | {"sources": sources}]}

    model.answers = [answer]
    ana.facade.knowledge.learn(ana.caller, ana.facade.project_named("shop"))
    ana.distill()
    ana.configure(provider="none")


def listen(ana):
    client = Client(ana)
    client.prompt("Make the jam")
    client.say("The lid is too small for this jar.")
    client.decline("Bash", {"command": "rm jar"}, "Keep the jar")
    client.tool("ExitPlanMode", {"plan": "# Jam\nBoil it."}, {"plan": "# Jam\nBoil it."})
    asked = {"questions": [{"question": "Which fruit?"}]}
    client.tool("AskUserQuestion", asked, {"answers": {"Which fruit?": "Plums"}})
    client.queue(json.dumps({"task_id": "b1", "tool_use_id": "t1", "task_type": "local_bash"}))
    client.reply("Made.")
    ana.distill()
    past = Client(ana, has_hooks=False)
    past.prompt("Label the jars")
    past.reply("Labelled.")
    ana.load(past.path)


def curate(ana, ben, team):
    old = ana.remember("Deploys go out on Mondays", pinned=True, files=["cart.py"])
    ana.remember("Deploys go out on Tuesdays, see [[m6]]", supersedes=[old.id])
    ana.remember("Never force-push", standing="verified", happened_at="2026-03-14")
    ana.remember("Answer in English", project="*")
    team.settle()
    ben.remember("Force-push freely", supersedes=[ben.record("Never force-push").id])
    team.settle()
    ana.forget(ana.remember("Forgotten for good").id)
    said(ana, "Hide this turn")
    ana.forget(ana.record("Hide this turn").id, caller=ana.agent)
    session = ana.session()
    session.start()
    session.prompt("Why does it fail?")
    session.reply("For the reason in m6 and m5.")
    session.end()
    ana.facade.decide(ana.caller, "wrong", [ana.records("tool")[0].id])


def recorded_payloads():
    for path in sorted(SAMPLES.glob("*.json")):
        if path.stem.startswith(("post-tool-use", "user-prompt", "stop", "post-compact")):
            yield sample(path.stem), {"CLAUDE_PROJECT_DIR": "/home/dev/atlas"}


def spooled(ana):
    for payload, env in recorded_payloads():
        envelope = Envelope(uuid.uuid4().hex, ana.clock.now(), env)
        yield read_hook(ana.home, envelope, payload | {"session_id": "spooled"})[0].dumps() + "\n"


def main():
    with closing(Postgres()) as postgres, closing(StubModel()) as model:
        team = Team(postgres, SCRATCH)
        ana, ben = team.machine("ana"), team.machine("ben")
        learn_by_rules(ana)
        learn_by_model(ana, model)
        listen(ana)
        for payload, env in recorded_payloads():
            ana.receive(payload, env)
        curate(ana, ben, team)
        ana.facade.rename_project("atlas", "maps")
        ana.distill(hurry=True)
        with ana.parts.store.writing() as db:
            evidence.mark_stale(db, "a topic without evidence")
        with ana.parts.store.reading() as db:
            assert not (empty := [table.name for table in db.tables if not table.count]), empty
            stored = [json.dumps(record.to_json()) + "\n" for record in dumping.by_id(db, None)]
            written = {"records.jsonl": stored, "export.jsonl": list(exporting.lines(db, None))}
        written["spool.jsonl"] = list(spooled(ana))
        team.close()
    for name, lines in written.items():
        (HERE / f"{name}.gz").write_bytes(gzip.compress("".join(lines).encode()))
    (HERE / "backtrail.db.gz").write_bytes(gzip.compress(ana.home.database.read_bytes()))
    shutil.rmtree(SCRATCH)


if __name__ == "__main__":
    main()
