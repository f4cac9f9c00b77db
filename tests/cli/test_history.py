"""`sessions` and `why`."""

import pytest

from tests.support.payloads import git

LINE = "    return round(total, 2)  # Banks round half to even."


@pytest.fixture
def session(fronts):
    """It added a line to cart.py, which was then committed, renamed and indented anew."""
    session = fronts.session()
    session.prompt("Totals are a cent off on some invoices")
    session.reply("They are cut off. Shall I round them?")
    session.prompt("yes")
    session.edit("cart.py", "    return total", LINE)
    session.reply("Totals are rounded now, since int() cut them off.")
    session.end()
    (fronts.repo / "cart.py").write_text(f"def total(items):\n    total = sum(items)\n{LINE}\n")
    git(fronts.repo, "add", ".")
    git(fronts.repo, "commit", "-m", "Round totals")
    git(fronts.repo, "mv", "cart.py", "basket.py")
    git(fronts.repo, "commit", "-m", "Rename the cart")
    later = fronts.session()
    later.prompt("Give the basket a docstring")
    later.edit("basket.py", "def total(items):", 'def total(items):\n    """Sum it."""')
    later.end()
    fronts.cli("flush")
    return session


def test_a_session_is_listed_with_the_command_that_resumes_it(fronts, session):
    title, about, command = fronts.cli("sessions").split("\n\n")[1].splitlines()
    assert title == "Totals are a cent off on some invoices"
    assert about.endswith("claude-code · main · 2 turns in 0 min")
    assert command == f"  claude --resume {session.id}"
    assert f"cd {fronts.repo} && claude" in fronts.cli("sessions", cwd=fronts.user_home)
    assert session.id in fronts.cli("show", "m1")


def test_a_line_leads_through_a_rename_to_its_request_reason_and_session(fronts, session):
    printed = fronts.cli("why", "basket.py:3")
    for part in ("Round totals", "a cent off", ": yes", "int() cut them off", session.id):
        assert part in printed
    assert "docstring" not in printed


def test_a_file_leads_to_every_turn_that_changed_it(fronts, session):
    fronts.cli("remember", "Amounts are in cents", "--file", "basket.py")
    printed = fronts.cli("why", "basket.py")
    assert printed.index("docstring") < printed.index("a cent off") < printed.index("in cents")


def test_a_line_that_a_command_wrote_is_found_by_its_commit(fronts):
    session = fronts.session()
    session.prompt("Generate the price table")
    session.edit("prices.py", "a", "b")
    (fronts.repo / "prices.py").write_text("PRICES = {}\n")
    git(fronts.repo, "add", ".")
    session.bash("git commit -m x", git(fronts.repo, "commit", "-m", "Add prices"))
    git(fronts.repo, "commit", "--amend", "--no-edit", "--date=2020-01-01")
    assert "Generate the price table" in fronts.cli("why", "prices.py:1")


@pytest.mark.parametrize(
    ("place", "said"),
    [
        ("basket.py:2", "No recorded session changed this line"),
        ("basket.py:9", "has no line 9"),
        ("nothing.py", "There is no file nothing.py"),
        (".", "is a folder"),
    ],
)
def test_what_cannot_be_found_is_said_plainly(fronts, session, place, said):
    done = fronts.run("why", place)
    assert said in done.stdout + done.stderr
