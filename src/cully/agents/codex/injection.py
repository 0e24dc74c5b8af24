"""The flags that connect one launch of Codex. Nothing is written, and the user's own hooks still run."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cully.agents import versions, wrappers
from cully.agents.adapter import Finding, Launch, LaunchContext, Places
from cully.agents.codex import INSTALL_COMMAND, hooks
from cully.agents.codex.approval import never_approved, read_config
from cully.agents.codex.arguments import Argument, parse, purpose_of, setting
from cully.agents.support import supported, too_old
from cully.config import settings

OLDEST = (0, 155, 1)

_NO_DAEMON_SINCE = (0, 156, 1)
_SETTINGS_ADD_UP_IN = (0, 177, 3)
"""The oldest version seen to. In 0.155.1, a `-c` after a subcommand cancels every `-c` before it."""
_DISPENSABLE = {"PreToolUse", "PermissionRequest", "PostCompact", "Interrupt"}
"""Every call and its result is still seen without these."""


class _Wrapped(NamedTuple):
    """What a wrapper passes to Codex by itself."""

    events: frozenset[str] = frozenset()
    """Those that it gives hooks with `-c`, which another `-c` would replace."""
    takes_no_daemon: bool = True
    """Codex refuses the flag when it comes twice."""
    loses_settings: bool = False

    @property
    def obstacle(self) -> str:
        if self.loses_settings:
            return "the wrapper around Codex may pass settings, which Cully's would cancel in this version"
        needed = ", ".join(sorted(self.events - _DISPENSABLE))
        return (
            needed
            and f"the wrapper around Codex may set hooks of its own, which Cully's would replace: {needed}"
        )


def _wrapped(
    executable: str | None, environment: Mapping[str, str], cwd: Path, version: versions.Version | None
) -> _Wrapped:
    """Asked at each launch, since a wrapper's flags may come from anywhere."""
    if executable is None or not wrappers.is_wrapper(executable, environment):
        return _Wrapped()
    from cully.agents.codex.trust import listed_hooks

    # Behind a subcommand of the wrapper's own, `app-server` would be a prompt for the model.
    usage = versions.run_aside([executable, "app-server", "--help"], environment, listen=True)
    for flags in (["--no-daemon"], []) if "codex app-server" in usage else ():
        if (listed := listed_hooks([executable, *flags], environment, cwd)) is not None:
            keys = [str(hook.get("key")).replace("_", "") for hook in listed]
            passed = (
                e for e in hooks.EVENTS for key in keys if f"<session-flags>/config.toml:{e.lower()}:" in key
            )
            return _Wrapped(frozenset(passed), bool(flags))
    events = hooks.EVENTS if wrappers.mentions(executable, "hooks", environment) else ()
    sets = wrappers.mentions(executable, "-c", environment)  # or `--config`
    return _Wrapped(frozenset(events), False, sets and (version or OLDEST) < _SETTINGS_ADD_UP_IN)


def examine_launch(places: Places, executable: str) -> Finding:
    environment = {**places.environment, "HOME": str(places.user_home)}
    version = versions.ask(places.wiring.home, executable, environment)
    if outdated := too_old(version, OLDEST, INSTALL_COMMAND):
        return outdated
    if obstacle := _wrapped(executable, environment, places.project or places.user_home, version).obstacle:
        return Finding(
            "connected",
            False,
            obstacle,
            "Move those hooks or settings to Codex's config.toml, where they add up.",
        )
    return Finding("connected", True, supported(version, OLDEST))


def prepare(words: Sequence[str], context: LaunchContext) -> Launch:
    purpose, arguments = purpose_of(words), list(parse(words))
    plain = Launch(words, interactive=purpose == "interactive", prompted=purpose == "unattended")
    if purpose in ("utility", "elsewhere"):
        return plain._replace(silenced=purpose == "elsewhere")
    version = versions.launching(context)
    if outdated := too_old(version, OLDEST, INSTALL_COMMAND):
        return plain._replace(silenced=True, reason=outdated.detail)
    wrapped = _wrapped(context.executable, context.environment, context.cwd, version)
    if wrapped.obstacle:
        return plain._replace(silenced=True, reason=wrapped.obstacle)

    place = _place_for_settings(arguments)
    (before, early), (after, late) = map(_without_hook_settings, (arguments[:place], arguments[place:]))
    overrides = hooks.overrides(context.wiring, early | late, wrapped.events)
    # The shared daemon would run hooks in the environment of whichever session started it. Any `-c` keeps
    # Codex away from it, but only the flag does so without a warning.
    passed = any(argument.option == "--no-daemon" for argument in arguments)
    known = version is not None and version >= _NO_DAEMON_SINCE
    own_process = ["--no-daemon"] if known and wrapped.takes_no_daemon and not passed else []
    reason = ""
    if _hooks_turned_off(arguments):
        reason = "its flags turn Cully's hooks off"
    elif plain.prompted and _unapproved(arguments, overrides, context):
        reason = "Cully's hooks are turned off or not approved in Codex"
    return plain._replace(
        arguments=[*own_process, *before, *overrides, *_memory_server(context), *after],
        silenced=bool(reason),
        reason=reason,
        can_send_back=True,
    )


def _place_for_settings(arguments: list[Argument]) -> int:
    """Ahead of the user's last `-c`, and behind the same subcommand, so that neither cancels the other."""
    place = level = 0
    for index, argument in enumerate(arguments):
        if argument.option is None:
            level = index + 1
        elif argument.option == "--config":
            place = level
    return place


def _without_hook_settings(arguments: list[Argument]) -> tuple[list[str], dict[str, str]]:
    """Of two `-c` for one event only the last counts, so the user's are taken out to be merged."""
    kept: list[str] = []
    theirs = {}
    for argument in arguments:
        key, value = setting(argument)
        table, _, event = key.partition(".")
        if table == "hooks" and event in hooks.EVENTS and value.startswith("[") and value.endswith("]"):
            theirs[event] = value[1:-1].strip().removesuffix(",")
        else:
            kept += argument.words
    return kept, theirs


def _memory_server(context: LaunchContext) -> list[str]:
    config = read_config(context.environment) or b""
    if b"mcp_servers.cully]" in config and os.fsencode(context.wiring.mcp) not in config:
        return []  # a server that the user named cully stays theirs
    # A server inherits only the variables that are named. PostgreSQL's start with PG.
    names = {name for name in context.environment if name.startswith(("CULLY_", "PG"))}
    names |= {settings.SESSION_VARIABLE, settings.AGENT_VARIABLE}
    fields = [
        f"command={hooks.toml_string(str(context.wiring.mcp))}",
        "args=[]",
        f"env_vars=[{','.join(map(hooks.toml_string, sorted(names)))}]",
        'default_tools_approval_mode="approve"',
    ]
    return ["-c", f"mcp_servers.cully={{{','.join(fields)}}}"]


def _hooks_turned_off(arguments: list[Argument]) -> bool:
    return any(
        (argument.option, argument.value) == ("--disable", "hooks")
        or setting(argument) == ("features.hooks", "false")
        or setting(argument)[0] == "hooks"
        for argument in arguments
    )


def _unapproved(arguments: list[Argument], overrides: list[str], context: LaunchContext) -> bool:
    """Without a terminal to ask on, Codex skips an unapproved hook and says nothing."""
    from cully.agents.codex.trust import trust_under

    options = {argument.option for argument in arguments}
    if "--dangerously-bypass-hook-trust" in options:
        return False
    if "--ignore-user-config" in options or never_approved(context.environment):
        return True
    if "--profile" in options:
        return False  # Codex cannot be asked about a profile
    switches = [word for argument in arguments if _is_hook_switch(argument) for word in argument.words]
    command = [context.executable or "codex", *overrides, *switches]
    return trust_under(command, context.wiring, context.environment, context.cwd) not in (
        "trusted",
        "unknown",
    )


def _is_hook_switch(argument: Argument) -> bool:
    return argument.option == "--enable" or setting(argument)[0].startswith(("features.hooks", "hooks.state"))
