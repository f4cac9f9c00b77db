"""Dotfiles at the home folder, Jujutsu, SHA-256, CRLF and reftable."""

import hashlib
import shutil
import subprocess

import pytest

from backtrail.base.place import locate
from backtrail.events import spool
from backtrail.events.event import Envelope
from backtrail.events.pauses import Pauses
from backtrail.hosts.registry import read_hook
from backtrail.transfer.incoming import Tally
from tests.conftest import missing, program
from tests.support.histories import CHANGES, FEATURE, ORIGINAL, History
from tests.support.payloads import git, repository


def name_at(memory, folder):
    return memory.session(folder).start().outcome.project.name


def command(name, *options):
    def run(folder, *arguments):
        line = [path, *options, *map(str, arguments)]
        done = subprocess.run(line, cwd=folder, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    path = program(name)
    return run


@pytest.fixture
def dotfiles(tmp_path, monkeypatch):
    home = repository(tmp_path / "dev")
    monkeypatch.setenv("HOME", str(home))
    for folder in (".config/notes", "notes", "taxes"):
        (home / folder).mkdir(parents=True)
    (home / ".config/notes/init.lua").write_text("vim.o.number = true")
    git(home, "add", ".config")
    return home


def test_plain_folders_under_a_dotfiles_home_are_projects_of_their_own(memory, dotfiles):
    folders = ["notes", "taxes", ".", ".config", ".config/notes"]
    names = [name_at(memory, dotfiles / folder) for folder in folders]
    assert names == ["notes", "taxes", "dev", "dev", "dev"]


def test_what_was_filed_under_a_dotfiles_home_stays_there(memory, dotfiles):
    memory.session(dotfiles).prompt("older work")  # as 0.1.0 filed that of every folder below
    memory.session(dotfiles / "taxes").prompt("newer work")
    assert memory.found("work", project="dev") == ["older work"]


def test_a_pause_of_the_dotfiles_still_covers_the_folders_below(memory, dotfiles):
    Pauses(memory.home).pause(name_at(memory, dotfiles), [str(dotfiles)])
    assert memory.session(dotfiles / "taxes").prompt("walnut").outcome.pause == "dev"


@pytest.fixture(params=["--colocate", "--no-colocate"])
def jj(request, tmp_path):
    run = command("jj", "--config=user.name=Test", "--config=user.email=test@example.com")
    run(tmp_path, "git", "init", request.param, "game")
    (tmp_path / "game" / "src").mkdir()
    (tmp_path / "game" / "src" / "cart.py").write_text(ORIGINAL)
    run(tmp_path / "game", "commit", "-m", "Begin")
    return run


def test_jujutsu_workspaces_share_a_project(memory, tmp_path, jj):
    jj(tmp_path / "game", "workspace", "add", "../second")
    folders = ["second/src", "second", "game", "game/src"]
    assert {name_at(memory, tmp_path / folder) for folder in folders} == {"game"}
    assert name_at(memory, (tmp_path / "game").rename(tmp_path / "moved")) == "game"


def test_freshness_in_a_second_jujutsu_workspace(memory, tmp_path, jj):
    jj(tmp_path / "game", "workspace", "add", "../second")
    memory.repo = tmp_path / "second"
    history = History.__new__(History)
    vars(history).update(
        memory=memory, change=CHANGES["replace"], repo=memory.repo, path="src/cart.py"
    )
    assert history.play("work rename").state == "current"
    assert history.play("delete").state == "gone"


def made_anew(memory, run, *options):
    shutil.rmtree(memory.repo / ".git")
    run(memory.repo, "init", "-q", "-b", "main", *options)


@pytest.fixture(params=["sha256", "eol=crlf", "autocrlf", "committed crlf"])
def history(request, memory):
    if request.param == "sha256":
        made_anew(memory, git, "--object-format=sha256")
    elif request.param == "eol=crlf":
        (memory.repo / ".gitattributes").write_text("* text eol=crlf\n")
    elif request.param == "autocrlf":
        git(memory.repo, "config", "core.autocrlf", "true")

    class WithEndings(History):
        def write(self, text):
            ending = "\n" if request.param == "sha256" else "\r\n"
            (self.repo / self.path).write_text(text, newline=ending)

    return WithEndings(memory, CHANGES["replace"])


def test_an_imported_commit_is_compared_with_the_checkout(memory, history):
    memory.facade.transfers.importer(Tally()).read_git(str(memory.repo))
    (record,) = (r for r in memory.records() if "cart.py" in r.paths)
    assert locate(str(memory.repo)).has("cart.py", record.files[-1].fingerprint)
    history.overhaul()
    assert memory.parts.reader.record(record.id).freshness.state == "changed"


def test_a_fingerprint_of_the_bytes_on_disk_is_still_understood(memory, history):
    memory.session().start()
    content = (memory.repo / "cart.py").read_bytes()
    as_of_0_1_0 = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
    memory.add({"text": "In cents", "files": [{"path": "cart.py", "fingerprint": as_of_0_1_0}]})
    (note,), reader = memory.records(), memory.parts.reader
    assert reader.record(note.id).freshness.state == "current"
    history.overhaul()
    assert reader.record(note.id).freshness.state == "changed"


def test_a_change_by_a_command_is_seen_to_be_reverted(memory, history):
    session = memory.session()
    history.far()
    session.bash("sed -i s/deposit/deposit_paid/ cart.py")
    history.git("checkout", ".")
    (call,) = memory.records("tool")
    assert memory.parts.reader.record(call.id).freshness.state == "reverted"


@pytest.mark.parametrize("history", ["sha256", "eol=crlf", "autocrlf"], indirect=True)
def test_a_fingerprint_is_gits_blob_id(memory, history):
    blob = history.git("rev-parse", "HEAD:cart.py")
    assert locate(str(memory.repo)).fingerprint("cart.py") == blob


@pytest.fixture
def reftable(memory):
    run = command("git", "-c", "user.name=Test", "-c", "user.email=test@example.com")
    try:
        made_anew(memory, run, "--ref-format=reftable")
    except subprocess.CalledProcessError:
        missing("this git has no reftable, which came with 2.45")

    class InReftable(History):
        def git(self, *arguments):
            return run(self.repo, *arguments)

    return InReftable(memory, CHANGES["replace"])


def test_branch_and_commit_are_read_from_a_reftable(memory, reftable):
    first = memory.session().prompt("on main").outcome.record
    reftable.worktree()
    second = memory.session(reftable.repo).prompt("on a branch").outcome.record
    assert (first.branch, second.branch) == ("main", "feature")
    assert first.commit == second.commit == reftable.git("rev-parse", "HEAD")
    assert memory.remember("Tuesdays").branch == "main"


def test_an_unmerged_branch_of_a_reftable_is_named(reftable):
    assert "branch feature" in reftable.play(FEATURE).why


def test_a_spooled_event_gets_no_branch_that_came_later(memory, reftable):
    payload = memory.session().payload("UserPromptSubmit", prompt="late")
    spool.add(memory.home, read_hook(memory.home, Envelope("e1", 1e9, {}), payload))
    memory.parts.intake.drain()
    assert memory.records()[0].branch is None
