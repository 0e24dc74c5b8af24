"""Cully's entries in `~/.cursor/hooks.json` and `~/.cursor/mcp.json`.

Reports differ on whether hooks from `--plugin-dir` run in the interactive CLI, so they are installed.
"""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from cully.agents import jsonc
from cully.agents.adapter import Always, Change, Finding, Places, Source
from cully.agents.cursor.always import CursorAlways
from cully.agents.fields import at, list_at, text_at
from cully.agents.installer import HOOK_SECONDS, PerLaunchInstaller, guarded_hook
from cully.agents.machines import is_always_hook
from cully.agents.shared_file import Receipts, SharedFile
from cully.base.errors import CullyError
from cully.config import settings

_START = "preToolUse"
_RECORDING = ("sessionStart", "postToolUse", "postToolUseFailure", "preCompact", "stop", "sessionEnd")
_BEFORE = (_START, "beforeSubmitPrompt")
EVENTS = (*_RECORDING, *_BEFORE)
"""One name that Cursor does not know turns off the whole file."""

_HOOKS, _SERVERS = "hooks.json", "mcp.json"
_SERVER = ("mcpServers", "cully")
_TIMEOUT_SECONDS = 5
_GUARDED = (
    rf"""(?s)/bin/sh -c '\(?\[ -z "\${settings.SESSION_VARIABLE}" \] \|\| .* cursor"""
    r"""(?: 2>/dev/null \|\| true| start 2>/dev/null \|\| true\) >/dev/null; echo "\{\}")'"""
)
_FORWARDED = (settings.SESSION_VARIABLE, settings.MEMORY_URL.name)


def _hook(places: Places, always: Always | None, event: str) -> dict[str, object]:
    start, end = event in _BEFORE, event == "sessionEnd"
    if always:
        line, seconds = always.hook(places.wiring, start=start, end=end, relay=True), HOOK_SECONDS
    else:
        line, seconds = guarded_hook(places.wiring, "cursor", start=start), _TIMEOUT_SECONDS
    if start:  # any reply but JSON blocks the call, and this one decides nothing
        line = f'({line}) >/dev/null; echo "{{}}"'
    # One simple command, so that it means the same in any shell and whatever is appended to it.
    hook = {"command": f"/bin/sh -c {shlex.quote(line)}", "timeout": seconds}
    return hook | {"matcher": "Shell"} if event == _START else hook


def _server(command: Sequence[str]) -> dict[str, object]:
    # Cursor passes on only the variables named here. One that is unset may arrive as its placeholder.
    clean = "".join(f'case "${name}" in \\$*) unset {name};; esac; ' for name in _FORWARDED)
    return {
        "command": "/bin/sh",
        "args": ["-c", f'{clean}exec "$0" "$@"', *command],
        "env": {settings.AGENT_VARIABLE: "cursor", **{name: f"${{env:{name}}}" for name in _FORWARDED}},
    }


def _is_our_hook(entry: object) -> bool:
    command = text_at(entry, "command")
    return is_always_hook(command) or bool(re.fullmatch(_GUARDED, command))


def _is_our_server(entry: object) -> bool:
    return text_at(entry, "command") == "/bin/sh" and at(entry, "env", settings.AGENT_VARIABLE) == "cursor"


def _has_our_hooks(document: object) -> bool:
    return any(_is_our_hook(entry) for event in EVENTS for entry in list_at(document, "hooks", event))


def _add_hooks(file: SharedFile, places: Places, always: Always | None) -> None:
    if not _has_our_hooks(file.document.get(())):
        file.start_receipt(("version",), ("hooks",), *(("hooks", event) for event in EVENTS))
    file.ensure(("version",), 1)
    file.ensure(("hooks",), {})
    for event in EVENTS:
        path, wanted = ("hooks", event), _hook(places, always, event)
        if file.document.get(path) == []:  # the user's own, which an earlier setup may have had no use for
            file.note(path)
        file.ensure(path, [])
        if [entry["command"] for entry in filter(_is_our_hook, file.document.get(path))] != [
            wanted["command"]
        ]:
            file.remove_where(path, _is_our_hook)
            file.document.add(path, wanted)


def _remove_hooks(file: SharedFile) -> bool:
    if not _has_our_hooks(file.document.get(())):
        return False
    for event in EVENTS:
        if file.remove_where(("hooks", event), _is_our_hook):
            file.tidy(("hooks", event))
    file.tidy(("hooks",))
    # Without a receipt, a version beside the user's own hooks is taken to be theirs.
    ours = not file.was_there(("version",)) and (file.was_there(()) or not file.document.has(("hooks",)))
    if ours and file.document.has(("version",)):
        file.document.remove(("version",))
    return True


def _remove_server(file: SharedFile) -> bool:
    return file.take(_SERVER, _is_our_server)


class CursorInstaller(PerLaunchInstaller):
    always = CursorAlways()
    folder = ".cursor"
    sources = (
        Source("instructions", "project", "AGENTS.md"),
        Source("instructions", "project", "CLAUDE.md"),
        Source("instructions", "project", ".cursor/rules/**/*.mdc"),
        Source("instructions", "project", ".cursorrules"),
        Source("guardrails", "project", ".cursor/cli.json", "permissions.deny"),
        Source("guardrails", "config", "cli-config.json", "permissions.deny"),
        Source("skills", "project", ".cursor/skills/*/SKILL.md"),
        Source("skills", "project", ".agents/skills/*/SKILL.md"),
        Source("skills", "config", "skills/*/SKILL.md"),
        Source("skills", "home", ".agents/skills/*/SKILL.md"),
        Source("subagents", "project", ".cursor/agents/*.md"),
        Source("subagents", "config", "agents/*.md"),
        Source("hooks", "project", ".cursor/hooks.json", "hooks"),
        Source("hooks", "config", "hooks.json", "hooks"),
        Source("plugins", "project", ".cursor/mcp.json", "mcpServers"),
        Source("plugins", "config", "mcp.json", "mcpServers"),
    )

    def _path(self, places: Places, name: str) -> Path:
        return self.config_folder(places.user_home, places.environment) / name

    def setup(self, places: Places) -> Sequence[Change]:
        receipts = Receipts(places, "cursor")
        hooks = SharedFile(self._path(places, _HOOKS), receipts.of(_HOOKS))
        servers = SharedFile(self._path(places, _SERVERS), receipts.of(_SERVERS))
        always = self.always_wanted(places)
        _add_hooks(hooks, places, always)
        servers.put(_SERVER, _server((always or self.always).server_command(places.wiring)), _is_our_server)
        return [
            receipts.keeping({_HOOKS: hooks.receipt, _SERVERS: servers.receipt}),
            Change(self._path(places, _HOOKS), hooks.content(), "hooks"),
            Change(self._path(places, _SERVERS), servers.content(), "memory server"),
        ]

    def uninstall(self, places: Places) -> Sequence[Change]:
        receipts, changes = Receipts(places, "cursor"), []
        for name, remove, purpose in (
            (_HOOKS, _remove_hooks, "hooks"),
            (_SERVERS, _remove_server, "memory server"),
        ):
            path = self._path(places, name)
            # A broken file with nothing of Cully's in it is no reason to stop.
            text = path.read_bytes() if path.is_file() else b""
            if settings.SESSION_VARIABLE.encode() in text or b"/bin/always" in text:
                file = SharedFile(path, receipts.of(name))
                if remove(file):
                    changes.append(Change(path, file.remainder(), purpose))
        return [*changes, *receipts.removal()]

    def needs_setup(self, places: Places) -> bool:
        return self._lacks(places, _RECORDING)

    def _lacks(self, places: Places, events: Sequence[str]) -> bool:
        hooks, always = jsonc.read_settings(self._path(places, _HOOKS)), self.always_wanted(places)
        return not all(
            _hook(places, always, event)["command"]
            in [at(entry, "command") for entry in list_at(hooks, "hooks", event)]
            for event in events
        )

    def examine(self, places: Places) -> Sequence[Finding]:
        path, setup = self._path(places, _HOOKS), "Run `cully setup --agent cursor`."
        try:
            self.setup(places)
        except CullyError as error:
            problem = error.message.removesuffix(jsonc.NOTHING_WRITTEN)
            return [Finding("connected", False, problem, f"Correct that file. {setup}")]
        if self._lacks(places, EVENTS):
            return [Finding("connected", False, f"Cully's hooks in {path} are missing or out of date", setup)]
        if not at(jsonc.read_settings(self._path(places, _SERVERS)), *_SERVER):
            return [Finding("connected", False, "the memory server is missing", setup)]
        return [Finding("connected", True, f"hooks in {path}"), self.trust(places)]
