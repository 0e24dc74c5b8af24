"""Cully as a job of the user's shell."""

import os
import signal


def in_foreground() -> bool:
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # not the controlling terminal, so there is no job control
        return True


def stop_own_job() -> None:
    """Suspend to the user's shell. Returns on `fg` or `bg`, and at once if there is no such shell."""
    handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    os.kill(0, signal.SIGTSTP)
    signal.signal(signal.SIGTSTP, handler)
