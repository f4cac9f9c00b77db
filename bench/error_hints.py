"""Error hints on the output of real tools: `scripts/python -m bench.error_hints`."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

from bench.harness import machine, report
from tests.support.payloads import Session


def attempt(
    session: Session, tool: dict[str, Any], filling: str, moved: bool, pipe: str = ""
) -> str:
    """Write the program, run it, and give the hint that its hook printed."""
    name = tool["file"].replace("NAME", "billing" if moved else "cart")
    path = session.folder / ("lib/deep" if moved else ".") / name
    path.parent.mkdir(parents=True, exist_ok=True)
    padding = f"{tool['comment']} moved\n" * (17 if moved else 0)
    before = path.read_text() if path.exists() else ""
    path.write_text(after := padding + tool["program"].replace("SLOT", filling))
    session.edit(path, before, after)
    command = tool["run"].replace("FILE", str(path.relative_to(session.folder))) + pipe
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-c", f"exec 2>&1; {command}"],
        cwd=session.folder,
        env=env | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert pipe or bool(done.returncode) == (filling not in [case[2] for case in tool["cases"]])
    return str(session.bash(command, done.stdout, fails=bool(done.returncode)).context)


def main() -> None:
    tools = tomllib.loads((Path(__file__).parent / "data" / "faults.toml").read_text())["tool"]
    cases = [(tool, case) for tool in tools for case in tool["cases"]]
    right = wrong = 0
    with machine() as box:
        box.start()
        for number, (tool, (fault, lookalike, working)) in enumerate(cases):
            project = box.folder / f"project-{number}"
            project.mkdir()
            first = box.session(project)
            attempt(first, tool, fault, moved=False)
            attempt(first, tool, working, moved=False)
            first.end()
            pipe = " 2>&1 | tail -25" if number % 3 == 0 else ""
            for filling in (fault, lookalike):
                later = box.session(project)
                is_hinted = "Fixed by" in attempt(later, tool, filling, True, pipe)
                later.end()
                right += is_hinted and filling == fault
                wrong += is_hinted and filling != fault
                if is_hinted != (filling == fault):
                    report("  hinted wrongly" if is_hinted else "  missed", filling)
    report(f"Precision on {2 * len(cases)} pairs", f"{right / (right + wrong):.3f}", 0.95)
    report("Recall", f"{right / len(cases):.3f}", 0.8)


if __name__ == "__main__":
    main()
