"""Our skills, for a client that keeps them in a folder, without what only Claude Code reads."""

import shutil
from pathlib import Path

from backtrail.base.files import write_file
from backtrail.base.rendezvous import ROOT


def install(folder: Path) -> None:
    for source, target in _targets(folder).items():
        lines = source.read_text(encoding="utf-8").split("\n")
        plain = (one for one in lines if "allowed-tools:" not in one and "$ARGUMENTS" not in one)
        # A client lists a skill by its name, and a bare `remember` would replace Qwen Code's own.
        text = "\n".join(plain).replace(f"name: {source.parent.name}", f"name: {target.name}", 1)
        write_file(target / "SKILL.md", text)


def uninstall(folder: Path) -> None:
    for target in _targets(folder).values():
        shutil.rmtree(target, ignore_errors=True)


def _targets(folder: Path) -> dict[Path, Path]:
    found = Path(ROOT, "skills").glob("*/SKILL.md")
    return {path: folder / f"backtrail-{path.parent.name}" for path in found}
