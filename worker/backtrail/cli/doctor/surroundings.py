"""Checks of the machine and the installation. They need no worker."""

import importlib.util
import os
import platform
import shutil
from contextlib import closing
from pathlib import Path

from backtrail.cli.agents import claude_code, codex
from backtrail.cli.doctor.finding import Finding, passed
from backtrail.edge.adapters.payload import mapping
from backtrail.edge.claude_client import find_claude, missing_rules, settings_file
from backtrail.edge.errors import BacktrailError
from backtrail.edge.git import GitFailed, ask
from backtrail.edge.home import Home, read_state
from backtrail.edge.place import locate
from backtrail.edge.rendezvous import version_at
from backtrail.edge.setup import environment as environments
from backtrail.edge.text import count
from backtrail.settings import SettingsFile
from backtrail.store import projects
from backtrail.store.opening import open_store

LOW_DISK, NO_DISK = 1_000_000_000, 50_000_000
LIBRARIES = ("starlette", "uvicorn", "mcp", "anthropic", "chromadb", "fastembed", "jinja2")


def environment(home: Home) -> Finding:
    if lacking := [name for name in LIBRARIES if not importlib.util.find_spec(name)]:
        remedy = f"Delete {environments.folder()}; the next command builds it again."
        return Finding("FAIL", f"The environment lacks {', '.join(lacking)}.", remedy)
    return passed(f"Python {platform.python_version()}, with every library.")


def git(home: Home) -> Finding:
    """In the current folder, and in every checkout that is on record."""
    if not shutil.which("git"):
        return Finding("WARN", "Without git, clones and renames are not followed.", "Install git.")
    places = map(locate, filter(os.path.isdir, [os.getcwd(), *_recorded_folders(home)]))
    tops = dict.fromkeys(top for p in places if p.in_git for top in (p.root, p.worktree))
    failures = []
    for top in tops:
        try:
            ask(top, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
        except GitFailed as error:
            failures.append(f"In {top}, {error}")
    if not failures:
        return passed(f"It answers in {count(len(tops), 'checkout')}.")
    detail = f"It fails in {count(len(failures), 'checkout')}, where freshness may be unknown."
    return Finding("WARN", detail, "\n".join(failures))


def _recorded_folders(home: Home) -> list[str]:
    if not home.database.exists():
        return []
    try:
        with closing(open_store(home)) as store, store.reading() as db:
            return [checkout.root for checkout in projects.checkouts(db)]
    except BacktrailError:
        return []  # the check of the database says why


def plugin(home: Home) -> Finding:
    install = f"Run {home.command('install')}."
    found = claude_code.listing() if find_claude() else None
    if not found and codex.is_installed():
        return passed("The hooks are in Codex. They run only once you trust them there.")
    if not found:
        return Finding(
            "WARN", "It is in neither Claude Code nor Codex, so nothing is recorded.", install
        )
    if not found.get("enabled"):
        return Finding("FAIL", "The plugin is disabled.", install)
    if found.get("errors"):
        return Finding("FAIL", f"Claude Code says: {found['errors']}", f"Uninstall it. {install}")
    if claude_code.read_settings().get("disableAllHooks"):
        remedy = f"Remove disableAllHooks from {settings_file(os.environ)}."
        return Finding("FAIL", "Claude Code runs no hooks.", remedy)
    if missing_rules(os.environ):
        return Finding("WARN", "Claude must ask before each search.", install)
    return passed("The plugin is enabled, and its read tools are allowed.")


def versions(home: Home) -> Finding:
    found, worker = claude_code.listing() if find_claude() else None, home.worker()
    others = {"the plugin": found and found.get("version"), "the worker": worker and worker.version}
    if differing := [f"{name} is {v}" for name, v in others.items() if v and v != version_at()]:
        remedy = f"Update the older: `claude plugin update {claude_code.PLUGIN}`, git pull or pip."
        return Finding(
            "WARN", f"This command is {version_at()}, but {' and '.join(differing)}.", remedy
        )
    return passed(version_at())


def file_modes(home: Home) -> Finding:
    paths = [home.path, *home.path.glob("*"), *home.spool.glob("*"), *home.logs.glob("*")]
    loose = [path for path in paths if path.exists() and path.stat().st_mode & 0o077]
    if not loose:
        return passed(f"Only you can read {home.path}.")

    def tighten() -> None:
        for path in loose:
            path.chmod(path.stat().st_mode & 0o700)

    detail, remedy = f"The mode of {loose[0]} lets others in.", f"Run `chmod -R go= {home.path}`."
    return Finding("FAIL" if home.path in loose else "WARN", detail, remedy, tighten)


def settings(home: Home) -> Finding:
    if problems := SettingsFile(home).load().problems:
        return Finding("FAIL", " ".join(problems), f"Edit {home.settings}.")
    return passed("They are valid.")


def disk(home: Home) -> Finding:
    free = shutil.disk_usage(home.path).free
    detail, remedy = f"{free / 1e9:.2f} GB is free.", f"Make room on the disk of {home.path}."
    if free < NO_DISK:
        return Finding("FAIL", detail, remedy)
    return Finding("WARN", detail, remedy) if free < LOW_DISK else passed(detail)


def claude_mem(home: Home) -> Finding:
    enabled = mapping(read_state(settings_file(os.environ)).get("enabledPlugins"))
    if names := [
        name for name, is_on in enabled.items() if is_on and name.startswith("claude-mem@")
    ]:
        remedy = (
            f"Run {home.command('import claude-mem')}, then `claude plugin disable {names[0]}`."
        )
        return Finding(
            "WARN", "It runs too, so every turn is summarised and recalled twice.", remedy
        )
    return passed("It is not running beside us.")


def plugin_root() -> Path | None:
    """Where Claude Code runs our hooks from."""
    found = claude_code.listing() if find_claude() else None
    return Path(found["installPath"]) if found and found.get("installPath") else None
