"""Wait for descriptors, however high their numbers."""

import errno
import os
import select
from collections.abc import Sequence


def ready(
    readers: Sequence[int], writers: Sequence[int] = (), seconds: float | None = None
) -> tuple[list[int], list[int]]:
    """Which can be read and which can be written. Both lists are empty if the time ran out."""
    if seconds is not None and seconds < 0:
        seconds = 0
    try:
        return select.select(readers, writers, (), seconds)[:2]  # macOS cannot `poll` a terminal
    except ValueError:  # `select` ends at 1,023, and a process can inherit more than that
        return _poll(readers, writers, seconds)


def _poll(
    readers: Sequence[int], writers: Sequence[int], seconds: float | None
) -> tuple[list[int], list[int]]:
    poll = select.poll()
    for fd in (*readers, *writers):
        poll.register(fd, select.POLLIN * (fd in readers) | select.POLLOUT * (fd in writers))
    events = dict(poll.poll(None if seconds is None else seconds * 1000))
    if any(event & select.POLLNVAL for event in events.values()):
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    return (  # an error or a hang-up counts as ready, as it does for `select`
        [fd for fd in readers if events.get(fd, 0) & ~select.POLLOUT],
        [fd for fd in writers if events.get(fd, 0) & ~select.POLLIN],
    )
