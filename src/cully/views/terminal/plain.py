"""Run a program with its streams left alone and nothing drawn."""

import contextlib
import os
import signal
from collections.abc import Mapping, Sequence

from cully.base.relay import IGNORED_BY_PYTHON, SignalRelay
from cully.base.signals import Signals
from cully.views.terminal.feed import Feed
from cully.views.terminal.view import Companion


def run_plain(argv: Sequence[str], env: Mapping[str, str], companion: Companion) -> int:
    """The program's exit code, negative for a signal. Raises OSError if it cannot be started."""
    feed = Feed(companion)
    with Signals((*SignalRelay.forwarded(), signal.SIGCHLD)) as signals:
        agent = os.posix_spawn(argv[0], list(argv), env, setsigdef=IGNORED_BY_PYTHON)
        with contextlib.closing(SignalRelay(signals, agent)) as relay:
            while not (ended := os.waitpid(agent, os.WNOHANG))[0]:
                feed.wait([signals.fd], [], float("inf"))
                feed.refresh()
                relay.pass_on()
    return os.waitstatus_to_exitcode(ended[1])
