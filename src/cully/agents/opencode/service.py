"""OpenCode 2's shared service, which a plain start would have started.

As it starts, it takes every unfinished turn for an abandoned one and runs it, even while a private server is
at work on it. So it has to be up before a launch, and not started by another terminal in the middle of one.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from cully.agents import jsonc, versions
from cully.agents.fields import integer_at


def _settings(environment: Mapping[str, str], variable: str, default: str) -> Path:
    home = environment.get("HOME") or os.path.expanduser("~")
    return Path(environment.get(variable) or Path(home, default)) / "opencode/service.json"


def _is_running(environment: Mapping[str, str]) -> bool:
    pid = integer_at(jsonc.read_settings(_settings(environment, "XDG_STATE_HOME", ".local/state")), "pid")
    try:
        os.getsid(pid or -1)
    except (OSError, OverflowError):
        return False
    return True


def _is_disabled(environment: Mapping[str, str]) -> bool:
    moved = environment.get("OPENCODE_CONFIG_DIR")
    path = Path(moved, "service.json") if moved else _settings(environment, "XDG_CONFIG_HOME", ".config")
    return jsonc.read_settings(path).get("disabled") is True


def start_first(executable: str, environment: Mapping[str, str]) -> None:
    """With the user's own environment, which it keeps."""
    if not (_is_running(environment) or _is_disabled(environment)):
        versions.run_aside([executable, "service", "start"], environment)
