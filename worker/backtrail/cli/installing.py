"""The commands that put Backtrail into an agent, and take it out."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from backtrail.base.errors import BacktrailError
from backtrail.base.files import read_state
from backtrail.base.home import Home, cache_folder
from backtrail.base.system import IS_WINDOWS
from backtrail.base.system.locks import locked
from backtrail.cli.common import emit, only_a_person
from backtrail.cli.confirmation import agreed, has_yes
from backtrail.cli.setup import guide, link_on_the_path
from backtrail.edge.billing import cost_notice
from backtrail.hosts import mcp_clients
from backtrail.hosts.host import Host
from backtrail.hosts.installer import Dialogue
from backtrail.hosts.registry import DEFAULT, HOSTS
from backtrail.launch import client, environment, release

commands = typer.Typer()


@commands.command()
def install(
    context: typer.Context,
    agent: Annotated[
        str | None,
        typer.Option(help=f"{', '.join(HOSTS | mcp_clients.clients())}. Default: those found."),
    ] = None,
) -> None:
    """Add Backtrail to your agents, and go through the first run, as `setup` does."""
    home, yes, can_ask = Home().create(), has_yes(context), sys.stdin.isatty()
    dialogue = Dialogue(emit, lambda question: yes or (can_ask and typer.confirm(question, True)))
    release.newest(home)
    environment.ensure(home)  # Otherwise the first hook builds one, even beside a wheel's own.
    release.plugin_folder(home)  # The launchers fall back on this copy.
    home.uninstalled.unlink(missing_ok=True)
    installed, failures = [], []
    for name in [_proper_name(agent)] if agent else _chosen(home, dialogue):
        try:
            _install_in(name, home, dialogue)
            installed.append(name)
        except BacktrailError as error:  # one agent's broken file keeps us out of no other
            failures.append(str(error))
    if any(name in HOSTS for name in installed):
        notice = cost_notice(home, read_state(home.settings))
        emit(f"{notice[0].upper()}{notice[1:]}.")
        guide(home, yes)
    if failures:
        raise BacktrailError("\n".join(failures))


def _proper_name(given: str) -> str:
    name = "-".join(given.lower().split())
    return mcp_clients.ALIASES.get(name, name)


def _chosen(home: Home, dialogue: Dialogue) -> Iterator[str]:
    """Yield Claude Code, and each other agent on this machine to which the user agrees."""
    found = {name: host.title for name, host in HOSTS.items() if host.installer.is_present()}
    for name, known in mcp_clients.clients().items():
        if known.is_present():
            found[name] = name
    for name, title in (found or {DEFAULT.name: DEFAULT.title}).items():
        if name in HOSTS and not _is_supported(HOSTS[name]):
            emit(f"{title} is left out: on Windows, Backtrail captures only from {DEFAULT.title}.")
        elif name == DEFAULT.name or dialogue.agrees(f"Add Backtrail to {title}?"):
            yield name
        else:
            emit(f"To add it to {title}: {home.command(f'install --agent {name}')}")


def _is_supported(host: Host) -> bool:
    """On Windows only Claude Code is supported, since the others' hooks run a shell script."""
    return host is DEFAULT or not IS_WINDOWS


def _install_in(agent: str, home: Home, dialogue: Dialogue) -> None:
    if host := HOSTS.get(agent):
        if not _is_supported(host):
            raise BacktrailError(
                f"On Windows, Backtrail captures only from {DEFAULT.title}. {host.title} can have "
                f"the MCP tools: give it the server {home.command('mcp')}."
            )
        host.installer.install(home, dialogue)
    elif known := mcp_clients.clients().get(agent):
        known.install(home)
        emit(f"The MCP tools are in {known.path}. Restart {agent} to use them.")
        if successor := mcp_clients.SUCCESSORS.get(agent):
            _install_in(successor, home, dialogue)
    else:
        emit(f"Backtrail knows no agent {agent!r}. If it speaks MCP, give it this server:")
        emit({"mcpServers": {mcp_clients.SERVER: mcp_clients.McpConfig(Path()).entry(home)}})


@commands.command()
def uninstall(
    context: typer.Context,
    purge: Annotated[bool, typer.Option("--purge", help="Delete the memories too.")] = False,
) -> None:
    """Remove Backtrail from every agent, and stop the worker. The memories stay."""
    home, failures = Home(), []
    if purge:
        only_a_person("delete the memories")
    also = f", and delete every memory in {home.path} for good" if purge else ""
    if not agreed(context, f"Remove Backtrail from every agent{also}?"):
        raise typer.Abort
    home.create().uninstalled.touch()
    with locked(home.starting):  # a worker that is on its way up is stopped too
        client.stop_worker(home)
    removals = [host.installer.uninstall for host in HOSTS.values()]
    for remove in (*removals, *(known.uninstall for known in mcp_clients.clients().values())):
        try:
            remove()
        except BacktrailError as error:  # one agent's broken file keeps us in no other
            failures.append(str(error))
    if link_on_the_path().resolve() == home.launcher.resolve():
        link_on_the_path().unlink()
    if purge:
        _delete_data(home)
    memories = "are deleted" if purge else f"stay in {home.path}"
    if failures:
        rest = f"Fix that and uninstall again; the rest is removed, and the memories {memories}."
        raise BacktrailError("\n".join([*failures, rest]))
    emit(f"Backtrail is removed. Its memories {memories}.")


def _delete_data(home: Home) -> None:
    """Delete our files by name, since the user may keep other things in the same folders."""
    databases = [*home.path.glob(f"{home.database.name}*"), *home.path.glob("damaged-*.db*")]
    files = [
        home.settings,
        home.token,
        home.address,
        home.launcher,
        home.hook_launcher,
        home.backups,
        home.plugin,
        home.spool,
        home.logs,
        home.chroma,
    ]
    # The marker stays, or the hooks of a session that is still open would start us again.
    state = [path for path in home.state.iterdir() if path != home.uninstalled]
    cached = [cache_folder() / name for name in ("environments", "releases", "models")]
    if IS_WINDOWS:  # it deletes no program that is running
        emit(f"Delete {cached.pop(0)} by hand, since this command runs from it.")
    for path in (*databases, *files, *state, *cached):
        _delete(path)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
