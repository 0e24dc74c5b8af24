"""Run a program in a process group of its own, which ends with it, with the time limit, or with Cully."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cully.base.waiting import ready

_KEPT = 4 << 20  # of each end of a long output
_LOOK_SECONDS = 0.1
# Standard input is a pipe that only Cully holds. It closes even on SIGKILL, and the group then ends itself.
_GUARDED = 'exec 3<&0 </dev/null; ( (read _ <&3; kill -s KILL 0) >/dev/null 2>&1 & ); exec "$@" 3<&-'


class Ended(NamedTuple):
    exit_code: int | None
    """None if the time ran out. Negative for a signal."""
    output: str
    seconds: float


def run_grouped(
    argv: Sequence[str], folder: Path, environment: Mapping[str, str], limit: float, *, shown: bool = False
) -> Ended:
    began, head, tail = time.monotonic(), bytearray(), bytearray()
    with subprocess.Popen(
        ["/bin/sh", "-c", _GUARDED, "sh", *argv],
        cwd=folder,
        env={**environment, "PWD": str(folder)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        assert process.stdout
        source, over = process.stdout.fileno(), None
        try:
            while (now := time.monotonic()) < (over or began + limit):
                if over is None and process.poll() is not None:
                    over = now + 5 * _LOOK_SECONDS  # what it left in the background may never close the pipe
                if not ready([source], [], _LOOK_SECONDS)[0]:
                    continue
                if not (data := os.read(source, 1 << 16)):
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(began + limit - now)
                    break
                (head if len(head) < _KEPT else tail).extend(data)
                if len(tail) > 2 * _KEPT:
                    del tail[:_KEPT]
                if shown:
                    sys.stdout.buffer.write(data)
                    sys.stdout.buffer.flush()
            code = process.poll()
        finally:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
    return Ended(code, (head + tail).decode(errors="replace"), time.monotonic() - began)
