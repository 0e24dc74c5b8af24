"""Run a program with its streams left alone and nothing drawn."""

import os
import signal
import time
from collections.abc import Mapping, Sequence

from cully.terminal.feed import Feed
from cully.terminal.signals import FORWARDED, Signals
from cully.terminal.view import Companion

_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
_DELIVERY_SECONDS = 0.02
"""`timeout` signals its child and then its group. This is long enough to see both as one."""


class _Witness:
    """Tells a signal to the whole process group, which the agent got too, from one to Cully alone.

    Nothing in a signal says which it was, but an idle `cat` in the group dies only of the first kind.
    """

    def __init__(self) -> None:
        read_end, self._write_end = os.pipe()
        self._pid: int | None
        try:
            self._pid = os.posix_spawn(
                "/bin/sh",
                ["sh", "-c", "ulimit -c 0; exec cat >/dev/null 2>&1"],
                {"PATH": os.defpath + os.pathsep + os.environ.get("PATH", "")},
                file_actions=[(os.POSIX_SPAWN_DUP2, read_end, 0)],
            )
        except OSError:
            self._pid = None
        os.close(read_end)

    def dismiss(self) -> bool:
        """End it, and say whether a signal had already."""
        os.close(self._write_end)
        return self._pid is not None and os.WIFSIGNALED(os.waitpid(self._pid, 0)[1])


def run_plain(argv: Sequence[str], env: Mapping[str, str], companion: Companion) -> int:
    """The program's exit code, negative for a signal. Raises OSError if it cannot be started."""
    # What the caller ignores, as `nohup` does, the agent must inherit as ignored.
    forwarded = [number for number in FORWARDED if signal.getsignal(number) != signal.SIG_IGN]
    feed = Feed(companion)
    with Signals((*forwarded, signal.SIGCHLD)) as signals:
        agent = os.posix_spawn(argv[0], list(argv), env, setsigdef=_IGNORED_BY_PYTHON)
        witness = _Witness()
        try:
            while not (ended := os.waitpid(agent, os.WNOHANG))[0]:
                feed.wait([signals.fd], [], float("inf"))
                feed.refresh()
                if caught := set(signals.take()).intersection(forwarded):
                    time.sleep(_DELIVERY_SECONDS)
                    earlier, witness = witness, _Witness()
                    caught |= set(signals.take()).intersection(forwarded)
                    if not earlier.dismiss():
                        for number in caught:
                            os.kill(agent, number)
        finally:
            witness.dismiss()
    return os.waitstatus_to_exitcode(ended[1])
