"""What the adapters' installers share."""

import copy
import json
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from cully.agents.adapter import Always, Change, Finding, Places, Source, Wiring
from cully.agents.folders import own_folder
from cully.agents.machines import other_homes
from cully.config.settings import AGENT_VARIABLE, SESSION_VARIABLE

HOOK_SECONDS = 30
"""A first hook waits for its recorder, on a machine that may be starting many."""


class PerLaunchInstaller:
    """The base for an agent that `cully run` connects by itself, so that there is nothing to install."""

    always: Always
    sources: Sequence[Source] = ()
    folder: str
    """The agent's own folder, relative to the user's home."""
    folder_variable = ""
    """The environment variable that names another one."""

    def config_folder(self, user_home: Path, environment: Mapping[str, str]) -> Path:
        return own_folder(user_home, environment, self.folder, self.folder_variable)

    def always_wanted(self, places: Places) -> Always | None:
        folder = self.config_folder(places.user_home, places.environment)
        wanted = self.always.is_installed(folder) if places.always is None else places.always
        if not wanted:
            return None
        always = copy.copy(self.always)
        always.elsewhere = other_homes(folder / always.hooks_file, places.wiring.home, places.user_home)
        return always

    def setup(self, places: Places) -> Sequence[Change]:
        if always := self.always_wanted(places):
            return always.add(self.config_folder(places.user_home, places.environment), places)
        return () if places.always is None else self.uninstall(places)

    def uninstall(self, places: Places) -> Sequence[Change]:
        return self.always.remove(self.config_folder(places.user_home, places.environment), places)

    def needs_setup(self, places: Places) -> bool:
        return False

    def after_setup(self, places: Places) -> str:
        return ""

    def examine(self, places: Places) -> Sequence[Finding]:
        return [Finding("connected", True, "at each launch; nothing to install"), self.trust(places)]

    def examine_launch(self, places: Places, executable: str) -> Finding | None:
        return None

    def trust(self, places: Places) -> Finding:
        return Finding("trusted", True, "no approval needed")


def is_memory_server(entry: object) -> bool:
    return isinstance(entry, dict) and AGENT_VARIABLE in str(entry.get("env"))


def json_file(path: Path, document: object, purpose: str) -> Change:
    return Change(path, f"{json.dumps(document, indent=2)}\n".encode(), purpose)


def removal(files: Sequence[Change]) -> list[Change]:
    """Undoes the writing of Cully's own files. What the user has put in place of a link stays."""
    ours = [file for file in files if not file.link or file.path.is_symlink()]
    return [Change(file.path, None, file.purpose) for file in ours[::-1]]


def holds(change: Change) -> bool:
    """Whether the change has been made already."""
    try:
        if change.link:
            return os.readlink(change.path) == str(change.link)
        if change.content is None:
            return not os.path.lexists(change.path)
        return os.path.isfile(change.path) and change.path.read_bytes() == change.content
    except OSError:
        return False


def guarded_hook(wiring: Wiring, agent: str, *, start: bool = False) -> str:
    """A shell line for an installed hook: free outside a session, and harmless once Cully is deleted."""
    shim = shlex.join([str(wiring.hook), agent, *["start"] * start])
    return f'[ -z "${SESSION_VARIABLE}" ] || {shim} 2>/dev/null || true'
