"""The agents that Cully knows, in the order in which it prefers them."""

import importlib
import os
import shutil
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


def find_executable(agent: Adapter) -> str | None:
    return next(filter(None, map(shutil.which, agent.EXECUTABLES)), None)


def title(name: str) -> str:
    return found.TITLE if (found := adapter(name)) else name


def decoder(name: str, wiring: Wiring) -> Decoder | None:
    if name == GENERIC:
        from cully.agents.generic import GenericDecoder

        return GenericDecoder()
    return found.make_decoder(wiring) if (found := adapter(name)) else None
