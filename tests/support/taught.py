"""Sessions that leave lessons and threads, for the viewer's tests."""

import re

from backtrail.repo.scope import Caller
from tests.support.payloads import git

ADD_TESTS = "Add a <b>test</b> & give it a *name*."
ASKED = ["You forgot the regression test", "That fix has no regression test either"]
REASON = "Fixes without one come back."
WHEN = {"on": "done", "changed": ["cart.py"], "unless_changed": ["test_*.py"]}


def say(box, text, folder=None):
    session = box.session(folder)
    session.prompt(text)
    session.reply("Understood.")
    session.end()


def script_lesson(box, model, **fields):
    """The model will answer with one lesson, which cites the messages about regression tests."""

    def answer(asked):
        log = asked.text.rpartition("<log>")[2]
        messages = dict(re.findall(r"(?m)^(m\d+) (.*regression test.*)$", log))
        if "<lessons>\n" not in asked.text or not messages:
            return {"goal": "", "observations": [], "changes": []}
        change = {"action": "add", "type": "preference", "text": ADD_TESTS, "sources": [*messages]}
        return {"changes": [change | {"quote": [*messages.values()][-1]} | fields]}

    model.answers = [answer]
    box.configure(**model.settings())


def teach(box, model):
    """Leave a correction that was made in two sessions, and a command that passed in three."""
    for prompt in ("Fix the cart total", *ASKED):
        session = box.session()
        session.turn(prompt)
        session.end()
    box.cli("flush")
    script_lesson(box, model, reason=REASON, when=WHEN)
    box.facade.knowledge.learn(Caller(is_agent=False), None)
    box.cli("flush")
    box.configure(provider="none")
    return id_of(box, "lesson", ADD_TESTS)


def leave_unfinished(box, branch="coupons"):
    """Leave a thread of two sessions, with a task still to do."""
    git(box.repo, "checkout", "-q", "-b", branch)
    for prompt in ("Let a coupon lower the cart total", "Make expired coupons count for nothing"):
        session = box.session()
        session.prompt(prompt)
        session.edit("coupons.py")
        session.tool("TodoWrite", {"todos": [{"content": "Test expiry", "status": "pending"}]})
        session.reply("Expiry is checked now.")
        session.end()
    box.cli("flush")


def id_of(box, kind, words):
    found = box.get("/api/search", type=kind, limit=100)["results"]
    return next(one["id"] for one in found if words in one["title"])
