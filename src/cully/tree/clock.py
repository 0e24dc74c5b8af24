"""The clock that stamps files, by which Cully tells whether one changed after a moment."""

import os
import sys
import time
from pathlib import Path

_LINUX_FILE_CLOCK = 5  # CLOCK_REALTIME_COARSE, which Python does not name


def file_clock() -> int:
    """Now, in nanoseconds, by the clock that stamps files. On Linux it lags the ordinary one."""
    return time.clock_gettime_ns(_LINUX_FILE_CLOCK) if sys.platform == "linux" else time.time_ns()


def file_moment(seconds: float) -> int:
    """A time from a journal as a `file_clock` time, such that no later change can seem earlier."""
    # Linux adds whole ticks only, and only at a tick, so the clock can be nearly two behind.
    lag = 2 * time.clock_getres(_LINUX_FILE_CLOCK) if sys.platform == "linux" else 0
    return int((seconds - lag - 0.001) * 1e9)


def touched_since(path: Path, moment: int) -> bool:
    """Whether a file was written or removed at or after a `file_clock` time."""
    for candidate in (path, *path.parents):  # a removal shows in the nearest folder that is left
        try:
            return moment <= os.lstat(candidate).st_ctime_ns <= time.time_ns()
        except OSError:
            continue
    return False
