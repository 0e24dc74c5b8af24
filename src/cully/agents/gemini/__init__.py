"""Gemini CLI. It takes no hooks per launch, so `cully setup` gives it an extension."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cully.agents.adapter import Decoder, Launch, LaunchContext, Purpose, Wiring

if TYPE_CHECKING:
    from cully.agents.confinement import Confinement
    from cully.agents.headless import Headless
    from cully.agents.installer import Installer

NAME = "gemini"
TITLE = "Gemini CLI"
EXECUTABLES = ("gemini",)
INSTALL_COMMAND = "npm install -g @google/gemini-cli"
INSTRUCTION_FILES = ("GEMINI.md",)


def purpose_of(arguments: Sequence[str]) -> Purpose:
    from cully.agents.gemini.injection import purpose_of

    return purpose_of(arguments)


def launch(arguments: Sequence[str], context: LaunchContext) -> Launch:
    from cully.agents.gemini.injection import inject

    return inject(arguments, context)


def first_prompt(prompt: str) -> list[str]:
    return [f"--prompt-interactive={prompt}"]


def make_decoder(wiring: Wiring) -> Decoder:
    from cully.agents.gemini.decoder import GeminiDecoder

    return GeminiDecoder(wiring)


def make_installer() -> Installer:
    from cully.agents.gemini.installer import GeminiInstaller

    return GeminiInstaller()


def make_headless() -> Headless:
    from cully.agents.gemini.headless import GeminiHeadless

    return GeminiHeadless()


def make_confinement() -> Confinement:
    from cully.agents.confinement import Unconfined

    raise Unconfined(
        TITLE, "it is recorded only through an extension in your own settings, and keeps every chat"
    )


def make_history() -> None:
    return None
