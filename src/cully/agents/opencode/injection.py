"""One launch's configuration, merged into whatever the user has in OPENCODE_CONFIG_CONTENT."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cully.agents import jsonc
from cully.agents.adapter import Launch, LaunchContext
from cully.home import write_private

CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT"
PURE_VARIABLE = "OPENCODE_PURE"

_PRINTING_FLAGS = {"-h", "--help", "-v", "--version"}
_PRINTING_COMMANDS = {
    "acp", "agent", "auth", "completion", "db", "debug", "export", "github", "import", "mcp", "models",
    "plug", "plugin", "providers", "run", "serve", "session", "stats", "uninstall", "upgrade", "web",
}  # fmt: skip
_FLAGS_WITH_A_VALUE = {
    "--agent", "--cors", "--hostname", "--log-level", "--mdns-domain", "--model", "-m", "--port", "--prompt",
    "--replay-limit", "--session", "-s",
}  # fmt: skip


def is_pure(environment: Mapping[str, str]) -> bool:
    return environment.get(PURE_VARIABLE, "").lower() in ("1", "true")


def own_config(environment: Mapping[str, str]) -> dict[str, Any] | None:
    """What the user has in the variable, or None if Cully cannot add to it."""
    try:
        config = jsonc.loads(environment.get(CONFIG_VARIABLE, "").strip() or "{}")
    except (ValueError, RecursionError):
        return None
    shapes = {"plugin": list, "instructions": list, "mcp": dict}
    if isinstance(config, dict) and all(
        isinstance(config.get(key, shape()), shape) for key, shape in shapes.items()
    ):
        return config
    return None


def _subcommand(options: Sequence[str]) -> str:
    for previous, word in zip(["", *options], options, strict=False):
        if not word.startswith("-") and previous not in _FLAGS_WITH_A_VALUE:
            return word
    return ""


def _write_plugin(context: LaunchContext) -> Path:
    """The channel's secret goes in a private file rather than the environment, which every tool inherits."""
    channel = {
        "session": context.session,
        "url": context.http_url,
        "headers": dict(context.http_headers),
        "skills": str(context.wiring.skills),
    }
    plugin = context.folder / "cully.mjs"
    write_private(context.folder / "cully-channel.json", json.dumps(channel).encode(), durable=False)
    write_private(plugin, Path(__file__).with_name("plugin.mjs").read_bytes(), durable=False)
    return plugin


def inject(arguments: Sequence[str], context: LaunchContext) -> Launch:
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    flags, command = {word.partition("=")[0] for word in options}, _subcommand(options)
    interactive = not (flags & _PRINTING_FLAGS or command in _PRINTING_COMMANDS)
    config = own_config(context.environment)
    if config is None or context.http_url is None:
        return Launch(arguments, interactive=interactive, silenced=True)
    rules = str(context.wiring.rules)
    config["plugin"] = [*config.get("plugin", []), _write_plugin(context).as_uri()]
    config["instructions"] = [*(path for path in config.get("instructions", []) if path != rules), rules]
    config["mcp"] = {
        "cully": {"type": "local", "command": [str(context.wiring.mcp)]},
        **config.get("mcp", {}),
    }
    # Attached, the tools run in a server that was started without the plugin.
    silenced = bool(flags & {"--pure", "--attach"}) or command == "attach" or is_pure(context.environment)
    return Launch(arguments, {CONFIG_VARIABLE: json.dumps(config)}, interactive, silenced)
