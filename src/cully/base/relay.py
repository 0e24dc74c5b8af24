"""Pass signals on to a program that shares Cully's process group."""

import os
import signal
import time

from cully.base.signals import FORWARDED, Signals

IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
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
                # If the job were stopped just before the exec, Cully would wait here and seem to run on.
                setsigmask=(signal.SIGTTIN, signal.SIGTTOU, signal.SIGTSTP),
            )
        except OSError:
            self._pid = None
        os.close(read_end)

    def dismiss(self) -> bool:
        """End it, and say whether a signal had already."""
        os.close(self._write_end)
        return self._pid is not None and os.WIFSIGNALED(os.waitpid(self._pid, 0)[1])


class SignalRelay:
    """Passes on to a program in Cully's own process group the signals that only Cully got."""

    def __init__(self, signals: Signals, program: int) -> None:
        self._signals, self._program, self._witness = signals, program, _Witness()

    @staticmethod
    def forwarded() -> list[int]:
        """What the caller ignores, as `nohup` does, the program must inherit as ignored."""
        return [number for number in FORWARDED if signal.getsignal(number) != signal.SIG_IGN]

    def pass_on(self) -> set[int]:
        """Returns every signal that came."""
        caught = set(self._signals.take())
        if not caught.isdisjoint(FORWARDED):
            time.sleep(_DELIVERY_SECONDS)
            earlier, self._witness = self._witness, _Witness()
            caught.update(self._signals.take())
            if not earlier.dismiss():
                for number in caught.intersection(FORWARDED):
                    os.kill(self._program, number)
        return caught

    def close(self) -> None:
        self._witness.dismiss()
