"""Sync as a member meets it: the commands, the worker in the background and the real hooks."""

import shutil
import socket
from contextlib import closing

import pytest

from tests.conftest import program
from tests.support.payloads import git
from tests.support.postgres import PASSWORD, Line, Postgres
from tests.support.sandbox import Sandbox, files_holding, wait_for


@pytest.fixture
def other(box, cache):
    """Another person's machine, with a clone under another name."""
    sandbox = Sandbox(box.folder.with_name("other"), cache)
    git(sandbox.folder, "clone", box.repo, "storefront")
    sandbox.repo = sandbox.folder / "storefront"
    yield sandbox
    sandbox.close()


def test_a_fix_reaches_a_teammates_start_context_with_its_author(team, box, other, model):
    box.configure(**model.settings())
    box.cli("config", "sync_url", team.admit("ana"))
    box.cli("config", "sync_projects", "shop")
    assert "Synced shop: 0 received, 0 sent." in box.cli("sync", "--yes")
    box.session().turn()
    wait_for(lambda: len(team.sql("select from backtrail.records")) == 2, 60)  # by itself

    other.configure(sync_url=team.admit("ben"), sync_projects=["storefront"])
    assert "storefront (there: shop)" in other.cli("sync", "--yes")
    assert "bugfix: [by ana] Cart total ignored quantity" in other.session().start().context
    assert "shared by ana" in other.cli("show", 1)
    box.cli("remember", "Refunds above 500 euros need a second approval.")
    box.cli("sync")
    other.cli("sync")
    told = other.session().prompt("Do refunds above 500 euros need an approval?").context
    assert "[by ana] Refunds above 500 euros" in told
    assert "0 to send" in other.cli("status") and "PASS sync" in other.run("doctor").stdout

    other.cli("projects", "rename", "storefront", "front")
    assert other.cli("sync", "--json")["synced"] == ["front"]


def test_nothing_reaches_the_hub_before_a_person_agrees(team, box):
    line = Line(team.postgres.port)
    team.admit("ana")
    box.cli("remember", "Deploys go out on Tuesdays")
    box.configure(sync_url=team.url("ana", port=line.port), sync_projects=["shop"])
    assert "Sync has not begun for shop" in box.session().start().line
    box.cli("flush")
    assert line.connections == 0
    asked = box.run("sync")
    assert asked.returncode == 1 and "add --yes" in asked.stderr
    assert "shop would share 1 note." in asked.stdout and "m1 fact: Deploys go" in asked.stdout
    assert team.sql("select from backtrail.projects") == []
    assert box.cli("sync", "--yes", "--json")["sent"] == 1

    box.cli("remember", "Dear diary", "--project", "diary")
    team.admit("ana", "diary")
    box.configure(sync_projects=["shop", "diary"])
    wait_for(lambda: "Sync has not begun for diary" in box.cli("status"))
    assert "shared again once" in box.cli("projects", "merge", "diary", "shop", "--yes")
    assert "Dear diary" in box.run("sync").stdout
    assert "Only a person" in box.run("sync", "--yes", env={"CLAUDECODE": "1"}).stderr
    assert len(team.sql("select from backtrail.records")) == 1
    line.close()


def test_each_failure_is_one_sentence_without_the_password_and_work_goes_on(team, box):
    team.admit("ana"), team.admit("cy", project=None)
    wrong = "wrong-hub-password"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        failures = {
            team.url("ana", password=wrong): "password authentication failed",
            team.url("ana", password=wrong, port=closed.getsockname()[1]): "cannot be reached",
            team.url("cy"): "`insert into backtrail.grants values ('cy', 'shop')`",
            team.url("ana") + "x": "does not exist",
            team.url("ana") + "?sslmode=require": "does not support SSL",
            team.url("ana", password=f"{wrong}%zz"): "must be percent-encoded",
            team.url("ana", password=f"a@{wrong}"): "must be percent-encoded",
            team.url("ana", password=f"1/{wrong}"): "must be percent-encoded",
        }
        for url, expected in failures.items():
            box.configure(sync_url=url, sync_projects=["shop"])
            failed = box.run("sync", "--yes")
            assert failed.returncode == 1 and failed.stderr.count("\n") == 1
            shown = [failed.stderr, box.cli("status"), box.session().start().line]
            assert all(expected in text for text in shown), shown
            shown += [box.request("GET", page).text for page in ("/status", "/settings")]
            assert wrong not in str(shown) and PASSWORD not in str(shown)
    assert "FAIL sync" in box.run("doctor").stdout
    assert files_holding(box.home.path, wrong) == ["settings.json"]
    box.session().turn()
    assert "Fix the cart total" in box.titles()


def test_the_password_may_be_in_pgpass(team, box):
    team.admit("ana")
    (box.user_home / ".pgpass").touch(0o600)
    (box.user_home / ".pgpass").write_text(f"127.0.0.1:*:*:ana:{PASSWORD}\n")
    box.configure(sync_url=team.url("ana", password=None), sync_projects=["shop"])
    assert box.cli("sync", "--yes", "--json")["role"] == "ana"


def test_tls_options_work_in_the_address_and_in_the_environment(postgres, box, tmp_path):
    program("openssl")
    with closing(Postgres()) as server:
        former = shutil.copy(server.require_tls(), tmp_path)
        url, current = f"{server.url()}?sslmode=verify-full", server.require_tls()
        box.configure(sync_url=f"{url}&sslrootcert={former}")
        assert "certificate verify failed" in box.run("sync").stderr
        box.configure(sync_url=f"{url}&sslrootcert={current}")
        assert "The hub is ready" in box.cli("sync")
        box.cli("stop")
        box.configure(sync_url=url)
        assert "The hub is ready" in box.run("sync", env={"PGSSLROOTCERT": str(current)}).stdout


def test_without_settings_it_says_what_to_set(team, box):
    assert "config sync_url" in box.run("sync").stderr
    refused = box.run("config", "sync_url", "mysql://ana:made-up@db/team").stderr
    assert "should start with postgresql://" in refused and "made-up" not in refused
    box.configure(sync_url=team.url("admin"))
    assert "The hub is ready" in box.cli("sync")
