"""What a scripted model can do, in words that fit every agent.

Each model request takes the next step, and a list of steps is one reply with parallel calls. Paths are
relative to the project. Every step also takes `tokens=` (the context size to report from then on),
`delay=` (seconds before the reply) and `until=` (a `threading.Event` that holds the reply back).
"""

import threading
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    kind: str
    values: tuple
    tokens: int | None = None
    delay: float = 0
    until: threading.Event | None = None
    subagent: list | None = None


def read(path, **options):
    """Codex has no tool for this, and runs `cat`."""
    return Step("read", (path,), **options)


def create(path, content, **options):
    return Step("create", (path, content), **options)


def edit(path, old, new, **options):
    return Step("edit", (path, old, new), **options)


def shell(command, **options):
    return Step("shell", (command,), **options)


def cully(tool, arguments=None, **options):
    """Call a tool of the MCP server named cully, such as `cully("cully_log", {"summary": "..."})`."""
    return Step("cully", (tool, arguments or {}), **options)


def say(text, **options):
    """End the turn. A script that has run out says "Done."."""
    return Step("say", (text,), **options)


def error(status, **options):
    """Answer one request with this HTTP status. An agent that retries takes the next step."""
    return Step("error", (status,), **options)


def raw(tool, arguments, **options):
    """A call in the agent's own terms. For Codex, a string is a custom tool's input, as for `exec`,
    and "namespace.tool" names a tool in a namespace.

    On a call that starts a subagent, `subagent=[steps]` is that subagent's script. It is known by the
    call's `prompt` or `message` argument, so make that unique.
    """
    return Step("raw", (tool, arguments), **options)
