"""Cursor's command-line agent. `cully setup` adds Cully to the user's hooks and MCP servers."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cully.agents import adapter

NAME = "cursor"
TITLE = "Cursor"
EXECUTABLES = ("cursor-agent",)
USUAL_PLACES = (".local/bin/cursor-agent",)
INSTALL_COMMAND = "curl https://cursor.com/install -fsS | bash"
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")


def purpose_of(arguments: Sequence[str]) -> adapter.Purpose:
    from cully.agents.cursor.injection import purpose_of

    return purpose_of(arguments)


def folder_of(arguments: Sequence[str]) -> str:
    from cully.agents.folders import option_value

    return option_value(arguments, "--workspace")


def launch(arguments: Sequence[str], context: adapter.LaunchContext) -> adapter.Launch:
    from cully.agents.cursor.injection import inject

    return inject(arguments, context)


def first_prompt(prompt: str) -> list[str]:
    # With a space in front it can be taken for neither a flag nor a subcommand.
    return [f" {prompt}" if prompt.startswith("-") or len(prompt.split()) < 2 else prompt]


def make_decoder(wiring: adapter.Wiring) -> adapter.Decoder:
    from cully.agents.cursor.decoder import CursorDecoder

    return CursorDecoder(wiring)


def make_installer() -> adapter.Installer:
    from cully.agents.cursor.installer import CursorInstaller

    return CursorInstaller()


def make_headless() -> adapter.Headless:
    from cully.agents.cursor.headless import CursorHeadless

    return CursorHeadless()


def make_confinement() -> adapter.Confinement:
    raise adapter.Unconfined(
        TITLE, "nothing turns off your own hooks, MCP servers and permissions for one run"
    )


def make_history() -> None:
    return None


def find_transcripts(root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
    return ()
