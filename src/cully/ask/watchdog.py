"""Runs one program and sees to it that nothing it started outlives it, its time limit or Cully.

    python -IS watchdog.py LIFELINE SECONDS FOLDER PROGRAM [ARGUMENT...]

LIFELINE is the reading end of a pipe that Cully holds open. The system closes the other end however
Cully ends, so this works from any thread, without signal handlers, and even after SIGKILL.
It is run as a script, and imports only the standard library.
"""

import contextlib
import os
import select
import shutil
import signal
import subprocess
import sys
import time

CANNOT_START = 127
_PR_SET_CHILD_SUBREAPER = 36
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 1


def _adopt_orphans() -> None:
    """On Linux, a process that detaches itself becomes ours instead of init's, so it can still be found."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def parents() -> dict[int, int]:
    """Each process's parent."""
    table = {}
    if os.path.exists("/proc/self/stat"):
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
                table[int(name)] = int(file.read().rpartition(b")")[2].split()[1])
        return table
    with contextlib.suppress(OSError, ValueError):
        with subprocess.Popen(["/bin/ps", "-Ao", "pid=,ppid="], stdout=subprocess.PIPE) as ps:
            numbers = [int(word) for word in ps.communicate()[0].split()]
        table = dict(zip(numbers[::2], numbers[1::2], strict=True))
        table.pop(ps.pid, None)
    return table


def _descendants() -> list[int]:
    table = parents()
    found = [os.getpid()]
    for ancestor in found:
        found.extend(pid for pid, parent in table.items() if parent == ancestor)
    return found[1:]


def _end_everything(program: subprocess.Popen[bytes]) -> None:
    strays = _descendants()  # first, because the family tree falls apart as its members die
    with contextlib.suppress(subprocess.TimeoutExpired):
        program.terminate()  # so that it can remove its sockets and locks
        program.wait(_GRACE_SECONDS)
    with contextlib.suppress(OSError):
        os.killpg(program.pid, signal.SIGKILL)
    for _ in range(100):  # again and again, since a process may fork between the look and the signal
        for pid in strays:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        program.wait()
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if not (strays := _descendants()):
            return
        time.sleep(0.01)


def _abandoned(lifeline: int, seconds: float) -> bool:
    poll = select.poll()
    poll.register(lifeline, select.POLLIN)
    return bool(poll.poll(seconds * 1000))


def main(lifeline: int, seconds: float, folder: str, command: list[str]) -> int:
    deadline = time.monotonic() + seconds
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda received, frame: signals.append(received))
    _adopt_orphans()
    try:
        program = subprocess.Popen(command, start_new_session=True)
    except OSError as error:
        print(error.strerror, file=sys.stderr)
        return CANNOT_START
    try:
        while program.poll() is None and not signals and time.monotonic() < deadline:
            if _abandoned(lifeline, _POLL_SECONDS):
                break
    finally:
        _end_everything(program)
        if _abandoned(lifeline, 0):
            shutil.rmtree(folder, ignore_errors=True)
    return program.returncode if program.returncode >= 0 else 128 - program.returncode


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3], sys.argv[4:]))
