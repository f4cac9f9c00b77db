"""`lessons`, `threads`, `context` and `learn`, and what an import says that it learned."""

import json
import re
from datetime import date

import pytest

from tests.support.payloads import git, repository
from tests.support.sessions import said

AGENT = {"CLAUDECODE": "1"}
ORDER = "Always keep amounts in cents."


def work(fronts, prompt, folder=None, todo=None):
    session = fronts.session(folder)
    session.prompt(prompt)
    session.edit("cart.py")
    session.bash("make lint", "All checks passed!")
    if todo:
        session.tool("TodoWrite", {"todos": [{"content": todo, "status": "pending"}]})
    session.reply("The cart is changed.")
    session.end()
    fronts.cli("flush")


def listed(fronts, *arguments, **options):
    return fronts.cli(*arguments, "--json", **options)["results"]


def standing(fronts, citation):
    return fronts.cli("show", citation, "--json")[0]["standing"]


def line_with(text, printed):
    (line,) = (line for line in printed.splitlines() if text in line)
    return line


@pytest.fixture
def lesson(fronts):
    """A command that three sessions have used."""
    for prompt in (ORDER, "Sort the cart by name", "Cap the cart size"):
        work(fronts, prompt)
    (found,) = (one for one in listed(fronts, "lessons") if one["type"] == "procedure")
    return f"m{found['id']}"


@pytest.fixture
def thread(fronts):
    git(fronts.repo, "switch", "-q", "-c", "coupons")
    work(fronts, "Let the cart take coupons", todo="Refuse expired coupons")
    return f"m{listed(fronts, 'threads')[0]['id']}"


def test_a_lesson_is_listed_under_its_type_with_its_standing_and_evidence(fronts, lesson):
    printed = fronts.cli("lessons")
    today = date.fromtimestamp(fronts.clock.now())
    assert f"Commands\n  {lesson} " in printed
    assert line_with("make lint", printed).endswith(f"(inferred, 3 sessions, last {today})")
    assert "(inferred, 1 session" in line_with(ORDER, printed)


def test_lessons_are_those_of_this_project_and_the_profile(fronts, lesson):
    blog = repository(fronts.folder / "blog")
    work(fronts, "Add a post", blog)
    fronts.cli("remember", "Never use tabs.", "--project", "*", "--standing", "verified")
    printed = fronts.cli("lessons", cwd=blog)
    assert "In all projects: 1 lesson" in printed
    assert ORDER not in printed
    assert ORDER in fronts.cli("lessons", "--project", "shop", cwd=blog)


@pytest.mark.parametrize("arguments", [("--project", "*"), ()])
def test_outside_a_project_every_lesson_is_listed_once(fronts, lesson, arguments):
    work(fronts, "Add a post", repository(fronts.folder / "blog"))
    fronts.cli("remember", "Never use tabs.", "--project", "*", "--standing", "verified")
    found = listed(fronts, "lessons", *arguments, cwd=fronts.user_home)
    assert sorted(one["project"] or "" for one in found) == ["", "shop", "shop"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("lessons", "There are no lessons of blog yet."),
        ("threads", "There are no threads of blog yet."),
        ("context", "Nothing is recorded of blog yet"),
    ],
)
def test_a_new_repository_is_told_how_to_begin(fronts, lesson, command, said):
    printed = fronts.cli(command, cwd=repository(fronts.folder / "blog"))
    assert printed.startswith(said)
    assert "import SOURCE" in printed


def test_confirming_makes_a_lesson_verified(fronts, lesson):
    assert fronts.cli("lessons", "--confirm", lesson).startswith(f"{lesson} is verified: Lint")
    assert standing(fronts, lesson) == "verified"


def test_a_rejected_lesson_is_listed_apart_and_can_be_brought_back(fronts, lesson):
    fronts.cli("lessons", "--reject", lesson)
    assert "make lint" not in fronts.cli("lessons")
    assert "(rejected, " in line_with("make lint", fronts.cli("lessons", "--rejected"))
    fronts.cli("lessons", "--confirm", lesson)
    assert "make lint" in fronts.cli("lessons")
    assert fronts.cli("lessons", "--rejected") == "You have rejected no lesson of shop.\n"


@pytest.fixture
def checked(fronts, lesson):
    """A note whose trigger would have fired in each of the three sessions."""
    when = '{"on": "done", "changed": ["*.py"], "unless_ran": "pytest"}'
    printed = fronts.cli("remember", "Run the tests.", "--when", when)
    assert "It would have fired in 3 of 3 turns." in printed
    return re.search(r"m\d+", printed)[0]


def test_a_backtest_shows_where_it_would_have_fired(fronts, checked):
    printed = fronts.cli("lessons", "--backtest", checked)
    assert printed.count("cart.py changed, and `pytest` has not run since") == 3
    assert f"lessons --enforce {checked}" in printed


def test_only_a_person_enforces_and_relaxes(fronts, checked):
    assert "waits for the user's review" in fronts.cli("lessons", "--enforce", checked, env=AGENT)
    assert "Told when the agent ends a turn with changes to *.py" in fronts.cli("lessons")
    assert f"{checked} is enforced" in fronts.cli("lessons", "--enforce", checked)
    assert "Enforced when the agent ends a turn" in fronts.cli("lessons")
    assert "Only a person" in fronts.run("lessons", "--relax", checked, env=AGENT).stderr
    fronts.cli("lessons", "--relax", checked)
    assert not fronts.cli("show", checked, "--json")[0]["enforced"]


def test_editing_replaces_a_lesson_and_asks_again_about_enforcing(fronts, checked):
    fronts.cli("lessons", "--enforce", checked)
    assert "not JSON" in fronts.run("lessons", "--edit", checked, "--when", "{").stderr
    printed = fronts.cli("lessons", "--edit", checked, "--text", "Run pytest.")
    assert f"replaces {checked}" in printed and "not enforced until" in printed
    assert "Run the tests." not in fronts.cli("lessons")


def test_editing_in_an_editor(box):
    box.cli("remember", "Run the tests.", "--when", '{"on": "commit"}')
    editor = "sed -i -e s/tests/linter/ -e s/commit/done/"
    box.env |= {"EDITOR": editor}
    box.cli("lessons", "--edit", "m1")
    (lesson,) = listed(box, "lessons")
    assert (lesson["text"], lesson["when"]) == ("Run the linter.", {"on": "done"})


def test_show_and_threads_agree_that_a_merged_thread_is_closed(fronts, thread):
    git(fronts.repo, "switch", "-q", "main")
    assert standing(fronts, thread) == listed(fronts, "threads")[0]["standing"] == "closed"


def test_markdown_has_nothing_but_the_lessons(fronts, lesson):
    assert fronts.cli("lessons", "--markdown") == (
        f"## How to work\n\n- {ORDER}\n\n## Commands\n\n- Lint with `make lint`.\n"
    )


def test_markdown_for_all_projects_leaves_out_what_holds_in_one(fronts, lesson):
    done = fronts.run("lessons", "--markdown", "--project", "*")
    assert done.stdout == ""
    assert "only lessons that hold in all" in done.stderr


def test_an_open_thread_shows_what_is_left_until_it_is_closed(fronts, thread):
    printed = fronts.cli("threads")
    assert printed.startswith(f"Open threads of shop\n  {thread} ")
    assert "To do: " in line_with("Refuse expired coupons", printed)
    assert fronts.cli("threads", "--close", thread).startswith(f"{thread} is closed: coupons")
    printed = fronts.cli("threads")
    assert printed.startswith(f"No thread of shop is open.\n\nClosed\n  {thread} ")
    assert "Refuse expired coupons" not in printed


@pytest.mark.parametrize(
    ("command", "flag", "proposal", "outcome"),
    [
        ("lessons", "--confirm", "confirm it", "verified"),
        ("lessons", "--reject", "drop this lesson", "rejected"),
        ("threads", "--close", "close this thread", "closed"),
    ],
)
def test_an_agents_decision_waits_for_review(fronts, request, command, flag, proposal, outcome):
    record = request.getfixturevalue(command.removesuffix("s"))
    before = standing(fronts, record)
    assert "waits for the user's review" in fronts.cli(command, flag, record, env=AGENT)
    assert standing(fronts, record) == before
    assert f"an agent proposes to {proposal}" in fronts.cli("review")
    fronts.cli("review", "--approve", record)
    assert standing(fronts, record) == outcome


def test_refusing_an_agents_proposal_keeps_the_lesson(fronts, lesson):
    fronts.cli("lessons", "--reject", lesson, env=AGENT)
    assert "forget" not in fronts.run("review", "--reject", lesson).stderr
    assert fronts.cli("review", "--reject", lesson, "--yes") == "Nothing waits for review.\n"
    assert standing(fronts, lesson) == "inferred"


def test_refusing_a_note_that_was_never_approved_warns_that_it_goes(fronts):
    fronts.cli("remember", "Deploy on Tuesdays", "--pin", env=AGENT)
    assert "and forget m1?" in fronts.run("review", "--reject", "1").stderr


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (("lessons", "--confirm", "m1"), "m1 is no lesson"),
        (("lessons", "--confirm", ""), "not a record's id"),
        (("lessons", "--reject", "m999"), "m999"),
        (("lessons", "--reject", "m1", "--markdown"), "only one of"),
        (("lessons", "--project", "shoq"), "the nearest: shop"),
        (("threads", "--close", "m1"), "m1 is no thread"),
        (("context", "--project", "*"), "for one project"),
        (("remember", "x", "--standing", "sure"), "--standing"),
        (("remember", "x", "--happened-at", "blue"), "not a date"),
    ],
)
def test_bad_input_is_named(fronts, thread, arguments, named):
    done = fronts.run(*arguments)
    assert done.returncode
    assert done.stdout == ""
    assert named in done.stderr


def test_context_prints_what_the_next_session_is_told(fronts, lesson, thread):
    printed, as_json = fronts.cli("context"), fronts.cli("context", "--json")
    assert "Refuse expired coupons" in printed
    assert printed == f"{fronts.session().start().context}\n"
    assert as_json == {"project": "shop", "text": printed.rstrip()}


def test_context_names_the_setting_that_silences_it(fronts, thread):
    fronts.configure(context_tokens=0)
    assert "context_tokens is 0" in fronts.cli("context")


def test_a_note_with_a_standing_is_listed_among_the_lessons(fronts):
    fronts.cli("remember", "We left Redis", "--standing", "verified", "--happened-at", "2025-03-14")
    assert "We left Redis (verified, noted 2025-03-14)" in fronts.cli("lessons")


def test_an_agent_is_told_that_verified_waits(fronts):
    printed = fronts.cli("remember", "We left Redis", "--standing", "verified", env=AGENT)
    assert "making m1 verified waits for the user's review" in printed
    assert standing(fronts, "m1") == "inferred"


@pytest.fixture
def unread(fronts, model):
    """A session from before there was a model."""
    work(fronts, "The cart should show prices with the currency sign in front")
    fronts.configure(**model.settings())
    change = {"action": "add", "type": "decision", "quote": "currency sign in front"}
    model.answers = [{"changes": [change | {"text": "Prices show the currency sign in front."}]}]


def lesson_requests(model):
    return [asked.text for asked in model.requests if "<lessons" in asked.text]


def test_learn_names_the_price_and_spends_nothing_unasked(fronts, model, unread):
    done = fronts.run("learn")
    assert "1 message that you typed in shop" in done.stdout
    assert re.search(r"2 requests and [\d,]+ input tokens, charged to .*127.0.0.1", done.stdout)
    assert "--yes" in done.stderr
    fronts.cli("flush")
    assert lesson_requests(model) == []


def test_learn_shows_its_progress_in_status_and_its_result_in_lessons(fronts, model, unread):
    assert "status` shows what is left" in fronts.cli("learn", "--yes")
    assert "Learning 1 turn left to read" in fronts.cli("status")
    fronts.cli("flush")
    assert "Learning" not in fronts.cli("status")
    assert "Prices show the currency sign in front." in fronts.cli("lessons")
    assert fronts.cli("learn").startswith("There is nothing new for the model to read in shop.")


def test_learn_spends_no_more_than_its_price_and_leaves_the_days_budget_alone(memory, model):
    for number in range(3):
        said(memory, *[f"Session {number}: " + "mind the details " * 50] * 30)
    memory.clock.ahead += 30 * 86_400
    memory.configure(**model.settings(), daily_token_budget=3_000)
    memory.facade.knowledge.learn(memory.caller, None, tokens=20_000)
    memory.distill()
    assert len(lesson_requests(model)) == 2
    memory.session().turn()
    memory.distill()
    assert memory.records("summary")[-1].made_by == "model"


def test_learn_reads_only_the_project_that_is_named(fronts, model, unread):
    fronts.configure(provider="none")
    work(fronts, "The posts should show their author's name", repository(fronts.folder / "blog"))
    fronts.configure(**model.settings())
    fronts.cli("learn", "--project", "blog", "--yes")
    fronts.cli("flush")
    (asked,) = lesson_requests(model)
    assert "author's name" in asked
    assert "currency sign" not in asked


@pytest.mark.parametrize(
    ("env", "settings", "named"),
    [
        (AGENT, {}, "Only a person"),
        ({}, {"provider": "none"}, "There is no model"),
        ({}, {"daily_token_budget": 0}, "daily_token_budget"),
    ],
)
def test_learn_says_why_it_cannot(fronts, unread, env, settings, named):
    fronts.configure(**settings)
    done = fronts.run("learn", "--yes", env=env)
    assert (done.returncode, done.stdout) == (1, "")
    assert named in done.stderr
    assert fronts.cli("status", "--json")["to_learn"] == 0


def transcripts(fronts, folder, *prompts):
    """One session for each prompt."""
    target = fronts.folder / "transcripts"
    target.mkdir(exist_ok=True)
    for number, prompt in enumerate(prompts):
        name = f"{folder.name}-{number}"
        common = {"sessionId": name, "cwd": str(folder), "timestamp": "2026-03-14T09:00:00Z"}
        row = {"type": "user", "uuid": name, "message": {"role": "user", "content": prompt}}
        (target / f"{name}.jsonl").write_text(json.dumps(common | row) + "\n")
    return target


def test_an_import_shows_what_it_learned_with_the_largest_project_first(fronts):
    transcripts(fronts, repository(fronts.folder / "blog"), "Never publish drafts.")
    printed = fronts.cli("import", transcripts(fronts, fronts.repo, ORDER, "Never log cards."))
    assert "3 lessons" in line_with("for 2 projects", printed)
    assert printed.index("shop: 2 lessons") < printed.index(ORDER) < printed.index("blog: 1 lesson")
    assert "lessons --project '*'`" in printed
    assert "learn " not in printed


def test_an_import_tells_only_of_the_projects_in_it(fronts, lesson):
    blog = repository(fronts.folder / "blog")
    printed = fronts.cli("import", transcripts(fronts, blog, "Never publish drafts."))
    assert "Never publish drafts." in printed
    assert ORDER not in printed


def test_an_import_offers_learn_where_there_is_a_model(fronts, model):
    fronts.configure(**model.settings())
    assert "learn --project shop`" in fronts.cli("import", transcripts(fronts, fronts.repo, ORDER))
    assert model.requests == []


def test_a_dry_run_tells_of_no_lessons(fronts, lesson):
    folder = transcripts(fronts, fronts.repo, "Never log cards.")
    assert fronts.cli("import", folder, "--dry-run") == "Would add 1 record.\n"
