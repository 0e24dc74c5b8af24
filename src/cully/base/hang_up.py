"""End a full-screen window whose terminal has closed."""

import os
import signal
import threading
import time

_LOOK_SECONDS = 1


def end_with_terminal() -> None:
    """SIGHUP may be ignored or never come, and Textual then reads a closed terminal for ever."""

    def look() -> None:
        while os.isatty(0):
            time.sleep(_LOOK_SECONDS)
        os._exit(128 + signal.SIGHUP)  # as abrupt as the signal: an orderly end can wait for the terminal

    threading.Thread(target=look, daemon=True).start()
