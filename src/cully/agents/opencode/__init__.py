"""OpenCode 1 and 2. Each launch gets a plugin, the memory server and the rules through its environment."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cully.agents import adapter

NAME = "opencode"
TITLE = "OpenCode"
EXECUTABLES = ("opencode", "opencode2")
USUAL_PLACES = (".opencode/bin/opencode",)
INSTALL_COMMAND = "npm install -g opencode-ai"
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")


def purpose_of(arguments: Sequence[str]) -> adapter.Purpose:
    from cully.agents.opencode.arguments import purpose_of

    return purpose_of(arguments)


def folder_of(arguments: Sequence[str]) -> str:
    from cully.agents.opencode.arguments import folder_of

    return folder_of(arguments)


def launch(arguments: Sequence[str], context: adapter.LaunchContext) -> adapter.Launch:
    from cully.agents.opencode.injection import inject

    return inject(arguments, context)


def first_prompt(prompt: str) -> list[str]:
    return [f"--prompt={prompt}"]


def make_decoder(wiring: adapter.Wiring) -> adapter.Decoder:
    from cully.agents.opencode.decoder import OpenCodeDecoder

    return OpenCodeDecoder()


def make_installer() -> adapter.Installer:
    from cully.agents.opencode.installer import OpenCodeInstaller

    return OpenCodeInstaller()


def make_headless() -> adapter.Headless:
    from cully.agents.opencode.headless import OpenCodeHeadless

    return OpenCodeHeadless()


def make_confinement() -> adapter.Confinement:
    raise adapter.Unconfined(TITLE, "its adapter has no way to confine it to a scratch project")


def make_history() -> None:
    return None


def find_transcripts(root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
    return ()
