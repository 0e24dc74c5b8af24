"""Claude Code. Everything is injected per launch, through a plugin folder and a status line."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cully.agents.adapter import Decoder, Launch, LaunchContext, Purpose, Wiring

if TYPE_CHECKING:
    from cully.agents.confinement import Confinement
    from cully.agents.headless import Headless
    from cully.agents.history import History
    from cully.agents.installer import Finding, Installer, Places

NAME = "claude"
TITLE = "Claude Code"
EXECUTABLES = ("claude",)
USUAL_PLACES = (".claude/local/claude", ".local/bin/claude")
INSTALL_COMMAND = "npm install -g @anthropic-ai/claude-code"
INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md")


def purpose_of(arguments: Sequence[str]) -> Purpose:
    from cully.agents.claude.arguments import purpose_of

    return purpose_of(arguments)


def launch(arguments: Sequence[str], context: LaunchContext) -> Launch:
    from cully.agents.claude.injection import inject

    return inject(arguments, context)


def examine_launch(places: Places, executable: str) -> Finding:
    from cully.agents.claude.injection import examine_launch

    return examine_launch(places, executable)


def first_prompt(prompt: str) -> list[str]:
    return ["--", prompt]


def make_decoder(wiring: Wiring) -> Decoder:
    from cully.agents.claude.decoder import ClaudeDecoder

    return ClaudeDecoder(wiring)


def make_installer() -> Installer:
    from cully.agents.claude.installer import ClaudeInstaller

    return ClaudeInstaller()


def make_headless() -> Headless:
    from cully.agents.claude.headless import ClaudeHeadless

    return ClaudeHeadless()


def make_confinement() -> Confinement:
    from cully.agents.claude.confinement import ClaudeConfinement

    return ClaudeConfinement()


def make_history() -> History | None:
    from cully.agents.claude.history import ClaudeHistory

    return ClaudeHistory()


def find_transcripts(root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterable[Path]:
    from cully.agents.claude.transcripts import transcript_files

    return transcript_files(root, user_home, environment)
