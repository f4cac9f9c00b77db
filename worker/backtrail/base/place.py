"""Finds a folder's checkout from git's own files, since running git is too slow for a hook."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import stat
import sys
from dataclasses import dataclass

from backtrail.base.system import slashed
from backtrail.base.system.paths import comparable, is_absolute, is_foreign, normal, real

FINGERPRINT_LIMIT = 1 << 20
# Like `os.fsdecode`, which on Windows refuses bytes that are not text.
_AS_NAMES = sys.getfilesystemencoding(), "surrogateescape"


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
    is_past: bool = False  # The event is old, so today's files say nothing about it.

    def relative(self, path: str, cwd: str = "") -> str:
        """Return the path from the top of the checkout, or the whole path if it lies outside."""
        path = normal(cwd or self.worktree, path)
        top = self.worktree.rstrip("/") + "/"
        if comparable(path).startswith(comparable(top)):
            return path[len(top) :]
        folder, name = os.path.split(path)
        on_disk = normal(_canonical(folder), name)
        return on_disk.removeprefix(top) if on_disk.startswith(top) else path

    def relative_folder(self, folder: str, cwd: str = "") -> str:
        """Like `relative`, but the top of the checkout itself is an empty path."""
        inside = self.relative(normal(cwd or self.worktree, folder, "_"))
        return inside.removesuffix("_").rstrip("/")

    def fingerprint(self, path: str) -> str | None:
        """Return git's blob id for a file of the project as it is now, with LF line endings."""
        if (content := self._content(path)) is None:
            return None
        config = _read(common_folder(self.worktree), "config")
        is_sha256 = re.search(r"(?im)^\s*objectformat\s*=\s*sha256", config)
        return _blob_id(_with_lf(content), "sha256" if is_sha256 else "sha1")

    def has(self, path: str, fingerprint: str | None) -> bool:
        content = self._content(path) if fingerprint else None
        return content is not None and is_fingerprint_of(fingerprint, content)

    def read(self, path: str) -> str | None:
        content = self._content(path)
        return None if content is None else content.decode(errors="replace")

    def _content(self, path: str) -> bytes | None:
        if self.is_past or is_absolute(path):
            return None
        try:
            file = os.path.join(self.worktree, path)
            facts = os.stat(file)
            if not stat.S_ISREG(facts.st_mode) or facts.st_size > FINGERPRINT_LIMIT:
                return None
            with open(file, "rb") as opened:
                return opened.read()
        except (OSError, ValueError):
            return None


def is_fingerprint_of(fingerprint: str | None, content: bytes) -> bool:
    """Whether the content has that fingerprint, with either kind of line ending."""
    algorithm = "sha256" if len(fingerprint or "") == 64 else "sha1"
    with_lf = _with_lf(content)
    forms = (with_lf, content, with_lf.replace(b"\n", b"\r\n"))
    return any(_blob_id(form, algorithm) == fingerprint for form in forms)


def locate(folder: str) -> Place:
    """Return a folder's place. Subfolders, worktrees and submodules lead to their repository."""
    folder = top = _canonical(folder)
    while True:
        git = _git_folder(top)
        if git and not _is_submodule(top, git):
            if _is_beside_dotfiles(folder, top, git):
                return Place(folder, folder)
            common = _common(git)
            is_linked = common != git
            root = _canonical(common.removesuffix("/.git")) if is_linked else top
            return Place(root, top, True, *_head(git, common))
        if not git and (repository := _jujutsu_repository(top)):
            if _is_home(top) and folder != top:
                return Place(folder, folder)
            return Place(_canonical(repository.removesuffix("/.jj/repo")), top, True)
        if top == os.path.dirname(top) or is_foreign(top):
            return Place(folder, folder)
        top = os.path.dirname(top)


def common_folder(top: str) -> str:
    """Return the folder in which the checkout's repository keeps its objects and its config."""
    git = _git_folder(top) or jujutsu_store(top)
    return _common(git) if git else top


def jujutsu_store(top: str) -> str | None:
    """Return the git folder behind a Jujutsu workspace that has no `.git`."""
    if _git_folder(top) or not (repository := _jujutsu_repository(top)):
        return None
    store = os.path.join(repository, "store")
    return real(store, _read(store, "git_target"))


def index_file(top: str) -> str:
    return os.path.join(_git_folder(top) or common_folder(top), "index")


def reftables(top: str) -> list[str]:
    """Return the files that are replaced whenever a ref changes, if the refs are in a reftable."""
    if not (git := _git_folder(top)):
        return []
    lists = (os.path.join(folder, "reftable", "tables.list") for folder in (git, _common(git)))
    return list(filter(os.path.exists, lists))


def spelled_as_on_disk(path: str) -> str:
    """Return the path in its true letter case, which `realpath` does not restore."""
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
    folder = real(folder)
    parent, name = os.path.split(folder)
    ignores_case = os.path.exists(os.path.join(parent, name.swapcase()))
    return slashed(spelled_as_on_disk(folder)) if ignores_case else folder


def _git_folder(folder: str) -> str | None:
    if os.path.isfile(os.path.join(folder, ".git", "HEAD")):
        return real(folder, ".git")
    pointer = _read(folder, ".git")
    if pointer.startswith("gitdir: "):
        return real(folder, pointer.removeprefix("gitdir: "))
    return None


def _common(git: str) -> str:
    if not os.path.isdir(git):  # a worktree whose main checkout has moved away
        return re.sub(r"/worktrees/[^/]+$", "", git)
    return real(git, _read(git, "commondir"))


def _jujutsu_repository(folder: str) -> str | None:
    """Return the workspace's repository. All but the first workspace only point to it."""
    own = normal(folder, ".jj", "repo")
    if os.path.isdir(own):
        return own
    pointer = _read(folder, ".jj/repo")
    return real(folder, ".jj", pointer) if pointer else None


def _is_home(folder: str) -> bool:
    return folder == _canonical(os.path.expanduser("~"))


def _is_beside_dotfiles(folder: str, top: str, git: str) -> bool:
    """Whether the repository is at the home folder, and tracks no file in this folder."""
    if folder == top or not _is_home(top):
        return False
    # In the index, a path stands between the low byte of its length and a NUL.
    below = re.escape(slashed(os.path.relpath(folder, top)).encode(*_AS_NAMES))
    entries = re.finditer(rb"(?s)(.)(%b/[^\0]+)\0" % below, _read(git, "index").encode(*_AS_NAMES))
    return not any(entry[1][0] == len(entry[2]) % 256 for entry in entries)


def _is_submodule(folder: str, git: str) -> bool:
    is_inside = git.startswith(folder + "/")
    return "/modules/" in git and not is_inside and not _read(git, "commondir")


def _head(git: str, common: str) -> tuple[str | None, str | None]:
    """Return the branch and the commit that are checked out."""
    head = _read(git, "HEAD")
    if not head.startswith("ref: "):
        return None, head or None
    ref = head.removeprefix("ref: ")
    if ref == "refs/heads/.invalid":  # a reftable; see repo.git.with_head
        return None, None
    commit = _read(common, ref)
    if not commit:
        before, found, _ = (_read(common, "packed-refs") + "\n").partition(f" {ref}\n")
        commit = before.rpartition("\n")[2] if found else ""
    return ref.removeprefix("refs/heads/"), commit or None


def _blob_id(content: bytes, algorithm: str) -> str:
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content)).hexdigest()


def _with_lf(content: bytes) -> bytes:
    is_binary = b"\0" in content
    return content if is_binary else content.replace(b"\r\n", b"\n")


def _read(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return file.read().decode(*_AS_NAMES).strip()
    except OSError:
        return ""
