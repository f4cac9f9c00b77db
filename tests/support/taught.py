"""Sessions from which the rules learn, for the viewer's tests."""

from tests.support.payloads import git

ADD_TESTS = "Always add a <b>test</b> & give it a *name*."
ASKED = [ADD_TESTS, ADD_TESTS.lower()]


def say(box, text, folder=None):
    session = box.session(folder)
    session.prompt(text)
    session.reply("Understood.")
    session.end()


def teach(box):
    """An order that was given in two sessions, and a command that passed in three."""
    for prompt in (*reversed(ASKED), "Fix the cart total"):
        session = box.session()
        session.turn(prompt)
        session.end()
    box.cli("flush")


def leave_unfinished(box, branch="coupons"):
    """A thread of two sessions, whose last check failed."""
    git(box.repo, "checkout", "-q", "-b", branch)
    for prompt in ("Let a coupon lower the cart total", "Make expired coupons count for nothing"):
        session = box.session()
        session.prompt(prompt)
        session.edit("coupons.py")
        session.bash("pytest tests/coupons", "E  AssertionError: 5 != 0", fails=True)
        session.reply("Expiry is checked now.")
        session.end()
    box.cli("flush")


def id_of(box, kind, words):
    found = box.get("/api/search", type=kind, limit=100)["results"]
    return next(one["id"] for one in found if words in one["title"])
