"""Start an agent and end as it does. The user waits for both, so this loads no command-line library."""

import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn


def exit_as(code: int) -> NoReturn:
    """End the way the agent did, so that a shell or a parent process cannot tell the difference."""
    if code < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # the crash was not ours, and our memory is private
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    sys.exit(code if code >= 0 else 128 - code)


def _start_daemon() -> None:
    from cully.config.home import cully_home
    from cully.improve.daemon.control import ensure_running

    if os.environ.get("CI", "").lower() in ("", "0", "false"):  # a job must leave nothing running
        ensure_running(cully_home())


def host(
    agent: str,
    arguments: Sequence[str],
    *,
    gate: bool | None = None,
    nudge: bool | None = None,
    adapter: str | None = None,
) -> NoReturn:
    from cully.run.launch import run_agent

    exit_as(run_agent(agent, arguments, gate=gate, nudge=nudge, agent=adapter, when_attended=_start_daemon))
