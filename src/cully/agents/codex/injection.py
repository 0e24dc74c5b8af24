"""The flags that connect one launch of Codex. Nothing is written, and the user's own hooks still run."""

from collections.abc import Sequence

from cully import settings
from cully.agents.adapter import Launch, LaunchContext
from cully.agents.codex import hooks
from cully.agents.codex.arguments import Argument, parse, setting

_UNATTENDED = ("exec", "e", "review")
_HOUSEKEEPING = frozenset(
    (
        *("app-server", "archive", "completion", "debug", "delete", "doctor", "exec-server", "features"),
        *("help", "login", "logout", "mcp", "migrate-nfs-db", "migrate-rollouts", "plugin", "queue"),
        *("remote-control", "sandbox", "unarchive", "update"),
    )
)
_PRINT_AND_EXIT = {"-h", "--help", "-V", "--version"}
_ELSEWHERE = {"--remote", "--cloud"}


def prepare(words: Sequence[str], context: LaunchContext) -> Launch:
    arguments = list(parse(words))
    options = {argument.option for argument in arguments}
    subcommand = next((argument.value for argument in arguments if argument.option is None), None)
    if subcommand in _HOUSEKEEPING or options & _PRINT_AND_EXIT:
        return Launch(words, interactive=False)
    interactive = subcommand not in _UNATTENDED
    if options & _ELSEWHERE:
        return Launch(words, interactive=interactive, silenced=True)

    kept, their_hooks = _without_hook_settings(arguments)
    # The shared daemon would run hooks in the environment of whichever session started it.
    own_process = [] if "--no-daemon" in options else ["--no-daemon"]
    injected = [*own_process, *hooks.overrides(context.wiring, their_hooks), *_memory_server(context)]
    silenced = _hooks_turned_off(arguments) or (not interactive and _unapproved(arguments, context))
    return Launch(
        [*injected, *kept],
        interactive=interactive,
        silenced=silenced,
        prompted=not interactive,
        can_send_back=True,
    )


def _without_hook_settings(arguments: list[Argument]) -> tuple[list[str], dict[str, str]]:
    """Of two `-c` for one event only the last counts, so the user's are taken out to be merged."""
    kept: list[str] = []
    theirs = {}
    for argument in arguments:
        key, value = setting(argument)
        table, _, event = key.partition(".")
        if table == "hooks" and event in hooks.EVENTS and value.startswith("[") and value.endswith("]"):
            theirs[event] = value[1:-1].strip(" \t")
        else:
            kept += argument.words
    return kept, theirs


def _memory_server(context: LaunchContext) -> list[str]:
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


def _unapproved(arguments: list[Argument], context: LaunchContext) -> bool:
    """Without a terminal to ask on, Codex skips an unapproved hook and says nothing."""
    from cully.agents.codex.approval import never_approved
    from cully.agents.codex.trust import hook_trust

    options = {argument.option for argument in arguments}
    if "--dangerously-bypass-hook-trust" in options:
        return False
    if "--ignore-user-config" in options or never_approved(context.environment):
        return True
    if "--profile" in options:
        return False  # Codex cannot be asked about a profile
    switches = [word for argument in arguments if _is_hook_switch(argument) for word in argument.words]
    return hook_trust(context.wiring, context.environment, context.cwd, switches) not in (
        "trusted",
        "unknown",
    )


def _is_hook_switch(argument: Argument) -> bool:
    return argument.option == "--enable" or setting(argument)[0].startswith(("features.hooks", "hooks.state"))
