"""A large import parses its transcripts in a second process, with the same result."""

import json
import multiprocessing

import pytest

from backtrail.transfer import transcript_parsing
from backtrail.transfer.incoming import Tally
from backtrail.transfer.sources import files_of
from tests.support.memory import Memory
from tests.support.payloads import git
from tests.support.transcribing import Client, verbatim


@pytest.fixture
def read_here(monkeypatch):
    """Every import counts as large. Gives the transcripts that this process parses itself."""
    here, parse = [], transcript_parsing.parse
    monkeypatch.setattr(transcript_parsing, "WORTH_A_PROCESS", 0)
    monkeypatch.setattr(
        transcript_parsing,
        "parse",
        lambda family, *rest: here.append(family) or parse(family, *rest),
    )
    return here


def history(memory, sessions=3):
    for number in range(sessions):
        client = Client(memory, has_hooks=False)
        client.prompt(f"Mend part {number}. <private>The vault is Quillfeather{number}</private>")
        client.bash("make test", f"opened Quillfeather{number}")
        client.reply("It is mended.")
    return client.path


def test_it_stores_what_one_process_would(memory, tmp_path, read_here, monkeypatch):
    folder = history(memory).parent
    memory.load(folder)
    assert len(read_here) == 1

    monkeypatch.setattr(transcript_parsing, "WORTH_A_PROCESS", 1 << 40)
    alone = Memory(tmp_path / "alone")
    alone.load(folder)
    assert len(verbatim(memory)) == 9
    assert verbatim(memory) == verbatim(alone)
    alone.facade.close()


def test_private_words_are_masked_where_they_come_again(memory, read_here):
    memory.load(history(memory).parent)
    memory.parts.store.checkpoint()
    stored = memory.home.database.read_bytes().lower()
    assert b"opened" in stored
    assert b"quillfeather" not in stored


def test_a_damaged_line_is_named(memory, read_here):
    last = history(memory)
    with last.open("a") as file:
        file.write("{cut short\n")
    (error,) = memory.load(last.parent).errors
    assert error.startswith(f"{last}, line 5")


def test_a_place_that_only_the_store_knows_is_used(memory, tmp_path, read_here):
    git(memory.repo, "remote", "add", "origin", "git@example.com:team/shop.git")
    memory.session().start()
    meta = {"id": "s1", "cwd": str(tmp_path / "gone")}
    meta["git"] = {"repository_url": "https://example.com/team/shop"}
    rows = {"session_meta": meta, "event_msg": {"type": "user_message", "message": "Go on"}}
    rollout = history(memory).with_name("rollout.jsonl")
    rollout.write_text(
        "\n".join(
            json.dumps({"timestamp": "2026-03-14T09:00:00Z", "type": kind, "payload": payload})
            for kind, payload in rows.items()
        )
    )
    memory.load(rollout.parent)
    assert read_here[-1].paths == [rollout]
    assert {record.project for record in memory.records()} == {"shop"}


def test_nothing_is_lost_if_the_second_process_dies(memory, read_here):
    before, tally = set(multiprocessing.active_children()), Tally()

    def kill_it(size):
        for child in set(multiprocessing.active_children()) - before:
            child.kill()

    importer = memory.facade.transfers.importer(tally, stages=lambda title, total: kill_it)
    importer.read_files(files_of(str(history(memory).parent)))
    assert len(read_here) == 3
    assert (tally.added, tally.errors) == (9, [])


def test_the_worker_leaves_the_learning_to_a_running_import(memory):
    past = Client(memory, has_hooks=False)
    past.prompt("Never edit the generated client.")
    past.reply("Understood.")
    memory.session().turn("Always keep amounts in cents.")
    learned_meanwhile = []

    def stage(title, total):
        if title == "Learning":
            memory.distill()
            learned_meanwhile.extend(memory.texts("lesson"))
        return lambda size: None

    memory.facade.transfers.importer(Tally(), stages=stage).read_files([past.path])
    assert learned_meanwhile == []
    assert len(memory.texts("lesson")) == 2
