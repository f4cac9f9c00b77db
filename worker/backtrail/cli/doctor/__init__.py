"""The command `backtrail doctor`, which runs the checks beside this file."""

from collections.abc import Callable
from typing import Annotated

import typer

from backtrail.base.finding import Finding
from backtrail.base.home import Home
from backtrail.cli.common import AsJson, emit

commands = typer.Typer()


@commands.command()
def doctor(
    fix: Annotated[bool, typer.Option("--fix", help="Repair what can be repaired safely.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check every part, and say how to fix what is wrong. It exits with 1 if a check fails."""
    from backtrail.cli.doctor import machine_checks, worker_checks  # These are slow to import.

    home, rows = Home(), []
    if not home.path.exists():
        home.create()
    checks = [
        *machine_checks.BEFORE_THE_WORKER,
        worker_checks.worker,
        machine_checks.versions,
        worker_checks.database,
        worker_checks.full_text_index,
        machine_checks.git,
        *worker_checks.NEEDING_THE_WORKER,
    ]
    has_worker = True
    for check in checks:
        if check in worker_checks.NEEDING_THE_WORKER and not has_worker:
            found = Finding("WARN", "Not checked.", "Fix the worker's problem first.")
        else:
            found = _run(check, home, fix)
        if check is worker_checks.worker:
            has_worker = found.status != "FAIL"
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
