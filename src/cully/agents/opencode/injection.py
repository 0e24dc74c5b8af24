"""One launch's configuration, merged into whatever the user has in OPENCODE_CONFIG_CONTENT."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cully.agents import jsonc, versions, wrappers
from cully.agents.adapter import Launch, LaunchContext
from cully.agents.opencode import service
from cully.agents.opencode.arguments import Invocation, read
from cully.config.home import write_private

CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT"
PURE_VARIABLE = "OPENCODE_PURE"

_CHANNEL_VARIABLE = "CULLY_OPENCODE_CHANNEL"
_PLUGIN_FILES = {
    "channel.mjs": "channel.mjs",
    "equip2.mjs": "equip2.mjs",
    "plugin.mjs": "plugin.mjs",
    "plugin2.mjs": "index.js",
}


def is_pure(environment: Mapping[str, str]) -> bool:
    return environment.get(PURE_VARIABLE, "").lower() in ("1", "true")


def own_config(environment: Mapping[str, str]) -> dict[str, Any] | None:
    """What the user has in the variable, or None if Cully cannot add to it."""
    try:
        config = jsonc.loads(environment.get(CONFIG_VARIABLE, "").strip() or "{}")
    except (ValueError, RecursionError):
        return None
    shapes = {"plugin": list, "plugins": list, "instructions": list, "mcp": dict}
    if isinstance(config, dict) and all(
        isinstance(config.get(key, shape()), shape) for key, shape in shapes.items()
    ):
        return config
    return None


def is_second(version: versions.Version | None) -> bool:
    """A build with no version is taken for OpenCode 1, which is given nothing that could stop the other."""
    return version is not None and version[0] >= 2


def _write_plugins(context: LaunchContext) -> Path:
    """They stay after the launch, for any OpenCode that inherited its configuration and lives longer."""
    folder = context.wiring.home / "opencode-plugin"
    for source, name in _PLUGIN_FILES.items():
        write_private(folder / name, Path(__file__).with_name(source).read_bytes(), durable=False)
    return folder


def _environment(config: dict[str, Any], context: LaunchContext) -> dict[str, str]:
    """The file goes with the session, which tells the plugin in a later OpenCode to do nothing."""
    channel = {
        "session": context.session,
        "hook": str(context.wiring.hook),
        "skills": str(context.wiring.skills),
        "rules": str(context.wiring.rules),
        "mcp": str(context.wiring.mcp),
    }
    path = context.folder / "cully-channel.json"
    write_private(path, json.dumps(channel).encode(), durable=False)
    return {CONFIG_VARIABLE: json.dumps(config), _CHANNEL_VARIABLE: str(path)}


def _add(config: dict[str, Any], key: str, entry: str) -> None:
    config[key] = [*(own for own in config.get(key, []) if own != entry), entry]


def _first(plain: Launch, asked: Invocation, config: dict[str, Any], context: LaunchContext) -> Launch:
    _add(config, "plugin", (_write_plugins(context) / "plugin.mjs").as_uri())
    _add(config, "instructions", str(context.wiring.rules))
    server = {"type": "local", "command": [str(context.wiring.mcp)]}
    config["mcp"] = {"cully": server, **config.get("mcp", {})}
    # Attached, the tools run in a server that was started without the plugin.
    elsewhere = "--attach" in asked.flags or asked.command == "attach"
    return plain._replace(
        environment=_environment(config, context),
        silenced=elsewhere or "--pure" in asked.flags or is_pure(context.environment),
        can_send_back=asked.interactive,  # `run` exits as soon as it is idle
    )


def _second(plain: Launch, asked: Invocation, config: dict[str, Any], context: LaunchContext) -> Launch:
    """The shared service keeps the environment of whoever started it, so a launch needs its own server."""
    if asked.flags & {"--server", "--service", "--no-standalone"}:
        return plain._replace(silenced=True)
    _add(config, "plugins" if "plugins" in config else "plugin", _write_plugins(context).as_uri())
    arguments = list(plain.arguments)
    if "--standalone" not in asked.flags and asked.command not in ("acp", "serve"):
        arguments.insert(asked.after_command if asked.command in ("run", "mini") else 0, "--standalone")
        service.start_first(context.executable or "opencode", context.environment)
    return plain._replace(arguments=arguments, environment=_environment(config, context), can_send_back=True)


def inject(arguments: Sequence[str], context: LaunchContext) -> Launch:
    asked = read(arguments)
    if asked.utility:
        return Launch(arguments, interactive=False)
    plain = Launch(arguments, interactive=asked.interactive, prompted=asked.command == "run")
    config = own_config(context.environment)
    if config is None:
        return plain._replace(silenced=True)
    if wrappers.mentions(
        context.executable, CONFIG_VARIABLE, context.environment
    ):  # perhaps only as a default
        return plain._replace(silenced=True, reason=f"the wrapper around OpenCode sets {CONFIG_VARIABLE}")
    version = versions.launching(context)
    return (_second if is_second(version) else _first)(plain, asked, config, context)
