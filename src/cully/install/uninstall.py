"""Take out what setup put in, and on request the data as well."""

import contextlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from cully import guidance
from cully.agents import registry
from cully.agents.adapter import Adapter, Change, Places
from cully.base.errors import CullyError
from cully.base.text import printable
from cully.config.home import how_to_regain
from cully.install import wiring
from cully.install.access import closed_under
from cully.install.changes import Action, carry_out, needed
from cully.install.setup import (
    always_agents,
    folders_record,
    launch_files,
    plan_always_shim,
    recorded_folders,
    remove_emptied_folders,
)

# What Cully keeps in its directory. Only these are purged from a directory that may hold other things.
OWN_ENTRIES = (
    "applied.json", "applied.lock", "checkpoints", "daemon", "eval-history.jsonl", "import.lock", "improve",
    "installed", "journals", "key", "key.lock", "listed", "memory.db*", "memory.lock", "run",
    "stock-guidance.md", "conversations", "lost", "agent-versions", "opencode-plugin", "claude-plugins",
    "cache", "checks", "runs",
)  # fmt: skip


def _own_changes(home: Path) -> list[Change]:
    changes = [Change(path, None, purpose) for path, purpose in launch_files(home).items()]
    if guidance.is_untouched(home):
        changes.append(Change(guidance.skill_path(home), None, "guidance"))
        changes.append(Change(guidance.stock_record_path(home), None, "the stock text, for upgrades"))
    return [*changes, Change(folders_record(home), None, "folders that setup made")]


def uninstall(
    user_home: Path,
    home: Path,
    agent: Adapter | None = None,
    environment: Mapping[str, str] | None = None,
    *,
    dry_run: bool = False,
) -> list[Action]:
    """Disconnect one agent, or all of them along with Cully's own wiring. Returns what was done."""
    places = Places(user_home, wiring.locate(home), environment or {})
    actions = [
        action
        for each in ([agent] if agent else registry.adapters())
        for action in needed(each.make_installer().uninstall(places), each.NAME)
    ]
    if all(agent in (None, each) for each in always_agents(places)):
        actions += plan_always_shim(places, wanted=False)
    if agent is None:
        actions += needed(_own_changes(home))
    made = recorded_folders(home)
    for action in () if dry_run else actions:
        carry_out(action)
        remove_emptied_folders(action.change.path, places, made)
    return actions


def _is_dedicated(home: Path, user_home: Path) -> bool:
    """CULLY_HOME may name a folder that has other uses, such as the user's home or a checkout."""
    holds_the_user = Path(os.path.realpath(user_home)).is_relative_to(os.path.realpath(home))
    return "cully" in home.name.lower() and not holds_the_user and not (home / ".git").exists()


def purge(user_home: Path, home: Path) -> list[str]:
    """Delete journals, memory and the rest of the Cully directory. Returns the names that were left."""
    if not home.is_dir():
        return []
    dedicated = _is_dedicated(home, user_home)
    own = {path for pattern in OWN_ENTRIES for path in home.glob(pattern)}
    doomed = list(home.iterdir()) if dedicated else [*own, home / "skills" / guidance.SKILL_NAME]
    for path in doomed:
        with contextlib.suppress(OSError):  # what is another user's must not keep the rest
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink()
    if left := sorted(filter(os.path.lexists, doomed)):
        path = next(closed_under(left[0]), left[0])
        message = f"Cannot delete {printable(str(path))}. All that could be deleted is gone."
        raise CullyError(message, how_to_regain(path))
    for folder in (home / "skills", home):
        with contextlib.suppress(OSError):
            folder.rmdir()
    return sorted(os.listdir(home)) if home.is_dir() else []
