import json

import pytest

LINES = [
    {"uid": "a", "kind": "prompt", "session": "s", "text": "Déploiement?", "project": "shop"},
    {"uid": "b", "kind": "observation", "type": "fact", "text": "Mondays", "superseded_by": "c"},
    {"uid": "c", "text": "Tuesdays, PASSWORD=plum4471", "sources": ["a"], "pinned": True},
]
WHEN = {"created_at": "2026-03-14T09:00:00+09:00"}
TEXT = "\n".join(json.dumps(line | WHEN, ensure_ascii=False) for line in LINES)


def test_records_are_stored_as_they_are_once_in_order_and_without_a_model(fronts, model):
    fronts.configure(**model.settings())
    (path := fronts.folder / "in.jsonl").write_text(TEXT + '\n{"text": "no uid"}')
    assert fronts.cli("import", path, "--dry-run") == "Would add 4 records.\n"
    assert fronts.titles() == []
    assert fronts.cli("import", path) == "Added 4 records.\n"
    assert fronts.cli("import", path) == "Added 0 records. Skipped 4: already here.\n"
    fronts.cli("flush")
    first, old, new = fronts.cli("show", 1, 2, 3, "--json")
    assert (first["session"], first["created_at"]) == ("s", WHEN["created_at"])
    assert (old["superseded_by"], new["sources"], new["pinned"]) == (3, [1], True)
    assert fronts.titles() == ["Déploiement?", "Tuesdays, PASSWORD=[redacted]", "no uid"]
    assert model.requests == []


def test_a_damaged_line_is_named_and_the_rest_goes_in(fronts):
    bad = [
        "{half",
        "[]",
        "{}",
        '{"text": "x", "kind": "poem"}',
        '{"text": "x", "created_at": "1/2/26"}',
    ]
    (path := fronts.folder / "in.jsonl").write_text("\n".join([*bad, '{"text": "fine"}']))
    errors = fronts.run("import", path).stderr.splitlines()
    for number, cause in enumerate(["JSON", "object", "text is missing", "kind", "created_at"], 1):
        assert f"in.jsonl, line {number}:" in errors[number - 1]
        assert cause in errors[number - 1]
    assert fronts.titles() == ["fine"]


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-be"),
        TEXT.encode("utf-32"),
        TEXT.replace("\n", "\r\n\r\n").encode(),
        TEXT.replace('"kind": "prompt"', '"Kind": "PROMPT"')
        .replace("created_at", "createdAt")
        .encode(),
        TEXT.replace(WHEN["created_at"], "Sat, 14 Mar 2026 09:00:00 +0900").encode(),
    ],
    ids=range(7),
)
def test_files_as_people_save_them(memory, tmp_path, data):
    (tmp_path / "in.jsonl").write_bytes(data)
    assert memory.load(tmp_path / "in.jsonl").to_json() == {"added": 3, "skipped": {}, "errors": []}
    (prompt,) = memory.records("prompt")
    assert (prompt.text, prompt.created_at.isoformat()) == ("Déploiement?", WHEN["created_at"])


def test_a_line_in_another_encoding_is_named_and_not_garbled(memory, tmp_path):
    (tmp_path / "in.jsonl").write_bytes(TEXT.encode("cp1252"))
    assert "not in UTF-8" in memory.load(tmp_path / "in.jsonl").errors[0]
    assert "\ufffd" not in str(memory.texts())


def test_records_cannot_supersede_each_other_in_a_circle(memory):
    memory.add(
        {"uid": "a", "text": "first", "superseded_by": "b"},
        {"uid": "b", "text": "second", "superseded_by": "a"},
        {"uid": "c", "text": "third", "superseded_by": "c"},
    )
    assert len(memory.texts()) == 2


def test_a_concept_with_a_capital_beyond_ascii_is_found(memory, tmp_path):
    line = {"project": "shop", "text": "Paid by transfer", "concepts": ["Überweisung"]}
    (path := tmp_path / "lines.jsonl").write_text(json.dumps(line))
    memory.load(path)
    assert memory.found(concept="Überweisung") == ["Paid by transfer"]


def test_every_part_of_an_imported_record_is_capped(memory):
    huge = "word " * 100_000
    lists = {"facts": [huge, *map(str, range(9000))], "concepts": [huge], "files": [huge]}
    memory.add({"text": "Small", "branch": huge, "session": huge, **lists})
    (record,) = memory.records()
    assert len(json.dumps(record.to_json())) < 10_000
