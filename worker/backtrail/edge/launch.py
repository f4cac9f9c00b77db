"""`bin/backtrail` runs this. It builds the environment on first use, then becomes the CLI."""

from __future__ import annotations

import sys

from backtrail.edge import quick_command


def main() -> None:
    """Each branch imports only what it needs."""
    arguments = sys.argv[1:]
    if arguments == ["mcp"]:  # the client gives up on a server that is slow to shake hands
        # http.client loads OpenSSL where it can: 5 MB in each session, for no use.
        sys.modules["ssl"] = None  # type: ignore[assignment]
        from backtrail.edge import relay

        relay.main()
        return
    try:
        quick_command.answer(arguments)
        _become_the_cli(arguments)
    except KeyboardInterrupt:
        sys.exit(130)


def _become_the_cli(arguments: list[str]) -> None:
    from backtrail.base.errors import BacktrailError
    from backtrail.base.home import Home
    from backtrail.base.system.disk import describe
    from backtrail.base.system.processes import become
    from backtrail.launch import environment, release

    try:
        if arguments == ["stop"]:  # It needs no environment.
            from backtrail.launch.client import stop_and_tell

            print(stop_and_tell(Home()))
            return
        if not environment.is_built():
            print("Setting up Backtrail's environment, once…", file=sys.stderr)
            if sys.stderr.isatty():
                _build_with_progress()
        python = environment.ensure(Home())
    except (BacktrailError, OSError) as error:
        sys.exit(describe(error))
    become([*release.command("cli", python), *arguments])


def _build_with_progress() -> None:
    """A hook may have begun the build, so the progress is read and not handed over."""
    import threading

    from backtrail.base.home import Home
    from backtrail.launch import environment

    def show(text: str) -> None:
        print(f"\r{text:<60}\r", end="", file=sys.stderr, flush=True)

    def follow() -> None:
        while not done.wait(0.25):
            show(environment.progress() or "")
        show("")

    done, follower = threading.Event(), threading.Thread(target=follow)
    follower.start()
    try:
        environment.ensure(Home())
    finally:
        done.set()
        follower.join()
