"""The schema as 0.1.0 released it. None of this ever changes."""

from sqlite_utils import Database, Migrations

migrations = Migrations("backtrail")


@migrations()
def m001_projects_and_sessions(db: Database) -> None:
    db.executescript("""
        create table projects (
            id integer primary key autoincrement,
            key text not null unique,  -- random, and never changed; the name may be
            name text not null unique
        );
        -- Every folder in which a project was seen, with what git said there.
        create table checkouts (
            project_id integer not null references projects,
            root text not null,
            first_commit text,
            remotes text not null,  -- JSON list
            seen_at real not null,
            primary key (root, project_id)
        );
        create table sessions (
            id integer primary key autoincrement,
            key text not null,  -- the host's id
            agent text not null,
            project_id integer references projects,
            worktree text,
            headless integer not null default 0,
            client_pid integer,
            started_at real not null,
            seen_at real not null,
            ended_at real,
            end_reason text,
            unique (key, agent, project_id)
        );
        create index sessions_by_worktree on sessions (project_id, worktree, seen_at);
        create table turns (
            id integer primary key autoincrement,
            session_id integer not null references sessions,
            key text,  -- the host's id for the prompt
            state text not null default 'open',  -- open, closed, batched
            seen_at real not null,
            batched_through integer not null default 0  -- a record's id
        );
        create index turns_by_session on turns (session_id);
        create index unbatched_turns on turns (id) where state != 'batched';
    """)


@migrations()
def m002_records(db: Database) -> None:
    db.executescript("""
        -- Times are seconds since 1970. The long columns come last, so that an index of titles
        -- does not read them.
        create table records (
            id integer primary key autoincrement,
            uid text not null unique,
            kind text not null,
            type text,
            project_id integer references projects,
            session_id integer references sessions,
            turn_id integer references turns,
            batch_id integer,
            at real not null,
            utc_offset integer not null,
            superseded_by integer references records,
            superseded_at real,
            stored_at real not null,
            change integer not null,
            tokens integer not null,
            origin text not null,
            author text,
            made_by text,  -- rules or model; null for what is verbatim
            pinned integer not null,
            approved integer not null,
            agent text,
            subagent text,
            tool text,
            failed integer not null,
            branch text,
            "commit" text,
            title text not null,
            facts text not null,  -- JSON list
            concepts text not null,  -- JSON list
            text text not null,
            terms text not null  -- further words to find it by; see terms.py
        );
        create index records_by_time on records (at);
        create index records_by_project on records (project_id, at);
        create index records_by_kind on records (kind, project_id, at);
        create index records_by_turn on records (turn_id);
        create index records_by_successor on records (superseded_by)
            where superseded_by is not null;
        create unique index records_by_change on records (change);

        create table record_files (
            record_id integer not null references records on delete cascade,
            path text not null,
            changed integer not null,
            fingerprint text,  -- git's blob id, at the time
            primary key (record_id, path)
        );
        create index record_files_by_path on record_files (path);
        create table record_sources (
            record_id integer not null references records on delete cascade,
            source_id integer not null references records on delete cascade,
            primary key (record_id, source_id)
        ) without rowid;
        create index record_sources_by_source on record_sources (source_id);

        -- A record that was forgotten: no content, but no replay or import brings it back.
        create table tombstones (uid text primary key, at real not null) without rowid;
        create table counters (name text primary key, value integer not null) without rowid;
        insert into counters values ('change', 0);

        create virtual table records_fts using fts5 (
            title, text, terms, content = records, content_rowid = id,
            tokenize = 'porter unicode61 remove_diacritics 2'
        );
        create trigger records_fts_insert after insert on records begin
            insert into records_fts (rowid, title, text, terms)
            values (new.id, new.title, new.text, new.terms);
        end;
        create trigger records_fts_delete after delete on records begin
            insert into records_fts (records_fts, rowid, title, text, terms)
            values ('delete', old.id, old.title, old.text, old.terms);
        end;
        create trigger records_fts_update after update of title, text, terms on records begin
            insert into records_fts (records_fts, rowid, title, text, terms)
            values ('delete', old.id, old.title, old.text, old.terms);
            insert into records_fts (rowid, title, text, terms)
            values (new.id, new.title, new.text, new.terms);
        end;
    """)


@migrations()
def m003_work_and_accounts(db: Database) -> None:
    db.executescript("""
        -- The queue: a turn's verbatim records from first_id to last_id. See batches.State.
        create table batches (
            id integer primary key autoincrement,
            turn_id integer not null references turns,
            first_id integer not null,
            last_id integer not null,
            at real not null,
            state text not null default 'queued',
            attempts integer not null default 0,
            due_at real not null default 0,
            error text
        );
        create index batches_by_state on batches (state, at);
        create index batches_by_turn on batches (turn_id);
        create table model_calls (
            id integer primary key,
            day text not null,  -- in local time, which is what the budget goes by
            at real not null,
            provider text not null,
            catching_up integer not null,
            input_tokens integer not null,
            output_tokens integer not null
        );
        create index model_calls_by_day on model_calls (day);
        -- What was put into an agent's context unasked.
        create table injections (
            id integer primary key,
            session_id integer not null references sessions,
            at real not null,
            reason text not null,
            tokens integer not null,
            record_ids text not null  -- JSON list
        );
        create index injections_by_session on injections (session_id);
    """)


@migrations()
def m004_search(db: Database) -> None:
    db.executescript("""
        -- One row for each record that is found by meaning. See embeddings.py.
        create table embeddings (
            record_id integer primary key references records on delete cascade,
            shelf integer not null,  -- its project's id, or 0
            at real not null,
            change integer not null,
            generation integer not null default 0,  -- of the index that holds it
            model text,
            vector blob  -- 16-bit floats
        );
        create index embeddings_by_generation on embeddings (generation, at);
        create index failed_embeddings on embeddings (generation) where vector is null;
        insert into counters values ('generation', 1);
        insert into embeddings (record_id, shelf, at, change)
            select id, coalesce(project_id, 0), at, change from records where kind != 'tool';
        create trigger embeddings_insert after insert on records when new.kind != 'tool' begin
            insert into embeddings (record_id, shelf, at, change)
            values (new.id, coalesce(new.project_id, 0), new.at, new.change);
        end;
        create trigger embeddings_update after update of title, text, project_id on records
        when new.kind != 'tool' begin
            insert or replace into embeddings (record_id, shelf, at, change)
            values (new.id, coalesce(new.project_id, 0), new.at, new.change);
        end;

        -- How rare a word is depends on the project's size, which is too slow to count each time.
        create table shelves (id integer primary key, records integer not null);
        insert into shelves select coalesce(project_id, 0), count(*) from records group by 1;
        create trigger shelves_insert after insert on records begin
            insert into shelves values (coalesce(new.project_id, 0), 1)
            on conflict (id) do update set records = records + 1;
        end;
        create trigger shelves_delete after delete on records begin
            update shelves set records = records - 1 where id = coalesce(old.project_id, 0);
        end;
        create index records_by_session on records (session_id, at);
    """)


@migrations()
def m005_hints_and_digests(db: Database) -> None:
    def mark_stale(row: str) -> str:
        return f"""when {row}.kind in ('summary', 'observation') and {row}.project_id is not null
        begin
            insert into digests (project_id, level, start)
            values ({row}.project_id, 0, date({row}.at + {row}.utc_offset, 'unixepoch'))
            on conflict do update set stale = 1;
        end"""

    db.executescript(f"""
        alter table sessions add column compacted_at real not null default 0;
        alter table injections add column subagent text;
        create table uses (
            session_id integer not null references sessions,
            record_id integer not null references records on delete cascade,
            how text not null,  -- fetched or cited
            at real not null,
            primary key (session_id, record_id, how)
        ) without rowid;
        create index uses_by_record on uses (record_id);
        -- The errors of failed commands, as hashes. See distill/errors.py.
        create table failures (
            message text not null,
            record_id integer not null references records on delete cascade,
            site text not null,
            primary key (message, record_id, site)
        ) without rowid;
        create index failures_by_record on failures (record_id);
        create index pinned_records on records (at) where pinned;

        create table digests (
            project_id integer not null references projects,
            level integer not null,  -- 0 for a day, 1 for a week, 2 for a month
            start text not null,
            record_id integer references records on delete set null,
            stale integer not null default 1,
            wants_model integer not null default 0,
            primary key (project_id, level, start)
        );
        create index stale_digests on digests (level, start) where stale;
        create index digests_for_the_model on digests (level, start) where wants_model;
        create index digests_by_record on digests (record_id);
        insert into digests (project_id, level, start)
            select distinct project_id, 0, date(at + utc_offset, 'unixepoch') from records
            where kind in ('summary', 'observation') and project_id is not null;
        create trigger digests_insert after insert on records {mark_stale("new")};
        create trigger digests_delete after delete on records {mark_stale("old")};
        create trigger digests_leave after update of change on records {mark_stale("old")};
        create trigger digests_enter after update of change on records {mark_stale("new")};
    """)


@migrations()
def m006_curation(db: Database) -> None:
    db.executescript("""
        alter table record_files add column sighting text;  -- see repo/sightings.py
        create table record_links (
            record_id integer not null references records on delete cascade,
            target_uid text not null,
            primary key (record_id, target_uid)
        ) without rowid;
        create index record_links_by_target on record_links (target_uid);
        -- What a record will do once a person approves it: be pinned, or supersede its target.
        create table proposals (
            record_id integer not null references records on delete cascade,
            target_id integer references records on delete cascade
        );
        create index proposals_by_record on proposals (record_id);
        create index proposals_by_target on proposals (target_id);
        create index unapproved_records on records (at) where not approved;
        -- What an agent forgot. The rows wait here, where no query sees them, for an undo.
        create table hidden (
            id integer primary key,  -- the record's
            lot integer not null,  -- those of one request
            at real not null,
            was_named integer not null,  -- or else it was only made from one that was
            rows text not null  -- JSON, by table
        );
        alter table tombstones add column has_expired integer not null default 0;
        insert into counters values ('removal', 0), ('unscrubbed', 0), ('merged_through', 0);
    """)


@migrations()
def m007_imports(db: Database) -> None:
    db.executescript("""
        -- 1 if it was imported, and so is for the rules alone; 2 if a model was asked for.
        alter table batches add column imported integer not null default 0;
        create index turns_by_key on turns (key);  -- a fork repeats its parent's turns
    """)


@migrations()
def m008_sync(db: Database) -> None:
    db.executescript("""
        -- See sharing.Share and sharing.Copy.
        create table shares (
            key text primary key,  -- the project's, on the hub
            project_id integer references projects on delete set null,
            hub text not null,  -- its address, without a password
            pulled integer not null,
            pushed integer not null,
            last_uid text,
            last_position integer not null,
            synced_at real
        );
        create table copies (
            uid text not null,
            share text not null references shares on delete cascade,
            is_own integer not null,
            position integer not null,
            digest text not null,
            change integer not null,
            is_removed integer not null,  -- here, and the hub may not know yet
            primary key (uid, share)
        ) without rowid;
        create index removed_copies on copies (share) where is_removed and is_own;
        create trigger copies_delete after delete on records begin
            update copies set is_removed = 1 where uid = old.uid;
        end;

        -- These hold no content, and outlast their records. See sync/versions.py.
        create table replacements (
            old text not null,
            new text not null,
            author text not null,  -- empty for this user
            at real not null,
            change integer not null,  -- 0 if it came from the hub
            primary key (old, new, author)
        ) without rowid;
        create index replacements_by_new on replacements (new);
        create index replacements_by_change on replacements (change);
        insert into replacements select old.uid, new.uid, '', old.superseded_at, old.change
            from records old join records new on new.id = old.superseded_by;
        create table requests (old text, new text, primary key (old, new)) without rowid;
        create index records_by_author on records (author, at) where author is not null;
    """)


@migrations()
def m009_former_names(db: Database) -> None:
    db.executescript("""
        -- An imported note's uid holds the name that its project had then.
        create table former_names (
            project_id integer not null references projects on delete cascade,
            name text not null
        );
    """)
