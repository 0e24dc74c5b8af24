"""Gemini CLI. It takes no hooks per launch, so `cully setup` gives it an extension."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cully.agents.adapter import Decoder, Launch, LaunchContext, Wiring

if TYPE_CHECKING:
    from cully.agents.confinement import Confinement
    from cully.agents.headless import Headless
    from cully.agents.installer import Installer

NAME = "gemini"
TITLE = "Gemini CLI"
EXECUTABLES = ("gemini",)
INSTALL_COMMAND = "npm install -g @google/gemini-cli"
POSTS_HOOKS = False
INSTRUCTION_FILES = ("GEMINI.md",)

_PRINTING_FLAGS = {
    "-p", "--prompt", "-v", "--version", "-h", "--help", "--acp", "--experimental-acp", "-l",
    "--list-extensions", "--list-models", "--list-sessions", "--delete-session",
}  # fmt: skip
_PROMPT_FLAGS = {"-p", "--prompt", "-i", "--prompt-interactive"}
_COMMANDS = {"mcp", "extensions", "extension", "skills", "skill", "hooks", "hook", "gemma", "models"}


def _flags(word: str) -> list[str]:
    """`--prompt=x` is `--prompt`, and `-yp` is `-y` and `-p`."""
    name = word.partition("=")[0]
    return [f"-{letter}" for letter in name[1:]] if name[:1] == "-" and name[1:].isalpha() else [name]


def _chosen_extensions(options: Sequence[str]) -> list[str]:
    chosen: list[str] = []
    for word, following in zip(options, [*options[1:], ""], strict=False):
        if _flags(word)[-1] in ("-e", "--extensions"):
            chosen += (word.partition("=")[2] or following).lower().split(",")
    return [name.strip() for name in chosen]


def launch(arguments: Sequence[str], context: LaunchContext) -> Launch:
    from cully.agents.gemini.installer import EXTENSION, GeminiInstaller
    from cully.agents.installer import Places

    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    flags = {flag for word in options for flag in _flags(word)}
    printing = flags & _PRINTING_FLAGS | _COMMANDS.intersection(options[:1])
    user_home = Path(context.environment.get("HOME") or Path.home())
    places = Places(user_home, context.wiring, context.environment, context.cwd)
    chosen = _chosen_extensions(options)
    left_out = bool(chosen) and EXTENSION not in chosen
    turned_off = GeminiInstaller().obstacle(places, chosen=bool(chosen)) is not None
    return Launch(
        arguments,
        interactive=not printing,
        silenced=left_out or turned_off,
        prompted=bool(flags & _PROMPT_FLAGS) and printing <= _PROMPT_FLAGS,
        can_send_back=True,
    )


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
