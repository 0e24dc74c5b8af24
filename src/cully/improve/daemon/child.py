"""One scheduled evaluation, as the daemon runs it."""

import os
import signal
import threading

from cully.config.home import cully_home
from cully.improve.daemon.control import lock_path


def _end_with_the_daemon() -> None:
    os.read(0, 1)
    os.killpg(os.getpid(), signal.SIGKILL)


def main() -> None:
    threading.Thread(target=_end_with_the_daemon, daemon=True).start()
    from cully.improve.evals.runner import run_scheduled

    home = cully_home()
    run_scheduled(home, lock_path(home).exists)  # a directory that was removed meanwhile stays removed


if __name__ == "__main__":
    main()
