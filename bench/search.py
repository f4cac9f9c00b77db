"""What search costs: `scripts/python -m bench.search [--large] [--idle]`."""

import argparse
import http.client
import itertools
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from statistics import median
from typing import Any
from urllib.parse import urlencode

import chromadb
import psutil
from chromadb.config import Settings

from backtrail.search.keywords import terms_of
from backtrail.search.vectors import models
from backtrail.search.vectors.embedder import Embedder
from backtrail.search.vectors.index import AWAKE_SECONDS
from bench.corpus import Writer
from bench.harness import fire, load, machine, medians, megabytes, ratio, relay, report, seconds
from tests.support.sandbox import Sandbox, wait_for


def records(number: int) -> Iterator[dict[str, Any]]:
    """All in one project and all with vectors, which is the hardest case."""
    writer, now = Writer(), time.time()
    for index in range(number):
        yield {
            "kind": ("prompt", "reply", "observation")[index % 3],
            "project": "shop",
            "session": f"s{index // 30}",
            "created_at": datetime.fromtimestamp(now - (number - index) * 300, UTC).isoformat(),
            "text": writer.words(30),
        }


def queries() -> Iterator[str]:
    writer = Writer(7)
    return (writer.words(writer.random.randint(3, 10)) for _ in itertools.count())


def through_http(box: Sandbox) -> Callable[[], object]:
    worker, asked = box.home.worker(), queries()

    def search() -> None:
        connection = http.client.HTTPConnection("127.0.0.1", worker.port)
        path = "/api/search?" + urlencode({"query": next(asked), "project": "shop"})
        connection.request("GET", path, headers={"Authorization": f"Bearer {worker.token}"})
        assert b'"degraded":null' in connection.getresponse().read()
        connection.close()

    return search


def bare_parts(box: Sandbox) -> Callable[[], object]:
    """One embedding, one Chroma query and one FTS5 query without stop words, each for 100."""
    box.cli("stop")
    copy = shutil.copytree(box.home.chroma, box.folder / "chroma-copy")
    box.cli("flush")
    os.environ["BACKTRAIL_CACHE"] = box.env["BACKTRAIL_CACHE"]
    name = box.cli("config", "embedding_model").strip()
    embedder, asked = Embedder(name, *models.locate(name, print)), queries()
    shelves = chromadb.PersistentClient(copy, Settings(_env_file=None)).list_collections()
    shelf = max(shelves, key=lambda collection: collection.count())
    db = sqlite3.connect(box.home.database)
    sql = "select rowid from records_fts where records_fts match ? order by rank limit 100"

    def search() -> None:
        query = next(asked)
        shelf.query(embedder.passage(query), n_results=100, include=["distances"])
        db.execute(sql, [" OR ".join(term.match for term in terms_of(query))]).fetchall()

    return search


def hook_while_embedding(box: Sandbox) -> None:
    """The child is frozen for every other twenty hooks, so that a busy moment falls on both."""
    session, writer = box.session(box.folder), Writer(1)

    def twenty() -> list[float]:
        calls = [writer.call(session) for _ in range(20)]
        return [seconds(partial(fire, box, call, session.env)) for call in calls]

    wait_for(lambda: box.get("/internal/status")["vectors"]["state"] == "ready", 600)
    (child,) = psutil.Process(box.home.worker().pid).children()
    busy, idle = [], []
    for _ in range(10):
        busy += twenty()
        child.suspend()
        idle += twenty()
        child.resume()
    assert box.get("/internal/status")["vectors"]["backlog"]
    report("Tool hook while embedding, over idle", ratio(median(busy), median(idle)), "1.5x")
    box.cli("flush", "--timeout", 3600)


def memory(box: Sandbox, waits_for_idle: bool) -> None:
    box.cli("status")  # the worker loads the command line for it
    with relay(box) as (pid, ask):
        for query in itertools.islice(queries(), 100):
            assert not ask("tools/call", name="search", arguments={"query": query})["isError"]
        pids = box.home.worker().pid, pid
        report("Memory of worker, vector child and relay", f"{megabytes(*pids):.0f} MB", "290 MB")
        if waits_for_idle:
            time.sleep(AWAKE_SECONDS + 20)
            report("The same, half an hour later", f"{megabytes(*pids):.0f} MB", "90 MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="100,000 records too (20 minutes)")
    parser.add_argument("--idle", action="store_true", help="wait for the child to exit")
    arguments = parser.parse_args()
    with machine(vectors=True) as box:
        load(box, records(10_000), wait=False)
        hook_while_embedding(box)
        memory(box, arguments.idle)
        bare, ours = medians(bare_parts(box), through_http(box))
        report("Search at 10,000 records over its bare parts", ratio(ours, bare), "3.5x")
        if arguments.large:
            with machine(vectors=True) as large:
                load(large, records(100_000))
                small, big = medians(through_http(box), through_http(large))
                report("Search at 100,000 records over 10,000", ratio(big, small), "3x")


if __name__ == "__main__":
    main()
