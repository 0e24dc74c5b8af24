"""GitHub Copilot CLI. Each launch gets a plugin with the hooks, the memory server and the skills."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cully.agents.adapter import Decoder, Launch, LaunchContext, Purpose, Wiring

if TYPE_CHECKING:
    from cully.agents.headless import Headless
    from cully.agents.installer import Installer

NAME = "copilot"
TITLE = "Copilot CLI"
EXECUTABLES = ("copilot",)
INSTALL_COMMAND = "npm install -g @github/copilot"
INSTRUCTION_FILES = ("AGENTS.md", ".github/copilot-instructions.md")


def purpose_of(arguments: Sequence[str]) -> Purpose:
    from cully.agents.copilot.injection import purpose_of

    return purpose_of(arguments)


def launch(arguments: Sequence[str], context: LaunchContext) -> Launch:
    from cully.agents.copilot.injection import inject

    return inject(arguments, context)


def first_prompt(prompt: str) -> list[str]:
    return [f"--interactive={prompt}"]


def make_decoder(wiring: Wiring) -> Decoder:
    import os
    from pathlib import Path

    from cully.agents.copilot.decoder import CopilotDecoder

    return CopilotDecoder(make_installer().config_folder(Path.home(), os.environ))


def make_installer() -> Installer:
    from cully.agents.copilot.installer import CopilotInstaller

    return CopilotInstaller()


def make_headless() -> Headless:
    from cully.agents.copilot.headless import CopilotHeadless

    return CopilotHeadless()


def make_history() -> None:
    return None
