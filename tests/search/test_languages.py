"""A word is found in its other forms, also in what was stored before that was so."""

# ruff: noqa: RUF001

import pytest

from backtrail.store import reindexing, terms

SERVER = "Кэш лежит на втором сервере"


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("сервер", SERVER),
        ("серверами", SERVER),
        ("отчеты", "Отчёты готовы"),
        ("ОТЧЁТ", "нет отчетов"),
        ("еще", "Ещё раз"),
        ("διακομιστής", "Οι ΔΙΑΚΟΜΙΣΤΕΣ έπεσαν"),
        ("خادم", "توقف الخادم"),
        ("कुत्ता", "दो कुत्ते भौंके"),
        ("பூனை", "பூனைகள் வந்தன"),
        ("Bericht", "Die Zahlen stehen in den Berichten"),
        ("Häuser", "Das Haus ist leer"),
        ("déployer", "Le service est déployé"),
        ("configuraciones", "La configuración del servidor"),
        ("raport", "Nie ma raportów na dysku"),
        ("STRASSE", "Straße"),
        ("Straße", "STRASSE"),
    ],
)
def test_a_word_finds_its_other_forms(memory, query, text):
    memory.remember(text)
    memory.remember("что-то совсем другое")
    listing = memory.search(query)
    assert [heading.title for heading in listing.answer.results] == [text]
    assert listing.answer.evidence.missing == []


def test_the_stems_of_other_languages_do_not_loosen_english(memory):
    memory.remember("We parse the file, or die trying")
    assert memory.found("parse") and not memory.found("parser")


def drop_all_terms(memory):
    with memory.parts.store.writing() as db:
        db.execute("update records set terms = 'earlier'")


def stored_terms(memory):
    with memory.parts.store.reading() as db:
        return [row[0] for row in db.execute("select terms from records order by id")]


def test_an_older_store_gains_the_stems_newest_first_and_across_a_restart(memory):
    memory.add(*({"text": f"{SERVER} {number}"} for number in range(3)))
    drop_all_terms(memory)
    with memory.parts.store.writing() as db:
        reindexing.step(db, limit=1)
    assert memory.found("серверы") == [f"{SERVER} 2"]
    memory.restart()
    memory.tidy()
    assert len(memory.found("серверы")) == 3
    assert all(one.startswith("earlier ") for one in stored_terms(memory))
    assert memory.parts.store.full_text_agrees()


def test_it_is_done_once_for_each_version(memory, monkeypatch):
    memory.remember(SERVER)
    fresh = stored_terms(memory)
    memory.tidy()
    assert stored_terms(memory) == fresh
    drop_all_terms(memory)
    memory.tidy()
    assert not memory.found("серверы")
    monkeypatch.setattr(terms, "VERSION", terms.VERSION + 1)
    memory.tidy()
    assert memory.found("серверы") == [SERVER]


def test_a_record_that_was_hidden_meanwhile_gains_them_as_it_is_restored(memory):
    note = memory.remember(SERVER)
    drop_all_terms(memory)
    memory.forget(note.id, caller=memory.agent)
    memory.tidy()
    memory.facade.decide(memory.caller, "restore", [note.id])
    assert memory.found("серверы") == [SERVER]
