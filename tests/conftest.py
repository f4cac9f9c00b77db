import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from backtrail.base.errors import BacktrailError
from backtrail.base.system.resources import collect_garbage_seldom
from backtrail.search.vectors import models
from backtrail.settings import Settings
from tests.support.fronts import Fronts
from tests.support.memory import Memory
from tests.support.postgres import PROGRAMS, Postgres
from tests.support.released import open_full_store, released_code
from tests.support.sandbox import Sandbox, ready_cache
from tests.support.stub_model import StubModel
from tests.support.teacher import Teacher
from tests.support.team import Team
from tests.support.transcribing import Client

collect_garbage_seldom()


def pytest_report_header():
    return f"SQLite {sqlite3.sqlite_version}"


def missing(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def program(name):
    return shutil.which(name) or missing(f"{name} is not installed")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "unused-home"))
    for name in list(os.environ):
        if name.startswith(("BACKTRAIL_", "CLAUDE", "ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return ready_cache(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def embedding_model(cache):
    """The folder of the default model."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BACKTRAIL_CACHE", str(cache))
        try:
            return models.locate(Settings().embedding_model, print)[0]
        except BacktrailError as error:
            return missing(str(error))


@pytest.fixture
def box(tmp_path, cache):
    sandbox = Sandbox(tmp_path / "box", cache)
    yield sandbox
    sandbox.close()


@pytest.fixture
def fronts(tmp_path, cache):
    """Like `box`, in this process."""
    with closing(Fronts(tmp_path / "box", cache)) as served:
        yield served


@pytest.fixture
def memory(tmp_path):
    parts = Memory(tmp_path)
    yield parts
    parts.parts.store.close()


@pytest.fixture
def full(memory):
    """A memory with rows in every table, most of them written by 0.1.0."""
    open_full_store(memory)
    Client(memory).prompt("<private>It leaves no record.</private>")  # a transcript to follow
    memory.facade.decide(memory.caller, "wrong", [memory.records("tool")[0].id])
    return memory


@pytest.fixture(scope="session")
def released(tmp_path_factory, cache):
    """The plugin folder of 0.1.0."""
    return released_code(tmp_path_factory.mktemp("released"), cache)


@pytest.fixture
def model():
    stub = StubModel()
    yield stub
    stub.close()


@pytest.fixture(scope="session")
def claude():
    return program("claude")


@pytest.fixture(scope="session")
def postgres():
    server = Postgres() if PROGRAMS else missing("PostgreSQL is not installed")
    yield server
    server.close()


@pytest.fixture
def team(postgres, tmp_path):
    members = Team(postgres, tmp_path)
    yield members
    members.close()


@pytest.fixture
def teach(memory, model):
    return Teacher(memory, model)
