"""What an adapter tells setup, doctor and the harness audit. It only plans: `install/` does the writing."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from cully.agents.adapter import Wiring
from cully.agents.always import Always
from cully.agents.folders import own_folder
from cully.config.settings import SESSION_VARIABLE

Area = Literal["instructions", "guardrails", "memory", "skills", "subagents", "hooks", "plugins"]


class Places(NamedTuple):
    """Whose files are meant. Installers read nothing from the process, so a scratch home can stand in."""

    user_home: Path
    wiring: Wiring
    environment: Mapping[str, str] = {}
    project: Path | None = None
    """Where the user is working, for settings that a project can override. Nothing is written there."""
    always: bool | None = None
    """Whether setup should record conversations without `cully run`. None leaves that as it is."""


class Change(NamedTuple):
    """One file as it should be. A plan may list files that are right already: `install/` skips them."""

    path: Path
    content: bytes | None
    """None removes the file."""
    purpose: str
    """A few words for the user, such as "hooks"."""
    link: Path | None = None
    """Make `path` a symbolic link to this, and ignore `content`."""


class Finding(NamedTuple):
    """One line of `cully doctor`."""

    topic: Literal["found", "connected", "trusted", "always", "events", "access"]
    ok: bool | None
    """None when Cully cannot tell, or there is nothing to judge yet."""
    detail: str
    fix: str = ""


class Source(NamedTuple):
    """One place where the agent looks for a part of its harness."""

    area: Area
    scope: Literal["project", "config", "home"]
    """What `pattern` is relative to: the project, the agent's own folder, or the user's home."""
    pattern: str
    """A glob for files, such as `skills/*/SKILL.md`. Blank files do not count.

    `{project}` stands for the project's path with a `-` for each character that is no letter or digit.
    """
    key: str = ""
    """In a JSON or TOML file, the dotted key that must hold something, such as `permissions.deny`."""


class Installer(Protocol):
    @property
    def sources(self) -> Sequence[Source]: ...

    def config_folder(self, user_home: Path, environment: Mapping[str, str]) -> Path:
        """The agent's own folder for this user. It may not exist."""

    def setup(self, places: Places) -> Sequence[Change]:
        """What cannot be injected per launch. Raises CullyError for a file that it cannot safely edit."""

    def uninstall(self, places: Places) -> Sequence[Change]:
        """Cully's parts alone, whichever Cully directory they point to."""

    def needs_setup(self, places: Places) -> bool:
        """Whether nothing would be recorded. Asked at every launch: it must be quick, and never raise."""

    def after_setup(self, places: Places) -> str:
        """What is left for the user to do, as a sentence; usually nothing."""

    def examine(self, places: Places) -> Sequence[Finding]:
        """Whether the agent is connected, and whether it will run Cully's hooks."""


class PerLaunchInstaller:
    """The base for an agent that `cully run` connects by itself, so that there is nothing to install."""

    sources: Sequence[Source] = ()
    folder: str
    """The agent's own folder, relative to the user's home."""
    folder_variable = ""
    """The environment variable that names another one."""

    def config_folder(self, user_home: Path, environment: Mapping[str, str]) -> Path:
        return own_folder(user_home, environment, self.folder, self.folder_variable)

    def make_always(self) -> Always | None:
        """For an agent whose hooks can be installed for the user."""
        return None

    def always_wanted(self, places: Places) -> Always | None:
        always, folder = self.make_always(), self.config_folder(places.user_home, places.environment)
        return (
            always
            if always and (always.is_installed(folder) if places.always is None else places.always)
            else None
        )

    def setup(self, places: Places) -> Sequence[Change]:
        if always := self.always_wanted(places):
            return always.add(self.config_folder(places.user_home, places.environment), places)
        return () if places.always is None else self.uninstall(places)

    def uninstall(self, places: Places) -> Sequence[Change]:
        always, folder = self.make_always(), self.config_folder(places.user_home, places.environment)
        return always.remove(folder, places) if always else ()

    def needs_setup(self, places: Places) -> bool:
        return False

    def after_setup(self, places: Places) -> str:
        return ""

    def examine(self, places: Places) -> Sequence[Finding]:
        return [Finding("connected", True, "at each launch; nothing to install"), self.trust(places)]

    def trust(self, places: Places) -> Finding:
        return Finding("trusted", True, "no approval needed")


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
    import shlex

    shim = shlex.join([str(wiring.hook), agent, *["start"] * start])
    return f'[ -z "${SESSION_VARIABLE}" ] || {shim} 2>/dev/null || true'
