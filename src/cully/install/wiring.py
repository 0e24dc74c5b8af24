"""The files in the Cully directory through which agents reach Cully. Their paths never change."""

import shlex
import sys
from pathlib import Path

from cully.agents.adapter import Wiring
from cully.capture import hook_client
from cully.guidance import ensure_guidance, rules_text
from cully.home import write_private

# A missing interpreter or script would exit 127 or 2, which agents take for "block this tool".
_HOOK = """#!/bin/sh
# Written by Cully. Passes an agent's hook to its session, and does nothing outside one.
[ -n "$CULLY_SESSION" ] && [ -x {python} ] && [ -f {client} ] || exit 0
exec {python} -I -S {client} "$1" 2>/dev/null
"""
# -P keeps the project's own files from shadowing Cully's modules.
_MCP = """#!/bin/sh
# Written by Cully. Serves Cully's memory to an agent.
CULLY_HOME={home} exec {python} -P -m cully mcp
"""


def locate(home: Path) -> Wiring:
    return Wiring(home, home / "bin/hook", home / "bin/mcp", home / "skills", home / "rules.md")


def prepare(home: Path) -> Wiring:
    """Bring the files up to date with this installation and the user's guidance."""
    wiring = locate(home)
    places = {"python": sys.executable, "client": hook_client.__file__, "home": str(home)}
    quoted = {name: shlex.quote(place) for name, place in places.items()}
    for path, script in ((wiring.hook, _HOOK), (wiring.mcp, _MCP)):
        write_private(path, script.format(**quoted).encode(errors="surrogateescape"), 0o700, durable=False)
    ensure_guidance(home)
    write_private(wiring.rules, rules_text(home).encode(errors="replace"), durable=False)
    return wiring
