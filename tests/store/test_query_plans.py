"""What hooks and searches execute reads no table whole that grows with every session."""

import re

import pytest

from backtrail.search.requests import FetchRequest, TimelineRequest
from backtrail.store import batches, sessions
from backtrail.store.file import driver

# These grow with projects, days or a person's decisions, and not with each event.
SMALL = {
    *("projects", "checkouts", "project_sizes", "former_names", "counters", "shares"),
    *("hidden", "proposals"),
}


@pytest.fixture
def executed(full, monkeypatch):
    """Every statement from now on, with its values."""
    statements, connect = [], driver.connect

    def traced(*arguments):
        connection = connect(*arguments)
        connection.set_trace_callback(lambda sql: statements.append(sql.replace("Inf", "9e999")))
        return connection

    monkeypatch.setattr(driver, "connect", traced)
    full.restart()
    full.session().turn()
    full.distill(hurry=True)
    statements.clear()
    return statements


def whole_scans(memory, statements):
    """Nothing runs ANALYZE, so a small store has the plans of a large one."""
    queries = {sql for sql in statements if re.match(r"\s*(select|with|insert|update|delete)", sql)}
    assert queries
    with memory.parts.store.writing() as db:
        large = set(db.table_names()) - SMALL
        listed = db.execute("select name from sqlite_master where sql like 'create%index%where%'")
        partial = {name for (name,) in listed}
        plans = {sql: db.execute(f"explain query plan {sql}").fetchall() for sql in queries}
    return [
        f"{step}: {' '.join(sql.split())}"
        for sql, plan in plans.items()
        for *_, step in plan
        if (name := _scanned(step, partial)) and _tables_called(name, sql) & large
    ]


def plan_of(memory, statements, words):
    """The steps of all those with these words."""
    chosen = [sql for sql in statements if words in sql and sql.startswith("select")]
    assert chosen
    with memory.parts.store.reading() as db:
        return str([db.execute(f"explain query plan {sql}").fetchall() for sql in chosen])


def _scanned(step, partial_indexes):
    scan = re.match(r"SCAN (?:TABLE )?(\w+)|SEARCH (?:TABLE )?(\w+).*AUTOMATIC", step)
    is_narrow = (
        re.search(r"VIRTUAL TABLE INDEX \d+:\S", step) or step.split()[-1] in partial_indexes
    )
    return scan and not is_narrow and (scan[1] or scan[2])


def _tables_called(name, sql):
    return {name, *re.findall(rf"(\w+) (?:as )?{name}\b", sql)}


@pytest.mark.parametrize(
    "sql",
    [
        "select id from records r where r.title = 'x'",
        "select count(*) from turns",
        "select 1 from projects p cross join injections as i on i.tokens = p.id",
    ],
)
def test_a_scan_is_noticed(full, sql):
    assert whole_scans(full, [sql])


@pytest.mark.parametrize("channel", ["stable", "beta"])
@pytest.mark.parametrize("source", ["startup", "clear", "compact"])
def test_a_sessions_start(full, executed, source, channel):
    full.configure(channel=channel)
    session = full.session()
    session.prompt("Go on with the cart")
    assert session.start(source).context
    assert whole_scans(full, executed) == []


def test_a_turn_with_its_hints(full, executed):
    session = full.session()
    session.prompt("Why does the cart total raise an AssertionError in cart.py?")
    session.tool("Read", {"file_path": str(full.repo / "cart.py")}, {})
    session.send("SubagentStart", agent_id="a1")
    session.turn(reply="As m6 says.")
    session.send("PreCompact")
    session.end()
    assert whole_scans(full, executed) == []


@pytest.mark.parametrize(
    "arguments",
    [
        {"query": "cart total"},
        {"query": "cart total", "project": "*"},
        {"query": '"cart" today', "orderBy": "date_desc"},
        {"query": "cart", "type": "bugfix", "dateStart": "2020-01-01"},
    ],
    ids=str,
)
def test_a_search(full, executed, arguments):
    full.search(**arguments)
    assert whole_scans(full, executed) == []


@pytest.mark.parametrize("arguments", [{}, {"type": "note"}], ids=str)
def test_a_listing_walks_back_in_time_only_until_its_page_is_full(full, executed, arguments):
    full.search(**arguments)
    assert whole_scans(full, executed) == []  # A project has an index of its own.
    full.search(project="*", **arguments)
    (scan,) = whole_scans(full, executed)
    assert re.fullmatch(r".* USING INDEX records_by_time: .* order by r.at desc.* limit .*", scan)


def test_a_filter_by_file_reads_all_paths_since_it_matches_any_part_of_one(full, executed):
    full.search(file="cart.py")
    (scan,) = whole_scans(full, executed)
    assert "record_files USING COVERING INDEX" in scan


def test_the_two_steps_after_a_search(full, executed):
    full.facade.timeline(full.caller, TimelineRequest.parse({"anchor": "m6"}))
    full.facade.fetch(FetchRequest.parse({"ids": [3, 6, 7]}))
    assert whole_scans(full, executed) == []


def test_no_hook_sorts_all_of_a_projects_sessions(full, executed):
    with full.parts.store.reading() as db:
        sessions.start_of_last(db, 1, 30)
        sessions.recent(db, 1, None, 6)
    assert "TEMP B-TREE" not in plan_of(full, executed, "from sessions")


def test_the_start_line_reads_only_the_batches_that_failed(full, executed):
    with full.parts.store.reading() as db:
        batches.trouble(db)
    assert "batches_with_errors" in plan_of(full, executed, "from batches")


def test_what_a_session_has_met_is_looked_up_from_its_first_record_on(full, executed):
    session = full.session()
    session.tool("Read", {"file_path": str(full.repo / "cart.py")}, {})
    session.turn()
    assert "(path=? AND record_id>? AND record_id<?)" in plan_of(full, executed, "select 1")
