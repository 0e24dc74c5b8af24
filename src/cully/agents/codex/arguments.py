"""Just enough of Codex's command line to add to it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cully.agents.adapter import Purpose

_UNATTENDED = ("exec", "e", "review")
_UTILITY_COMMANDS = {
    "a", "agents", "app", "app-server", "apply", "archive", "cloud", "completion", "debug", "delete",
    "doctor", "exec-server", "execpolicy", "features", "help", "login", "logout", "mcp", "mcp-server",
    "migrate-nfs-db", "migrate-rollouts", "plugin", "queue", "remote-control", "responses-api-proxy",
    "sandbox", "unarchive", "update",
}  # fmt: skip
_UTILITY_FLAGS = {"-h", "--help", "-V", "--version"}
_ELSEWHERE = {"--remote", "--cloud"}
_LONG_NAMES = {
    "-a": "--ask-for-approval",
    "-c": "--config",
    "-C": "--cd",
    "-i": "--image",
    "-m": "--model",
    "-o": "--output-last-message",
    "-p": "--profile",
    "-s": "--sandbox",
}
_TAKE_A_VALUE = {
    *_LONG_NAMES.values(),
    "--add-dir",
    "--color",
    "--disable",
    "--enable",
    "--env",
    "--local-provider",
    "--output-schema",
    "--remote",
    "--remote-auth-token-env",
}


class Argument(NamedTuple):
    option: str | None
    """The option's long name; None for a subcommand or a prompt."""
    value: str
    words: Sequence[str]


def parse(words: Sequence[str]) -> Iterator[Argument]:
    index = 0
    while index < len(words):
        word, taken = words[index], 1
        if word == "--":
            yield Argument("--", "", words[index:])
            return
        if word.startswith("--"):
            option, _, value = word.partition("=")
        elif word[:2] in _LONG_NAMES:
            option, value = _LONG_NAMES[word[:2]], word[2:].removeprefix("=")
        else:
            option, value = (word, "") if word.startswith("-") and word != "-" else ("", word)
        if _LONG_NAMES.get(word, word) in _TAKE_A_VALUE and index + 1 < len(words):
            value, taken = words[index + 1], 2
        yield Argument(option or None, value, words[index : index + taken])
        index += taken


def setting(argument: Argument) -> tuple[str, str]:
    """The key and value of a `-c key=value`; empty for any other argument."""
    key, _, value = argument.value.partition("=") if argument.option == "--config" else ("", "", "")
    return key.strip(), value.strip()


def purpose_of(words: Sequence[str]) -> Purpose:
    arguments = list(parse(words))
    options = {argument.option for argument in arguments}
    command, *after = [argument.value for argument in arguments if argument.option is None] or [""]
    if command in _UTILITY_COMMANDS or options & _UTILITY_FLAGS or after[:1] == ["help"]:
        return "utility"
    if options & _ELSEWHERE:
        return "elsewhere"
    return "unattended" if command in _UNATTENDED else "interactive"
