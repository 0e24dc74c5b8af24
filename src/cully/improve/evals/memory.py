"""Memory as an agent meets it: through a real `cully mcp` server, on a scratch store."""

import contextlib
import os
import site
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import ClientSession, StdioServerParameters, stdio_client

from cully.config import settings
from cully.improve.evals.suite import Bench, Checks, Expectation, plant

SERVER = (sys.executable, "-P", "-m", "cully", "mcp")
REPLY_SECONDS = 60

_NOTES = {
    "prices": "Prices are stored as integer cents, because floats gave rounding errors in invoices.",
    "login": "The flaky login test was a race on the session cookie; it now waits for the redirect.",
    "queue": "Background jobs moved from cron to a queue, with three retries and exponential backoff.",
    "images": "Thumbnails are resized on upload and cached for a week.",
    "old port": "The staging database listens on port 5433.",
}
_QUESTIONS = {
    "a keyword": ("thumbnails", "images"),
    "a question": ("Why do we keep prices in cents?", "prices"),
    "another form of a word": ("retrying a background job", "queue"),
}
_UNANSWERABLE = {
    "an unrelated topic": "kubernetes ingress certificate",
    "a question that shares only common words": "What is the plan for the translations?",
}

Call = Callable[..., dict[str, Any]]
"""A tool's structured reply; empty for an error."""


@contextlib.contextmanager
def _server(portal: BlockingPortal, user_home: Path, project: Path) -> Iterator[Call]:
    # The client passes on little beyond these: no CULLY_MEMORY_URL, and no session.
    environment = {name: os.environ[name] for name in ("PYTHONPATH",) if name in os.environ}
    environment |= {"HOME": str(user_home), settings.HOME.name: str(user_home / ".cully")}
    environment["PYTHONUSERBASE"] = site.getuserbase()
    command = StdioServerParameters(command=SERVER[0], args=list(SERVER[1:]), env=environment, cwd=project)
    with (
        open(os.devnull, "w") as quiet,
        portal.wrap_async_context_manager(stdio_client(command, quiet)) as streams,
        portal.wrap_async_context_manager(ClientSession(*streams, REPLY_SECONDS)) as session,
    ):
        portal.call(session.initialize)
        yield lambda tool, **given: portal.call(session.call_tool, tool, given).structured_content or {}


def _recalled(call: Call, query: str) -> list[str]:
    return [note["id"] for note in call("cully_context", query=query, limit=5)["notes"]]


def _ranks_first(call: Call, query: str, note: str) -> bool:
    return _recalled(call, query)[:1] == [note]


def _abstains(call: Call, query: str) -> bool:
    return not _recalled(call, query)


def checks(bench: Bench) -> Checks:
    user_home = bench.folder()
    # A project of its own each, even if the scratch folder lies in some repository.
    shop, blog = (plant(bench.folder(), {".git/HEAD": "ref: refs/heads/main\n"}) for _ in range(2))
    with start_blocking_portal() as portal:
        with _server(portal, user_home, shop) as call:
            ids = {name: call("cully_log", summary=text)["id"] for name, text in _NOTES.items()}
            moved = "The staging database now listens on port 6000."
            new_port = call("cully_log", summary=moved, supersedes=ids["old port"])["id"]
        with _server(portal, user_home, blog) as other, _server(portal, user_home, shop) as call:
            theirs = other("cully_log", summary="Comments are moderated before they appear.")["id"]
            for name, (query, note) in _QUESTIONS.items():
                yield Expectation(f"recall: by {name}", partial(_ranks_first, call, query, ids[note]))
            yield Expectation(
                "recall: the latest note without a query", partial(_ranks_first, call, "", new_port)
            )
            yield Expectation(
                "recall: a whole note by its id",
                lambda: call("cully_get", id=ids["login"]).get("summary") == _NOTES["login"],
            )
            yield Expectation(
                "superseded: a search finds only the newer note",
                lambda: _recalled(call, "staging database port") == [new_port],
            )
            yield Expectation(
                "superseded: the latest notes leave out the older one",
                lambda: ids["old port"] not in _recalled(call, ""),
            )
            for name, query in _UNANSWERABLE.items():
                yield Expectation(f"abstention: {name}", partial(_abstains, call, query))
            yield Expectation(
                "isolation: a search stays in its project", partial(_abstains, other, "prices cents")
            )
            yield Expectation(
                "isolation: the latest notes are its own", lambda: _recalled(other, "") == [theirs]
            )
            yield Expectation(
                "isolation: another project's id is refused", lambda: not call("cully_get", id=theirs)
            )
