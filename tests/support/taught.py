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


def script_lesson(box, model, text=ADD_TESTS, cites="regression test", **fields):
    """The model will answer with one lesson, which cites the messages that have those words."""

    def answer(asked):
        log = asked.text.rpartition("<log>")[2]
        messages = dict(re.findall(rf"(?m)^(m\d+) (.*{re.escape(cites)}.*)$", log))
        if "<lessons>\n" not in asked.text or not messages:
            return {"goal": "", "observations": [], "changes": []}
        change = {"action": "add", "type": "preference", "text": text, "sources": [*messages]}
        return {"changes": [change | {"quote": [*messages.values()][-1]} | fields]}

    model.answers = [answer]
    box.configure(**model.settings())


def learn(box, model, *arguments, **fields):
    box.cli("flush")
    with box.facade.parts.store.writing() as db:
        db.execute("update batches set state = 'done'")  # The turns need no catching up.
    script_lesson(box, model, *arguments, **fields)
    box.facade.knowledge.learn(Caller(is_agent=False), None)
    box.cli("flush")
    box.configure(provider="none")


def teach(box, model):
    """Leave a correction that was made in two sessions, and a command that passed in three."""
    for prompt in ("Fix the cart total", *ASKED):
        session = box.session()
        session.turn(prompt)
        session.end()
    learn(box, model, reason=REASON, when=WHEN)
    return id_of(box, "lesson", ADD_TESTS)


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
