"""Which project the notes in a folder are about."""

from collections.abc import Iterator
from pathlib import Path

from backtrail.base.json_values import Json
from backtrail.hosts.registry import HOSTS
from backtrail.transfer import jsonl
from backtrail.transfer.incoming import Tally
from backtrail.transfer.textfile import numbered_lines


def owner_of(folder: Path, roots: list[str]) -> str | None:
    """A folder of that project, or else a name for it. None for the user's own, which hold in all.

    `roots` are those of the known checkouts.
    """
    for history in (host.history for host in HOSTS.values()):
        if folder == history.user_folder():
            return None
        if owner := history.owner_of_notes(folder, roots, _sound_rows):
            return owner
    return folder.as_posix()


def _sound_rows(path: Path) -> Iterator[Json]:
    return (row for _, row in jsonl.objects(path, numbered_lines(path), Tally()))
