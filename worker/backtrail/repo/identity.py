"""Which project a folder belongs to. docs/architecture.md gives the rules and their reasons."""

import os
import threading
from pathlib import Path

from sqlite_utils import Database

from backtrail.edge.place import Place
from backtrail.edge.privacy.redact import redact, storable
from backtrail.model import Project
from backtrail.repo import git
from backtrail.store import projects
from backtrail.store.database import Store
from backtrail.store.projects import Checkout


class Projects:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._seen: dict[str, tuple[object, Project]] = {}

    def at(self, place: Place) -> Project:
        project = self._resolve(place, create=True)
        assert project
        return project

    def known_at(self, place: Place) -> Project | None:
        """Like `at`, but asking leaves no new project behind."""
        return self._resolve(place, create=False)

    def reconsider(self) -> None:
        """After projects were renamed, merged or forgotten."""
        self._seen.clear()

    def _resolve(self, place: Place, create: bool) -> Project | None:
        stamp = _stamp(place)
        if (seen := self._seen.get(place.root)) and seen[0] == stamp:
            return seen[1]
        with self._lock:
            with self._store.reading() as db:
                known = projects.checkouts(db)
            root, remotes = storable(place.root), git.remotes(place.root)
            here = [checkout for checkout in known if checkout.root == root]
            # Finding the first commit walks the whole history, so a known one is only checked.
            proven = (c for c in here if c.first_commit and git.has_commit(root, c.first_commit))
            if same := next(proven, None):
                commit = same.first_commit
            else:
                commit = git.first_commit(place.root)
                same = _relative(known, commit, remotes) or _same_folder(here, place)
            if not same and not create:
                with self._store.reading() as db:
                    return _known_by_name_only(db, known, root)
            with self._store.writing() as db:
                project = same.project if same else _new_project(db, known, root)
                if os.path.isdir(place.root) or not same:
                    projects.save_checkout(db, Checkout(project, root, commit, remotes))
            self._seen[place.root] = stamp, project
            return project


def _stamp(place: Place) -> object:
    """Changes when the repository is replaced, or gains a remote or its first commit."""
    try:
        config = os.stat(os.path.join(place.root, ".git", "config"))
    except OSError:
        return None
    return config.st_ino, config.st_ctime_ns, place.commit is None


def _relative(
    known: list[Checkout], commit: str | None, remotes: frozenset[str]
) -> Checkout | None:
    """Two repositories made from one template share a first commit; their remotes part them."""
    by_remote = [c for c in known if c.remotes & remotes]
    by_history = [c for c in known if commit and c.first_commit == commit]
    unopposed = [c for c in by_history if not (c.remotes and remotes)]
    return next(iter(by_remote + unopposed), None)


def _same_folder(here: list[Checkout], place: Place) -> Checkout | None:
    """The folder alone decides, unless another repository has taken it over."""
    is_repository = place.in_git and os.path.isdir(place.root)
    return next((c for c in here if not (is_repository and c.first_commit)), None)


def _new_project(db: Database, known: list[Checkout], root: str) -> Project:
    if waiting := _known_by_name_only(db, known, root):
        return waiting
    names = _names(root)
    numbered = (f"{names[0]}-{number}" for number in range(2, len(known) + 3))
    return projects.add(db, next(n for n in (*names, *numbered) if not projects.named(db, n)))


def _known_by_name_only(db: Database, known: list[Checkout], root: str) -> Project | None:
    project = projects.named(db, _names(root)[0])
    return None if any(checkout.project == project for checkout in known) else project


def _names(root: str) -> list[str]:
    """The folder's name, then ever longer ones to fall back on."""
    parts = Path(redact(root).removesuffix("/.bare").removesuffix(".git")).parts[1:] or ("root",)
    return ["/".join(parts[-length:]) for length in range(1, len(parts) + 1)]
