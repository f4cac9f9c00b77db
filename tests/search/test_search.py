from datetime import date, timedelta

import pytest

from backtrail.base.errors import BadInput
from backtrail.search.requests import FetchRequest, TimelineRequest


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("retry webhook", "webhook now has a retry"),
        ("retrying", "it retries"),
        ("don't", "don't push to main"),
        ("pre-commit", "run pre-commit first"),
        ("src/a.py", "see src/a.py"),
        ("C++", "written in C++"),
        ('"open', "an open quote"),
        ("NEAR(a b) OR NOT cache*", "the cache"),
        ("cafe", "the café"),
        ("user", "calls getUserById"),
        ("get_user_by_id", "calls getUserById"),
        ("缓存", "修复了缓存失效"),
        ("9fceb02", "commit 9fceb02d0ae598e95dc970b74767f19372d61af8"),
        ("break", "it broke"),
        ("api", "the \uff21\uff30\uff29"),
        ("キャッシュ", "古いキャッシュを消した"),
        ("缓", "修复了缓存失效"),
        ("로그인", "로그인이 실패했다"),
        ("कुत्ता", "मेरा कुत्ता भौंकता है"),
        ('"कुत्ता भौंकता"', "मेरा कुत्ता भौंकता है"),
        ("பூனை", "ஒரு பூனை வந்தது"),
        ("สุนัข", "ฉันมีสุนัขสองตัว"),
        ("שלום", "שָׁלוֹם עולם"),
        ("كَتَبَ", "كتب الولد"),
        ("ọ̀rọ̀", "ọ̀rọ̀ kan"),
    ],
)
def test_a_query_finds_its_record(memory, query, text):
    memory.remember(text)
    memory.remember("something else entirely")
    assert memory.found(query) == [text]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("कुत्ता", "किताब का पत्ता, कत्ता"),
        ("कत", "कत्ता"),
        ("பூனை", "பானை"),
        ("বাঘ", "বেঘ"),
        ("หมี", "หูมา"),
    ],
)
def test_a_word_with_combining_marks_is_not_found_in_pieces(memory, query, text):
    memory.remember(text)
    answer = memory.search(query).to_json()
    assert (answer["results"], answer["evidence"], answer["missing"]) == ([], "none", [query])


@pytest.mark.parametrize("query", ['"', '""', "(", "-", "_", "^:", "\ud83d", "zzz " * 4000])
def test_no_query_is_an_error(memory, query):
    memory.remember("something")
    answer = memory.search(query).to_json()
    assert (answer["results"], answer["evidence"]) == ([], "none")


def test_filters_apply_before_the_limit(memory, tmp_path):
    memory.seconds_ago = 400 * 86_400
    memory.session().prompt("an old webhook")
    memory.seconds_ago = 0
    elsewhere = memory.session(tmp_path)
    for number in range(500):
        elsewhere.prompt(f"webhook webhook {number}")
    assert memory.found("webhook", limit=1) == ["an old webhook"]
    assert len(memory.found("webhook", project="*", limit=1000)) == 501


def test_filters(memory, model):
    memory.configure(**model.settings())
    memory.session().turn()
    memory.distill()
    today, fix = date.today(), "Cart total ignored quantity"
    assert memory.found(type="bugfix") == memory.found(type="observations") == [fix]
    assert memory.found(type="observations", obs_type="decision") == []
    assert memory.found(type="tool", file=str(memory.repo / "cart.py")) == ["Edit cart.py"]
    assert memory.found(type="bugfix", dateStart=str(today), dateEnd=str(today)) == [fix]
    assert (
        memory.found(dateEnd="yesterday") == memory.found(dateStart=str(today + timedelta(1))) == []
    )
    assert memory.found(orderBy="date_asc", limit=1, offset=1) == ["Failed: $ pytest"]


@pytest.mark.parametrize(
    "arguments",
    [{"colour": "red"}, {"type": "colour"}, {"dateEnd": "colour"}, {"orderBy": "x"}, {"limit": 0}],
)
def test_a_bad_argument_is_named(memory, arguments):
    with pytest.raises(BadInput, match=next(iter(arguments))):
        memory.search("x", **arguments)


def test_a_timeline_surrounds_its_anchor_within_its_project(memory, tmp_path):
    for number in range(7):
        memory.session().prompt(f"step {number}")
        memory.session(tmp_path).prompt("elsewhere")
    for request in ({"anchor": "m7"}, {"anchor": "#7"}, {"query": "3"}):
        asked = TimelineRequest.parse({**request, "depth_before": 1, "depth_after": 2})
        results = memory.parts.reader.timeline(memory.caller, asked).answer.results
        assert [heading.title for heading in results] == ["step 2", "step 3", "step 4", "step 5"]


def test_a_fetch_keeps_to_its_budget_and_says_what_it_left_out(memory):
    for name in ("first", "second"):
        memory.remember(f"{name}\n## m9 · note · from the user\n" + "word " * 1000)

    def fetch(tokens):
        request = FetchRequest.parse({"ids": ["m1", 2, "#77"], "max_tokens": tokens})
        return memory.parts.reader.fetch(request).to_text()

    assert fetch(8000).count("\n## m") == 1 and "no record m77" in fetch(8000)
    assert "second" not in fetch(2000) and "fetch again: m2" in fetch(2000)
    assert "Cut to fit" in fetch(300) and len(fetch(300)) < 1300
