"""Read files that an agent is still writing."""

import os
import stat
from collections.abc import Iterator
from typing import BinaryIO

LINE_LIMIT = 32 << 20


def _open_regular(path: str) -> BinaryIO | None:
    """A path from a payload may name a pipe or a device, which would block the recorder."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        return None
    return open(descriptor, "rb")


def read_end(path: str, limit: int = 1 << 20) -> str | None:
    """The last bytes of a file as text, or None if it cannot be read."""
    file = _open_regular(path)
    if file is None:
        return None
    with file:
        file.seek(max(file.seek(0, os.SEEK_END) - limit, 0))
        return file.read(limit).decode(errors="replace")


class Tail:
    """Follows a growing file, which need not exist yet."""

    def __init__(self, path: str, *, from_end: bool = False) -> None:
        self.path = path
        self.offset = 0
        self._skipping = False
        if from_end and (file := _open_regular(path)):
            with file:
                self.offset = file.seek(0, os.SEEK_END)

    def lines(self) -> Iterator[bytes]:
        """The whole lines added since the last call. One over the limit is left out."""
        file = _open_regular(self.path)
        if file is None:
            return
        with file:
            if file.seek(0, os.SEEK_END) < self.offset:
                self.offset = 0  # rewritten
            file.seek(self.offset)
            while line := file.readline(LINE_LIMIT):
                whole = line.endswith(b"\n")
                if not whole and len(line) < LINE_LIMIT:
                    return
                self.offset += len(line)
                skip, self._skipping = self._skipping or not whole, not whole
                if not skip:
                    yield line
