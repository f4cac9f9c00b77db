"""A session that works in several repositories is filed where its files are."""

import pytest

from backtrail.repo.scope import Caller
from backtrail.search.requests import SearchRequest
from tests.support.payloads import git, repository
from tests.support.transcribing import Client, verbatim

ON_THE_MENU = "The menu shares its click handler with the cart, so the fault may be in either one."
ON_THE_CART = "The total is worked out before the quantities are read, and so it is wrong."


@pytest.fixture
def web(tmp_path):
    git(repository(tmp_path / "web"), "checkout", "-qb", "menu")
    (tmp_path / "web" / "app.js").write_text("menu()")
    return tmp_path / "web"


def edit(client, path):
    client.tool("Edit", {"file_path": str(path), "old_string": "a", "new_string": "b"}, {})


def read(client, path):
    client.tool("Read", {"file_path": str(path)}, {})


def projects_of_prompts(memory):
    return [record.project for record in memory.records("prompt")]


@pytest.mark.parametrize("is_live", [True, False])
def test_a_turn_goes_whole_to_the_repository_that_it_edits(memory, web, is_live):
    client = Client(memory, has_hooks=is_live)
    client.prompt("Mend the menu")
    client.say(ON_THE_MENU)
    read(client, memory.repo / "cart.py")
    read(client, web / "app.js")
    edit(client, web / "app.js")
    client.bash(f"cd {web} && npm test")
    client.reply("The menu opens again.")
    client.prompt("Why did it break?")
    client.reply("A typo.")
    client.prompt("Now the cart")
    client.say(ON_THE_CART)
    edit(client, memory.repo / "cart.py")
    client.reply("The cart adds up.")
    client.end()
    memory.distill()
    live = verbatim(memory)
    assert memory.load(client.path).errors == []
    assert not is_live or verbatim(memory) == live

    assert projects_of_prompts(memory) == ["web", "web", "shop"]
    assert {r.text: r.project for r in memory.records("reply") if r.role} == {
        ON_THE_MENU: "web",
        ON_THE_CART: "shop",
    }
    *calls, command, last = memory.records("tool")
    assert [(call.project, call.title, call.paths) for call in (*calls, last)] == [
        ("web", f"Read {memory.repo}/cart.py", [f"{memory.repo}/cart.py"]),
        ("web", "Read app.js", ["app.js"]),
        ("web", "Edit app.js", ["app.js"]),
        ("shop", "Edit cart.py", ["cart.py"]),
    ]
    assert (command.call.folder, calls[2].call.diffs[0].path) == ("", "app.js")
    assert (calls[0].branch, bool(calls[2].files[0].fingerprint)) == (
        ("menu", True) if is_live else (None, False)
    )
    memory.distill()
    assert "menu" not in memory.context()
    assert "Mend the menu" in memory.context(memory.session(web))


def test_the_opened_repository_keeps_a_turn_that_also_edits_it(memory, web):
    client = Client(memory)
    for paths in ([web / "app.js", memory.repo / "a.py"], [memory.repo / "a.py", web / "app.js"]):
        client.prompt("Rename the field in both")
        for path in paths:
            edit(client, path)
        client.reply("Renamed.")
    assert {record.project for record in memory.records()} == {"shop"}
    assert {path for one in memory.records() for path in one.paths} == {"a.py", f"{web}/app.js"}


def test_a_dependency_and_a_tools_folder_take_no_turn(memory, tmp_path):
    client = Client(memory)
    client.prompt("Plan the cart")
    read(client, repository(tmp_path / "library") / "api.py")
    edit(client, repository(tmp_path / ".agent") / "plan.md")
    assert projects_of_prompts(memory) == ["shop"]


@pytest.mark.parametrize("is_paused", [True, False])
def test_a_project_that_is_switched_off_gains_nothing_from_a_session_in_it(memory, web, is_paused):
    client = Client(memory)
    client.prompt("Mend the menu")
    edit(client, web / "app.js")
    memory.facade.pause("web") if is_paused else memory.configure(excluded_projects=[str(web)])
    client.prompt("Why did it break?")
    edit(client, web / "app.js")
    edit(client, memory.repo / "cart.py")
    client.prompt("Now the cart")
    assert memory.texts("prompt") == ["Mend the menu", "Now the cart"]
    assert projects_of_prompts(memory) == ["web", "shop"]


def test_the_other_repositorys_lessons_hold_the_agent(memory, web):
    when = {"on": "edit", "paths": ["app.js"], "adds": "alert"}
    caller = Caller(str(web), is_agent=False)
    memory.facade.knowledge.enforce(caller, [memory.remember("No alerts", caller, when=when).id])
    session = memory.session()
    session.prompt("Warn the user")
    given = {"file_path": str(web / "app.js"), "old_string": "menu", "new_string": "alert"}
    assert "No alerts" in session.before("Edit", **given).hold
    assert not session.before("Edit", **given).hold


def test_a_folder_of_repositories_is_briefed_on_the_last_and_searches_all(memory, web, tmp_path):
    client = Client(memory, tmp_path)
    client.prompt("Mend the menu")
    client.bash("ls")
    read(client, web / "app.js")
    client.reply("The menu needs a handler.")
    client.end()
    memory.distill()
    assert projects_of_prompts(memory) == ["web"]
    assert "needs a handler" in memory.context(memory.session(tmp_path))
    found = memory.facade.search(Caller(str(tmp_path)), SearchRequest.parse({"query": "menu"}))
    assert {heading.project for heading in found.answer.results} == {"web"}
