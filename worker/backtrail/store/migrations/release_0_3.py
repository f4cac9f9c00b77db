"""What 0.3.0 changes in the schema."""

import re
from pathlib import Path

from sqlite_utils import Database

from backtrail.store.migrations.release_0_2 import migrations as migrations


@migrations()
def m023_accounts(db: Database) -> None:
    db.execute("alter table sessions add column account text")
    sql = """select session_id, path from transcripts join sessions s on s.id = session_id
        where agent = 'claude-code'"""
    for session_id, path in db.execute(sql).fetchall():
        folder = path.replace("\\", "/").rpartition("/projects/")[0]
        if folder and Path(folder) != Path.home() / ".claude":
            db.execute("update sessions set account = ? where id = ?", [folder, session_id])
    # 0.2.0 kept private words only in its memory. They are learned again from each transcript.
    db.execute("update transcripts set cursor = 'null'")


@migrations()
def m024_typed_fields(db: Database) -> None:
    db.executescript("""
        alter table records add column details text;  -- JSON; see model.Details
        create index records_with_triggers on records (project_id, change)
            where json_extract(details, '$.lesson.when') is not null;
        drop table failures;  -- It held hashes of errors, for hints that are gone.
    """)


@migrations()
def m025_retire_guessed_lessons(db: Database) -> None:
    """0.2.0 guessed at what the user wanted, and at cures. Only its counted commands still hold."""
    guessed = """kind = 'lesson' and made_by = 'rules' and topic not like 'command:%'
        and standing != 'rejected' and not pinned"""
    is_an_order = "topic like 'order:%'"  # It called each of these the user's, unasked.
    # Confirming a lesson changed it without storing it anew, so it is out of order with the rest.
    is_confirmed = """superseded_by is null and stored_at < coalesce((select stored_at
        from records o where o.change < records.change order by o.change desc limit 1), 0)"""
    is_edited = "superseded_by in (select id from records where kind = 'note')"
    rows = db.execute(f"""select id, topic, {is_an_order} from records where {guessed}
        and (origin != 'user' or {is_an_order} and not ({is_confirmed}))
        and not coalesce({is_edited}, false)""")
    for record_id, topic, may_be_quoted in rows.fetchall():
        db.execute("update counters set value = value + 1 where name = 'change'")
        sql = """update records set standing = 'retired', topic = null,
            change = (select value from counters where name = 'change') where id = ?"""
        db.execute(sql, [record_id])
        if may_be_quoted:
            db.execute("insert or ignore into stale_topics values (?)", [topic])
    db.executescript("""
        insert or ignore into stale_topics select topic from evidence
            where topic like 'thread:%' or topic like 'command:%';
        -- Pitfalls are counted afresh, and `learn` offers to read whole exchanges.
        update turns set is_studied = 0, reading = iif(reading = 3, 0, reading);
    """)


@migrations()
def m026_programs_prompts(db: Database) -> None:
    """0.2.0 took task notices, skills and other plugins' directives for the user's own words."""
    by_a_program = re.compile(
        r"(?s)\s*(?:(?><([a-z]+[-_][a-z_-]+)[ >].*?</\1>\s*)*\[[A-Z]{2,}[ _][A-Z]{2,}\b"
        r"|Base directory for this skill:"
        r'|\{[^\n]*"(?:tool_use_id|task_type)":[^\n]*\}\s*\Z)'
    )
    sql = "select id, text from records where kind = 'prompt' and origin = 'user' and role is null"
    for record_id in [i for i, text in db.execute(sql) if by_a_program.match(text)]:
        db.execute("update counters set value = value + 1 where name = 'change'")
        sql = """update records set origin = 'agent',
            change = (select value from counters where name = 'change') where id = ?"""
        db.execute(sql, [record_id])


@migrations()
def m027_agreed_price(db: Database) -> None:
    """What the user agrees to pay for `learn` is kept apart from the daily budget."""
    db.executescript("""
        alter table model_calls add column was_agreed integer not null default 0;
        insert into counters values ('agreed_tokens', 0);
    """)


@migrations()
def m028_sessions_in_several_projects(db: Database) -> None:
    """A turn can move to the project of its files. `opened_in` is where its session began."""
    db.executescript("""
        alter table sessions add column opened_in text;
        create index sessions_opened_elsewhere on sessions (opened_in, seen_at)
            where opened_in is not null;
        create trigger project_sizes_update after update of project_id on records
        when old.project_id is not new.project_id begin
            update project_sizes set records = records - 1 where id = coalesce(old.project_id, 0);
            insert into project_sizes values (coalesce(new.project_id, 0), 1)
                on conflict (id) do update set records = records + 1;
        end;
    """)
