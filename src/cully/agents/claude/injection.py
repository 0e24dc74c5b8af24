"""Connect one launch of Claude Code, while the user's own hooks, status line and settings keep working."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from cully.agents import versions
from cully.agents.adapter import Finding, Launch, LaunchContext, Places
from cully.agents.claude import INSTALL_COMMAND
from cully.agents.claude.arguments import Invocation, purpose_of, read
from cully.agents.claude.plugin import MEMORY_TOOLS, shim_command, write_plugin
from cully.agents.claude.settings import (
    ALL_SOURCES,
    Settings,
    effective_settings,
    parse_settings,
    read_settings,
    silencing_key,
)
from cully.agents.fields import object_at, text_at
from cully.agents.support import supported, too_old
from cully.agents.wrappers import is_wrapper

OLDEST = (2, 1, 39)

_SILENCING_FLAGS = ("--bare", "--safe-mode")
_SILENCING_VARIABLES = ("CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE")
_CHANGE_WHICH_SETTINGS_COUNT = {"--restricted", "--managed-settings", "--project-config-root"}


def _refusal(version: versions.Version | None, settings: Settings) -> Finding | None:
    """Why Claude Code would not take Cully's plugin."""
    if outdated := too_old(version, OLDEST, INSTALL_COMMAND):
        return outdated
    if settings.get("disableSideloadFlags"):
        detail = "the managed setting disableSideloadFlags forbids Cully's plugin"
        return Finding(
            "connected", False, detail, "Ask your administrator. `cully import` reads past sessions."
        )
    return None


def examine_launch(places: Places, executable: str) -> Finding:
    environment = {**places.environment, "HOME": str(places.user_home)}
    version = versions.ask(places.wiring.home, executable, environment)
    if refusal := _refusal(version, effective_settings(places.project, environment)):
        return refusal
    detail = supported(version, OLDEST)
    if is_wrapper(executable, environment):
        detail += "; no context figure, because this is a wrapper and may pass settings of its own"
    return Finding("connected", True, detail)


def _silencer(asked: Invocation, environment: Mapping[str, str], settings: Settings) -> str | None:
    flags = (flag for flag in _SILENCING_FLAGS if flag in asked.options)
    variables = (name for name in _SILENCING_VARIABLES if environment.get(name, "").lower() in ("1", "true"))
    return next(flags, None) or next(variables, None) or silencing_key(settings)


def _status_line(context: LaunchContext, own: dict[str, Any]) -> dict[str, Any]:
    """Only the status line is told how full the context is. Ours replaces the user's, so it runs theirs."""
    report = f"{shim_command(context, 'optional')} >/dev/null"  # a newer update cancels a running one
    if not text_at(own, "command"):
        return {"type": "command", "command": f"{report} || true"}
    replay = 'printf %s "${cully_input%.}"'  # the dot keeps the shell from dropping a last newline
    chained = f"cully_input=$(cat; echo .); {replay} | {report} & {replay} | (\n{own['command']}\n)"
    return {**own, "type": "command", "command": chained}


def _with_status_line(
    arguments: Sequence[str], asked: Invocation, context: LaunchContext, settings: Settings
) -> Sequence[str]:
    """Only the last `--settings` counts, so there is one of Cully's only where it can displace nothing.

    A file of the user's is left alone too: paths in its rules are relative to it, and it is read again later.
    """
    given = asked.options.get("--settings", "{}")
    inline = parse_settings(given) if given.lstrip().startswith("{") else None
    unsure = not _CHANGE_WHICH_SETTINGS_COUNT.isdisjoint(asked.options)
    if inline is None or unsure or is_wrapper(context.executable, context.environment):
        return arguments
    value = json.dumps({**inline, "statusLine": _status_line(context, object_at(settings, "statusLine"))})
    if (place := asked.places.get("--settings")) is None:
        return [f"--settings={value}", *arguments]
    return [*arguments[:place], arguments[place].removesuffix(given) + value, *arguments[place + 1 :]]


def _settings(asked: Invocation, context: LaunchContext) -> Settings:
    given, sources = asked.options.get("--settings", "{}"), asked.options.get("--setting-sources")
    own = parse_settings(given) if given.lstrip().startswith("{") else read_settings(context.cwd / given)
    chosen = ALL_SOURCES if sources is None else [source.strip() for source in sources.split(",")]
    settings = effective_settings(context.cwd, context.environment, own, chosen)
    return settings | (parse_settings(asked.options.get("--managed-settings", "")) or {})


def inject(arguments: Sequence[str], context: LaunchContext) -> Launch:
    purpose, asked = purpose_of(arguments), read(arguments)
    plain = Launch(arguments, interactive=purpose == "interactive", prompted=purpose == "unattended")
    if purpose in ("utility", "elsewhere"):
        return plain
    version, settings = versions.launching(context), _settings(asked, context)
    if refusal := _refusal(version, settings):
        return plain._replace(silenced=True, reason=refusal.detail)

    # Both flags add to any others of their name, and a rule that denies or asks still comes first.
    added = [f"--plugin-dir={write_plugin(context, version, lasting=plain.interactive)}"]
    if not settings.get("allowManagedPermissionRulesOnly"):
        added.append(f"--allowedTools={MEMORY_TOOLS}")
    if silencer := _silencer(asked, context.environment, settings):
        plain = plain._replace(silenced=True, reason=f"{silencer} turns Cully's hooks off")
    elif plain.interactive:
        arguments = _with_status_line(arguments, asked, context, settings)
    return plain._replace(arguments=[*added, *arguments], can_send_back=True)
