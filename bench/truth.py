"""Freshness, superseding and forgetting: `scripts/python -m bench.truth`."""

import shutil
import sqlite3
import tempfile
import threading
from contextlib import closing
from pathlib import Path

from bench.corpus import Writer
from bench.harness import fire, load, machine, medians, ratio, report, seconds
from bench.search import records
from tests.support.histories import CHANGES, STORIES, History, cases
from tests.support.memory import Memory
from tests.support.payloads import git
from tests.support.sandbox import Sandbox

ROUNDS = 12


def freshness() -> None:
    right = falsely_current = 0
    for change, story in cases():
        with tempfile.TemporaryDirectory() as scratch:
            memory = Memory(Path(scratch))
            state = History(memory, CHANGES[change]).play(story).state
            memory.parts.store.close()
        right += state == STORIES[story]
        falsely_current += state == "current" != STORIES[story]
        if state != STORIES[story]:
            report(f"  {change}: {story}"[:70], state, STORIES[story])
    report(f"Freshness in {len(cases())} histories", f"{right / len(cases()):.3f}", 0.95)
    stale = sum(STORIES[story] != "current" for _, story in cases())
    report("Stale, and called current", f"{falsely_current} of {stale}")


def replaced_facts() -> None:
    services = ["tax", "cart", "mail", "auth", "export", "upload", "report", "log", "chat", "sync"]
    settings = {
        "port": (8080, 9090),
        "database": ("MySQL", "PostgreSQL"),
        "timeout": ("30 s", "5 s"),
        "owning team": ("Platform", "Growth"),
        "deploy day": ("Monday", "Thursday"),
    }
    facts = [(s, name, values) for s in services for name, values in settings.items()]
    with machine(vectors=True) as box:
        old = {"project": "shop", "created_at": "2026-01-10"}
        load(box, ({**old, "text": f"The {name} of {s} is {v[0]}"} for s, name, v in facts))
        for number, (service, name, values) in enumerate(facts, 1):
            note = {
                "text": f"We changed {service}: its {name} is now {values[1]}",
                "supersedes": number,
            }
            box.request("POST", "/internal/remember", {"Backtrail-Origin": "user"}, json=note)
        box.cli("flush")
        right = 0
        for number, (service, name, _) in enumerate(facts, 1):
            for when, wanted in (({}, number + len(facts)), ({"as_of": "2026-02-01"}, number)):
                answer = box.get("/api/search", query=f"what is the {name} of {service}?", **when)
                right += answer["results"][0]["id"] == wanted
    report("The right version first, now and as_of", f"{right} of {2 * len(facts)}", "all")


def with_files(box: Sandbox, has_checkout: bool) -> None:
    """Notes on 2,000 of 10,000 files. Notes that name no file have nothing to check."""
    writer, paths = Writer(), [f"d{n % 100}/f{n}.py" for n in range(10_000)]
    for path in paths if has_checkout else ():
        (box.repo / path).parent.mkdir(exist_ok=True)
        (box.repo / path).write_text(writer.output(3000))
    git(box.repo, "add", ".")
    git(box.repo, "commit", "-qm", "Files", "--allow-empty")
    box.start()
    for number, path in enumerate(paths[:2000]):
        note = {"text": writer.words(20), "files": [path] * has_checkout}
        box.request("POST", "/internal/remember", {"Backtrail-Folder": str(box.repo)}, json=note)
        if has_checkout and number % 2:
            (box.repo / path).write_text(writer.output(3000))


def freshness_cost() -> None:
    with machine() as plain, machine() as checked:
        with_files(plain, False)
        with_files(checked, True)

        def searching(box: Sandbox) -> object:
            writer = Writer(5)
            return lambda: box.get("/api/search", query=writer.words(5), project="shop")

        def starting(box: Sandbox) -> object:
            return lambda: box.session().start()

        for what, action in (("Search", searching), ("Start hook", starting)):
            without, with_checks = medians(action(plain), action(checked))
            report(f"{what} with freshness, over without", ratio(with_checks, without), "1.5x")


def forgetting_one(box: Sandbox) -> None:
    """From the store and its backup, beside the bare rewriting of one copy."""
    box.cli("stop")
    copy, ids = shutil.copy(box.home.database, box.folder), iter(range(1000, 100_000))
    box.start()

    def bare() -> None:
        with closing(sqlite3.connect(copy, isolation_level=None)) as db:
            db.execute("delete from records where id = ?", [next(ids)])
            db.execute("insert into records_fts (records_fts) values ('optimize')")
            db.execute("vacuum")

    def forget() -> None:
        assert "still in" not in box.cli("forget", f"m{next(ids)}", "--yes")

    assert len(list(box.home.backups.iterdir())) == 1
    rewriting, ours = medians(bare, forget, rounds=ROUNDS - 5)
    report("Forgetting one of 100,000, over rewriting one file", ratio(ours, rewriting))


def forgetting() -> None:
    with machine() as box:
        load(box, records(100_000))
        forgetting_one(box)
        session, writer, times = box.session(), Writer(1), []
        forget = threading.Thread(target=box.cli, args=("forget", "m50000", "--yes"))
        forget.start()
        while forget.is_alive():
            call = writer.call(session)
            times.append(seconds(lambda: fire(box, call, session.env)))  # noqa: B023
        counts = box.cli("flush", "--json")["counts"]
    assert counts["reply"] + counts["prompt"] + counts["observation"] == 99_999 - ROUNDS
    measured = f"{counts['tool']} of {len(times)} stored, slowest {max(times):.2f} s"
    report(f"Hooks during {sum(times):.0f} s of forgetting among 100,000", measured, "none lost")


if __name__ == "__main__":
    for measure in (freshness, replaced_facts, freshness_cost, forgetting):
        measure()
