"""Claude Code. Everything is injected per launch, through a plugin folder and a status line."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cully.agents import adapter

NAME = "claude"
TITLE = "Claude Code"
EXECUTABLES = ("claude",)
USUAL_PLACES = (".claude/local/claude", ".local/bin/claude")
INSTALL_COMMAND = "npm install -g @anthropic-ai/claude-code"
INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md")


def purpose_of(arguments: Sequence[str]) -> adapter.Purpose:
    from cully.agents.claude.arguments import purpose_of

    return purpose_of(arguments)


def folder_of(arguments: Sequence[str]) -> str:
    return ""


def launch(arguments: Sequence[str], context: adapter.LaunchContext) -> adapter.Launch:
    from cully.agents.claude.injection import inject

    return inject(arguments, context)


def first_prompt(prompt: str) -> list[str]:
    return ["--", prompt]


def make_decoder(wiring: adapter.Wiring) -> adapter.Decoder:
    from cully.agents.claude.decoder import ClaudeDecoder

    return ClaudeDecoder(wiring)


def make_installer() -> adapter.Installer:
    from cully.agents.claude.installer import ClaudeInstaller

    return ClaudeInstaller()


def make_headless() -> adapter.Headless:
    from cully.agents.claude.headless import ClaudeHeadless

    return ClaudeHeadless()


def make_confinement() -> adapter.Confinement:
    from cully.agents.claude.confinement import ClaudeConfinement

    return ClaudeConfinement()


def make_history() -> adapter.History | None:
    from cully.agents.claude.history import ClaudeHistory

    return ClaudeHistory()


def find_transcripts(root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
    from cully.agents.claude.transcripts import transcript_files

    return transcript_files(root, user_home, environment)
