"""Ask Codex which hooks it has, and whether the user has approved them. Only its own dialog grants that."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from cully import __version__
from cully.agents.adapter import Wiring
from cully.agents.codex import hooks
from cully.base.waiting import ready

Trust = Literal["trusted", "untrusted", "modified", "off", "unknown"]

TIME_LIMIT = 10.0
_QUESTION_ID = 2


def hook_trust(wiring: Wiring, environment: Mapping[str, str], cwd: Path) -> Trust:
    program = shutil.which("codex", path=environment.get("PATH"))
    return (
        trust_under([program, *hooks.overrides(wiring)], wiring, environment, cwd) if program else "unknown"
    )


def trust_under(command: Sequence[str], wiring: Wiring, environment: Mapping[str, str], cwd: Path) -> Trust:
    """`command` is Codex with the flags that add Cully's hooks."""
    if (listed := listed_hooks(command, environment, cwd)) is None:
        return "unknown"
    ours = [hook for hook in listed if hook.get("command") == hooks.command(wiring)]
    states = {hook.get("trustStatus") if hook.get("enabled") else "off" for hook in ours} or {"off"}
    worst_first: tuple[Trust, ...] = ("off", "modified", "untrusted", "trusted")
    return next((state for state in worst_first if state in states), "unknown")


def listed_hooks(
    command: Sequence[str], environment: Mapping[str, str], cwd: Path
) -> list[dict[str, Any]] | None:
    """The hooks that Codex has when it is started so. None if it does not say."""
    try:
        answer = _list_hooks([*command, "app-server"], environment, cwd)
        return [dict(hook) for hook in answer["data"][0]["hooks"]]
    except (OSError, LookupError, TypeError, ValueError, AttributeError):
        return None


def _list_hooks(command: list[str], environment: Mapping[str, str], cwd: Path) -> Any:
    messages = [
        {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": "cully", "version": __version__}},
        },
        {"method": "initialized"},
        {"id": _QUESTION_ID, "method": "hooks/list", "params": {"cwds": [str(cwd)]}},
    ]
    with subprocess.Popen(
        command,
        cwd=cwd,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    ) as server:
        assert server.stdin and server.stdout  # noqa: PT018
        try:
            server.stdin.write("".join(json.dumps(message) + "\n" for message in messages).encode())
            for line in _lines(server.stdout.fileno()):
                with contextlib.suppress(ValueError):
                    if (reply := json.loads(line)).get("id") == _QUESTION_ID:
                        return reply["result"]
            return None
        finally:
            server.stdin.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                server.wait(0.5)
            if server.returncode is None:
                os.killpg(server.pid, signal.SIGKILL)


def _lines(descriptor: int) -> Iterator[bytes]:
    deadline = time.monotonic() + TIME_LIMIT
    rest = b""
    while (left := deadline - time.monotonic()) > 0 and ready([descriptor], seconds=left)[0]:
        if not (chunk := os.read(descriptor, 65536)):
            return
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines
