"""Works out from git's status which files a commit command is about to take."""

import fnmatch
import os
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from backtrail import activity
from backtrail.base import shell
from backtrail.base.git import run
from backtrail.base.shell import Step
from backtrail.base.system.paths import normal
from backtrail.events.call import Call

# The word after one of these is no path.
_TAKES_A_VALUE = ("m", "F", "C", "c", "--message", "--file", "--author", "--date", "--trailer")


def status(worktree: str) -> dict[str, str]:
    """Return git's two letters for each changed path, whoever changed it."""
    listed = run(worktree, "status", "--porcelain", "-z", "--no-renames", "-uall")
    return {entry[3:]: entry[:2] for entry in listed.decode(errors="replace").split("\0") if entry}


@dataclass(frozen=True)
class NextCommit:
    worktree: str
    call: Call

    @cached_property
    def steps(self) -> list[Step]:
        """These are the call's steps up to its commit, which is the last."""
        return activity.steps_up_to(self.call.command, "git commit")

    @cached_property
    def folder(self) -> str:
        moves = [step.arguments[-1] for step in self.steps if step.program == "cd"]
        if shell.folder_of(self.call.command, ""):  # The call's own folder has followed the first.
            moves = moves[1:]
        words = self.steps[-1].arguments
        moves += [path for flag, path in pairwise(words[: words.index("commit")]) if flag == "-C"]
        return normal(self.worktree, self.call.folder, *map(os.path.expanduser, moves))

    @property
    def is_here(self) -> bool:
        return f"{self.folder}/".startswith(f"{normal(self.worktree)}/")

    def paths(self, changed: dict[str, str]) -> list[str]:
        """`changed` is the status before the call."""
        changed = {diff.path: " M" for diff in self.call.diffs} | changed
        tracked, commit = [path for path in changed if changed[path] != "??"], self.steps[-1]
        if named := self._named(commit, "commit", list(changed)):
            return named
        taken = [path for path in tracked if changed[path][0] != " "]
        taken += tracked if activity.has_flag(commit, "-a", "--all") else []
        for step in (one for one in self.steps if activity.is_command(one, "git add")):
            among = tracked if activity.has_flag(step, "-u", "--update") else list(changed)
            has_no_path = all(word.startswith("-") for word in _after(step, "add"))
            taken += among if has_no_path else self._named(step, "add", among)
        return list(dict.fromkeys(taken))

    def amended(self) -> list[str]:
        """Return the files of the commit that this one replaces, if it amends one."""
        if not activity.has_flag(self.steps[-1], "--amend"):
            return []
        listed = run(self.worktree, "show", "--name-only", "-z", "--format=")
        return list(filter(None, listed.decode(errors="replace").split("\0")))

    def _named(self, step: Step, verb: str, among: list[str]) -> list[str]:
        given = [
            normal(self.folder, word)
            for before, word in pairwise([verb, *_after(step, verb)])
            if not word.startswith("-")
            if not (before.startswith("-") and before.endswith(_TAKES_A_VALUE))
        ]
        return [
            path
            for path in among
            if any(_is_covered(normal(self.worktree, path), one) for one in given)
        ]


def _after(step: Step, verb: str) -> tuple[str, ...]:
    return step.arguments[step.arguments.index(verb) + 1 :]


def _is_covered(path: str, pathspec: str) -> bool:
    return f"{path}/".startswith(f"{pathspec}/") or fnmatch.fnmatchcase(path, pathspec)
