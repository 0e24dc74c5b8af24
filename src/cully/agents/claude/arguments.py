"""Just enough of Claude Code's command line to add to it."""

from collections.abc import Sequence
from typing import NamedTuple

from cully.agents.adapter import Purpose

_TAKE_A_VALUE = {
    "--agent", "--agents", "--append-system-prompt", "--append-system-prompt-file", "--autocompact",
    "--debug-file", "--effort", "--environment", "--fallback-model", "--input-format", "--json-schema",
    "--managed-settings", "--max-budget-usd", "--max-turns", "--model", "-n", "--name", "--output-format",
    "--permission-mode", "--permission-prompt-tool", "--permission-prompts", "--plugin-dir", "--plugin-url",
    "--remote-control-session-name-prefix", "--session-id", "--setting-sources", "--settings",
    "--system-prompt", "--system-prompt-file", "--system-prompt-snapshot",
}  # fmt: skip
_MAY_TAKE_A_VALUE = {
    "--cloud", "-d", "--debug", "--from-pr", "--prompt-suggestions", "--remote-control", "-r", "--resume",
    "--teleport", "-w", "--worktree",
}  # fmt: skip
_TAKE_MANY = {
    "--add-dir", "--allowedTools", "--allowed-tools", "--betas", "--disallowedTools", "--disallowed-tools",
    "--file", "--mcp-config", "--tools",
}  # fmt: skip
_COMMANDS = {
    "accept-program", "agents", "attach", "auth", "auto-mode", "bridge", "daemon", "doctor", "gateway",
    "import", "install", "kill", "logs", "mcp", "plugin", "plugins", "project", "purge", "rc", "remote",
    "remote-control", "respawn", "rm", "self-hosted-runner", "setup-token", "stop", "sync", "ultrareview",
    "update", "upgrade",
}  # fmt: skip
_UTILITY_FLAGS = {"-v", "-V", "--version", "-h", "--help", "--update", "--upgrade", "--init-only"}
_ELSEWHERE = {"--bg", "--background", "--cloud", "--remote", "--environment", "--desktop"}
_PRINTING = {"-p", "--print", "-cp", "-pc"}


class Invocation(NamedTuple):
    options: dict[str, str]
    """Each option's last value, which is the one that counts for all but the lists."""
    first_word: str
    """A subcommand, a prompt or nothing."""
    places: dict[str, int]
    """The index of the argument that holds that value."""


def read(arguments: Sequence[str]) -> Invocation:
    options: dict[str, str] = {}
    places: dict[str, int] = {}
    words, awaiting = [], ""
    for place, word in enumerate(arguments):
        is_option = word.startswith("-") and word != "-"
        if awaiting in _TAKE_A_VALUE or (awaiting and not is_option):
            options[awaiting], places[awaiting] = word, place
            awaiting = awaiting if awaiting in _TAKE_MANY else ""
        elif word == "--":
            break
        elif is_option:
            name, _, value = word.partition("=")
            options[name], places[name] = value, place
            awaiting = word if word in _TAKE_A_VALUE | _MAY_TAKE_A_VALUE | _TAKE_MANY else ""
        else:
            words.append(word)
    return Invocation(options, words[0] if words else "", places)


def purpose_of(arguments: Sequence[str]) -> Purpose:
    asked = read(arguments)
    printing = not _PRINTING.isdisjoint(asked.options)  # then a word such as `doctor` is a prompt
    if _UTILITY_FLAGS & asked.options.keys() or (asked.first_word in _COMMANDS and not printing):
        return "utility"
    if _ELSEWHERE & asked.options.keys():
        return "elsewhere"
    return "unattended" if printing else "interactive"
