"""Codex: hooks and memory are injected per launch, and results are read from its rollout file."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cully.agents import adapter

NAME = "codex"
TITLE = "Codex"
EXECUTABLES = ("codex",)
USUAL_PLACES = ()
INSTALL_COMMAND = "npm install -g @openai/codex"
INSTRUCTION_FILES = ("AGENTS.override.md", "AGENTS.md")
# Without this setting, Codex sends a first prompt before the memory server is up.
WAIT_FOR_MEMORY = "mcp_optional_startup_grace_ms=15000"


def purpose_of(arguments: Sequence[str]) -> adapter.Purpose:
    from cully.agents.codex.arguments import purpose_of

    return purpose_of(arguments)


def folder_of(arguments: Sequence[str]) -> str:
    from cully.agents.folders import option_value

    return option_value(arguments, "-C", "--cd")


def launch(arguments: Sequence[str], context: adapter.LaunchContext) -> adapter.Launch:
    from cully.agents.codex.injection import prepare

    return prepare(arguments, context)


def first_prompt(prompt: str) -> list[str]:
    # A handoff needs the memory tools at once.
    return ["-c", WAIT_FOR_MEMORY, "--", prompt]


def make_decoder(wiring: adapter.Wiring) -> adapter.Decoder:
    from cully.agents.codex.decoder import CodexDecoder

    return CodexDecoder(wiring.rules)


def make_installer() -> adapter.Installer:
    from cully.agents.codex.installer import CodexInstaller

    return CodexInstaller()


def make_headless() -> adapter.Headless:
    from cully.agents.codex.headless import CodexHeadless

    return CodexHeadless()


def make_confinement() -> adapter.Confinement:
    from cully.agents.codex.confinement import CodexConfinement

    return CodexConfinement()


def make_history() -> adapter.History:
    from cully.agents.codex.history import CodexHistory

    return CodexHistory()


def find_transcripts(root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
    from cully.agents.codex.transcripts import transcript_files

    return transcript_files(root, user_home, environment)
