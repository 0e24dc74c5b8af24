"""The files in the Cully directory through which agents reach Cully. Their paths never change."""

import contextlib
import os
import re
import sys
from pathlib import Path

from cully.agents.adapter import Wiring
from cully.capture import hook_client
from cully.config.home import write_private
from cully.guidance import ensure_guidance, rules_text
from cully.install import shims
from cully.journal import live

SESSION_FILES = ("python", "client.py")


def locate(home: Path) -> Wiring:
    return Wiring(home, home / "bin/hook", home / "bin/mcp", home / "skills", home / "rules.md")


def _interpreter() -> str:
    """The one behind the virtual environment, which stays when that is moved."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def script(body: str, home: Path, **more: str) -> bytes:
    package = str(Path(hook_client.__file__).parents[2])
    places = {"home": str(home), "user_home": str(Path.home()), "package": package}
    return shims.script(body, interpreter=_interpreter(), installed=sys.executable, **places, **more)


def _write_script(path: Path, body: str, home: Path) -> None:
    write_private(path, script(body, home), 0o700, durable=False)


def client_source() -> bytes:
    return Path(hook_client.__file__).read_bytes()


def equip_session(home: Path, session: str, client: bytes) -> None:
    for name, content in zip(SESSION_FILES, (os.fsencode(_interpreter()) + b"\n", client), strict=True):
        write_private(live.run_folder(home, session) / name, content, durable=False)


def mend_hook(home: Path) -> None:
    """Replace a shim that is gone, or would not reach the running sessions. Each may have missed it."""
    hook = locate(home).hook
    with contextlib.suppress(OSError):
        if os.access(hook, os.X_OK) and shims.USES_SESSION_FILES.encode() in hook.read_bytes():
            return
    try:
        _write_script(hook, shims.HOOK, home)
    finally:
        for session in live.running_sessions(home):
            if not session.conversation:  # whose hooks have another shim
                live.mark_lost(home, session.id)


def always_script(home: Path) -> bytes:
    """Only setup writes it: a launch from a passing installation must not take over every conversation."""
    folders = dict.fromkeys(filter(os.path.isabs, os.get_exec_path()))
    return script(shims.ALWAYS, home, setup_path=os.pathsep.join(folders))


def always_is_current(home: Path) -> bool:
    """Whichever PATH setup had, and whichever interpreter: the shim outlives that."""
    try:
        scripts = (locate(home).always.read_bytes(), always_script(home))
    except OSError:
        return False
    return len({re.sub(rb"(?m)^(?:setup_path|interpreter)=.*", b"", each) for each in scripts}) == 1


def refresh_rules(home: Path) -> None:
    write_private(locate(home).rules, rules_text(home).encode(errors="replace"), durable=False)


def prepare(home: Path) -> Wiring:
    """Bring the files up to date with this installation and the user's guidance."""
    wiring = locate(home)
    mend_hook(home)
    _write_script(wiring.hook, shims.HOOK, home)
    _write_script(wiring.mcp, shims.MCP, home)
    ensure_guidance(home)
    refresh_rules(home)
    return wiring
