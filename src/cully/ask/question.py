"""Choose an agent, and ask its model one question in an empty folder."""

import contextlib
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from cully.agents import registry
from cully.agents.adapter import Adapter
from cully.agents.headless import HeadlessError, escape_mentions
from cully.ask.call import AgentCall
from cully.base.errors import CullyError
from cully.base.text import printable
from cully.config import settings


def _not_installed(agent: Adapter) -> HeadlessError:
    return HeadlessError(
        "not installed", f"{agent.TITLE} is not installed.", f"Install it with: {agent.INSTALL_COMMAND}"
    )


def choose_agent(name: str | None = None, *, follow_session: bool = False) -> Adapter:
    """The named agent; else, with `follow_session`, CULLY_AGENT if installed; else the first installed."""
    if name:
        if not (named := registry.adapter_for_command(name)):
            known = ", ".join(registry.NAMES)
            raise CullyError(f"Cully cannot ask {printable(name)}.", f"Choose one of: {known}.", exit_code=2)
        if not registry.find_executable(named):
            raise _not_installed(named)
        return named
    running = os.environ.get(settings.AGENT_VARIABLE, "") if follow_session else ""
    for candidate in (running, *registry.NAMES):
        if (agent := registry.adapter(candidate)) and registry.find_executable(agent):
            return agent
    raise HeadlessError(
        "not installed",
        "No coding agent was found on PATH.",
        f"Install one of: {', '.join(registry.NAMES)}.",
    )


@contextlib.contextmanager
def scratch_call(
    adapter: Adapter, folder: str, time_limit: float, cancel: threading.Event | None = None
) -> Iterator[AgentCall]:
    """The means to run an agent in an empty folder of that name, which is removed afterwards."""
    if not (executable := registry.find_executable(adapter)):
        raise _not_installed(adapter)
    deadline = time.monotonic() + time_limit
    try:
        # Not in the Cully directory: agents read instruction files from every folder above their own.
        with tempfile.TemporaryDirectory(prefix="cully-ask-", ignore_cleanup_errors=True) as made:
            scratch = Path(os.path.realpath(made))
            (scratch / folder).mkdir()
            program, cancel = os.path.abspath(executable), cancel or threading.Event()
            yield AgentCall(adapter.TITLE, program, scratch, time_limit, deadline, cancel, scratch / folder)
    except OSError as error:
        raise HeadlessError("failed", f"{adapter.TITLE} failed to start: {error.strerror}.") from None


def ask(adapter: Adapter, prompt: str, *, time_limit: float, cancel: threading.Event | None = None) -> str:
    """The model's reply, which is untrusted text and may be empty. Safe to call from any thread."""
    with scratch_call(adapter, "cully", time_limit, cancel) as call:
        return adapter.make_headless().answer(escape_mentions(prompt), call).strip()
