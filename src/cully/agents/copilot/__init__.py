"""GitHub Copilot CLI. Each launch gets a plugin with the hooks, the memory server and the skills."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cully.agents import adapter

NAME = "copilot"
TITLE = "Copilot CLI"
EXECUTABLES = ("copilot",)
USUAL_PLACES = ()
INSTALL_COMMAND = "npm install -g @github/copilot"
INSTRUCTION_FILES = ("AGENTS.md", ".github/copilot-instructions.md")


def purpose_of(arguments: Sequence[str]) -> adapter.Purpose:
    from cully.agents.copilot.injection import purpose_of

    return purpose_of(arguments)


def folder_of(arguments: Sequence[str]) -> str:
    from cully.agents.folders import option_value

    return option_value(arguments, "-C")


def launch(arguments: Sequence[str], context: adapter.LaunchContext) -> adapter.Launch:
    from cully.agents.copilot.injection import inject

    return inject(arguments, context)


def first_prompt(prompt: str) -> list[str]:
    return [f"--interactive={prompt}"]


def make_decoder(wiring: adapter.Wiring) -> adapter.Decoder:
    import os

    from cully.agents.copilot.decoder import CopilotDecoder

    return CopilotDecoder(make_installer().config_folder(Path.home(), os.environ))


def make_installer() -> adapter.Installer:
    from cully.agents.copilot.installer import CopilotInstaller

    return CopilotInstaller()


def make_headless() -> adapter.Headless:
    from cully.agents.copilot.headless import CopilotHeadless

    return CopilotHeadless()


def make_confinement() -> adapter.Confinement:
    raise adapter.Unconfined(TITLE, "its adapter has no way to confine it to a scratch project")


def make_history() -> None:
    return None


def find_transcripts(root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
    return ()
