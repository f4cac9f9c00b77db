"""Checks of the machine and the installation. They need no worker."""

import importlib.util
import os
import platform
import shutil
from dataclasses import replace
from pathlib import Path

from backtrail.base.finding import Finding, passed
from backtrail.base.git import GitFailed, ask
from backtrail.base.home import Home
from backtrail.base.place import locate
from backtrail.base.rendezvous import version_at
from backtrail.base.system import IS_WINDOWS
from backtrail.base.text import count
from backtrail.clock import Clock
from backtrail.hosts.claude_code.client import enabled_plugins
from backtrail.hosts.installer import Installation
from backtrail.hosts.registry import HOSTS
from backtrail.launch import environment as environments
from backtrail.memory.database_file import DatabaseFile
from backtrail.privacy.redact import redact
from backtrail.settings import SettingsFile

LOW_DISK, NO_DISK = 1_000_000_000, 50_000_000
LIBRARIES = ("starlette", "uvicorn", "mcp", "anthropic", "jinja2")


def environment(home: Home) -> Finding:
    if not environments.is_complete():
        rest = environments.progress() or "they are installed when first needed"
        return passed(
            f"Python {platform.python_version()}, as yet without the libraries for models: {rest}."
        )
    if lacking := [name for name in LIBRARIES if not importlib.util.find_spec(name)]:
        remedy = f"Delete {environments.folder()}; the next command builds it again."
        return Finding("FAIL", f"The environment lacks {', '.join(lacking)}.", remedy)
    return passed(f"Python {platform.python_version()}, with its libraries.")


def git(home: Home) -> Finding:
    """Check that git answers in the current folder, and in every checkout that is on record."""
    if not shutil.which("git"):
        return Finding("WARN", "Without git, clones and renames are not followed.", "Install git.")
    recorded = DatabaseFile(home, Clock()).recorded_folders()
    places = map(locate, filter(os.path.isdir, [os.getcwd(), *recorded]))
    tops = dict.fromkeys(top for p in places if p.in_git for top in (p.root, p.worktree))
    failures = []
    for top in tops:
        try:
            ask(top, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
        except GitFailed as error:
            failures.append(f"In {top}, {redact(str(error))}")
    if not failures:
        return passed(f"It answers in {count(len(tops), 'checkout')}.")
    detail = f"It fails in {count(len(failures), 'checkout')}, where freshness may be unknown."
    return Finding("WARN", detail, "\n".join(failures))


def plugin(home: Home) -> Finding:
    if findings := [one.finding for one in installations(home)]:
        findings.sort(key=lambda finding: ("FAIL", "WARN", "PASS").index(finding.status))
        details, remedies = zip(*((one.detail, one.remedy) for one in findings), strict=True)
        return replace(
            findings[0], detail=" ".join(details), remedy=" ".join(filter(None, remedies))
        )
    remedy = f"Run {home.command('install')}."
    return Finding(
        "WARN", "Backtrail is not installed in any agent, so nothing is recorded.", remedy
    )


def versions(home: Home) -> Finding:
    copies, worker = [one for one in installations(home) if one.version], home.worker()
    others = [
        *(("the plugin", one.version) for one in copies),
        ("the worker", worker and worker.version),
    ]
    if differing := [f"{name} is {v}" for name, v in others if v and v != version_at()]:
        ways = ", ".join([*(one.how_to_update for one in copies), "git pull or pip"])
        detail = f"This command is {version_at()}, but {' and '.join(differing)}."
        return Finding("WARN", detail, f"Update the older: {ways}.")
    return passed(version_at())


def file_modes(home: Home) -> Finding:
    if IS_WINDOWS:  # its files have no modes
        if home.path.is_relative_to(Path.home()):
            return passed(f"{home.path} inherits the permissions of your own folder.")
        detail = f"{home.path} is outside your own folder, so others may be able to read it."
        return Finding("WARN", detail, "Check who is let in, with `icacls`.")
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
    return passed("The settings are valid.")


def disk(home: Home) -> Finding:
    free = shutil.disk_usage(home.path).free
    detail, remedy = f"{free / 1e9:.2f} GB is free.", f"Make room on the disk of {home.path}."
    if free < NO_DISK:
        return Finding("FAIL", detail, remedy)
    return Finding("WARN", detail, remedy) if free < LOW_DISK else passed(detail)


def claude_mem(home: Home) -> Finding:
    if names := [name for name in enabled_plugins(os.environ) if name.startswith("claude-mem@")]:
        remedy = (
            f"Run {home.command('import claude-mem')}, then `claude plugin disable {names[0]}`."
        )
        return Finding(
            "WARN", "It runs too, so every turn is summarised and recalled twice.", remedy
        )
    return passed("It is not enabled, so nothing is recorded twice.")


def installations(home: Home) -> list[Installation]:
    return list(filter(None, (host.installer.installation(home) for host in HOSTS.values())))


BEFORE_THE_WORKER = [environment, plugin, file_modes, settings, disk, claude_mem]
