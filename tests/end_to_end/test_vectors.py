"""The real embedder and the real Chroma, in their supervised child."""

import gc
import os
import random
import shutil
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import closing

import huggingface_hub
import psutil
import pytest

from backtrail.search.vectors import index, models
from backtrail.search.vectors.process import ChildProcess
from backtrail.settings import Settings
from backtrail.store import embeddings
from backtrail.store.filters import Filters
from tests.support.sandbox import (
    add_lines,
    download_settings,
    files_holding,
    is_gone,
    ready_cache,
    wait_for,
)

QUESTION, ANSWER = "why were users getting logged out?", "JWT expired early"
OTHERS = ["Deploys go out on Tuesdays", "The cart total counts quantity", "We use pnpm"]


@pytest.fixture
def box(box, embedding_model):
    box.configure(vectors=True, embedding_model=str(embedding_model))
    add(box, [ANSWER, *OTHERS])
    return box


@pytest.fixture
def memory(memory, embedding_model):
    """Its index does a step only when told to."""
    memory.configure(vectors=True, embedding_model=str(embedding_model))
    yield memory
    memory.parts.vectors.shut_down()


def add(box, texts, **fields):
    add_lines(box, [{"text": text, **fields} for text in texts])


def child_of(box):
    return next(iter(psutil.Process(box.home.worker().pid).children()), None)


def generation(box):
    with closing(sqlite3.connect(box.home.database)) as db:
        return db.execute("select value from counters where name = 'generation'").fetchone()[0]


def assert_finds_by_meaning(box):
    assert box.cli("flush", "--json")["problems"] == []
    answer = box.get("/api/search", query="sign-in token ran out too soon", project="shop")
    assert (answer["results"][0]["title"], answer["degraded"]) == (ANSWER, None)


def catch_up(memory):
    memory.parts.vectors.need()
    while memory.parts.vectors.step():
        pass


@pytest.fixture
def indexed(memory):
    memory.add(*({"text": text} for text in [ANSWER, *OTHERS]))
    catch_up(memory)
    return memory


def test_a_question_finds_a_memory_in_other_words(indexed):
    assert indexed.found("sign-in token lapsed prematurely") == [ANSWER]
    indexed.configure(vectors=False)
    assert indexed.found("sign-in token lapsed prematurely") == []


@pytest.mark.xfail(reason='"Deploys go out" comes first, for its "out"', strict=True)
def test_meaning_outweighs_one_shared_particle(indexed):
    assert indexed.found(QUESTION)[0] == ANSWER


def test_the_end_of_a_long_text_is_found_by_meaning_and_shown(indexed):
    chores = "\n\n".join(f"Step {n}: the invoice template gets a wider margin." for n in range(60))
    long = indexed.remember(f"{chores}\n\n" + "The kitchen tap drips, so a plumber comes. " * 15)
    catch_up(indexed)
    first = indexed.search("who repairs the leaking faucet?").to_json()["results"][0]
    assert first["id"] == long.id and "plumber" in first["passage"]


def test_vectors_of_whole_records_are_made_again_by_passage(indexed):
    indexed.parts.vectors.close()
    with indexed.parts.store.writing() as db:
        db.execute("update embeddings set model = substr(model, 1, instr(model, '/') - 1)")
    shutil.rmtree(indexed.home.chroma)
    catch_up(indexed)
    assert indexed.found("sign-in token lapsed prematurely") == [ANSWER]


def test_a_question_without_an_answer_says_so(indexed):
    nothing = indexed.search("giraffe migration patterns").answer
    assert (nothing.results, nothing.evidence.verdict) == ([], "none")


def test_the_index_holds_no_text(indexed):
    assert list(indexed.home.chroma.rglob("data_level0.bin"))
    assert files_holding(indexed.home.chroma, "expired") == []


@pytest.mark.skipif(not psutil.LINUX, reason="needs Linux, to list what a process has loaded")
def test_only_the_child_loads_numpy(box):
    assert_finds_by_meaning(box)
    for pid, is_loaded in ((box.home.worker().pid, False), (child_of(box).pid, True)):
        assert any("numpy" in m.path for m in psutil.Process(pid).memory_maps()) == is_loaded


def test_filters_apply_before_the_nearest_are_cut(box):
    add(box, [f"sign-in token {n} ran out too soon" for n in range(150)], kind="prompt")
    add(box, ["sign-in token ran out too soon"], project="other")
    box.cli("flush")
    found = box.cli("search", "sign-in token ran out too soon", "--type", "note", "--json")
    assert found["results"][0]["title"] == ANSWER


def test_a_sound_index_is_kept_and_a_search_wakes_it(box):
    box.cli("flush")
    built, child = generation(box), child_of(box)
    os.kill(box.home.worker().pid, signal.SIGKILL)
    wait_for(lambda: is_gone(child.pid))
    assert box.cli("status", "--json")["vectors"]["state"] == "asleep"
    assert_finds_by_meaning(box)
    assert generation(box) == built
    box.cli("reindex")
    assert generation(box) > built
    assert_finds_by_meaning(box)


def test_any_damage_leads_to_a_rebuild(box):
    def noise(folder):
        with next(folder.rglob("data_level0.bin")).open("r+b") as file:
            file.seek(1000)
            file.write(random.Random(0).randbytes(1 << 16))

    def swell(folder):
        os.truncate(next(folder.rglob("link_lists.bin")), 300 << 30)

    for damage in (noise, swell, lambda f: next(f.rglob("header.bin")).unlink(), shutil.rmtree):
        box.cli("flush")
        built = generation(box)
        box.cli("stop")
        damage(box.home.chroma)
        assert_finds_by_meaning(box)
        assert generation(box) > built


@pytest.mark.parametrize("fault", ["killed", "frozen", "deleted"])
def test_search_and_capture_outlive_a_fault_in_the_running_child(box, fault):
    box.cli("flush")
    child = child_of(box)
    {"killed": child.kill, "frozen": child.suspend}.get(
        fault, lambda: shutil.rmtree(box.home.chroma)
    )()
    box.session().prompt("still captured")
    assert box.get("/api/search", query="captured")["results"][0]["title"] == "still captured"
    wait_for(lambda: is_gone(child.pid))
    assert_finds_by_meaning(box)


def test_attempts_end_and_everything_else_works_without_a_network(box):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        box.cli("stop")
        box.env["HF_ENDPOINT"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        box.configure(embedding_model="nobody/nothing")
        report = box.cli("flush", "--json")
    assert report["vectors"]["state"] == "failed"
    answer = box.get("/api/search", query="tuesday")
    assert len(answer["results"]) == 1
    assert "could not be downloaded" in answer["degraded"]
    assert "reindex" in box.session().start().line


def test_the_model_downloads_by_itself(box, tmp_path):
    box.cli("stop")
    box.env |= download_settings() | {"BACKTRAIL_CACHE": str(ready_cache(tmp_path / "own"))}
    box.cli("config", "embedding_model", "--unset")
    box.cli("flush", "--timeout", 300)
    assert_finds_by_meaning(box)


@pytest.fixture
def download(memory, monkeypatch, tmp_path):
    """The default model's ONNX file, freshly downloaded into a cache of its own."""
    monkeypatch.setenv("BACKTRAIL_CACHE", str(tmp_path / "cache"))
    memory.configure(embedding_model=Settings().embedding_model)
    memory.remember(ANSWER)
    folder, weights = models.locate(Settings().embedding_model, lambda progress: None)
    return folder / weights


@pytest.mark.usefixtures("embedding_model")  # which skips where the hub is out of reach
def test_a_download_reports_nothing_once_it_is_over(monkeypatch, tmp_path):
    monkeypatch.setenv("BACKTRAIL_CACHE", str(tmp_path))
    reports = []
    models.locate(Settings().embedding_model, reports.append)
    assert reports
    reports.clear()
    gc.collect()
    assert reports == []


def test_a_model_with_an_input_of_its_own_is_refused_once_and_kept(memory, download, caplog):
    download.write_bytes(download.read_bytes().replace(b"token_type_ids", b"language_codes"))
    catch_up(memory)
    assert "needs the input language_codes" in memory.facade.problems()[0]
    assert (memory.parts.vectors.state, download.exists()) == ("failed", True)
    assert len(caplog.records) == 1


def test_a_model_that_will_not_load_is_fetched_again_only_if_it_is_damaged(memory, download):
    assert not models.discard_if_damaged(download.parents[1])
    os.truncate(download, 1000)
    memory.parts.vectors.step()
    assert not download.exists()
    catch_up(memory)
    assert memory.found("sign-in token lapsed prematurely") == [ANSWER]


def test_a_changed_model_embeds_everything_again(memory, embedding_model, tmp_path):
    other = shutil.copytree(
        embedding_model, tmp_path / "fp32", ignore=shutil.ignore_patterns("onnx")
    )
    hub_file = huggingface_hub.hf_hub_download(
        Settings().embedding_model, "onnx/model.onnx", cache_dir=tmp_path, token=False
    )
    (other / "model.onnx").symlink_to(hub_file)
    memory.remember(ANSWER)
    catch_up(memory)
    memory.configure(embedding_model=str(other))
    catch_up(memory)
    with memory.parts.store.reading() as db:
        assert [row["model"][:5] for row in db["embeddings"].rows] == ["fp32@"]
    assert memory.found("sign-in token ran out") == [ANSWER]


def test_rows_that_fail_are_reported_and_not_skipped(memory, monkeypatch):
    notes = [memory.remember(f"note number {number}") for number in range(1, 22)]
    work, failing = ChildProcess.work, [[note.text] for note in notes[10:20]]

    def work_with_faults(child, method, texts, *others):
        if method == "embed":  # The tokenizer raises on anything but a string.
            texts = [[None] if passages in failing else passages for passages in texts]
        return work(child, method, texts, *others)

    with monkeypatch.context() as patch:
        patch.setattr(ChildProcess, "work", work_with_faults)
        catch_up(memory)
    with memory.parts.store.reading() as db:
        assert embeddings.failed(db) == 10
    memory.parts.vectors.close()
    catch_up(memory)
    meaning, _ = memory.parts.vectors.meaning("note", waits=False)
    with memory.parts.store.reading() as db:
        assert sorted(meaning.nearest(db, Filters(), 100)) == [note.id for note in notes]


def test_kills_during_inserts_lose_no_vector_and_attempts_are_limited(memory, monkeypatch):
    monkeypatch.setattr(index, "BACKOFF", (0, 0, 0))
    monkeypatch.setattr(index, "BATCH", 5)
    vectors, notes = memory.parts.vectors, [memory.remember(f"n {n}") for n in range(30)]
    for _ in range(4):
        assert vectors.step()
        os.kill(vectors._child.pid, signal.SIGKILL)
        vectors.step()
    assert not vectors.step()
    assert vectors.state == "failed"
    vectors.rebuild()
    catch_up(memory)
    with memory.parts.store.reading() as db:
        found = vectors.meaning("n", waits=False)[0].nearest(db, Filters(), 100)
    assert sorted(found) == [note.id for note in notes]


def test_the_newest_are_embedded_first_and_tool_calls_never(memory, monkeypatch):
    monkeypatch.setattr(index, "BATCH", 1)
    memory.session().turn()
    memory.parts.vectors.step()
    with memory.parts.store.reading() as db:
        rows = {row["record_id"]: bool(row["vector"]) for row in db["embeddings"].rows}
    assert rows == {1: False, 5: True}


def test_the_child_exits_when_it_is_no_longer_needed(memory, monkeypatch):
    catch_up(memory)
    pid, later = memory.parts.vectors._child.pid, time.monotonic() + index.AWAKE_SECONDS
    monkeypatch.setattr(index.time, "monotonic", lambda: later)
    memory.parts.vectors.step()
    assert is_gone(pid)
    assert memory.parts.vectors.state == "asleep"


def test_a_library_that_will_not_import_is_named(memory, monkeypatch, tmp_path):
    (tmp_path / "child.py").write_text("import chromadb_is_broken")
    monkeypatch.setattr(
        "backtrail.launch.release.command", lambda _, python: [python, tmp_path / "child.py"]
    )
    memory.remember(ANSWER)
    memory.parts.vectors.step()
    assert "chromadb_is_broken" in memory.parts.vectors.failure


def test_many_projects_are_searched_under_the_open_file_limit_of_macos(box):
    add_lines(box, [{"project": f"p{n}", "text": f"Deploy number {n}"} for n in range(40)])
    box.cli("stop")
    start = ["/bin/sh", "-c", 'ulimit -Sn 256; "$0" start', box.root / "bin" / "backtrail"]
    subprocess.run(start, env=box.env, check=True)
    box.cli("flush")
    for _ in range(3):
        answer = box.get("/api/search", query="sign-in token ran out too soon", project="*")
        assert (answer["degraded"], answer["results"][0]["title"]) == (None, ANSWER)
