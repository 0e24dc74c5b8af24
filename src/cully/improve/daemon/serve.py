"""The daemon: sleep, and now and then evaluate in a child process."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import cully
from cully.improve.daemon import control, interval, schedule

# A nap is short because timers stand still while a laptop sleeps, and nothing announces an upgrade.
NAP_SECONDS = 5.0
TIME_LIMIT = 300.0


def _identity(path: str | Path) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns


def evaluate(
    command: Sequence[str], time_limit: float, wanted: Callable[[], bool] = lambda: True
) -> schedule.Outcome:
    """Run one evaluation. However it ends, nothing that it started or left in its scratch folder stays."""
    deadline = time.monotonic() + time_limit
    with tempfile.TemporaryDirectory(prefix="cully-daemon-", ignore_cleanup_errors=True) as scratch:
        # Its input is a lifeline: it closes when the daemon dies, however that happens.
        child = subprocess.Popen(
            command, stdin=subprocess.PIPE, env={**os.environ, "TMPDIR": scratch}, process_group=0
        )
        with child:
            try:
                while wanted():
                    if (left := deadline - time.monotonic()) <= 0:
                        return "timed out"
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        return "failed" if child.wait(min(left, 1)) else "finished"
                return "started"
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)


def serve(home: Path) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    installed = (cully.__file__, sys.executable)
    release = list(map(_identity, installed))

    def wanted() -> bool:
        try:
            in_place = os.path.samestat(os.fstat(control.LOCK_DESCRIPTOR), os.stat(control.lock_path(home)))
        except OSError:
            return False
        same_release = list(map(_identity, installed)) == release
        return in_place and same_release and control.requested_interval(home) != interval.OFF

    known, due = interval.OFF, 0.0
    while True:
        time.sleep(NAP_SECONDS)  # first, so that the agent that was just launched has the machine
        if not wanted():
            return
        now, seconds = time.time(), control.requested_interval(home)
        if seconds != known or not now < due <= now + seconds:
            known, due = seconds, schedule.next_due(home, seconds, now)
        if due <= now:
            due = now + schedule.RETRY_SECONDS
            with contextlib.suppress(OSError):
                schedule.note_attempt(home, now, "started")
                outcome = evaluate(
                    [sys.executable, "-P", "-m", "cully.improve.daemon.child"], TIME_LIMIT, wanted
                )
                schedule.note_attempt(home, now, outcome)
