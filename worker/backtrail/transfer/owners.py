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
    histories = [host.history for host in HOSTS.values()]
    if any(folder == history.user_folder() for history in histories):
        return None
    for above in (folder, *folder.parents):  # a client sorts its notes into subfolders
        for history in histories:
            if owner := history.owner_of_notes(above, roots, _sound_rows):
                return owner
    return folder.as_posix()


def _sound_rows(path: Path) -> Iterator[Json]:
    return (row for _, row in jsonl.objects(path, numbered_lines(path), Tally()))
