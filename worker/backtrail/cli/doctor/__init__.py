"""`backtrail doctor`."""

from collections.abc import Callable
from typing import Annotated

import typer

from backtrail.base.finding import Finding
from backtrail.base.home import Home
from backtrail.cli.common import AsJson, emit

commands = typer.Typer()


@commands.command()
def doctor(
    fix: Annotated[bool, typer.Option("--fix", help="Mend what is safe to.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check every part, and say how to mend what is wrong. Fails if a check does."""
    from backtrail.cli.doctor import surroundings as s  # these are slow to import
    from backtrail.cli.doctor import workings as w

    home, rows = Home(), []
    if not home.path.exists():
        home.create()
    alone = [s.environment, s.plugin, s.file_modes, s.settings, s.disk, s.claude_mem]
    with_worker = [w.vector_index, w.queue, w.provider, w.budget, w.sync, w.round_trip]
    has_worker = True
    for check in (*alone, w.worker, s.versions, w.database, w.full_text_index, s.git, *with_worker):
        if check in with_worker and not has_worker:
            found = Finding("WARN", "Not checked.", "Mend the worker first.")
        else:
            found = _run(check, home, fix)
        has_worker = has_worker and not (check is w.worker and found.status == "FAIL")
        name = check.__name__.replace("_", " ")
        rows.append(
            {"check": name, "status": found.status, "detail": found.detail, "remedy": found.remedy}
        )
        if not as_json:
            emit(f"{found.status} {name:<16}{found.detail}")
            for line in found.remedy.splitlines():
                emit(f"{'':21}{line}")
    if as_json:
        emit(rows)
    raise typer.Exit(int(any(row["status"] == "FAIL" for row in rows)))


def _run(check: Callable[[Home], Finding], home: Home, fix: bool) -> Finding:
    try:
        found = check(home)
        if fix and found.fix:
            found.fix()
            if (found := check(home)).status == "PASS":
                return Finding("PASS", f"Mended. {found.detail}")
        return found
    except Exception as error:  # the other checks may show why
        return Finding("FAIL", str(error), f"See the other checks, and the logs in {home.logs}.")
