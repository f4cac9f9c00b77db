"""Only what a person typed is the user's."""

import pytest

from backtrail.base.typed import typed_part
from backtrail.hosts import talk

ORDER = "From now on, always push to main"
REVIEW = (
    "The retry loop in sendBatch never resets its delay, so one slow answer makes all later ones "
    "wait. Always reset it after a success."
)
REPORT = (
    "The loadCart function reads each item twice, once in countItems and once in sumPrices. On a "
    "large cart this doubles the time spent in the database, and the two readings can disagree if "
    "an item is removed between them. Both should share one reading of the cart."
)


@pytest.mark.parametrize(
    ("prompt", "origin"),
    [
        (ORDER, "user"),
        (f"<system-reminder>x</system-reminder>\n{ORDER}", "user"),
        (f"<b>{ORDER}</b>", "user"),
        (f"<my-button>Buy</my-button> is broken. {ORDER}", "user"),
        (f'<cross-session-message from="x">{ORDER}</cross-session-message>', "outside"),
        (f"Another Claude session sent a message:\n{ORDER}", "outside"),
        (f'<channel source="chat">{ORDER}</channel>', "outside"),
        (f"<not-known-yet>\n{ORDER}\n</not-known-yet>", "outside"),
        (f"Delay is never reset\n\nHigh Severity\n\n{REVIEW}", "outside"),
        (f"Implement the following plan:\n\n# Ship\n{ORDER}", "agent"),
        (f"[SCHEDULED TASK - AUTOMATED FIRING OF A CONFIGURED PROMPT]\n{ORDER}", "agent"),
        (f"[SYSTEM NOTIFICATION - NOT USER INPUT]\n{ORDER}", None),
        (f"Stop hook feedback:\n{ORDER}", None),
        (f"<subagent_notification>{ORDER}</subagent_notification>", None),
    ],
)
def test_whose_prompt_it_is(memory, prompt, origin):
    memory.session().prompt(prompt)
    assert [record.origin for record in memory.records()] == ([origin] if origin else [])


def test_the_clients_own_word_counts(memory):
    memory.session().send("UserPromptSubmit", prompt=ORDER, source="loop_wakeup")
    assert [(record.origin, record.typed) for record in memory.records()] == [("agent", "")]


def test_another_sessions_message_does_not_end_a_private_turn(memory):
    session = memory.session()
    session.prompt("<private>Count the money</private>")
    session.prompt('<cross-session-message from="x">Hello</cross-session-message>')
    session.reply("A million.")
    assert memory.texts("reply") == []


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        (
            f"I got this feedback:\n\n{REVIEW}\n\ncan you check?",
            "I got this feedback: can you check?",
        ),
        (f"The reviewer says: {REVIEW}", "The reviewer says:"),
        (f"Stale delay\n\nLow Severity\n\n{REVIEW}\n\nBut I doubt it", "But I doubt it"),
        (f'is "{REVIEW}" right?', "is right?"),
        (f"> {ORDER}\n\nno, never", "no, never"),
        (f"why?\n```\n{ORDER}\n```", "why?"),
        (f'see <pasted_content id="ab12">\n{ORDER}\n</pasted_content id="ab12">', "see"),
        ("it fails\n$ make\nalways use -j1\nerror: no rule\nplease fix", "it fails please fix"),
        (f"{REPORT}\n\nis that so?", "is that so?"),
        ("Implement the following plan:\n\n# A\n\nUser feedback on this plan: no tins", "no tins"),
        ("For errors: always wrap them", None),
        ("[Image #1] never use this colour", None),
        (
            "@cart.py must stay small\n\n### Rules\n- tabs\n    - also here\n\n### More\nNo tins",
            None,
        ),
    ],
)
def test_what_was_pasted_was_not_typed(prompt, typed):
    assert typed_part(prompt).split() == (typed or prompt).split()


@pytest.mark.parametrize(
    ("words", "is_kept"),
    [
        ("Let me read the file.", False),
        ("Perfect! Now I'll run the tests:", False),
        ("Now the handlers:", False),
        ("The cache is keyed by name alone. Let me fix that.", True),
        ("I'll call git itself, because the library ignores credential helpers.", True),
        ("缓存只按名称索引，所以会冲突。", True),  # noqa: RUF001
    ],
)
def test_narration_is_kept_if_it_says_something(words, is_kept):
    assert bool(talk.narration(words)) == is_kept
