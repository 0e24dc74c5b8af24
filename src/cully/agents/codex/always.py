"""Cully's entries in Codex's `hooks.json`, and its memory server in `config.toml`."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cully.agents import jsonc
from cully.agents.adapter import Always, Change, Finding, Places
from cully.agents.codex import hooks
from cully.agents.fields import at, list_at, text_at
from cully.agents.installer import HOOK_SECONDS, is_memory_server
from cully.agents.machines import is_always_hook
from cully.agents.shared_file import Receipts, SharedFile
from cully.config import settings

_HOOKS, _CONFIG = "hooks.json", "config.toml"
_END = "SessionEnd"
_BRIEF = {_END: 3, "Interrupt": 3}  # Codex warns of any more seconds for these
_EVENTS = (*hooks.EVENTS, _END)
# A server inherits only the variables that are named.
_FORWARDED = (settings.MEMORY_URL.name, "PGHOST", "PGPORT", "PGUSER", "PGPASSWORD", "PGPASSFILE", "PGSSLMODE")
_COMMENT = "# Written by `cully setup --always`; removed by `cully uninstall codex`."
_SERVER_KEY = (
    r"(?:command|args|cwd|env|env_vars|enabled|required|\w+_tools|\w+_timeout_\w+|default_tools_\w+)"
)
# An older Codex drops the comment when it adds a server. Tables for its tools may come below it.
_ENTRY = rf"(?:{re.escape(_COMMENT)}\r?\n)?\[mcp_servers\.cully\](?:\r?\n{_SERVER_KEY} *=[^\r\n]*)*"
_TABLE = rf"\A{_ENTRY}(?:\r?\n)?|\r?\n{_ENTRY}"
_START = r"(?ms)(^\[mcp_servers\.cully\].*?^)command *=[^\r\n]*(?:\r?\nargs *=[^\r\n]*)?"
_TOOL_TABLE = r"(?m)^\[mcp_servers\.cully\.[^\r\n]*\](?:\r?\n\w+ *=[^\r\n]*)*(?:\r?\n)?"


def _is_ours(group: object) -> bool:
    return any(is_always_hook(text_at(hook, "command")) for hook in list_at(group, "hooks"))


def _parsed(path: Path, text: str, problem: str = "broken TOML") -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError as error:
        raise jsonc.refusal(path, f": {problem} ({error})") from None


def _config_text(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape") if path.is_file() else ""


def _start(command: Sequence[str], newline: str) -> str:
    program, *arguments = map(hooks.toml_string, command)
    return f"command = {program}" + (f"{newline}args = [{', '.join(arguments)}]" if arguments else "")


def _table(command: Sequence[str], newline: str) -> str:
    lines = [
        _COMMENT,
        "[mcp_servers.cully]",
        _start(command, newline),
        f'env = {{ {settings.AGENT_VARIABLE} = "codex" }}',
        f"env_vars = [{', '.join(map(hooks.toml_string, _FORWARDED))}]",
        'default_tools_approval_mode = "approve"',
    ]
    return "".join(newline + line for line in lines)


def _wrote(server: object, text: str) -> bool:
    """Setup wrote this entry, and the user did not."""
    return is_memory_server(server) and (_COMMENT in text or at(server, "env_vars") == list(_FORWARDED))


def _with_server(path: Path, command: Sequence[str]) -> str:
    """The table goes before the file's last line break, so that taking it out leaves the same bytes."""
    text = _config_text(path)
    newline, present = "\r\n" if "\r\n" in text else "\n", at(_parsed(path, text), "mcp_servers", "cully")
    if present is not None:  # a server that the user named cully stays theirs
        if not _wrote(present, text) or [at(present, "command"), *list_at(present, "args")] == command:
            return text
        changed = re.sub(_START, lambda entry: entry[1] + _start(command, newline), text, count=1)
        _parsed(path, changed, "[mcp_servers.cully] is written in a way that Cully cannot change")
        return changed
    if not text:
        return _table(command, newline).lstrip() + newline
    body = text.removesuffix(newline)
    added = body + _table(command, newline) + text[len(body) :]
    _parsed(path, added, "mcp_servers is written in a way that Cully cannot add to")
    return added


def _without_server(path: Path) -> str | None:
    """None if Cully's is not there. Refuses where taking it out would change any other setting."""
    text = _config_text(path)
    if settings.AGENT_VARIABLE not in text:
        return None
    wanted = _parsed(path, text)
    if not _wrote(at(wanted, "mcp_servers", "cully"), text):
        return None
    del wanted["mcp_servers"]["cully"]
    rest = re.sub(_TOOL_TABLE, "", re.sub(_TABLE, "", text))
    problem = "[mcp_servers.cully] has lines that Cully did not write; move or remove them"
    if {"mcp_servers": {}} | _parsed(path, rest, problem) != wanted:
        raise jsonc.refusal(path, f": {problem}")
    return rest


class CodexAlways(Always):
    agent = "codex"
    hooks_file = _HOOKS
    hooks_tell_all = False
    own_terminal = False
    variable = "CODEX_THREAD_ID"
    note = 'Start `codex` in a terminal once, and trust the hooks in its "Hooks need review" dialog.'

    def is_installed(self, folder: Path) -> bool:
        document = jsonc.read_settings(folder / _HOOKS)
        return any(_is_ours(group) for event in _EVENTS for group in list_at(document, "hooks", event))

    def add(self, folder: Path, places: Places) -> Sequence[Change]:
        receipts = Receipts(places, self.agent)
        file = SharedFile(folder / _HOOKS, receipts.of(_HOOKS))
        if not self.is_installed(folder):
            file.start_receipt(("hooks",), *(("hooks", event) for event in _EVENTS))
        file.ensure(("hooks",), {})
        for event in _EVENTS:
            command, path = self.hook(places.wiring, end=event == _END), ("hooks", event)
            seconds = _BRIEF.get(event, HOOK_SECONDS)
            wanted = {"hooks": [{"type": "command", "command": command, "timeout": seconds}]}
            file.ensure(path, [])
            # After the user's own, whose approvals Codex keeps by their places in the list.
            if wanted not in file.document.get(path):
                file.remove_where(path, _is_ours)
                file.document.add(path, wanted)
        config = folder / _CONFIG
        installed = settings.AGENT_VARIABLE in _config_text(config)
        before = receipts.of(_CONFIG) if installed else {"file": "there"} if config.exists() else {}
        return [
            receipts.keeping({_HOOKS: file.receipt, _CONFIG: before}),
            Change(folder / _HOOKS, file.content(), "hooks"),
            Change(
                config,
                _with_server(config, self.server_command(places.wiring)).encode(errors="surrogateescape"),
                "memory server",
            ),
        ]

    def remove(self, folder: Path, places: Places) -> Sequence[Change]:
        receipts, changes, config = Receipts(places, self.agent), [], folder / _CONFIG
        # A broken file with nothing of Cully's in it is no reason to stop.
        if is_always_hook(_config_text(folder / _HOOKS).replace('\\"', '"')):
            file = SharedFile(folder / _HOOKS, receipts.of(_HOOKS))
            for event in _EVENTS:
                if file.remove_where(("hooks", event), _is_ours):
                    file.tidy(("hooks", event))
            file.tidy(("hooks",))
            changes.append(Change(folder / _HOOKS, file.remainder(), "hooks"))
        if (rest := _without_server(config)) is not None:
            stays = rest or receipts.of(_CONFIG) or config.is_symlink()
            changes.append(
                Change(config, rest.encode(errors="surrogateescape") if stays else None, "memory server")
            )
        return [*changes, *receipts.removal()]

    def obstacle(self, places: Places, executable: str) -> Finding | None:
        from cully.agents.codex.trust import listed_hooks

        environment = {**places.environment, "HOME": str(places.user_home)}
        listed = listed_hooks([executable], environment, places.project or places.user_home)
        if listed is None:
            return None
        ours = [hook for hook in listed if is_always_hook(text_at(hook, "command"))]
        if ours and all(hook.get("enabled") and hook.get("trustStatus") == "trusted" for hook in ours):
            return None
        return Finding(
            "always", False, "its hooks are off or not approved, so plain `codex` is not recorded", self.note
        )
