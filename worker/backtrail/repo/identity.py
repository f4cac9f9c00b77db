"""Which project a folder belongs to. docs/architecture.md gives the rules and their reasons."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from backtrail.base import git
from backtrail.base.git import GitFailed, Lineage
from backtrail.base.place import Place, common_folder
from backtrail.model import Project
from backtrail.privacy.redact import redact, storable
from backtrail.store import projects, shares
from backtrail.store.connection import Database
from backtrail.store.database import Store
from backtrail.store.projects import UNKNOWN, Checkout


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

    def of_missing(self, name: str, folder: str, remotes: frozenset[str]) -> Project:
        """Return a project for a checkout that is gone. Its remote or its name finds it later."""
        with self._lock, self._store.writing() as db:
            known = projects.checkouts(db)
            if same := _relative(known, Lineage(None, remotes)):
                return same.project
            if not remotes:
                return _new_project(db, known, f"/{name}")
            project = _new_project(db, known, f"/{min(remotes)}")
            projects.save_checkout(db, Checkout(project, storable(folder), UNKNOWN, remotes))
            return project

    def reconsider(self) -> None:
        """Empty the cache, after projects were renamed, merged or forgotten."""
        self._seen.clear()

    def _resolve(self, place: Place, create: bool) -> Project | None:
        stamp = _stamp(place)
        if (seen := self._seen.get(place.root)) and seen[0] == stamp:
            return seen[1]
        with self._lock:
            with self._store.reading() as db:
                known = projects.checkouts(db)
            root = storable(place.root)
            here = [checkout for checkout in known if checkout.root == root]
            lineage = _lineage(place, here)
            is_guess = lineage.first_commit == UNKNOWN
            same = _guess(known, here, lineage) if is_guess else _match(known, here, lineage, place)
            if is_guess and same and same in here:
                return same.project  # what git said earlier stays as it is
            if not same and not create:
                with self._store.reading() as db:
                    return _known_by_name_only(db, known, root)
            with self._store.writing() as db:
                project = same.project if same else _new_project(db, known, root)
                if lineage.first_commit:
                    self._take_back_guesses(db, known, here, project, lineage)
                if os.path.isdir(place.root) or not same:
                    checkout = Checkout(project, root, lineage.first_commit, lineage.remotes)
                    projects.save_checkout(db, checkout)
            if not is_guess:
                self._seen[place.root] = stamp, project
            return project

    def _take_back_guesses(
        self,
        db: Database,
        known: list[Checkout],
        here: list[Checkout],
        project: Project,
        lineage: Lineage,
    ) -> None:
        """Merge into the true project any that was begun here while git gave no answer."""
        kept = {project.id, *(c.project.id for c in _confirmed(known))}
        kept |= {share.project_id for share in shares.shares(db) if share.project_id}
        for guess in here:
            if guess.project.id not in kept and not guess.lineage.contradicts(lineage):
                projects.merge(db, guess.project.id, project.id)
                self.reconsider()


def _stamp(place: Place) -> object:
    """Return a value that changes when the repository is replaced, or gains a remote or commit."""
    try:
        config = os.stat(os.path.join(common_folder(place.root), "config"))
    except OSError:
        return None
    return config.st_ino, config.st_ctime_ns, config.st_mtime_ns, place.commit is None


def _is_repository(place: Place) -> bool:
    return place.in_git and os.path.isdir(place.root)


def _lineage(place: Place, here: list[Checkout]) -> Lineage:
    if not _is_repository(place):
        return Lineage()
    remotes: frozenset[str] = frozenset()
    with suppress(GitFailed):  # `doctor` names the cause
        remotes = git.remotes(place.root)
        # Finding the first commit walks the whole history, so a known one is only checked.
        earlier = (c.first_commit for c in here if c.first_commit)
        proven = next((commit for commit in earlier if git.has_commit(place.root, commit)), None)
        return Lineage(proven or git.first_commit(place.root), remotes)
    return Lineage(UNKNOWN, remotes)


def _match(
    known: list[Checkout], here: list[Checkout], lineage: Lineage, place: Place
) -> Checkout | None:
    proven = (c for c in here if c.first_commit and c.first_commit == lineage.first_commit)
    return (
        next(proven, None)
        or _relative(_confirmed(known), lineage)
        or _relative(known, lineage)
        or _same_folder(here, lineage, place)
    )


def _guess(known: list[Checkout], here: list[Checkout], lineage: Lineage) -> Checkout | None:
    """Choose without the history: the folder keeps its project unless its remotes differ."""
    unopposed = [c for c in here if not c.lineage.contradicts(lineage)]
    proven = (c for c in unopposed if c.first_commit)
    return next(proven, None) or _relative([*here, *known], lineage) or next(iter(unopposed), None)


def _confirmed(known: list[Checkout]) -> list[Checkout]:
    return [checkout for checkout in known if checkout.first_commit != UNKNOWN]


def _relative(known: list[Checkout], lineage: Lineage) -> Checkout | None:
    by_remote = [c for c in known if c.lineage.shares_remote(lineage)]
    by_history = [c for c in known if c.lineage.matches(lineage)]
    return next(iter(by_remote + by_history), None)


def _same_folder(here: list[Checkout], lineage: Lineage, place: Place) -> Checkout | None:
    """Return the checkout last seen in this folder, unless another repository has replaced it."""

    def is_taken_over(checkout: Checkout) -> bool:
        if checkout.first_commit == UNKNOWN:
            return checkout.lineage.contradicts(lineage)
        return _is_repository(place) and bool(checkout.first_commit)

    return next((checkout for checkout in here if not is_taken_over(checkout)), None)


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
    """Return the folder's name, and then ever longer ones to fall back on."""
    parts = Path(redact(root).removesuffix("/.bare").removesuffix(".git")).parts[1:] or ("root",)
    return ["/".join(parts[-length:]) for length in range(1, len(parts) + 1)]
