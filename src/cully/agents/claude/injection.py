"""Connect one launch of Claude Code, while the user's own hooks, status line and settings keep working."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cully.agents.adapter import Launch, LaunchContext
from cully.agents.claude.settings import (
    ALL_SOURCES,
    Settings,
    effective_settings,
    parse_settings,
    read_settings,
    silencing_key,
)
from cully.agents.fields import object_at, text_at
from cully.home import write_private

# No PreToolUse: the later events carry a duration, and a call that never ran is no step.
_EVENTS = (
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "Notification",
    "Stop",
    "StopFailure",
)
_MEMORY_TOOLS = "mcp__plugin_cully_cully"
_HTTP_SECONDS = 2
_COMMAND_SECONDS = 5

_UNATTENDED_FLAGS = {"-p", "--print", "-cp", "-pc"}
_INFORMING_FLAGS = {"-v", "--version", "-h", "--help"}
_SILENCING_FLAGS = {"--bare", "--safe-mode"}
_SILENCING_VARIABLES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")


def _take_option(options: Sequence[str], name: str) -> tuple[str | None, list[str]]:
    """The option's last value, which is the one that Claude Code uses, and the other words."""
    value, others = None, []
    words = iter(options)
    for word in words:
        if word.startswith(f"{name}="):
            value = word.removeprefix(f"{name}=")
        elif word == name and (following := next(words, None)) is not None:
            value = following
        else:
            others.append(word)
    return value, others


def _shim_command(context: LaunchContext, *words: str) -> str:
    return f"{shlex.join([str(context.wiring.hook), 'claude', *words])} 2>/dev/null"


def _write_json(path: Path, document: object) -> Path:
    write_private(path, json.dumps(document).encode(), durable=False)
    return path


def _write_plugin(context: LaunchContext, *, over_http: bool) -> Path:
    command = {"type": "command", "command": f"{_shim_command(context)} || true", "timeout": _COMMAND_SECONDS}
    http = {
        "type": "http",
        "url": context.http_url,
        "headers": context.http_headers,
        "timeout": _HTTP_SECONDS,
    }
    handlers = {"SessionStart": command, **dict.fromkeys(_EVENTS, http if over_http else command)}
    if context.gate:
        handlers["Stop"] = {**handlers["Stop"], "timeout": _COMMAND_SECONDS}
    plugin = context.folder / "plugin"
    _write_json(plugin / ".claude-plugin/plugin.json", {"name": "cully"})
    hooks = {event: [{"hooks": [handler]}] for event, handler in handlers.items()}
    _write_json(plugin / "hooks/hooks.json", {"hooks": hooks})
    _write_json(plugin / ".mcp.json", {"mcpServers": {"cully": {"command": str(context.wiring.mcp)}}})
    (plugin / "skills").symlink_to(context.wiring.skills)
    return plugin


def _status_line(context: LaunchContext, own: dict[str, Any]) -> dict[str, Any]:
    """Only the status line is told how full the context is. Ours replaces the user's, so it runs theirs."""
    report = f"{_shim_command(context, 'optional')} >/dev/null"  # a newer update cancels a running one
    if not text_at(own, "command"):
        return {"type": "command", "command": f"{report} || true"}
    replay = 'printf %s "${cully_input%.}"'  # the dot keeps the shell from dropping a last newline
    chained = f"cully_input=$(cat; echo .); {replay} | {report} & {replay} | (\n{own['command']}\n)"
    return {**own, "type": "command", "command": chained}


def _with_memory_allowed(settings: Settings) -> Settings:
    permissions = object_at(settings, "permissions")
    allowed = permissions.get("allow")
    allow = [*(allowed if isinstance(allowed, list) else ()), _MEMORY_TOOLS]
    return {**settings, "permissions": {**permissions, "allow": allow}}


def inject(arguments: Sequence[str], context: LaunchContext) -> Launch:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options, rest = list(arguments[:end]), arguments[end:]
    given, other_options = _take_option(options, "--settings")
    inline = given is None or given.lstrip().startswith("{")
    own = parse_settings(given or "") if inline else read_settings(context.cwd / str(given))
    sources, _ = _take_option(options, "--setting-sources")
    chosen = ALL_SOURCES if sources is None else [source.strip() for source in sources.split(",")]
    settings = effective_settings(context.cwd, context.environment, own, chosen)

    over_http = context.http_url is not None and "allowedHttpHookUrls" not in settings
    injected = [f"--plugin-dir={_write_plugin(context, over_http=over_http)}"]
    if own is not None:  # a value that cannot be read stays as it is, for Claude Code to complain about
        merged = _with_memory_allowed(own)
        merged["statusLine"] = _status_line(context, object_at(settings, "statusLine"))
        # What was in a file stays out of `ps`, and what was an argument stays off the disk.
        value = (
            json.dumps(merged) if given and inline else _write_json(context.folder / "settings.json", merged)
        )
        injected, options = [*injected, "--settings", str(value)], other_options
    silenced = (
        silencing_key(settings) is not None
        or not _SILENCING_FLAGS.isdisjoint(options)
        or any(context.environment.get(name, "").lower() in ("1", "true") for name in _SILENCING_VARIABLES)
    )
    return Launch(
        [*injected, *options, *rest],
        interactive=_UNATTENDED_FLAGS.isdisjoint(options) and _INFORMING_FLAGS.isdisjoint(options),
        silenced=silenced,
        prompted=not _UNATTENDED_FLAGS.isdisjoint(options) and _INFORMING_FLAGS.isdisjoint(options),
        can_send_back=True,
    )
