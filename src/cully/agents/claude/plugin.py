"""The plugin that gives one launch of Claude Code its hooks, memory server and skills."""

import contextlib
import json
import os
import shlex
import shutil
import time
from pathlib import Path

from cully.agents.adapter import LaunchContext
from cully.agents.versions import Version
from cully.config.home import write_private
from cully.config.settings import AGENT_VARIABLE, SESSION_VARIABLE
from cully.journal.live import run_folder

MEMORY_TOOLS = "mcp__plugin_cully_cully"
KEPT_DAYS = 30

_EVENTS = (
    "SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PermissionRequest",
    "Notification", "Stop",
)  # fmt: skip
_STOP_FAILURE_SINCE = (2, 1, 110)
"""An old version drops every hook of a plugin that names an event it does not know."""
_HOOK_SECONDS = 5
_PRINTING = "-print"


def shim_command(context: LaunchContext, *words: str) -> str:
    """It names its session: Claude Code's daemon has the environment of whichever launch started it."""
    shim = shlex.join([str(context.wiring.hook), "claude", *words])
    return f"{SESSION_VARIABLE}={shlex.quote(context.session)} {shim} 2>/dev/null"


def _folder(context: LaunchContext, *, lasting: bool) -> Path:
    """Claude Code runs no hook of a plugin whose folder is gone, so this is not the launch's own folder.

    A conversation that is moved to the daemon needs it long after the launch. Print mode cannot be moved.
    """
    home = context.wiring.home
    too_old = time.time() - KEPT_DAYS * 86400
    with contextlib.suppress(OSError), os.scandir(home / "claude-plugins") as entries:
        for entry in entries:
            session, printing, _ = entry.name.partition(_PRINTING)
            if entry.stat().st_mtime < too_old or (printing and not run_folder(home, session).exists()):
                shutil.rmtree(entry, ignore_errors=True)
    return home / "claude-plugins" / (context.session if lasting else context.session + _PRINTING)


def _handlers(context: LaunchContext, *words: str) -> list[object]:
    # Commands, since an HTTP hook meets the sandbox's proxy, and shows an error once nobody listens.
    command = f"{shim_command(context, *words)} || true"
    return [{"type": "command", "command": command, "timeout": _HOOK_SECONDS}]


def write_plugin(context: LaunchContext, version: Version | None, *, lasting: bool) -> Path:
    events = (*_EVENTS, "StopFailure") if version and version >= _STOP_FAILURE_SINCE else _EVENTS
    hooks: dict[str, object] = {event: [{"hooks": _handlers(context)}] for event in events}
    hooks["PreToolUse"] = [{"matcher": "Bash", "hooks": _handlers(context, "start")}]
    marks = {SESSION_VARIABLE: context.session, AGENT_VARIABLE: "claude"}
    files = {
        ".claude-plugin/plugin.json": {"name": "cully"},
        "hooks/hooks.json": {"hooks": hooks},
        ".mcp.json": {"mcpServers": {"cully": {"command": str(context.wiring.mcp), "env": marks}}},
    }
    plugin = _folder(context, lasting=lasting)
    for name, document in files.items():
        write_private(plugin / name, json.dumps(document).encode(), durable=False)
    (plugin / "skills").symlink_to(context.wiring.skills)
    return plugin
