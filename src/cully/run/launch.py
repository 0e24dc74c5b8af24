"""Run an agent, or any program, as a recorded session."""

import contextlib
import os
import signal
from collections.abc import Callable, Sequence
from typing import NoReturn

from cully.agents.adapter import Launch
from cully.base.errors import CullyError
from cully.base.text import printable
from cully.config import settings
from cully.config.home import cully_home
from cully.run import reentry
from cully.run.program import find_program
from cully.run.recording import EXIT_CANNOT_RUN, Program, Recording, has_terminal, say
from cully.run.supervisor import Unrecorded
from cully.views.terminal.options import from_environment

__all__ = ["find_program", "run_agent"]


def _step_aside(program: Program, arguments: Sequence[str], trail: reentry.Trail) -> NoReturn:
    """Become the program, so that nothing of Cully's is left between it and its caller."""
    from cully.base.relay import IGNORED_BY_PYTHON

    for number in IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    environment = settings.users_environment() | trail.through(program.executable, arguments)
    try:
        os.execve(program.executable, [program.executable, *arguments], environment)
    except OSError as error:
        message = f"Could not start {printable(program.executable)}: {error.strerror}."
        raise CullyError(message, "Check that it runs by itself.", exit_code=EXIT_CANNOT_RUN) from None


def _choose_program(
    command: str, arguments: Sequence[str], agent: str | None
) -> tuple[Program, reentry.Trail]:
    """Does not return from a call that needs no session of its own."""
    program, trail = find_program(command, agent), reentry.Trail.inherited()
    if (adapter := program.adapter) is None:
        return program, trail
    os.environ.pop(reentry.VARIABLE, None)
    if trail.depth >= reentry.DEEPEST:
        raise CullyError(
            f"{printable(program.executable)} starts `cully run` again and again.",
            f"Have it name the real {program.title} by its path.",
            exit_code=EXIT_CANNOT_RUN,
        )
    if (passed_on := trail.passed_on(arguments)) is not None:
        _step_aside(find_program(command, agent, trail.wrappers), passed_on, trail)
    if trail.leads_back:  # it dropped its arguments, and Cully's with them
        program = find_program(command, agent, trail.wrappers)
    else:
        trail = reentry.Trail(depth=trail.depth)
    purpose = adapter.purpose_of(arguments)
    if purpose == "elsewhere":
        say(f"not recording: {program.title} does this work in another process or on another machine.")
    if purpose in ("utility", "elsewhere"):
        _step_aside(program, arguments, trail)
    return program, trail


def run_agent(
    command: str,
    arguments: Sequence[str],
    *,
    gate: bool | None = None,
    nudge: bool | None = None,
    title: str | None = None,
    agent: str | None = None,
    when_attended: Callable[[], object] = bool,
) -> int:
    """Returns the agent's exit code, negative if a signal ended it. Without a flag, its setting decides.

    `agent` names the adapter of a wrapper. `when_attended` is called first, except in print mode.
    """
    gate = settings.GATE.enabled() if gate is None else gate
    nudge = settings.NUDGE.enabled() if nudge is None else nudge
    program, trail = _choose_program(command, arguments, agent)
    options = from_environment() if has_terminal() else None
    # Without a terminal an agent prints, as with its flag.
    if program.adapter is None or (has_terminal() and program.adapter.purpose_of(arguments) == "interactive"):
        when_attended()
    # A relative path would mean another folder to each process, and a hook reads no file.
    if settings.HOME.value() != settings.HOME.default:
        os.environ[settings.HOME.name] = str(cully_home())
    with contextlib.ExitStack() as undo:
        run = Recording(program._replace(name=title, title=title) if title else program, arguments, undo)
        try:
            launch, companion = run.record(arguments, gate=gate, nudge=nudge)
        except Exception as error:  # no fault of Cully's may keep the agent from starting
            launch, companion = Launch(arguments), Unrecorded(run.view)
            why = (
                f"{error.filename or run.home}: {error.strerror}"
                if isinstance(error, OSError)
                else type(error).__name__
            )
            say(f"not recording: {why}")
        marked = trail.through(program.executable, launch.arguments) if program.adapter else {}
        return run.host(launch._replace(environment={**launch.environment, **marked}), companion, options)
