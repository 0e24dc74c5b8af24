"""Run a program in the user's terminal, above the bar."""

import signal
from collections.abc import Mapping, Sequence
from contextlib import closing

from cully.base.signals import FORWARDED, Signals
from cully.views.terminal.child import Child
from cully.views.terminal.job import in_foreground
from cully.views.terminal.options import Options
from cully.views.terminal.view import Companion
from cully.views.terminal.window import Window


def host(argv: Sequence[str], env: Mapping[str, str], companion: Companion, options: Options) -> int:
    """The program's exit code, negative for a signal. Raises OSError if it cannot be started.

    Standard input and output must be a terminal, and `argv[0]` a path. A job that starts in the
    background has no bar, even after `fg`.
    """
    if not in_foreground():  # taking the terminal would stop the job, and under `timeout` no `fg` follows
        from cully.views.terminal.plain import run_plain

        return run_plain(argv, env, companion)
    with (
        Signals((*FORWARDED, signal.SIGWINCH, signal.SIGTSTP, signal.SIGCONT)) as signals,
        closing(Window()) as window,
        closing(Child(argv, env, window.size.without(window.size.bar_rows))) as child,
    ):
        window.make_raw()
        from cully.views.terminal.pump import Pump  # loads while the agent does

        return Pump(window, child, signals, companion, options).run()
