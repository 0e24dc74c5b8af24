"""Running sessions that a conversation's hook started, as commands see them."""

import contextlib
import os
import time
from collections.abc import Collection
from pathlib import Path

from cully.capture.conversation_client import conversation_name
from cully.capture.hook_client import END, Route
from cully.config import settings
from cully.journal import live

_ENDING_SECONDS = 5.0


def _is_around(session: live.Running) -> bool:
    given = os.environ.get(session.variable or "")
    if given and conversation_name(session.agent, given) == session.conversation:
        return True
    return session.id == os.environ.get(settings.SESSION_VARIABLE)


def _by_ancestry(home: Path, sessions: list[live.Running]) -> list[live.Running]:
    """For an agent that names its conversation in no variable: the one that last began a shell call."""
    calls = {each: live.last_call(home, each.id) for each in sessions if each.process and not each.variable}
    if not any(calls.values()):
        return []
    from cully.ask.watchdog import parents

    table, process = parents(), os.getpid()
    while process := table.pop(process, 0):
        if held := [each for each, called in calls.items() if called and each.process == process]:
            return [max(held, key=lambda each: calls[each] or 0)]
    return []


def join_conversation(home: Path, *, in_a_call: bool) -> None:
    """Make a command that an agent runs in a recorded conversation part of it, as under `cully run`."""
    # Where one agent has started another, the variables of both are set, and the inner one is the newer.
    sessions = live.running_sessions(home)
    around = [*filter(_is_around, sessions), *(_by_ancestry(home, sessions) if in_a_call else ())]
    if innermost := max(around, key=lambda session: session.journal.name, default=None):
        enter(innermost)
        if innermost.conversation:
            settings.distrust_variables()


def enter(session: live.Running) -> None:
    os.environ[settings.SESSION_VARIABLE], os.environ[settings.AGENT_VARIABLE] = session.id, session.agent


def end_conversations(home: Path, agents: Collection[str]) -> None:
    """Have these agents' recorders end their sessions, and wait until they have."""
    sessions = [each for each in live.running_sessions(home) if each.conversation and each.agent in agents]
    for session in sessions:
        with contextlib.suppress(OSError):
            Route(session.id, session.agent, str(home)).exchange(b"{}", prefix=END)
    deadline = time.monotonic() + _ENDING_SECONDS
    while any(live.find_running(home, session.id) for session in sessions) and time.monotonic() < deadline:
        time.sleep(0.02)
