"""Run an agent, or any program, as a recorded session."""

import contextlib
import os
import shutil
from collections.abc import Sequence

from cully import settings
from cully.agents import registry
from cully.agents.adapter import Launch
from cully.errors import CullyError
from cully.home import cully_home
from cully.run.recording import EXIT_CANNOT_RUN, Program, Recording, has_terminal, say
from cully.run.supervisor import Unrecorded
from cully.terminal.options import from_environment
from cully.text import printable

EXIT_NOT_FOUND = 127


def find_program(command: str) -> Program:
    adapter = registry.adapter_for_command(command)
    if adapter and os.sep not in command:
        named = shutil.which(command) if command in adapter.EXECUTABLES else None
        executable = named or registry.find_executable(adapter)
        if executable is None:
            raise CullyError(
                f"{adapter.TITLE} is not installed: `{adapter.EXECUTABLES[0]}` is not on your PATH.",
                f"Install it with: {adapter.INSTALL_COMMAND}",
                exit_code=EXIT_NOT_FOUND,
            )
    else:
        executable = shutil.which(command)
    if executable is None and os.sep in command and os.path.exists(command):
        raise CullyError(
            f"{printable(command)} is not an executable file.",
            "Check it with `ls -l`.",
            exit_code=EXIT_CANNOT_RUN,
        )
    if executable is None:
        raise CullyError(
            f"`{printable(command)}` was not found.",
            f"Install it and put it on your PATH, or name one of: {', '.join(registry.NAMES)}.",
            exit_code=EXIT_NOT_FOUND,
        )
    name = adapter.NAME if adapter else os.path.basename(command)
    return Program(name, adapter.TITLE if adapter else name, executable, adapter)


def run_agent(
    command: str,
    arguments: Sequence[str],
    *,
    gate: bool | None = None,
    nudge: bool | None = None,
    title: str | None = None,
) -> int:
    """Returns the agent's exit code, negative if a signal ended it. Without a flag, its setting decides."""
    gate = settings.GATE.enabled() if gate is None else gate
    nudge = settings.NUDGE.enabled() if nudge is None else nudge
    program = find_program(command)
    options = from_environment() if has_terminal() else None
    if settings.HOME.name in os.environ:  # a relative path would mean another folder to each process
        os.environ[settings.HOME.name] = str(cully_home())
    with contextlib.ExitStack() as undo:
        run = Recording(program._replace(name=title, title=title) if title else program, undo)
        try:
            launch, companion = run.record(arguments, gate=gate, nudge=nudge)
        except Exception as error:  # no fault of Cully's may keep the agent from starting
            launch, companion = Launch(arguments), Unrecorded(run.view)
            why = f"{run.home}: {error.strerror}" if isinstance(error, OSError) else type(error).__name__
            say(f"not recording: {why}")
        return run.host(launch, companion, options)
