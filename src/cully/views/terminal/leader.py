"""The process that leads the agent's terminal session, in the place of a shell.

The kernel drops Ctrl+Z for a process group with no parent in its session, so an agent that led
the session itself could never be suspended. The leader starts it as a foreground job and reports
to the pump, in lines of a word and a number: `failed ERRNO`, or `started PID` and then
`status WAIT_STATUS` for each stop and for the end.
"""

import fcntl
import os
import signal
import termios
from collections.abc import Mapping, Sequence
from contextlib import suppress
from errno import EINVAL
from typing import NoReturn


def lead(
    argv: Sequence[str], env: Mapping[str, str], terminal: int, streams: Sequence[int], reports: int
) -> NoReturn:
    """Runs in a fork of the pump that has every signal blocked. `streams` are pointed at `terminal`."""
    try:
        signal.set_wakeup_fd(-1)
        os.setsid()
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
        for stream in streams:
            os.dup2(terminal, stream)
        agent = _start(argv, env)
        os.closerange(1, reports)
        os.closerange(reports + 1, _descriptor_limit())
        os.write(reports, b"started %d\n" % agent)
        _watch(agent, reports)
    except OSError as error:
        os.write(reports, b"failed %d\n" % (error.errno or 0))
    finally:
        os._exit(0)


def _descriptor_limit() -> int:
    try:
        return max(map(int, os.listdir("/dev/fd"))) + 1
    except OSError:
        return 1024


def _start(argv: Sequence[str], env: Mapping[str, str]) -> int:
    failure, failure_write_end = os.pipe()
    if agent := os.fork():
        os.close(failure_write_end)
        if errno := os.read(failure, 16):
            os.waitpid(agent, 0)
            raise OSError(int(errno), "exec failed")
        return agent
    try:
        os.setpgid(0, 0)
        os.tcsetpgrp(0, os.getpid())
        for number in range(1, 32):
            if number not in (signal.SIGKILL, signal.SIGSTOP):
                signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        os.execve(argv[0], list(argv), env)
    except (OSError, ValueError) as error:
        os.write(failure_write_end, b"%d" % getattr(error, "errno", EINVAL))
    finally:
        os._exit(127)


def _watch(agent: int, reports: int) -> None:
    def hang_up(*_: object) -> None:
        with suppress(OSError):
            os.killpg(agent, signal.SIGHUP)
            os.killpg(agent, signal.SIGCONT)

    signal.signal(signal.SIGHUP, hang_up)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
    while os.WIFSTOPPED(status := os.waitpid(agent, os.WUNTRACED)[1]):
        _report(reports, status)
    # What an agent leaves running lives on, so take the foreground before the pump closes the terminal.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with suppress(OSError):
        os.tcsetpgrp(0, os.getpid())
    _report(reports, status)


def _report(reports: int, status: int) -> None:
    with suppress(OSError):  # the pump may have been killed
        os.write(reports, b"status %d\n" % status)
