"""Forgetting in a real worker, with its vectors, its logs and a model call under way."""

import json

from tests.curate.test_forgetting import SECRET, regret, traces
from tests.support.sandbox import wait_for


def test_no_trace_is_left_even_after_a_restart_and_an_import(box, embedding_model):
    box.configure(vectors=True, embedding_model=str(embedding_model))
    box.start()
    regret(box.session())
    box.cli("remember", f"The vault is {SECRET}")
    box.cli("flush")
    box.session().start()
    ids = [
        found["id"]
        for found in box.get("/api/search", query="walnut", orderBy="date_asc")["results"]
    ]
    lines = [record | {"sources": []} for record in box.cli("show", *ids, "--json")]
    (box.folder / "export.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert "The vault" in box.cli("forget", "--matching", SECRET.upper(), "--dry-run")
    assert box.run("forget", "--matching", SECRET).returncode == 1
    assert traces(box.home.path)
    said = box.cli("forget", "--matching", SECRET, "--yes")
    assert "still in" not in said
    assert "transcripts" in said
    assert traces(box.home.path) == []
    box.cli("stop")
    assert "Added 0 records" in box.cli("import", box.folder / "export.jsonl")
    assert box.cli("flush", "--json")["problems"] == []
    assert traces(box.home.path) == []
    assert len(box.titles(type="summary")) == 2


def test_an_answer_that_was_on_its_way_is_dropped(box, model):
    box.configure(**model.settings())
    box.start()
    model.may_answer.clear()
    model.answers = [{"observations": [{"title": f"About {SECRET}"}]}, {"observations": []}]
    box.session().turn(f"Ship to {SECRET}")
    wait_for(lambda: model.requests)
    box.cli("forget", "m1", "--yes")
    model.may_answer.set()
    box.cli("flush")
    assert traces(box.home.path) == []
