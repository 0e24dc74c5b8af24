"""The files in the Cully directory through which agents reach Cully. Their paths never change."""

import contextlib
import marshal
import os
import shlex
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER
from pathlib import Path

from cully.agents.adapter import Wiring
from cully.capture import hook_client
from cully.guidance import ensure_guidance, rules_text
from cully.home import write_private
from cully.journal import live

SESSION_FILES = ("python", "client.pyc")

# Each session brings its own interpreter and client, so no installation's shim is better than another's.
# It always exits 0: agents take 127 or 2 for "block this tool". An `optional` payload is no loss.
_USES_SESSION_FILES = '&& [ -x "$python" ] && client=$run/client.pyc && [ -s "$client" ] ||'
_HOOK = f"""#!/bin/sh
# Written by Cully. Passes an agent's hook to its session, and does nothing outside one.
case $CULLY_SESSION in "" | */*) exit 0 ;; esac
exec 2>/dev/null
home={{home}}
run=$home/run/$CULLY_SESSION
IFS= read -r python <"$run/python" {_USES_SESSION_FILES}
    python={{python}} client={{client}}
"$python" -I -S "$client" "$1" "$home" && exit
umask 077
[ "$2" = optional ] || true >"$run/lost"
exit 0
"""
# For `cully setup --always`. Inside a running session it stands down, or relays to that session's hook.
# A shared server may have inherited the id of one that is over.
_ALWAYS = """#!/bin/sh
# Written by Cully. Passes an agent's hook to its conversation's recorder, which it starts if need be.
exec 2>/dev/null
home={home}
if [ -n "$CULLY_SESSION" ] && [ -d "$home/run/$CULLY_SESSION" -o -d "$CULLY_HOME/run/$CULLY_SESSION" ]; then
    case " $* " in *" shadowed "*) ;; *" relay "*) "$home/bin/hook" "$1"; exit 0 ;; *) exit 0 ;; esac
fi
case $CULLY_ALWAYS in 0 | [Ff][Aa][Ll][Ss][Ee] | [Nn][Oo] | [Oo][Ff][Ff]) exit 0 ;; esac
{python} -I -S -c 'import sys; sys.path.append(sys.argv[1])
from cully.capture.conversation_client import main; main()' {package} "$home" {installed} "$PPID" "$@" && exit
umask 077
mkdir -p "$home/lost" && true >"$home/lost/unknown"
exit 0
"""
# -P keeps the project's own files from shadowing Cully's modules.
_MCP = """#!/bin/sh
# Written by Cully. Serves Cully's memory to an agent.
CULLY_HOME={home} exec {python} -P -m cully mcp
"""


def locate(home: Path) -> Wiring:
    return Wiring(home, home / "bin/hook", home / "bin/mcp", home / "skills", home / "rules.md")


def _interpreter() -> str:
    """The one behind the virtual environment, which stays when that is moved."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def _script(script: str, home: Path, python: str) -> bytes:
    places = {"python": python, "client": hook_client.__file__, "home": str(home)}
    places |= {"package": str(Path(hook_client.__file__).parents[2]), "installed": sys.executable}
    quoted = {name: shlex.quote(place) for name, place in places.items()}
    return script.format(**quoted).encode(errors="surrogateescape")


def _write_script(path: Path, script: str, home: Path, python: str) -> None:
    write_private(path, _script(script, home, python), 0o700, durable=False)


def compiled_client() -> bytes:
    code = SourceFileLoader(hook_client.__name__, hook_client.__file__).get_code(hook_client.__name__)
    return MAGIC_NUMBER + bytes(12) + marshal.dumps(code, 2)  # version 2 gives the same bytes each time


def equip_session(home: Path, session: str, client: bytes) -> None:
    for name, content in zip(SESSION_FILES, (os.fsencode(_interpreter()) + b"\n", client), strict=True):
        write_private(live.run_folder(home, session) / name, content, durable=False)


def mend_hook(home: Path) -> None:
    """Replace a shim that is gone, or would not reach the running sessions. Each may have missed it."""
    hook = locate(home).hook
    with contextlib.suppress(OSError):
        if os.access(hook, os.X_OK) and _USES_SESSION_FILES.encode() in hook.read_bytes():
            return
    try:
        _write_script(hook, _HOOK, home, _interpreter())
    finally:
        for session in live.running_sessions(home):
            if (live.run_folder(home, session.id) / SESSION_FILES[0]).exists():  # not one of 0.1.0
                live.mark_lost(home, session.id)


def always_script(home: Path) -> bytes:
    """Only setup writes it: a launch from a passing installation must not take over every conversation."""
    return _script(_ALWAYS, home, _interpreter())


def refresh_rules(home: Path) -> None:
    write_private(locate(home).rules, rules_text(home).encode(errors="replace"), durable=False)


def prepare(home: Path) -> Wiring:
    """Bring the files up to date with this installation and the user's guidance."""
    wiring = locate(home)
    mend_hook(home)
    _write_script(wiring.hook, _HOOK, home, _interpreter())
    _write_script(wiring.mcp, _MCP, home, sys.executable)
    ensure_guidance(home)
    refresh_rules(home)
    return wiring
