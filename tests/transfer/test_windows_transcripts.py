"""A transcript from Windows gives the same records on any system."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from backtrail.base.place import locate
from backtrail.base.shell import folder_of
from tests.support.memory import Memory
from tests.transfer.test_past_places import import_claude

SAMPLES = Path(__file__).parents[1] / "samples"
TRANSCRIPTS = [
    *("transcripts/session.jsonl", "transcripts/codex.jsonl", "transcripts/opencode.sql"),
    *("gemini/script/tmp", "qwen/script/projects"),
    *("copilot/script/session-state", "copilot/patching/session-state"),
]


def as_on_windows(text, backslash):
    def spelled(path):
        return "C:" + path[0].replace("/", backslash)

    text = text.replace("file:///home/dev/", "file:///C:/home/dev/")
    return re.sub(r"(?<!C:)/home/dev/shop[\w./-]*", spelled, text)


def imported(folder, sample, is_from_windows):
    memory, copy = Memory(folder), folder / "copy" / sample.name
    copy.parent.mkdir()
    (shutil.copytree if sample.is_dir() else shutil.copy)(sample, copy)
    for path in copy.parent.rglob("*.jsonl") if is_from_windows else ():
        path.write_text(as_on_windows(path.read_text(), "\\\\"))
    if sample.suffix == ".sql":
        copy = copy.with_suffix(".db")
        with closing(sqlite3.connect(copy)) as db:
            script = sample.read_text()
            db.executescript(as_on_windows(script, "\\\\") if is_from_windows else script)
    with closing(memory.parts.store):
        assert memory.load(copy).errors == []
        calls = memory.records("tool")
    return [(r.project, r.paths, r.call.folder, [d.path for d in r.call.diffs]) for r in calls]


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_projects_files_and_folders_are_those_of_the_same_work_on_linux(tmp_path, name):
    on_windows = imported(tmp_path / "windows", SAMPLES / name, is_from_windows=True)
    assert on_windows == imported(tmp_path / "linux", SAMPLES / name, is_from_windows=False)
    assert any(project == "shop" and paths for project, paths, *_ in on_windows)


@pytest.mark.parametrize(
    ("folder", "path", "stored"),
    [
        (r"C:\src\till", r"app\round.py", "app/round.py"),
        (r"c:\src\till", r"C:\SRC\Till\app\round.py", "app/round.py"),
        (r"C:\src\till", "/c/src/till/app/round.py", "app/round.py"),
        (r"\\?\C:\src\till", r"C:\src\till\app\round.py", "app/round.py"),
        (r"\\nas\src\till", r"\\?\UNC\nas\src\till\app\round.py", "app/round.py"),
        (r"C:\src\till", r"D:\notes\a.md", "D:/notes/a.md"),
        (r"C:\src\till", r"..\a.md", "C:/src/a.md"),
        ("/src/till", r"odd\name.py", r"odd\name.py"),
    ],
)
def test_every_spelling_of_a_path_is_understood(folder, path, stored):
    assert locate(folder).relative(path, folder) == stored


def test_a_command_may_change_to_a_folder_with_backslashes():
    assert folder_of(r"cd app\web; npm test", r"C:\src\till") == "C:/src/till/app/web"


def test_worktrees_and_exclusions_are_recognised(memory):
    memory.configure(excluded_projects=["secret", r"C:\clients"])
    for folder in (r"src\till\.claude\worktrees\fix", r"src\secret", r"Clients\bank"):
        import_claude(memory, f"C:\\{folder}")
    assert [(r.project, r.paths) for r in memory.records("tool")] == [("till", ["cart.py"])]
