"""Where an event happened, read from git's own files: running git would cost the hook too much."""

from __future__ import annotations

import functools
import hashlib
import os
import stat
from dataclasses import dataclass

FINGERPRINT_LIMIT = 1 << 20


@dataclass(frozen=True)
class Place:
    """`worktree` is the top of this checkout, and `root` that of the repository's main one.

    Outside git, both are the folder itself.
    """

    root: str
    worktree: str
    in_git: bool = False
    branch: str | None = None
    commit: str | None = None
    is_past: bool = False  # so the files on disk say nothing of it

    def relative(self, path: str, cwd: str = "") -> str:
        """The path from the top of the checkout, or the whole of it if it lies outside."""
        path = os.path.normpath(os.path.join(cwd or self.worktree, path))
        top = self.worktree.rstrip("/") + "/"
        if not path.startswith(top):
            folder, name = os.path.split(path)
            real = os.path.join(_canonical(folder), name)
            path = real if real.startswith(top) else path
        return path.removeprefix(top)

    def fingerprint(self, path: str) -> str | None:
        """Git's blob id for a file of the project, as the file is now."""
        if (content := self._content(path)) is None:
            return None
        return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()

    def read(self, path: str) -> str | None:
        content = self._content(path)
        return None if content is None else content.decode(errors="replace")

    def _content(self, path: str) -> bytes | None:
        if self.is_past:
            return None
        try:
            file = os.path.join(self.worktree, path)
            facts = os.stat(file)
            if path == file or not stat.S_ISREG(facts.st_mode) or facts.st_size > FINGERPRINT_LIMIT:
                return None
            with open(file, "rb") as opened:
                return opened.read()
        except (OSError, ValueError):
            return None


def locate(folder: str) -> Place:
    """The place of any folder: subfolders, worktrees and submodules lead to their repository."""
    folder = top = _canonical(folder)
    while True:
        git = _git_folder(top)
        if git and not _is_submodule(top, git):
            common = os.path.realpath(os.path.join(git, _read(git, "commondir")))
            is_linked = common != git
            root = _canonical(common.removesuffix("/.git")) if is_linked else top
            return Place(root, top, True, *_head(git, common))
        if top == "/":
            return Place(folder, folder)
        top = os.path.dirname(top)


def spelled_as_on_disk(path: str) -> str:
    """On a disk that ignores letter case, `realpath` keeps whichever spelling it was given."""
    parent, name = os.path.split(path)
    if not name:
        return path
    parent = spelled_as_on_disk(parent)
    try:
        names = os.listdir(parent)
    except OSError:
        names = []
    if name not in names:
        name = next((other for other in names if other.casefold() == name.casefold()), name)
    return os.path.join(parent, name)


@functools.lru_cache(maxsize=1024)
def _canonical(folder: str) -> str:
    folder = os.path.realpath(folder)
    parent, name = os.path.split(folder)
    ignores_case = os.path.exists(os.path.join(parent, name.swapcase()))
    return spelled_as_on_disk(folder) if ignores_case else folder


def _git_folder(folder: str) -> str | None:
    if os.path.isfile(os.path.join(folder, ".git", "HEAD")):
        return os.path.realpath(os.path.join(folder, ".git"))
    pointer = _read(folder, ".git")
    if pointer.startswith("gitdir: "):
        return os.path.realpath(os.path.join(folder, pointer.removeprefix("gitdir: ")))
    return None


def _is_submodule(folder: str, git: str) -> bool:
    is_inside = git.startswith(folder + "/")
    return "/modules/" in git and not is_inside and not _read(git, "commondir")


def _head(git: str, common: str) -> tuple[str | None, str | None]:
    """The branch and the commit."""
    head = _read(git, "HEAD")
    if not head.startswith("ref: "):
        return None, head or None
    ref = head.removeprefix("ref: ")
    if ref == "refs/heads/.invalid":  # a reftable, which only git can read
        return None, None
    commit = _read(common, ref)
    if not commit:
        before, found, _ = (_read(common, "packed-refs") + "\n").partition(f" {ref}\n")
        commit = before.rpartition("\n")[2] if found else ""
    return ref.removeprefix("refs/heads/"), commit or None


def _read(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return os.fsdecode(file.read()).strip()
    except OSError:
        return ""
