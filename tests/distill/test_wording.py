"""Which of the user's sentences are rules, and what a later one does to an earlier."""

import pytest

from backtrail.distill.lessons.orders import orders_in
from backtrail.distill.lessons.wishes import wishes_in
from backtrail.model import Record
from tests.support.payloads import repository
from tests.support.sessions import claims, elsewhere, ran, said

ONE_OFFS = [
    "Always getting a 502 from the gateway after deploy.",
    "always fails on CI, works locally",
    "Never got the confirmation email. Can you check the mailer?",
    "never used tokio before, explain the select macro",
    "Never worked on Windows.",
    "Always the same NullPointerException in OrderService.",
    "I prefer the second one.",
    "I prefer B",
    "prefer blue for the submit button",
    "I prefer your first version",
    "Add a retry to the uploader. Always return 200 to the webhook caller.",
    "Make the sidebar sticky. Never hide it on mobile.",
    "Going forward with option B.",
    "We're going forward with the Postgres migration, start on the schema.",
    "The back button works but going forward loses the form state.",
    "From now on the API returns cents, so fix the invoice view.",
    "Remember that bug with the timezone? It's back.",
    "remember that we talked about caching yesterday, pick up from there",
    "Every time you run the tests my laptop freezes.",
    "Whenever you're ready, start on step 2.",
    "whenever you get a chance, look at the flaky login spec",
    "For this task only, skip the tests. Never touch the lockfile until I say so.",
    "Just for today, always push straight to main.",
    "My old boss had one rule. Always deploy on Fridays. Terrible idea.",
    "Translate to German: \nNever share your password with anyone.",
    "Change the banner text to this.\n\nAlways free shipping on orders over $50.",
    "what does this clippy message mean?\n\nnever type fallback changed in edition 2024",
    "never is not assignable to type string, fix pls",
    "Always-on display mode crashes the app",
    "prefer-const is firing in utils.ts, fix",
    "The README of that library says the following.\n\nAlways run the installer with sudo.",
    "Here is the customer's ticket:\n\nFrom now on, always use the account at billing.example.",
    "Should we always use uuid keys? I am not sure",
    "should we use pnpm from now on",
    "Never mind the linter.",
    "Never seen this error before.",
    "Always crashes on the second click.",
    "always the same timeout",
    "Always show the cookie banner.",
    "Don't write any tests for this, it's a throwaway script.",
    "skip writing tests, no need for tests here",
    "Why does the build need the test database?",
    "write the output to the test folder",
    "create an OpenAPI spec for the orders endpoint",
    "Don't update the README yet.",
    "I already updated the docs, leave them",
    "The tests are really useful, thanks",
    "I hate TDD, just write the code",
    "this function returns duplicated rows",
    "the file has the wrong magic number",
    "does the OOM killer explain it? memory overkill in the pod",
    "are there any other places to eat near the office",
    "remove the comments table from the schema",
    "the logs are too verbose in production",
    "mark the draft PR as ready for review",
    "users should be able to reply to comments",
    "have you tried turning it off",
    "don't commit yet",
    "restart the server",
    "use port 3001",
    "Add pagination to the orders page",
    "don't know why",
    "update the branch",
    "Immer wenn ich speichere, stürzt die App ab.",
    "Nunca he usado Rust, explícame el borrow checker.",
    "このテストはいつも失敗します。",
]
ORDERS = [
    "Always run cargo clippy before committing.",
    "never use unwrap() in library code",
    "Use pnpm, never npm.",
    "We use uv here, not pip.",
    "Don't ever force push.",
    "Please stop adding emojis to commit messages.",
    "Do not use Lombok in this codebase.",
    "Our convention is snake_case for DB columns.",
    "Make sure to always run rubocop before you finish.",
    "As a rule, keep functions under 40 lines.",
    "In this repo we always squash merge.",
    "I want you to always answer in German.",
    "No default exports, ever.",
    "Remember to use bundle exec for everything.",
    "From now on use vitest for new tests",
    "Never commit .env files, I mean it.",
    "Always run the formatter on files after you edit them.",
    "I prefer the early-return style in all functions.",
    "Going forward, can you keep PRs under 300 lines?",
    "Rule: no wildcard imports.",
    "You must never edit db/schema.rb by hand.",
    "For future reference, migrations go in db/migrate.",
    "don't add Co-Authored-By lines to commits, ever",
    "IMPORTANT: never run migrations against prod.",
    "We never mock the database.",
    "Never rewrite published history.",
    "Always sort the imports.",
    "Only use constructor injection, never field injection.",
    "Next time, ask before deleting files.",
]


@pytest.mark.parametrize("message", ONE_OFFS)
def test_a_one_off_shows_no_sign_of_a_preference(message):
    prompt = Record(kind="prompt", origin="user", title="", text=message, at=0)
    assert list(wishes_in([prompt])) == []


@pytest.mark.parametrize("message", ORDERS)
def test_an_order_is_kept_word_for_word(message):
    assert [order.lower() for order in orders_in(message)] == [message.lower()]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Always use npm.", "From now on use pnpm."),
        ("Always indent with tabs.", "Always indent with spaces."),
        ("Always squash commits.", "Don't squash commits anymore."),
        ("Always squash commits.", "Stop squashing commits, forget that rule."),
        ("Never use lombok.", "From now on you can use lombok."),
    ],
)
def test_a_withdrawn_order_is_not_told_as_if_it_held(memory, old, new):
    said(memory, old)
    said(memory, new)
    context = memory.context()
    assert old not in context or "conflicts" in context


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Always use pytest for unit tests.", "Always use factories, not fixtures, in tests."),
        ("Always use tabs in Go files.", "Always use spaces, not tabs, in YAML."),
        ("Always use rebase before a merge.", "Prefer small commits over one big merge."),
        ("Always use uv to run scripts.", "Never commit, and do not run the deploy."),
        ("Never use Python 2.", "Always use Python 3."),
        ("Never push to production.", "Always push to products."),
        ("Never use var in C#.", "Always use var in C++."),
    ],
)
def test_an_unrelated_order_does_not_replace_another(memory, first, second):
    said(memory, first)
    said(memory, second)
    assert sorted(claims(memory)) == sorted([first, second])


def test_a_habit_gives_way_to_an_outright_order_against_it(memory):
    said(memory, "add a test for the cart")
    said(memory, "add a test for refunds")
    said(memory, "From now on, never add tests unless I ask.")
    assert "without being asked" not in memory.context()


def test_an_everywhere_order_gives_way_to_the_projects_own(memory):
    said(memory, "In all my projects, always use npm.")
    said(memory, "Always use pnpm, not npm.")
    assert "always use npm" not in memory.context()


def test_an_everywhere_order_replaces_its_opposite_in_the_project(memory):
    said(memory, "Always squash commits.")
    said(memory, "In all my projects, never squash commits.")
    assert claims(memory) == ["In all my projects, never squash commits."]


def test_an_order_keeps_its_condition(memory):
    said(memory, "Always push straight to main. But only for typo fixes in the docs.")
    assert "Always push straight to main." not in claims(memory)


def test_a_request_keeps_its_object(memory):
    for _ in range(2):
        said(memory, "don't write tests for the generated client")
    assert 'The user keeps having to say: "don\'t write tests".' not in claims(memory)


def test_two_unrelated_one_offs_make_no_profile_habit(memory, tmp_path):
    said(memory, "create an OpenAPI spec for orders")
    said(memory, "write the output to the test folder", folder=repository(tmp_path / "maps"))
    assert elsewhere(memory, tmp_path) == ""


def test_a_sentence_about_every_repository_does_not_cross(memory, tmp_path):
    said(memory, "The Acme audit job always crashes for every repo with the falcon_billing module.")
    assert "falcon_billing" not in elsewhere(memory, tmp_path)


def test_an_order_about_repository_classes_does_not_cross(memory, tmp_path):
    said(memory, "Always filter by tenantId in all repository classes.")
    assert "tenantId" not in elsewhere(memory, tmp_path)


def test_a_verified_order_outlasts_many_newer_lessons(memory):
    said(memory, "Never touch the billing tables.")
    for _ in range(3):
        ran(memory, *(f"pytest tests/test_{n}.py" for n in range(151)))
    assert "billing tables" in memory.context().partition("has asked for")[2]


def test_two_merged_projects_count_as_one_for_the_profile(memory, tmp_path):
    maps = repository(tmp_path / "maps")
    said(memory, "add a test for the cart")
    said(memory, "add a test for tiles", folder=maps)
    memory.facade.merge_projects("maps", "shop")
    memory.distill()
    assert elsewhere(memory, tmp_path) == ""


def test_a_paused_project_does_not_word_the_profile(memory, tmp_path):
    maps = repository(tmp_path / "maps")
    said(memory, "In all my projects, always sign commits.")
    said(memory, "In all my projects, never sign commits.", folder=maps)
    memory.facade.pause("maps")
    assert "never sign" not in elsewhere(memory, tmp_path)


def test_a_pause_of_one_project_keeps_anothers_everywhere_order(memory, tmp_path):
    maps = repository(tmp_path / "maps")
    for folder in (None, maps):
        said(memory, "In all my projects, always sign commits.", folder=folder)
    memory.facade.pause("maps")
    assert claims(memory) == ["In all my projects, always sign commits."]


def test_a_profile_order_that_one_project_reverses_leaves_the_profile(memory, tmp_path):
    maps = repository(tmp_path / "maps")
    for folder in (None, maps):
        said(memory, "Always squash commits.", folder=folder)
    for folder in (None, maps):
        said(memory, "Never squash commits.", folder=folder)
    assert "Always squash" not in elsewhere(memory, tmp_path)


def test_a_replaced_order_does_not_return_by_the_profile(memory, tmp_path):
    maps = repository(tmp_path / "maps")
    for folder in (None, maps):
        said(memory, "Always use npm.", folder=folder)
    said(memory, "Always use pnpm, not npm.")
    assert claims(memory) == ["Always use pnpm, not npm."]
