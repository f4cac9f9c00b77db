"""What comes before and after a real client's errand: a script has it mend the cart.

The script runs `JAM`, which fails. It edits cart.py with `SLOPPY_FIX`, which is denied, and then
with `FIX`. It runs `LID` twice, and replies "Mended." The turn goes on with `LINT` and "Linted."
"""

import json
import re
from contextlib import closing, contextmanager

from backtrail.repo.scope import Caller
from tests.support.memory import Memory
from tests.support.recordings import verbatim

FINDING = "The cart fails because nothing sets its price."
JAM, LID, LINT = "python3 jam.py", "echo lid >> lids.txt", "true lint"
FIX, SLOPPY_FIX = "price = 3\ntotal", "price = 0  # TODO\ntotal"

# Each is tied to a trigger alone, and shares no word with the errand.
REMINDERS = {
    "Aardvarks dig": {"on": "prompt", "words": ["mend"]},
    "Badgers nap": {"on": "file", "paths": ["jam.py"]},
    "Camels wander": {"on": "error", "shows": "'sugar' is not defined"},
    "Dingos howl": {"on": "edit", "adds": "^price = 3"},
    "Egrets wade": {"on": "command", "runs": JAM},
    "Ferrets hide": {"on": "commit", "changed": ["cart.py"], "unless_ran": "pytest"},
    "Geckos climb": {"on": "done", "changed": ["lids.txt"], "unless_changed": ["NEWS"]},
}
ENFORCED = {
    "Leave no loose ends": {"on": "edit", "adds": "TODO"},
    "Ask before you order lids": {"on": "command", "runs": "echo lid"},
    "Check the style last": {"on": "done", "changed": ["cart.py"], "unless_ran": LINT},
}


@contextmanager
def memory_of(box):
    """Its data folder behind the facade, while its worker is stopped."""
    box.cli("stop")
    memory = Memory(box.folder / "unused", box.home)
    memory.caller = Caller(str(box.repo), is_agent=False)
    with closing(memory.facade):
        yield memory


def prepare(box):
    """Give the project a lesson for each moment and the errand's files, and start the worker."""
    with memory_of(box) as memory:
        for text, when in REMINDERS.items():
            memory.remember(text, when=when)
        for text, when in ENFORCED.items():
            memory.enforce(text, **when)
    (box.repo / "jam.py").write_text("sugar\n")
    (box.repo / "cart.py").write_text("total = price\n")
    box.start()


def make_the_jam(box):
    """In another client."""
    other = box.session()
    other.prompt("Make the jam")
    other.bash("echo quince > jam.txt")
    other.reply("Jammed.")
    other.end()
    box.cli("flush")


def assert_it_was_reminded_and_held(box, last_request, can_go_on=True):
    """The model's last request holds all that it was told."""
    reminders = "".join(re.findall("(?s)Remember:.*?/backtrail-context", last_request))
    assert [text for text in REMINDERS if text not in reminders] == []
    assert last_request.count("Backtrail held this call once") == 2
    assert last_request.count("Backtrail held the end of this turn once") == can_go_on
    assert (box.repo / "cart.py").read_text() == f"{FIX} = price\n"
    assert (box.repo / "lids.txt").read_text() == "lid\n"

    box.cli("flush")
    lines = list(map(json.loads, box.cli("export").splitlines()))
    session = next(line["session"] for line in lines if line["title"] == "Mend the cart")
    own = [line for line in lines if line.get("session") == session]
    assert [line["title"] for line in own if line["kind"] == "prompt"] == ["Mend the cart"]
    stopped = ("Failed: $", "Failed: Edit", "Declined: ", "Interrupted: ")
    assert [one["title"] for one in own if one["title"].startswith(stopped)] == [f"Failed: $ {JAM}"]
    (summary,) = (line["text"] for line in own if line["kind"] == "summary")
    assert ("Mended." in summary, "Linted." in summary) == (True, can_go_on)


def assert_the_cart_is_remembered(box, memory, client, transcripts):
    """With its narration and the agent's note, and alike whether live or imported."""
    assert "Mend the cart" in box.session().start().context

    lines = box.cli("export").splitlines()
    exported = {line["title"]: line for line in map(json.loads, reversed(lines))}
    assert exported["Lids are tin"]["origin"] == "agent"
    assert exported["Mend the cart"]["headless"]
    assert exported[FINDING]["role"] == "narration"
    assert memory.load(transcripts).errors == []
    live = {uid: one for uid, one in verbatim(lines).items() if one["agent"] == client}
    assert live == verbatim(memory.exported().splitlines())
    assert box.cli("import", client, "--json")["added"] == 0
