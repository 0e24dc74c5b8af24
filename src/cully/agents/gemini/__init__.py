"""Gemini CLI. It takes no hooks per launch, so `cully setup` gives it an extension."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cully.agents import adapter

NAME = "gemini"
TITLE = "Gemini CLI"
EXECUTABLES = ("gemini",)
USUAL_PLACES = ()
INSTALL_COMMAND = "npm install -g @google/gemini-cli"
INSTRUCTION_FILES = ("GEMINI.md",)


def purpose_of(arguments: Sequence[str]) -> adapter.Purpose:
    from cully.agents.gemini.injection import purpose_of

    return purpose_of(arguments)


def folder_of(arguments: Sequence[str]) -> str:
    return ""


def launch(arguments: Sequence[str], context: adapter.LaunchContext) -> adapter.Launch:
    from cully.agents.gemini.injection import inject

    return inject(arguments, context)


def first_prompt(prompt: str) -> list[str]:
    return [f"--prompt-interactive={prompt}"]


def make_decoder(wiring: adapter.Wiring) -> adapter.Decoder:
    from cully.agents.gemini.decoder import GeminiDecoder

    return GeminiDecoder(wiring)


def make_installer() -> adapter.Installer:
    from cully.agents.gemini.installer import GeminiInstaller

    return GeminiInstaller()


def make_headless() -> adapter.Headless:
    from cully.agents.gemini.headless import GeminiHeadless

    return GeminiHeadless()


def make_confinement() -> adapter.Confinement:
    raise adapter.Unconfined(
        TITLE, "it is recorded only through an extension in your own settings, and keeps every chat"
    )


def make_history() -> None:
    return None


def find_transcripts(root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
    return ()
