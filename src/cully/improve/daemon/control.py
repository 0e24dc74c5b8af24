"""Start, find and stop the daemon. Every launch comes through here, so it imports next to nothing.

The daemon holds a lock on `daemon/lock`. Its starter takes that lock and hands it over, so of many
starters only one starts anything, and none waits for Python to load.
"""

import contextlib
import fcntl
import os
import signal
import sys
import time
from pathlib import Path
from typing import NoReturn

from cully.base.errors import CullyError
from cully.config import settings
from cully.config.home import open_private, private_folder, write_private
from cully.improve.daemon import interval

LOCK_DESCRIPTOR = 3

_STOP_SECONDS = 20
_KEPT_VARIABLES = ("HOME", "PATH", "LANG", "TZ", "TMPDIR", "PYTHONPATH", "PYTHONUSERBASE", "LD_LIBRARY_PATH")
# Variables that say where agents keep their history. Keys and the starter's session stay behind.
_KEPT_ENDINGS = ("_HOME", "_CONFIG_DIR")


def lock_path(home: Path) -> Path:
    return home / "daemon" / "lock"


def _interval_path(home: Path) -> Path:
    return home / "daemon" / "interval"


def requested_interval(home: Path) -> int:
    """The seconds that the latest launch asked for."""
    try:
        seconds = int(_interval_path(home).read_bytes())
    except (OSError, ValueError):
        return interval.DEFAULT
    return seconds and max(seconds, interval.SHORTEST)


def ensure_running(home: Path) -> None:
    """Have a daemon follow CULLY_EVAL_INTERVAL. Never waits for it, and never fails."""
    try:
        seconds = interval.configured()
    except CullyError as error:
        print(f"cully: {error.message} Using {settings.EVAL_INTERVAL.default}.", file=sys.stderr)
        seconds = interval.DEFAULT
    with contextlib.suppress(OSError):
        start(home, seconds)


def start(home: Path, seconds: int) -> bool:
    """Returns whether a new daemon was started. One that is up takes on the interval, or ends at OFF."""
    if seconds != interval.OFF or _interval_path(home).exists():
        write_private(_interval_path(home), b"%d\n" % seconds, durable=False)
    if seconds == interval.OFF:
        return False
    private_folder(lock_path(home).parent)
    lock = open_private(lock_path(home), os.O_RDWR)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        os.ftruncate(lock, 0)
        # Two forks, so that the daemon is no child of a starter that lives on.
        if not (middle := os.fork()):
            _detach(home, lock)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(middle, 0)
        return True
    finally:
        os.close(lock)


def _detach(home: Path, lock: int) -> NoReturn:
    try:
        os.setsid()
        if daemon := os.fork():
            os.write(lock, f"{daemon} {os.uname().nodename}\n".encode())
        else:
            _become_daemon(home, lock)
    finally:
        os._exit(0)


def _become_daemon(home: Path, lock: int) -> None:
    held = fcntl.fcntl(lock, fcntl.F_DUPFD, LOCK_DESCRIPTOR + 1)
    null = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(null, stream)
        os.set_inheritable(stream, True)
    os.dup2(held, LOCK_DESCRIPTOR)
    os.closerange(LOCK_DESCRIPTOR + 1, max(map(int, os.listdir("/dev/fd"))) + 1)
    os.chdir("/")
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    with contextlib.suppress(OSError):
        os.nice(19)
    environment = {
        name: value
        for name, value in os.environ.items()
        if name in _KEPT_VARIABLES or name.startswith("LC_") or name.endswith(_KEPT_ENDINGS)
    }
    environment[settings.HOME.name] = str(home)
    os.execve(sys.executable, [sys.executable, "-P", "-m", "cully.improve.daemon"], environment)


def _holder(home: Path) -> list[str] | None:
    """The daemon's process id and host; empty while it is being started; None if there is none."""
    try:
        with open(lock_path(home), "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return file.read().decode(errors="replace").split()
    except OSError:
        pass
    return None


def running_pid(home: Path) -> int | None:
    for _ in range(100):
        if (holder := _holder(home)) != []:
            return int(holder[0]) if holder and holder[0].isdecimal() else None
        time.sleep(0.01)
    return None


def stop(home: Path) -> bool:
    """End the daemon and any evaluation of its own. Returns whether there was one."""
    if not (pid := running_pid(home)):
        return False
    if (_holder(home) or [])[1:] == [os.uname().nodename]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
    else:
        # A process id means nothing on another host or in another container. The daemon watches this.
        write_private(_interval_path(home), b"%d\n" % interval.OFF, durable=False)
    deadline = time.monotonic() + _STOP_SECONDS
    while running_pid(home) == pid:
        if time.monotonic() > deadline:
            raise CullyError(f"The daemon did not stop within {_STOP_SECONDS} seconds.", f"Its id is {pid}.")
        time.sleep(0.01)
    return True
