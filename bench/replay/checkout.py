"""A scratch checkout that follows the repository's history, and the sessions' edits."""

import shutil
from collections import defaultdict
from pathlib import Path

from bench.replay.corpus import Row, Session, git, ref_of


class Checkout:
    def __init__(self, clone: Path, folder: Path) -> None:
        """It borrows the clone's objects and none of its refs, which would show the future."""
        self._clone, self.folder = clone, folder
        folder.mkdir(parents=True)
        git(folder, "init", "-q")
        objects = git(clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (folder / ".git" / "objects" / "info" / "alternates").write_bytes(objects)
        self._commits: dict[str, str] = {}
        self._edited: defaultdict[str, dict[Path, str]] = defaultdict(dict)
        self._standing = "", ""  # the session and the branch

    def follow(self, session: Session, branch: str) -> None:
        """Sessions overlap, so each finds its own commit and edits again."""
        if self._standing == (session.id, branch):
            return
        if session.id not in self._commits:
            self._commits[session.id] = self._last_commit(branch, session.start)
        commit = self._commits[session.id]
        if self._standing[0] != session.id:
            for path in self._edited[self._standing[0]]:
                path.unlink(missing_ok=True)
            git(self.folder, "read-tree", "--reset", "-u", commit, check=False)  # blobs may lack
            for path, text in self._edited[session.id].items():
                _write(path, text)
        # One branch at a time, since `a` and `a/b` cannot both be one.
        heads = self.folder / ".git" / "refs" / "heads"
        shutil.rmtree(heads)
        _write(heads / branch, f"{commit}\n")
        _write(self.folder / ".git" / "HEAD", f"ref: refs/heads/{branch}\n")
        self._standing = session.id, branch

    def apply(self, given: Row, result: Row) -> None:
        """A call that edited or wrote a file."""
        path, text = Path(given.get("file_path", "/")).resolve(), given.get("content")
        if isinstance(original := result.get("originalFile"), str) and "old_string" in given:
            times = -1 if given.get("replace_all") else 1
            text = original.replace(given["old_string"], given["new_string"], times)
        is_inside = path.is_relative_to(self.folder) and ".git" not in path.parts
        if is_inside and isinstance(text, str):
            self._edited[self._standing[0]][path] = text
            _write(path, text)

    def _last_commit(self, branch: str, before: float) -> str:
        for ref in filter(None, (ref_of(self._clone, branch), ref_of(self._clone, "main"), "HEAD")):
            options = ("-1", "--first-parent", f"--before={before:.0f}")
            if commit := git(self._clone, "rev-list", *options, ref).strip():
                return commit.decode()
        raise SystemExit(f"{self._clone} has no commit that is older than its sessions.")


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, errors="replace")
