"""Install what cannot be injected per launch. Everything is planned first, so a refusal writes nothing."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cully import guidance
from cully.agents import jsonc, registry
from cully.agents.adapter import Adapter
from cully.agents.fields import list_at
from cully.agents.installer import Change, Places
from cully.install import wiring
from cully.install.changes import Action, carry_out, needed


def detected_agents() -> list[Adapter]:
    return [agent for agent in registry.adapters() if registry.find_executable(agent)]


def folders_record(home: Path) -> Path:
    """The folders that setup made outside the Cully directory, so that uninstall removes no other."""
    return home / "installed" / "folders.json"


def recorded_folders(home: Path) -> set[str]:
    stored = list_at(jsonc.read_settings(folders_record(home)), "folders")
    return {folder for folder in stored if isinstance(folder, str)}


def launch_files(home: Path) -> dict[Path, str]:
    """The files that every launch brings up to date, and what each is for."""
    places = wiring.locate(home)
    return {places.hook: "hook", places.mcp: "memory server", places.rules: "the rules as agents get them"}


def _note_new_folders(home: Path, actions: Iterable[Action]) -> list[Action]:
    paths = [action.change.path for action in actions if not action.change.path.is_relative_to(home)]
    new = {str(folder) for path in paths for folder in path.parents if not os.path.lexists(folder)}
    record = json.dumps({"version": 1, "folders": sorted(new | recorded_folders(home))}).encode()
    return needed([Change(folders_record(home), record, "folders that setup made")] if new else [])


def set_up(
    user_home: Path,
    home: Path,
    agents: Sequence[Adapter],
    environment: Mapping[str, str] | None = None,
    *,
    dry_run: bool = False,
) -> list[Action]:
    """Returns what was done, or what would be. Nothing means that all was in place."""
    places = Places(user_home, wiring.locate(home), environment or {})
    theirs = [
        action for agent in agents for action in needed(agent.make_installer().setup(places), agent.NAME)
    ]
    own = needed(
        Change(
            path, content, "guidance" if path == guidance.skill_path(home) else "the stock text, for upgrades"
        )
        for path, content in guidance.planned_files(home).items()
    )
    own += _note_new_folders(home, theirs)
    missing = [
        Change(path, b"", purpose) for path, purpose in launch_files(home).items() if not path.exists()
    ]
    prepared = needed(missing)
    if not dry_run:
        for action in own:
            carry_out(action)
        wiring.prepare(home)
        for action in theirs:
            carry_out(action)
    return [*own, *prepared, *theirs]
