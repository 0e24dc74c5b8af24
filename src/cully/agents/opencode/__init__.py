"""OpenCode 1 and 2. Each launch gets a plugin, the memory server and the rules through its environment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cully.agents.adapter import Decoder, Launch, LaunchContext, Purpose, Wiring

if TYPE_CHECKING:
    from cully.agents.headless import Headless
    from cully.agents.installer import Installer

NAME = "opencode"
TITLE = "OpenCode"
EXECUTABLES = ("opencode", "opencode2")
USUAL_PLACES = (".opencode/bin/opencode",)
INSTALL_COMMAND = "npm install -g opencode-ai"
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")


def purpose_of(arguments: Sequence[str]) -> Purpose:
    from cully.agents.opencode.arguments import purpose_of

    return purpose_of(arguments)


def launch(arguments: Sequence[str], context: LaunchContext) -> Launch:
    from cully.agents.opencode.injection import inject

    return inject(arguments, context)


def first_prompt(prompt: str) -> list[str]:
    return [f"--prompt={prompt}"]


def make_decoder(wiring: Wiring) -> Decoder:
    from cully.agents.opencode.decoder import OpenCodeDecoder

    return OpenCodeDecoder()


def make_installer() -> Installer:
    from cully.agents.opencode.installer import OpenCodeInstaller

    return OpenCodeInstaller()


def make_headless() -> Headless:
    from cully.agents.opencode.headless import OpenCodeHeadless

    return OpenCodeHeadless()


def make_history() -> None:
    return None
