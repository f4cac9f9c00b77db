"""What `bin/backtrail` runs: it builds the environment on first use, then becomes the CLI."""

from __future__ import annotations

import os
import sys

from backtrail.base.errors import BacktrailError
from backtrail.base.home import Home
from backtrail.base.system.disk import describe
from backtrail.edge import relay
from backtrail.launch import environment, release


def main() -> None:
    arguments = sys.argv[1:]
    if arguments == ["mcp"]:  # the client gives up on a server that is slow to shake hands
        relay.main()
        return
    try:
        if not environment.is_built():
            print("Setting up Backtrail's environment, once: about a minute…", file=sys.stderr)
        python = environment.ensure(Home())
    except (BacktrailError, OSError) as error:
        sys.exit(describe(error))
    except KeyboardInterrupt:
        sys.exit(130)
    os.execv(python, [*release.command("cli", python), *arguments])
