"""What a command line asks of Gemini CLI. Cully adds nothing to it, since its extension is installed."""

from collections.abc import Sequence
from pathlib import Path

from cully.agents.adapter import Launch, LaunchContext, Purpose

_UTILITY_FLAGS = {
    "-v", "--version", "-h", "--help", "-l", "--list-extensions", "--list-models", "--list-sessions",
    "--delete-session",
}  # fmt: skip
_UNATTENDED_FLAGS = {"-p", "--prompt", "--acp", "--experimental-acp"}
_SWITCHES = {"-d", "--debug", "-y", "--yolo", "--skip-trust"}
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


def _options(arguments: Sequence[str]) -> tuple[Sequence[str], set[str]]:
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    return options, {flag for word in options for flag in _flags(word)}


def purpose_of(arguments: Sequence[str]) -> Purpose:
    options, flags = _options(arguments)
    if flags & _UTILITY_FLAGS or next((word for word in options if word not in _SWITCHES), "") in _COMMANDS:
        return "utility"
    return "unattended" if flags & _UNATTENDED_FLAGS else "interactive"


def inject(arguments: Sequence[str], context: LaunchContext) -> Launch:
    from cully.agents.adapter import Places
    from cully.agents.gemini.installer import EXTENSION, GeminiInstaller

    (options, flags), purpose = _options(arguments), purpose_of(arguments)
    user_home = Path(context.environment.get("HOME") or Path.home())
    places = Places(user_home, context.wiring, context.environment, context.cwd)
    chosen = _chosen_extensions(options)
    if chosen and EXTENSION not in chosen:
        reason = "--extensions leaves out cully"
    else:
        obstacle = GeminiInstaller().obstacle(places, chosen=bool(chosen))
        reason = obstacle.detail if obstacle else ""
    return Launch(
        arguments,
        interactive=purpose == "interactive",
        silenced=bool(reason),
        prompted=purpose != "utility" and bool(flags & _PROMPT_FLAGS),
        can_send_back=True,
        reason=reason,
    )
