"""The ways that keep search quick among a million records, brought on here by low thresholds."""

import pytest

from backtrail.search import candidates
from backtrail.search.keywords import terms_of
from backtrail.store import full_text, record_lists
from backtrail.store.filters import Filters
from backtrail.store.full_text import FilteredIndex


@pytest.fixture
def large(memory, monkeypatch):
    monkeypatch.setattr(full_text, "WIDESPREAD", 10)
    monkeypatch.setattr(full_text, "FAR_APART", 0)
    monkeypatch.setattr(candidates, "COMMON", 5)
    return memory


def replies(number, text, **fields):
    return [{"kind": "reply", "text": f"{text} {n}", **fields} for n in range(number)]


def steps_of(memory, action):
    """Of SQLite's virtual machine, in hundreds. They count the rows that it reads."""
    steps = []
    with memory.parts.store.reading() as db:
        db.conn.set_progress_handler(lambda: steps.append(1), 100)
        action(db)
        db.conn.set_progress_handler(None, 0)
    return len(steps)


def test_a_widespread_word_counts_as_often_as_it_is_said(large):
    large.add(*replies(1, "cart cart cart"), *replies(20, "cart of tea"))
    assert large.found("cart")[0] == "cart cart cart 0"


def test_a_widespread_word_counts_for_an_old_record_that_a_rare_one_nominates(large):
    large.add(*replies(1, "walnut cart"), *replies(1, "walnut tea"), *replies(120, "the cart"))
    answer = large.search("walnut cart").answer
    assert answer.results[0].title == "walnut cart 0"
    assert answer.strengths[answer.results[0].id].words == 2


def test_an_old_record_with_all_of_the_common_words_is_found(large):
    words = ["cart", "total", "price", "tax", "refund"]
    others = [line for word in words for line in replies(110, f"about the {word}")]
    large.add(*replies(1, " ".join(words)), *others)
    assert large.found("refund total cart tax price")[0] == "cart total price tax refund 0"


def test_an_old_phrase_is_found_behind_many_records_with_its_words(large):
    large.add(*replies(1, "cannot open the cart"), *replies(120, "the cart cannot open"))
    assert large.found("cannot open the cart")[0] == "cannot open the cart 0"


def test_the_holders_of_a_widespread_word_are_estimated(large):
    large.add(*({"kind": "reply", "text": f"{word} {n}"} for n in range(50) for word in "ab"))
    with large.parts.store.reading() as db:
        assert 45 <= full_text.count_holding(db, "a") <= 55


@pytest.mark.parametrize(("order", "days"), [("date_desc", [8, 7]), ("date_asc", [2, 3])])
def test_a_page_by_date_holds_what_was_stored_out_of_order(memory, order, days):
    stored = [5, 9, 8, 1, 4, 2, 7, 6, 3]
    memory.add(*({"created_at": f"2026-01-0{day}", "text": f"cart {day}"} for day in stored))
    assert memory.found("cart", orderBy=order, limit=2, offset=1) == [f"cart {d}" for d in days]


def test_a_page_by_date_reads_no_records_far_behind_it(memory):
    def look(db):
        assert len(record_lists.by_time(db, Filters(), 5, match="cart")) == 5

    memory.add(*replies(300, "the cart", created_at="2020-01-01"), *replies(10, "cart"))
    assert steps_of(memory, look) < 20


@pytest.mark.parametrize(
    "filters",
    [
        Filters(project_id=1),
        Filters(labels=(frozenset({"note"}),)),
        Filters(labels=(frozenset({"decision"}),)),
        Filters(before=1_700_000_000),
        Filters(session="first"),
    ],
    ids=["project", "kind", "type", "time", "session"],
)
def test_the_records_that_a_filter_leaves_out_are_not_read(memory, filters):
    def look(db):
        assert [one.id for one in FilteredIndex(db, filters).newest_holding("cart", 5)] == [1]

    first = {"text": "cart", "type": "decision", "created_at": "2020-01-01", "session": "first"}
    memory.add(first, *replies(5, "cart", project="maps"))
    before = steps_of(memory, look)
    memory.add(*replies(300, "the cart", project="maps"))
    assert steps_of(memory, look) < before + 10


def test_a_merged_projects_records_are_found_in_the_other(memory):
    memory.add(*replies(1, "walnut"), *replies(1, "tea", project="maps"))
    memory.add(*replies(9, "more", project="atlas"))
    memory.facade.merge_projects("shop", "maps")
    assert memory.found("walnut", project="maps") == ["walnut 0"]


@pytest.mark.parametrize("word", ["1", "1reply", "reply"])
def test_no_query_matches_the_words_for_projects_and_kinds(memory, word):
    memory.add({"kind": "reply", "text": "cart"})
    with memory.parts.store.reading() as db:
        assert full_text.count_holding(db, terms_of(word)[0].match) == 0


def test_a_common_word_finds_the_latest_work_though_it_was_stored_first(large):
    large.add({"kind": "reply", "text": "new cart 100", "created_at": "2026-03-01"})
    large.add(*replies(200, "old cart", created_at="2026-01-01"))
    assert large.found("cart")[0] == "new cart 100"
