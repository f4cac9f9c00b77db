"""Scripted git histories: a piece of work, what becomes of it, and the freshness that follows."""

import difflib
import re
from dataclasses import dataclass

from backtrail.repo.scope import Caller
from tests.support.payloads import git

FUNCTION = '''def {0}(order, rate):
    """Work out the {0} of an order."""
    lines = load_{0}_lines(order)
    if not lines:
        return None
    amount = sum(line.{0} for line in lines)
    audit("{0}", order.id, amount)
    return round(amount * rate, 2)

'''
NAMES = ["tax", "discount", "total", "shipping", "refund", "deposit"]
ORIGINAL = "\n".join(map(FUNCTION.format, NAMES))
SUM, AUDIT = (
    "    amount = sum(line.total for line in lines)\n",
    '    audit("total", order.id, amount)\n',
)
GUARD = '    if amount < 0:\n        raise ValueError("negative total")\n'


@dataclass(frozen=True)
class Change:
    old: str
    new: str
    rewritten: str  # what somebody later puts in its place


CHANGES = {
    "replace": Change(
        SUM, SUM.replace("total", "total * line.qty"), "    amount = ledger.sum(order)\n"
    ),
    "extend": Change(
        SUM, SUM.replace(")\n", ") + fee\n"), SUM.replace(")\n", ") + fee - rebate\n")
    ),
    "insert": Change(SUM, SUM + GUARD, SUM + "    amount = max(amount, 0)\n"),
    "short": Change(
        f"{AUDIT}    return round(amount * rate, 2)\n",
        f"{AUDIT}    return 0\n",
        f"{AUDIT}    return 1\n",
    ),
    "delete": Change(SUM + AUDIT, SUM, None),
}


class History:
    def __init__(self, memory, change):
        self.memory, self.change, self.repo, self.path = memory, change, memory.repo, "cart.py"
        self.write(ORIGINAL)
        self.commit()

    def git(self, *arguments):
        return git(self.repo, *arguments)

    def read(self):
        return (self.repo / self.path).read_text()

    def write(self, text):
        (self.repo / self.path).write_text(text)

    def swap(self, old, new):
        assert old in self.read()
        self.write(self.read().replace(old, new, 1))

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Work")

    def work(self):
        """The agent's edit, as the client reports it."""
        before, session = self.read(), self.memory.session(self.repo)
        self.swap(self.change.old, self.change.new)
        lines = list(difflib.unified_diff(before.split("\n"), self.read().split("\n"), lineterm=""))
        given, patch = (
            {"file_path": str(self.repo / self.path)},
            [{"oldStart": 1, "lines": lines[3:]}],
        )
        session.prompt("Mend the total")
        session.tool("Edit", given, {"structuredPatch": patch})
        session.end()
        self.memory.distill()

    def freshness(self):
        (record,) = self.memory.records("summary")
        return self.memory.parts.reader.record(record.id, Caller(str(self.repo))).freshness

    def play(self, steps):
        for step in steps.split():
            if step.startswith("git:"):
                self.git(*step[4:].split(","))
            else:
                getattr(self, step)()
        return self.freshness()

    def far(self):
        self.swap("line.deposit for", "line.deposit_paid for")

    def near(self):
        old = "load_total_lines(order)\n    if not lines:\n        return None\n"
        self.swap(old, "list(order.lines)\n    if not lines:\n        return 0.0\n")

    def above(self):
        self.write("import decimal\n\n\n" + FUNCTION.format("voucher") + self.read())

    def reformat(self):
        wrapped = re.sub(r"(sum|round|ValueError)\((.*)\)", r"\1(\n        \2,\n    )", self.read())
        self.write(wrapped.replace("    ", "\t").replace('"', "'"))

    def reorder(self):
        self.write("\n\n".join(reversed(self.read().strip().split("\n\n\n"))) + "\n")

    def rewrite(self):
        self.swap(self.change.new, self.change.rewritten)

    def undo(self):
        self.swap(self.change.new, self.change.old)

    def rename(self):
        (self.repo / "shop").mkdir(exist_ok=True)
        self.path = str(
            (self.repo / self.path).rename(self.repo / "shop/basket.py").relative_to(self.repo)
        )

    def overhaul(self):
        self.write("class Basket:\n    items = ()\n")

    def rename_again(self):
        self.git("mv", self.path, "trolley.py")
        self.path = "trolley.py"

    def lookalike(self):
        """Another file, which has most of the same lines."""
        (self.repo / "debug.py").write_text(self.read().replace("deposit", "trace"))

    def delete(self):
        (self.repo / self.path).unlink()

    def worktree(self):
        self.git("worktree", "add", "-q", "-b", "feature", self.repo.parent / "linked")
        self.repo = self.repo.parent / "linked"

    def leave(self):
        self.repo = self.memory.repo


BRANCH, MAIN = "git:checkout,-qb,feature", "git:checkout,-q,main"
FEATURE = f"{BRANCH} work commit {MAIN}"
SQUASH, REVERT = "git:merge,--squash,feature commit", "git:revert,--no-edit,HEAD"
STORIES = {
    "work": "current",
    "work commit": "current",
    "work commit far": "current",
    "work commit near commit": "current",
    "work above far commit": "current",
    "work commit reformat commit": "current",
    "work commit reorder": "current",
    "work commit rename commit": "current",
    "work rename far": "current",
    "work commit rename far commit reformat commit": "current",
    f"work commit {REVERT} {REVERT}": "current",
    "work commit rewrite": "changed",
    "work commit rewrite reformat commit": "changed",
    "work commit rename rewrite commit": "changed",
    f"work commit {REVERT}": "reverted",
    "work git:checkout,.": "reverted",
    "work commit far undo commit": "reverted",
    "work commit undo reformat": "reverted",
    "work commit rename commit undo": "reverted",
    "work commit delete": "gone",
    "work commit delete commit": "gone",
    FEATURE: "unknown",
    f"{FEATURE} git:branch,-D,feature": "reverted",
    f"{FEATURE} far commit git:merge,--no-edit,feature": "current",
    f"{FEATURE} far commit {SQUASH} git:branch,-D,feature": "current",
    f"{FEATURE} above commit git:rebase,main,feature {MAIN} git:merge,feature": "current",
    f"{FEATURE} far commit {SQUASH} {REVERT}": "reverted",
    f"{FEATURE} {SQUASH} rewrite commit": "changed",
    f"work commit {BRANCH} undo commit": "reverted",
    "worktree work": "current",
    "worktree work commit leave": "unknown",
    f"worktree work commit leave {SQUASH} git:worktree,remove,../linked": "current",
}
# Apart from STORIES, whose figure is compared from release to release.
MOVES = {
    "work commit rename commit overhaul commit": "changed",
    "work commit rename git:add,-A overhaul": "changed",
    "work commit rename rewrite": "changed",
    "work commit rename reformat commit overhaul": "changed",
    "work commit rename commit rename_again commit overhaul commit": "changed",
    "work commit rename commit far commit rename_again": "current",
    "work commit rename git:commit,-am,Half commit": "current",
    "work rename commit": "current",
    "work commit rename commit delete commit": "gone",
    "work commit lookalike commit delete commit": "gone",
    "work commit lookalike commit delete": "gone",
    "work commit lookalike delete git:commit,-am,Drop commit": "gone",
    "work commit lookalike commit rename commit delete commit": "gone",
}


def cases(changes=CHANGES):
    """A deletion leaves no lines to rewrite."""
    return [
        (name, story)
        for name in changes
        for story in STORIES
        if CHANGES[name].rewritten or "rewrite" not in story
    ]
