"""Which version of an agent is installed, so that it is given only what it accepts.

An agent can take a second to say, so the answer is kept for as long as its program is the same file.
"""

import contextlib
import os
import re
import shutil
import time
import zlib
from collections.abc import Mapping
from pathlib import Path

from cully.agents.adapter import LaunchContext
from cully.config import settings
from cully.config.home import write_private

Version = tuple[int, int, int]

_TIME_LIMIT = 10
# A version manager's shim stays the same while the agent behind it changes, and some agents update in place.
_FRESH_SECONDS = 3600
_REFRESH = 'umask 077; ("$0" --version > "$1.$$" && mv "$1.$$" "$1" || rm -f "$1.$$") &'


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def version_in(text: str) -> Version | None:
    found = re.search(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", text)
    return (int(found[1]), int(found[2]), int(found[3])) if found else None


def _record(home: Path, executable: str) -> Path:
    status = os.stat(executable)
    file = os.fsencode(f"{os.path.realpath(executable)} {status.st_size} {status.st_mtime_ns}")
    return home / "agent-versions" / f"{os.path.basename(executable)}-{zlib.crc32(file):08x}"


def run_aside(command: list[str], environment: Mapping[str, str], *, listen: bool = False) -> str:
    """Run an agent's utility call outside any session. With `listen`, what it printed if it succeeded."""
    import subprocess

    marks = (settings.SESSION_VARIABLE, settings.AGENT_VARIABLE)
    outside = {name: value for name, value in environment.items() if name not in marks}
    try:
        return (
            subprocess.run(
                command,
                env=outside,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE if listen else subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                timeout=_TIME_LIMIT,
                errors="replace",
                check=True,
            ).stdout
            or ""
        )
    except (OSError, subprocess.SubprocessError):
        return ""


def on_path(program: str, environment: Mapping[str, str]) -> str | None:
    return shutil.which(program, path=environment.get("PATH", ""))


def ask(home: Path, executable: str, environment: Mapping[str, str]) -> Version | None:
    """Run `EXECUTABLE --version` now, and keep the answer. None if it names no version."""
    version = version_in(run_aside([executable, "--version"], environment, listen=True))
    if version and home.is_dir():
        with contextlib.suppress(OSError):
            write_private(_record(home, executable), dotted(version).encode(), durable=False)
    return version


def launching(context: LaunchContext) -> Version | None:
    """The kept answer. Only the first launch of a program waits; an old answer is renewed for the next."""
    home, executable, environment = context.wiring.home, context.executable, context.environment
    if executable is None:
        return None
    with contextlib.suppress(OSError):
        record = _record(home, executable)
        if version := version_in(record.read_text(errors="replace")):
            if abs(time.time() - record.stat().st_mtime) > _FRESH_SECONDS:
                record.touch()
                run_aside(["/bin/sh", "-c", _REFRESH, executable, str(record)], environment)
            return version
    return ask(home, executable, environment)
