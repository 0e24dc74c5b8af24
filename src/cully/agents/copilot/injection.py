"""Connect one launch of Copilot CLI. A plugin only adds: no setting or permission of the user's changes."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from cully.agents import versions, wrappers
from cully.agents.adapter import Launch, LaunchContext, Purpose
from cully.agents.copilot import INSTALL_COMMAND
from cully.agents.copilot.settings import (
    BEFORE_SHELL,
    MANAGED_ONLY,
    OLDEST,
    forbids_own_hooks,
    silencing_file,
)
from cully.agents.installer import guarded_hook
from cully.agents.support import too_old
from cully.config.home import write_private
from cully.tree.project import find_project

_EVENTS = (
    "sessionStart", "userPromptSubmitted", "postToolUse", "postToolUseFailure", "notification", "agentStop",
)  # fmt: skip
_HOOK_SECONDS = 5
_RULES_VARIABLE = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"

_UTILITY_FLAGS = {"-h", "--help", "-v", "--version"}
_UTILITY_COMMANDS = {
    "app", "completion", "config", "help", "init", "instruction", "login", "lsp", "mcp", "memories", "plugin",
    "sandbox", "sessions", "skill", "update", "version", "workflow",
}  # fmt: skip
_PROMPT_FLAGS = {"-p", "--prompt"}
_SERVER_FLAGS = {"--acp", "--server", "--headless", "--environment-host"}


def _write_json(path: Path, document: object) -> None:
    write_private(path, json.dumps(document).encode(), durable=False)


def _write_plugin(context: LaunchContext) -> Path:
    plugin = context.folder / "plugin"
    hook = {"type": "command", "bash": guarded_hook(context.wiring, "copilot"), "timeoutSec": _HOOK_SECONDS}
    start = hook | {"bash": guarded_hook(context.wiring, "copilot", start=True), **BEFORE_SHELL}
    hooks = {event: [hook] for event in _EVENTS} | {"preToolUse": [start]}
    # A plugin's server would start in the plugin's folder, and keep its notes for that.
    server = {"command": str(context.wiring.mcp), "args": [], "cwd": str(context.cwd)}
    _write_json(plugin / "plugin.json", {"name": "cully"})
    _write_json(plugin / "hooks.json", {"version": 1, "hooks": hooks})
    _write_json(plugin / ".mcp.json", {"mcpServers": {"cully": server}})
    (plugin / "skills").symlink_to(context.wiring.skills)
    return plugin


def _rules(context: LaunchContext) -> dict[str, str]:
    """As instructions they are in the system prompt: once, even after a resume or a compaction."""
    if wrappers.mentions(
        context.executable, _RULES_VARIABLE, context.environment
    ):  # perhaps only as a default
        return {}
    folder = context.folder / "rules"
    text = b'---\napplyTo: "**"\n---\n' + context.wiring.rules.read_bytes()
    write_private(folder / ".github/instructions/cully.instructions.md", text, durable=False)
    return {_RULES_VARIABLE: ",".join(filter(None, [context.environment.get(_RULES_VARIABLE), str(folder)]))}


def _flags(arguments: Sequence[str]) -> set[str]:
    return {word.partition("=")[0] for word in arguments}


def purpose_of(arguments: Sequence[str]) -> Purpose:
    flags = _flags(arguments)
    if flags & _UTILITY_FLAGS or (arguments and arguments[0] in _UTILITY_COMMANDS):
        return "utility"
    return "unattended" if flags & (_PROMPT_FLAGS | _SERVER_FLAGS) else "interactive"


def inject(arguments: Sequence[str], context: LaunchContext) -> Launch:
    flags, purpose = _flags(arguments), purpose_of(arguments)
    if purpose == "utility":
        return Launch(arguments, interactive=False)
    prompted, interactive = bool(flags & _PROMPT_FLAGS), purpose == "interactive"
    version = versions.launching(context)
    if outdated := too_old(version, OLDEST, INSTALL_COMMAND):
        return Launch(arguments, interactive=interactive, silenced=True, reason=outdated.detail)
    if version is None or "--connect" in flags:
        return Launch(arguments, interactive=interactive, silenced=True)
    user_home = Path(context.environment.get("HOME") or os.path.expanduser("~"))
    silenced = silencing_file(user_home, context.environment, find_project(context.cwd).root) is not None
    reason = f"the managed setting {MANAGED_ONLY} turns Cully's hooks off" if forbids_own_hooks() else ""
    return Launch(
        [f"--plugin-dir={_write_plugin(context)}", *arguments],
        _rules(context),
        interactive,
        silenced or bool(reason),
        prompted=prompted,
        can_send_back=True,
        reason=reason,
    )
