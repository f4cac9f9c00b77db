"""What 0.3.0 changes in the schema."""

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
