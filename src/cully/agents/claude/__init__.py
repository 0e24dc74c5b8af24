"""Claude Code. Everything is injected per launch, through a plugin folder and `--settings`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cully.agents.adapter import Decoder, Launch, LaunchContext, Wiring

if TYPE_CHECKING:
    from cully.agents.confinement import Confinement
    from cully.agents.headless import Headless
    from cully.agents.history import History
    from cully.agents.installer import Installer

NAME = "claude"
TITLE = "Claude Code"
EXECUTABLES = ("claude",)
INSTALL_COMMAND = "npm install -g @anthropic-ai/claude-code"
POSTS_HOOKS = True
INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md")


def launch(arguments: Sequence[str], context: LaunchContext) -> Launch:
    from cully.agents.claude.injection import inject

    return inject(arguments, context)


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
