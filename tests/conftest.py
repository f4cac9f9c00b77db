import os
import shutil
import sqlite3

import pytest

from tests.support.memory import Memory
from tests.support.sandbox import Sandbox, ready_cache
from tests.support.stub_model import StubModel


def pytest_report_header():
    return f"SQLite {sqlite3.sqlite_version}"


def program(name):
    """Its path. A missing one skips the test, except in CI."""
    if not (path := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{name} is not installed")
    return path


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "unused-home"))
    for name in list(os.environ):
        if name.startswith(("BACKTRAIL_", "CLAUDE", "ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return ready_cache(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def box(tmp_path, cache):
    sandbox = Sandbox(tmp_path / "box", cache)
    yield sandbox
    sandbox.close()


@pytest.fixture
def memory(tmp_path):
    parts = Memory(tmp_path)
    yield parts
    parts.services.store.close()


@pytest.fixture
def model():
    stub = StubModel()
    yield stub
    stub.close()


@pytest.fixture(scope="session")
def claude():
    return program("claude")
