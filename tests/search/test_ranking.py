from datetime import date, datetime, timedelta

import pytest

from backtrail.search.periods import period_in
from backtrail.search.requests import FetchRequest


def ago(days):
    return (datetime.now() - timedelta(days)).isoformat()


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        ("the bug yesterday", "2026-03-10", "2026-03-10"),
        ("what broke last week?", "2026-03-02", "2026-03-08"),
        ("past 3 days", "2026-03-08", "2026-03-11"),
        ("two months ago", "2026-01-01", "2026-01-31"),
        ("on Wednesday", "2026-03-04", "2026-03-04"),
        ("in May", "2025-05-01", "2025-05-31"),
        ("on 8th of May, 2023", "2023-05-08", "2023-05-08"),
        ("4 February", "2026-02-04", "2026-02-04"),
        ("the crash of 21st Dec", "2025-12-21", "2025-12-21"),
        ("2 May release", "2025-05-02", "2025-05-02"),
        ("Feb 29", "2024-02-29", "2024-02-29"),
        ("as of 2025-12", "2025-12-01", "2025-12-31"),
        ("in 2024", "2024-01-01", "2024-12-31"),
    ],
)
def test_the_time_that_a_query_names(query, first, last):
    start, end = period_in(query, date(2026, 3, 11)).readings[0]
    assert (str(date.fromtimestamp(start)), str(date.fromtimestamp(end - 1))) == (first, last)


@pytest.mark.parametrize(
    "query", ["we may use 8080", "step 2 may fail", "in 2048-bit keys", "today.py", "2026-13-45"]
)
def test_what_only_looks_like_a_time(query):
    assert period_in(query, date(2026, 3, 11)) is None


def test_a_named_time_favours_its_records_and_alone_lists_them(memory):
    memory.add(*({"text": f"login bug {days}", "created_at": ago(days)} for days in (90, 7, 0)))
    assert memory.found("login bug")[0] == "login bug 0"
    assert memory.found("login bug 7 days ago")[0] == "login bug 7"
    assert memory.found("what did we work on last week?") == ["login bug 7"]


def test_exact_forms_come_first(memory):
    texts = ["see a.py and src", "see src/a.py", "written in C", "written in C++", "retry the job"]
    memory.add(*({"text": text} for text in [*texts, "the job may retry"][::-1]))
    assert memory.found("src/a.py")[0] == "see src/a.py"
    assert memory.found("C++")[0] == "written in C++"
    assert memory.found('"retry the job"') == ["retry the job"]


def test_repeats_are_folded(memory):
    session = memory.session()
    for number in range(150):
        session.bash("make lint", f"cart is clean in 0.{number}s")
    session.bash("make lint", "cart has 2 faults")
    assert memory.found("make lint cart", type="tool").count("$ make lint") == 2


def test_a_turn_takes_one_line_unless_a_type_is_asked_for(memory):
    memory.session().turn()
    memory.distill()
    assert len(memory.found("cart")) == 1
    assert len(memory.found("cart", type="prompt,tool,summary")) > 2


def test_a_symptom_finds_the_talk_of_its_turn_and_not_a_call(memory):
    session = memory.session()
    session.prompt("the nightly export hangs")
    session.bash("grep -r 'nightly export' .", "jobs.py: # nightly export hangs here")
    session.reply("The export waited for a lock, because two jobs opened the ledger. " * 8)
    (result,) = memory.search("why does the nightly export hang?").answer.results
    assert result.kind == "prompt"


@pytest.mark.parametrize("line", [42, 57])
def test_a_pasted_error_finds_its_call_and_not_the_talk_of_its_turn(memory, line):
    session = memory.session()
    session.prompt("Tidy the cart's cache paths, and mend what is undefined in cart_test.go")
    session.bash("go vet", "shop/cart_test.go:42: undefined: paths.ClearCache", fails=True)
    session.reply("In shop/cart_test.go, the paths were undefined because of the cache. " * 12)
    memory.add(*({"text": f"step {n} of 57"} for n in range(30)))
    found = memory.search(f"shop/cart_test.go:{line}: undefined: paths.ClearCache").answer.results
    assert found[0].kind == "tool"


def test_pages_of_long_turns_do_not_overlap(memory):
    for turn in range(45):
        session = memory.session()
        for step in range(6):
            session.bash(f"grep webhook part{turn}/{step}", "webhook " * (1 + (turn + step) % 7))
    pages = [memory.search("webhook", limit=10, offset=n).answer.results for n in range(0, 60, 10)]
    turns = [heading.turn_id for page in pages for heading in page]
    assert len(turns) == len(set(turns)) == 45


def test_what_is_in_force_names_what_it_replaced(memory):
    old = memory.remember("The cache lives for an hour")
    new = memory.remember("The cache lives for a day", supersedes=[old.id])
    _, line = memory.search("cache").to_text().split("\n")
    assert f"for a day [replaces {old.citation}]" in line
    fetched = memory.facade.fetch(FetchRequest.parse({"ids": new.id})).to_text()
    assert f"Replaces: {old.citation}" in fetched


def test_an_old_record_with_every_common_word_is_found(memory):
    filler = ({"text": f"{word} {n}"} for n in range(450) for word in ("cache", "server"))
    memory.add(
        {"text": "cache server"}, {"text": "cache of quince"}, {"text": "jam of quince"}, *filler
    )
    assert memory.found("server cache")[0] == "cache server"
    assert memory.found("quince cache")[0] == "cache of quince"


def test_pages_neither_overlap_nor_skip(memory):
    memory.add(*({"text": f"webhook {n}"} for n in range(250)))
    pages = [memory.found("webhook", limit=50, offset=offset) for offset in range(0, 300, 50)]
    assert len({title for page in pages for title in page}) == sum(map(len, pages)) == 250


@pytest.mark.parametrize(
    ("query", "verdict", "missing"),
    [
        ("why does the webhook really retry?", "found", []),
        ("webhook retry in Zanzibar", "partial", ["Zanzibar"]),
        ("Zanzibar", "none", ["Zanzibar"]),
    ],
)
def test_evidence(memory, query, verdict, missing):
    memory.add({"text": "webhook now has a retry"}, *({"text": f"other {n}"} for n in range(9)))
    listing = memory.search(query)
    assert (listing.to_json()["evidence"], listing.to_json()["missing"]) == (verdict, missing)
    assert listing.to_text().startswith(f"Evidence: {verdict}.")


@pytest.mark.parametrize(("size", "verdict"), [(10, "partial"), (3000, "none")])
def test_a_subject_that_never_came_up_is_none_once_much_has(memory, size, verdict):
    filler = ({"text": f"the webhook retries job {n}"} for n in range(size // 10))
    memory.add(*filler, *({"text": f"other {n}"} for n in range(size)))
    listing = memory.search("why does the webhook retry through Kafka?")
    assert (listing.answer.evidence.verdict, listing.answer.evidence.missing) == (
        verdict,
        ["Kafka"],
    )
    assert listing.to_text().count("\nm") <= 5
