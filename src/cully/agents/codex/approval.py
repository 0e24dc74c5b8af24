"""Notice that the user has never approved Cully's hooks, without starting Codex to ask."""

import os
import time
from collections.abc import Mapping
from pathlib import Path

from cully.agents.reports import Gap, Report, StateChange

DIALOG_SECONDS = 15.0
_RECORD = b"/<session-flags>/config.toml:post_tool_use:"


def read_config(environment: Mapping[str, str]) -> bytes | None:
    """The user's config.toml: empty if there is none, and None if it cannot be read."""
    home = environment.get("HOME") or Path.home()
    folder = environment.get("CODEX_HOME") or os.path.join(home, ".codex")
    try:
        return Path(folder, "config.toml").read_bytes()
    except OSError as error:
        return b"" if isinstance(error, FileNotFoundError) else None


def never_approved(environment: Mapping[str, str]) -> bool:
    config = read_config(environment)
    return config is not None and _RECORD not in config


class ApprovalWatch:
    """A user who declines in Codex's dialog gets no hooks, and the session would pass for an idle one."""

    def __init__(self) -> None:
        self.watching = True
        self._due = time.monotonic() + DIALOG_SECONDS
        self._said = False

    def look(self, *, last: bool) -> list[Report]:
        if not self.watching:
            return []
        if not never_approved(os.environ):
            self.watching = False
            return [StateChange(state="waiting")] if self._said else []
        if self._said or not (last or time.monotonic() >= self._due):
            return []
        self._said = True
        return [Gap(reason="silenced")]
