"""Find the program that a command names, and its adapter."""

import os
import shutil
from collections.abc import Collection

from cully.agents import registry, wrappers
from cully.agents.adapter import Adapter
from cully.base.errors import CullyError
from cully.base.text import printable
from cully.run.recording import EXIT_CANNOT_RUN, Program

EXIT_NOT_FOUND = 127


def _agents_program(adapter: Adapter, command: str, passed: Collection[str]) -> str:
    found = sorted(registry.executables(adapter), key=lambda path: os.path.basename(path) != command)
    for executable in found:
        if os.path.realpath(executable) not in passed and not wrappers.is_alias_for_cully(executable):
            return executable
    name = adapter.EXECUTABLES[0]
    why = f"the only `{name}` on your PATH runs `cully run`" if found else f"`{name}` is not on your PATH"
    raise CullyError(
        f"{adapter.TITLE} is not installed: {why}.",
        f"Install it with: {adapter.INSTALL_COMMAND}",
        exit_code=EXIT_NOT_FOUND,
    )


def _named_program(command: str) -> str:
    if executable := shutil.which(command):
        return executable
    if os.sep in command and os.path.exists(command):
        raise CullyError(
            f"{printable(command)} is not an executable file.",
            "Check it with `ls -l`.",
            exit_code=EXIT_CANNOT_RUN,
        )
    raise CullyError(
        f"`{printable(command)}` was not found.",
        f"Install it and put it on your PATH, or name one of: {', '.join(registry.NAMES)}.",
        exit_code=EXIT_NOT_FOUND,
    )


def find_program(command: str, agent: str | None = None, passed: Collection[str] = ()) -> Program:
    """`agent` names the adapter where the command does not. The wrappers in `passed` are not run again."""
    named = registry.adapter_for_command(command)
    adapter = registry.adapter(agent) if agent else named
    if named and os.sep not in command:
        executable = _agents_program(named, command, passed)
    else:
        executable = _named_program(command)
        if adapter and os.path.realpath(executable) in passed:
            executable = _agents_program(adapter, adapter.NAME, passed)
    name = adapter.NAME if adapter else os.path.basename(command)
    return Program(name, adapter.TITLE if adapter else name, executable, adapter)
