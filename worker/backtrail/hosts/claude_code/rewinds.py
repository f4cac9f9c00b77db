"""Finds where the user went back to an earlier prompt. The abandoned rows stay in the file.

Each row names its parent. Parallel calls and missing rows also break that chain, so only one thing
counts as a rewind: a prompt that descends from the very row that an earlier prompt followed.
"""

from backtrail.base.json_values import string
from backtrail.hosts.claude_code.rows import Row


class Rewinds:
    def __init__(self, prompts: list[tuple[str, str, float]]) -> None:
        self.prompts = list(prompts)  # those in force: each one's parent, uuid and time
        self._positions = {parent: n for n, (parent, _, _) in enumerate(prompts)}
        self._branches: dict[str, int] = {}  # from a row to the prompt whose place it took

    def follow(self, row: Row) -> float | None:
        """If the row is a prompt after a rewind: the time of the first prompt that was undone."""
        if row.subagent or not row.uuid or "parentUuid" not in row.data:
            return None
        parent = string(row.data["parentUuid"])
        replaced = self._branches.get(parent, self._positions.get(parent))
        if not row.is_a_prompt or row.at is None:
            # A compaction starts without a parent too.
            if replaced is not None and parent:
                self._branches[row.uuid] = replaced
            return None
        undone = [] if replaced is None else self.prompts[replaced:]
        self.prompts[len(self.prompts) - len(undone) :] = [(parent, row.uuid, row.at)]
        self._positions = {parent: n for n, (parent, _, _) in enumerate(self.prompts)}
        self._branches.clear()
        return undone[0][2] if undone else None
