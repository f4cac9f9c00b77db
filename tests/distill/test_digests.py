import re
from datetime import date, timedelta

from backtrail.search.requests import FetchRequest, TimelineRequest


def a_year(memory):
    days = (date(2025, 1, 1) + timedelta(number) for number in range(365))
    memory.add(*({"kind": "summary", "text": f"Work of {d}", "created_at": str(d)} for d in days))
    memory.distill()


def test_a_day_is_three_reads_below_the_top(memory):
    a_year(memory)
    reader = memory.parts.reader
    shown = reader.timeline(memory.caller, TimelineRequest()).to_text()
    assert shown.count("digest:") == 12
    for period in ("March 2025", "2025-03-10 to 16", "2025-03-14"):
        (found,) = re.findall(rf"(m\d+) digest: {period}:", shown)
        shown = reader.fetch(FetchRequest(ids=[found])).to_text()
    assert "summary: Work of 2025-03-14" in shown
    assert "digest" not in memory.search("Work").to_text()


def test_a_digest_follows_its_sources_and_keeps_its_id(memory):
    line = {"kind": "observation", "type": "decision", "created_at": "2025-03-14"}
    memory.add({**line, "uid": "a", "text": "Use MySQL"})
    memory.distill()
    ids = [digest.id for digest in memory.records("digest")]
    memory.add(
        {**line, "uid": "b", "text": "Use SQLite"}, {"uid": "a", "text": "x", "superseded_by": "b"}
    )
    memory.distill()
    digests = memory.records("digest")
    assert [digest.id for digest in digests] == ids and len(ids) == 3
    assert all(digest.title.endswith(": Use SQLite") for digest in digests)
