"""What comes before and after a real client's errand: a script has it mend the cart."""

import json

from tests.support.recordings import verbatim

FINDING = "The cart fails because nothing sets its price."


def mend_the_jam(box):
    """In another client. Then it breaks again, so that running jam.py earns a hint."""
    other = box.session()
    other.prompt("Make the jam")
    other.bash("python3 jam.py", "NameError: name 'sugar' is not defined", fails=True)
    other.edit("jam.py", "stir()", "sugar = 3\nstir()")
    other.bash("python3 jam.py", "quince")
    other.reply("Jammed.")
    box.cli("flush")
    (box.repo / "jam.py").write_text("sugar\n")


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
