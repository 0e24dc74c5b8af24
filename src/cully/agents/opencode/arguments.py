"""What a command line asks of OpenCode."""

from collections.abc import Sequence
from typing import NamedTuple

from cully.agents.adapter import Purpose
from cully.agents.folders import option_value

_UTILITY_FLAGS = {"-h", "--help", "-v", "--version", "--completions"}
_UTILITY_COMMANDS = {
    "agent", "api", "auth", "completion", "db", "debug", "export", "import", "mcp", "models", "pair", "plug",
    "plugin", "providers", "reload", "service", "session", "stats", "uninstall", "update", "upgrade",
}  # fmt: skip
_PRINTING_COMMANDS = {"acp", "github", "run", "serve", "web"}
_FLAGS_WITH_A_VALUE = {
    "--agent", "--cors", "--hostname", "--log-level", "--mdns-domain", "--model", "-m", "--port", "--prompt",
    "--replay-limit", "--server", "--session", "-s",
}  # fmt: skip


class Invocation(NamedTuple):
    flags: set[str]
    command: str
    """The first word that is no option: a subcommand, a folder or nothing."""
    after_command: int

    @property
    def utility(self) -> bool:
        """No model does any work."""
        return bool(self.flags & _UTILITY_FLAGS) or self.command in _UTILITY_COMMANDS

    @property
    def interactive(self) -> bool:
        return not (self.utility or self.command in _PRINTING_COMMANDS)


def read(arguments: Sequence[str]) -> Invocation:
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    flags = {word.partition("=")[0] for word in options}
    for place, (previous, word) in enumerate(zip(["", *options], options, strict=False)):
        if not word.startswith("-") and previous not in _FLAGS_WITH_A_VALUE:
            return Invocation(flags, word, place + 1)
    return Invocation(flags, "", 0)


def purpose_of(arguments: Sequence[str]) -> Purpose:
    asked = read(arguments)
    return "utility" if asked.utility else "interactive" if asked.interactive else "unattended"


def folder_of(arguments: Sequence[str]) -> str:
    asked = read(arguments)
    return option_value(arguments, "--dir") or (asked.command if asked.interactive else "")
