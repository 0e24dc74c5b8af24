"""The agent in its pseudo-terminal, as the pump sees it."""

import os
import signal
import termios
from collections.abc import Mapping, Sequence
from contextlib import suppress

from cully.views.terminal.leader import lead
from cully.views.terminal.window import Size

_ONE_READ = 4096
"""All that one read of a terminal gives. Passing each on at once is quicker than gathering several."""


class Child:
    def __init__(self, argv: Sequence[str], env: Mapping[str, str], size: Size) -> None:
        """Start the program with the user's terminal settings. Raises OSError if it cannot be run."""
        self.exit_code: int | None = None
        self.unsent = bytearray()
        self.size = size
        self.connected = True
        # This end stays open too: on macOS the last close throws away output that is still unread.
        self.fd, self._far_end = os.openpty()
        termios.tcsetattr(self._far_end, termios.TCSANOW, termios.tcgetattr(0))
        size.apply(self.fd)
        os.set_blocking(self.fd, False)
        self.reports, write_end = os.pipe()
        streams = (0, 1, 2) if os.isatty(2) and os.path.sameopenfile(1, 2) else (0, 1)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            self._leader = os.fork()
            if self._leader == 0:
                lead(argv, env, self._far_end, streams, write_end)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            os.close(write_end)
        word, number = self._report()
        if word != b"started":
            self.exit_code = 127
            self.close()
            raise OSError(number, os.strerror(number), argv[0])
        self._pid = number

    def _report(self) -> tuple[bytes, int]:
        line = b""
        while (byte := os.read(self.reports, 1)) not in (b"\n", b""):
            line += byte
        word, _, number = line.partition(b" ")
        return word, int(number or 0)

    def take_report(self) -> None:
        """Call when `reports` is readable. The agent has ended if `exit_code` is then set, else stopped."""
        word, status = self._report()
        if word != b"status":  # the leader was killed, and the kernel hung up on the agent
            self.exit_code = -signal.SIGHUP
        elif not os.WIFSTOPPED(status):
            self.exit_code = os.waitstatus_to_exitcode(status)

    def read(self) -> bytes:
        """The output that is waiting, if any."""
        try:
            output = os.read(self.fd, _ONE_READ) if self.connected else b""
        except BlockingIOError:
            return b""
        except OSError:
            output = b""
        if not output:
            self.hang_up()
        return output

    def send(self, keys: bytes = b"") -> None:
        """Never blocks: what the agent has no room for waits in `unsent`."""
        self.unsent += keys
        try:
            if self.connected and self.unsent:
                del self.unsent[: os.write(self.fd, self.unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self.unsent.clear()

    def resize(self, size: Size) -> None:
        self.size = size
        if self.connected:
            size.apply(self.fd)

    def signal(self, number: int) -> None:
        with suppress(OSError):
            os.kill(self._pid, number)

    def signal_job(self, number: int) -> None:
        with suppress(OSError):
            os.killpg(self._pid, number)

    def hang_up(self) -> None:
        """Take the agent's terminal away, as closing a window does."""
        if self.connected:
            self.connected = False
            os.close(self._far_end)
            os.close(self.fd)

    def close(self) -> None:
        self.hang_up()
        os.close(self.reports)
        if self.exit_code is not None:
            with suppress(ChildProcessError):
                os.waitpid(self._leader, 0)
