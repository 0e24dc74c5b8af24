"""The agents that Cully knows, in the order in which it prefers them."""

import importlib
import os
import shutil
from collections.abc import Iterator
from typing import cast

from cully.agents.adapter import Adapter, Decoder, Wiring

NAMES = ("claude", "codex", "cursor", "gemini", "opencode", "copilot")
GENERIC = "generic"


def adapter(name: str) -> Adapter | None:
    return cast(Adapter, importlib.import_module(f"cully.agents.{name}")) if name in NAMES else None


def adapters() -> list[Adapter]:
    return [found for name in NAMES if (found := adapter(name))]


def adapter_for_command(command: str) -> Adapter | None:
    """The adapter for what the user typed: a name, an executable's name, or a path to one."""
    program = os.path.basename(command)
    return adapter(program) or next((agent for agent in adapters() if program in agent.EXECUTABLES), None)


def executables(agent: Adapter) -> Iterator[str]:
    """Each on PATH, in order, and then those that an installer leaves for an alias or a later PATH."""
    on_path = (
        os.path.join(folder or ".", name) for name in agent.EXECUTABLES for folder in os.get_exec_path()
    )
    usual = (os.path.expanduser(f"~/{place}") for place in agent.USUAL_PLACES)
    return filter(None, map(shutil.which, (*on_path, *usual)))


def find_executable(agent: Adapter) -> str | None:
    """For Cully's own calls, which a script that leads back to `cully run` would turn into sessions."""
    from cully.agents.wrappers import runs_cully

    return next((executable for executable in executables(agent) if not runs_cully(executable)), None)


def title(name: str) -> str:
    return found.TITLE if (found := adapter(name)) else name


def decoder(name: str, wiring: Wiring) -> Decoder | None:
    if name == GENERIC:
        from cully.agents.generic import GenericDecoder

        return GenericDecoder()
    return found.make_decoder(wiring) if (found := adapter(name)) else None
