"""Run the command that `notify_command` names. docs/reference/json.md specifies its input."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Mapping

from cully.base.text import printable
from cully.config import settings

TIME_LIMIT = 10
NOTIFYING = "CULLY_NOTIFYING"
"""Set for the command, so that an agent which it starts does not notify in its turn."""
_POLL_SECONDS = 0.05


def message(reason: str, text: str, **facts: str | None) -> bytes:
    known = {name: value for name, value in facts.items() if value is not None}
    moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    told = {"version": 1, "reason": reason, "text": printable(text), "time": moment, **known}
    return json.dumps(told).encode() + b"\n"


def _stop_group(group: int, deadline: float) -> None:
    """What a command leaves in the background, as with `curl ... &`, has the rest of its time."""
    with contextlib.suppress(OSError):  # raised once nothing is left
        while time.monotonic() < deadline:
            os.killpg(group, 0)
            time.sleep(_POLL_SECONDS)
        os.killpg(group, signal.SIGKILL)


def run_command(
    line: str,
    message: bytes,
    environment: Mapping[str, str],
    *,
    quiet: bool = True,
    limit: float = TIME_LIMIT,
) -> str | None:
    """Returns what went wrong, if anything did."""
    # Without these, a command that starts an agent would report into this session.
    dropped = (settings.NOTIFY_COMMAND.name, settings.SESSION_VARIABLE, settings.AGENT_VARIABLE)
    output = subprocess.DEVNULL if quiet else None
    home = os.path.expanduser("~")
    try:
        process = subprocess.Popen(
            list(map(os.path.expanduser, shlex.split(line))),
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=home if os.path.isdir(home) else "/",  # a relative name must not find a project's file
            env={name: value for name, value in environment.items() if name not in dropped}
            | {NOTIFYING: "1"},
            start_new_session=True,
        )
    except ValueError as error:
        return f"could not be split into words: {error}"
    except OSError as error:
        return f"could not start: {error.strerror}"
    deadline = time.monotonic() + limit
    with process:
        try:
            process.communicate(message, timeout=limit)
        except subprocess.TimeoutExpired:
            return f"was stopped after {limit:g} seconds"
        finally:
            _stop_group(process.pid, 0 if process.returncode is None else deadline)
    return f"exited with {process.returncode}" if process.returncode else None
