"""What a command line asks of Cursor. Cully adds nothing to it, since its hooks are installed."""

from collections.abc import Sequence

from cully.agents.adapter import Launch, LaunchContext, Purpose

_UTILITY_FLAGS = {"-v", "--version", "-h", "--help", "--list-models"}
_UTILITY_COMMANDS = {
    "about", "bedrock", "create-chat", "env", "generate-rule", "help", "install-shell-integration", "login",
    "logout", "mcp", "models", "plugin", "rule", "sandbox", "status", "team", "uninstall-shell-integration",
    "update", "whoami",
}  # fmt: skip
_SERVER_COMMANDS = {"acp", "worker"}
_PRINTING_FLAGS = {"-p", "--print"}
_TAKE_A_VALUE = {
    "--api-key", "-H", "--header", "--mode", "--model", "--output-format", "--plugin-dir", "--resume",
    "--sandbox", "--workspace", "-w", "--worktree", "--worktree-base",
}  # fmt: skip


def _options(arguments: Sequence[str]) -> Sequence[str]:
    return arguments[: arguments.index("--")] if "--" in arguments else arguments


def purpose_of(arguments: Sequence[str]) -> Purpose:
    options = _options(arguments)
    pairs = zip(["", *options], options, strict=False)
    command = next((word for before, word in pairs if word[:1] != "-" and before not in _TAKE_A_VALUE), "")
    printing = not _PRINTING_FLAGS.isdisjoint(options)
    if _UTILITY_FLAGS.intersection(options) or (command in _UTILITY_COMMANDS and not printing):
        return "utility"
    return "unattended" if printing or command in _SERVER_COMMANDS else "interactive"


def inject(arguments: Sequence[str], context: LaunchContext) -> Launch:
    purpose = purpose_of(arguments)
    prompted = purpose == "unattended" and not _PRINTING_FLAGS.isdisjoint(_options(arguments))
    interactive = purpose == "interactive"
    # Print mode has no `stop` hook.
    return Launch(arguments, interactive=interactive, prompted=prompted, can_send_back=interactive)
