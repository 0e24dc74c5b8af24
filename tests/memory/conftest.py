"""Every test that takes `url`, `store` or `serve` runs on SQLite and on PostgreSQL."""

import contextlib

import pytest

from cully.memory.store import Store
from tests.memory.client import Client
from tests.support.postgres import Postgres


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, sandbox):
    chosen = request.getfixturevalue("postgres").emptied() if request.param == "postgresql" else ""
    sandbox.env["CULLY_MEMORY_URL"] = chosen
    return chosen


@pytest.fixture
def store(sandbox, url):
    with Store(sandbox.cully_home, url) as opened:
        yield opened


@pytest.fixture
def start_server(sandbox):
    with contextlib.ExitStack() as stack:
        yield lambda cwd=None, **env: stack.enter_context(Client(cwd or sandbox.project, sandbox.env | env))


@pytest.fixture
def serve(url, start_server):
    return start_server
