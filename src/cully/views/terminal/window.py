"""The user's terminal as a device: its size, raw mode, and writes that do not block."""

import fcntl
import os
import struct
import termios
import tty
from contextlib import suppress
from typing import Any, NamedTuple

from cully.base.waiting import ready

_WRITES_AT_ONCE, _MOMENT_SECONDS = 4, 0.001


class Size(NamedTuple):
    rows: int
    columns: int
    pixel_width: int = 0
    pixel_height: int = 0

    @classmethod
    def of(cls, fd: int) -> "Size":
        return cls(*struct.unpack("4H", fcntl.ioctl(fd, termios.TIOCGWINSZ, bytes(8))))

    def apply(self, fd: int) -> None:
        fcntl.ioctl(fd, termios.TIOCSWINSZ, struct.pack("4H", *self))

    @property
    def bar_rows(self) -> int:
        """A scroll region needs two rows, so a window with fewer than three has no bar."""
        return int(self.rows >= 3 and self.columns >= 2)

    def without(self, rows: int) -> "Size":
        if not 0 < rows < self.rows:
            return self
        left = self.rows - rows
        return self._replace(rows=left, pixel_height=self.pixel_height * left // self.rows)


class Window:
    def __init__(self) -> None:
        self.size = Size.of(1)
        self.unsent = bytearray()
        self.gone = False
        self._cooked: list[Any] | None = None
        try:
            # Opened afresh, because making standard output non-blocking would do so for the shell too.
            self.fd = os.open(os.ttyname(1), os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError:
            self.fd = os.dup(1)

    def measure(self) -> None:
        try:
            self.size = Size.of(1)
        except OSError:
            self.gone = True

    def make_raw(self) -> None:
        with suppress(termios.error):
            self._cooked = self._cooked or termios.tcgetattr(0)
            tty.setraw(0, termios.TCSANOW)  # the default would throw away what was typed ahead

    def restore(self) -> None:
        if self._cooked is not None:
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSANOW, self._cooked)
            self._cooked = None

    def read(self) -> bytes:
        try:
            keys = os.read(0, 4096)
        except BlockingIOError:
            return b""
        except OSError:
            keys = b""
        self.gone |= not keys
        return keys

    def write(self, output: bytes = b"") -> None:
        """What the terminal has no room for within a moment waits in `unsent`."""
        try:
            written = 0 if self.unsent else os.write(self.fd, output)
        except OSError:
            written = 0
        if self.unsent or written < len(output):
            self.unsent += output[written:]
            self._catch_up()

    def _catch_up(self) -> None:
        """A terminal takes a few KiB at a time. Waiting here is cheaper than a turn of the pump."""
        try:
            for _ in range(_WRITES_AT_ONCE):
                if not (self.unsent and ready((), (self.fd,), _MOMENT_SECONDS)[1]):
                    break
                del self.unsent[: os.write(self.fd, self.unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self.unsent.clear()
            self.gone = True

    def close(self) -> None:
        self.restore()
        os.close(self.fd)
