"""What 0.2.0 changed in the schema. None of this ever changes."""

import json
import re

from sqlite_utils import Database

from backtrail.store.migrations.calls_of_0_1 import call_in
from backtrail.store.migrations.release_0_1 import migrations as migrations

_FROM_THE_CLIENT = re.compile(
    r"\s*(?:<(?:(?:task|agent)-notification>|bash-|local-command-|command-name>|system-reminder>"
    r"|tick>|<?autonomous-loop|environment_context>|user_instructions>|turn_aborted>|hook_prompt"
    r"|subagent_notification>|user_shell_command>|scheduled-task|fork-boilerplate>)"
    r"|\[(?:Request interrupted|SYSTEM NOTIFICATION|SCHEDULED TASK)|Implement the following plan:"
    r"|Stop hook feedback:|Operation stopped by hook:|# AGENTS.md instructions for )"
)
_FROM_OUTSIDE = re.compile(
    r"(?s)\s*(?:<(?:(?:cross-session|teammate|agent)-message|coordinator-task|channel )"
    r"|(?:Another Claude|A peer) session sent a message|Activity was observed in the bound"
    r"|<(?!pasted_|user)([a-z]+[-_][a-z_-]+)[ >].*</\1>\s*\Z)"
)


@migrations()
def m010_calls(db: Database) -> None:
    db.execute("alter table records add column call text")  # JSON; see Call.pack
    db.execute("insert into counters select 'last_turn_of_0_1', coalesce(max(id), 0) from turns")
    sql = """select id, text, tool, failed, agent from records
        where +kind = 'tool' and id > ? order by id limit 1000"""
    last = 0
    while rows := db.execute(sql, [last]).fetchall():
        calls = [(json.dumps(call_in(*fields).pack()), record_id) for record_id, *fields in rows]
        db.conn.executemany("update records set call = ? where id = ?", calls)
        last = rows[-1][0]


@migrations()
def m011_plain_names(db: Database) -> None:
    db.executescript("""
        alter table shelves rename to project_sizes;
        alter table embeddings rename column shelf to project_id;
        alter table hidden rename column lot to request;
    """)


@migrations()
def m012_roles(db: Database) -> None:
    db.execute("alter table records add column role text")  # see event.Role


@migrations()
def m013_transcripts(db: Database) -> None:
    db.executescript("""
        -- See store/transcripts.py.
        create table transcripts (
            session_id integer not null references sessions on delete cascade,
            path text not null,
            folder text not null,
            due_at real,  -- the time of the event after which it is to be read
            awaited text,
            read_for real not null default 0,  -- the session's seen_at, at the last reading
            cursor text not null default 'null',  -- JSON
            failures integer not null default 0,  -- in a row
            error text,
            primary key (session_id, path)
        );
        create index due_transcripts on transcripts (session_id) where due_at is not null;
        create index failing_transcripts on transcripts (read_for) where failures > 1;
        create table admitted_turns (
            session_id integer not null references sessions on delete cascade,
            key text not null,
            prompt_uid text,
            primary key (session_id, key)
        ) without rowid;
    """)


@migrations()
def m014_speakers(db: Database) -> None:
    """0.1.0 took a declined call for the agent's failure, and most prompts for the user's."""
    is_declined = "failed and json_extract(call, '$.outcome') = 'declined'"
    db.execute(f"""update records set failed = 0, title = replace(title, 'Failed: ', 'Declined: ')
        where {is_declined}""")
    prompts = db.execute("select id, text from records where kind = 'prompt' and origin = 'user'")
    for record_id, text in prompts.fetchall():
        origin = "outside" if _FROM_OUTSIDE.match(text) else "user"
        origin = "agent" if _FROM_THE_CLIENT.match(text) else origin
        db.execute("update records set origin = ? where id = ?", [origin, record_id])


@migrations()
def m015_hints(db: Database) -> None:
    db.execute("""create table wrong_hints (
        record_id integer primary key references records on delete cascade
    )""")
    db.execute("""create index notes_and_decisions on records (project_id, at)
        where kind = 'note' or type = 'decision'""")


@migrations()
def m016_failures_by_diagnostic(db: Database) -> None:
    """It filled the table again, which m024 drops."""
    db.execute("delete from failures")


@migrations()
def m017_lessons_and_threads(db: Database) -> None:
    def mark_stale(row: str) -> str:
        return f"begin insert or ignore into stale_topics values ({row}.topic); end"

    study_again = """when new.kind = 'summary'
        begin update turns set is_studied = 0 where id = new.turn_id; end"""
    db.executescript(f"""
        alter table records add column standing text;
        alter table records add column topic text;
        alter table records add column sessions integer;
        alter table records add column happened_at real;
        create index records_by_topic on records (topic) where topic is not null;
        create index records_with_standing on records (project_id, standing, at)
            where standing is not null and superseded_by is null;
        create index threads_by_branch on records (project_id, branch, at) where kind = 'thread';
        alter table proposals add column standing text;

        -- See store/evidence.py.
        create table evidence (
            topic text not null,
            record_id integer not null references records on delete cascade,
            primary key (topic, record_id)
        ) without rowid;
        create index evidence_by_record on evidence (record_id);
        create table stale_topics (topic text primary key) without rowid;
        create trigger evidence_insert after insert on evidence {mark_stale("new")};
        create trigger evidence_delete after delete on evidence {mark_stale("old")};
        create trigger topics_delete after delete on records when old.topic is not null
            {mark_stale("old")};

        alter table turns add column is_studied integer not null default 0;
        alter table turns add column reading integer not null default 0;  -- see studies.Reading
        create index unstudied_turns on turns (seen_at) where not is_studied and state = 'batched';
        create index unread_turns on turns (seen_at) where reading in (1, 2);
        create trigger summaries_insert after insert on records {study_again};
        create trigger summaries_update after update of change on records {study_again};
    """)


@migrations()
def m018_dates_and_marked_words(db: Database) -> None:
    """It also indexed words with combining marks, which store/reindexing.py now does."""
    db.execute("create index notes_by_date on records (happened_at) where happened_at is not null")


@migrations()
def m019_imported_files(db: Database) -> None:
    db.executescript("""
        -- See store/imported_files.py.
        create table imported_files (
            stamp text not null unique,
            session_id integer primary key references sessions on delete cascade,
            skipped text not null  -- JSON
        );
        create trigger imported_files_delete after delete on records
        when old.kind in ('prompt', 'reply', 'tool')
        begin delete from imported_files where session_id = old.session_id; end;
    """)


@migrations()
def m020_projects_and_kinds_as_words(db: Database) -> None:
    def indexed(row: str) -> str:
        """See store/full_text.py."""
        mark = f"char(32, 0xe000) || coalesce({row}.project_id, 0)"
        marks = f"{mark} || {mark} || {row}.kind || coalesce({mark} || {row}.type, '')"
        return f"{row}.id, {row}.title, {row}.text, {row}.terms || {marks}"

    add = f"insert into records_fts (rowid, title, text, terms) values ({indexed('new')});"
    remove = f"""insert into records_fts (records_fts, rowid, title, text, terms)
        values ('delete', {indexed("old")});"""
    db.executescript(f"""
        drop trigger records_fts_insert;
        drop trigger records_fts_delete;
        drop trigger records_fts_update;
        drop table records_fts;
        create view searched_records (id, title, text, terms) as
            select {indexed("records")} from records;
        create virtual table records_fts using fts5 (
            title, text, terms, content = searched_records, content_rowid = id,
            tokenize = 'porter unicode61 remove_diacritics 2'
        );
        insert into records_fts (records_fts) values ('rebuild');
        create trigger records_fts_insert after insert on records begin {add} end;
        create trigger records_fts_delete after delete on records begin {remove} end;
        create trigger records_fts_update
        after update of title, text, terms, project_id, kind, type on records
        begin {remove} {add} end;
    """)


@migrations()
def m021_indexes_for_large_stores(db: Database) -> None:
    db.executescript("""
        create index sessions_by_start on sessions (project_id, started_at);
        create index sessions_by_last_event on sessions (project_id, seen_at);
        create index batches_with_errors on batches (state) where error is not null;
        drop index record_files_by_path;
        create index record_files_by_path on record_files (path, record_id);
        create index knowledge on records (id) where kind in ('note', 'lesson')
            or type in ('decision', 'preference', 'procedure', 'pitfall')
            or type in ('bugfix', 'discovery') and made_by is not 'rules';
    """)


@migrations()
def m022_words_told(db: Database) -> None:
    db.execute("alter table injections add column text text")
