"""What `bin/backtrail` runs: it builds the environment on first use, then becomes the CLI."""

from __future__ import annotations

import os
import sys

from backtrail.edge import quick_command


def main() -> None:
    """Each way imports only what it needs."""
    arguments = sys.argv[1:]
    if arguments == ["mcp"]:  # the client gives up on a server that is slow to shake hands
        # http.client loads OpenSSL where it can: 5 MB in each session, for no use.
        sys.modules["ssl"] = None  # type: ignore[assignment]
        from backtrail.edge import relay

        relay.main()
        return
    try:
        if not quick_command.answer(arguments):
            _become_the_cli(arguments)
    except KeyboardInterrupt:
        sys.exit(130)


def _become_the_cli(arguments: list[str]) -> None:
    from backtrail.base.errors import BacktrailError
    from backtrail.base.home import Home
    from backtrail.base.system.disk import describe
    from backtrail.launch import environment, release

    try:
        if not environment.is_built():
            print("Setting up Backtrail's environment, once: about a minute…", file=sys.stderr)
        python = environment.ensure(Home())
    except (BacktrailError, OSError) as error:
        sys.exit(describe(error))
    os.execv(python, [*release.command("cli", python), *arguments])
