import time
from pathlib import Path

import click

from cully.base.text import duration, printable
from cully.config import settings
from cully.config.home import cully_home
from cully.improve.daemon import control, interval


@click.group("daemon", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """See, start or stop the scheduled self-evaluation.

    `cully setup` and `cully run` start the daemon. It evaluates Cully every five hours, or as
    CULLY_EVAL_INTERVAL says, and never calls a model.
    """
    if context.invoked_subcommand is None:
        _print_status(cully_home())


def _print_status(home: Path) -> None:
    from cully.improve import history, wording
    from cully.improve.daemon import schedule

    pid, now, runs = control.running_pid(home), time.time(), history.read(home)
    seconds = control.requested_interval(home) if pid else interval.configured()
    if pid and seconds:
        wait = schedule.next_due(home, seconds, now) - now
        print(f"Daemon     running (pid {pid}), every {duration(seconds)}")
        print(f"Next eval  {f'in {duration(wait)}' if wait > 0 else 'now'}")
    elif pid:
        print(f"Daemon     stopping (pid {pid}): {settings.EVAL_INTERVAL.name} is off")
    elif seconds:
        print("Daemon     not running; `cully daemon start` or the next `cully run` starts it")
    else:
        print(f"Daemon     not running: {settings.EVAL_INTERVAL.name} is off")
    print(f"Last eval  {wording.last_run(runs, now)}")
    attempt = schedule.last_attempt(home)
    if attempt and attempt.outcome in ("failed", "timed out") and not (runs and runs[-1].time > attempt.time):
        outcome = f"{printable(attempt.outcome)} {wording.ago(attempt.time, now)}"
        print(f"The last scheduled attempt {outcome}. `cully improve --run` shows why.")


@command.command()
def status() -> None:
    """Say whether the daemon runs, and when it evaluates."""
    _print_status(cully_home())


@command.command()
def start() -> None:
    """Start the daemon, unless one is running."""
    home, seconds = cully_home(), interval.configured()
    started = control.start(home, seconds)
    if seconds == interval.OFF:
        print(f"No daemon was started: {settings.EVAL_INTERVAL.name} is off.")
        return
    state = "Started the daemon" if started else "The daemon is already running"
    print(f"{state} (pid {control.running_pid(home)}). It evaluates every {duration(seconds)}.")


@command.command()
def stop() -> None:
    """Stop the daemon until the next `cully run` or `cully setup`."""
    if control.stop(cully_home()):
        print(f"Stopped the daemon. Set {settings.EVAL_INTERVAL.name}=off to keep it from starting again.")
    else:
        print("The daemon is not running.")
