"""Install what cannot be injected per launch. Everything is planned first, so a refusal writes nothing."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cully import guidance
from cully.agents import jsonc, registry
from cully.agents.adapter import Adapter, Change, Places
from cully.agents.fields import list_at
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


def always_agents(places: Places) -> list[Adapter]:
    """Those whose conversations are recorded without `cully run`."""
    return [
        agent
        for agent in registry.adapters()
        if (installer := agent.make_installer()).always.is_installed(
            installer.config_folder(places.user_home, places.environment)
        )
    ]


def plan_always_shim(places: Places, *, wanted: bool) -> list[Action]:
    script = wiring.always_script(places.wiring.home) if wanted else None
    return needed([Change(places.wiring.always, script, "hook for sessions without `cully run`")])


def _note_new_folders(home: Path, actions: Iterable[Action]) -> list[Action]:
    paths = [action.change.path for action in actions if not action.change.path.is_relative_to(home)]
    new = {str(folder) for path in paths for folder in path.parents if not os.path.lexists(folder)}
    record = json.dumps({"version": 1, "folders": sorted(new | recorded_folders(home))}).encode()
    return needed([Change(folders_record(home), record, "folders that setup made")] if new else [])


def remove_emptied_folders(path: Path, places: Places, made: set[str]) -> None:
    """A folder named for Cully is Cully's even when the record of making it is gone."""
    home, user_home = places.wiring.home, places.user_home
    for folder in path.parents:
        named = any(
            each.name == guidance.SKILL_NAME and each != user_home for each in (folder, folder.parent)
        )
        if folder in (home, user_home) or not (named or home in folder.parents or str(folder) in made):
            return
        try:
            folder.rmdir()
        except OSError:
            return


def set_up(
    user_home: Path,
    home: Path,
    agents: Sequence[Adapter],
    environment: Mapping[str, str] | None = None,
    *,
    dry_run: bool = False,
    always: bool | None = None,
) -> list[Action]:
    """Returns what was done, or what would be. Nothing means that all was in place."""
    places = Places(user_home, wiring.locate(home), environment or {}, always=always)
    theirs = [
        action for agent in agents for action in needed(agent.make_installer().setup(places), agent.NAME)
    ]
    own = needed(
        Change(
            path, content, "guidance" if path == guidance.skill_path(home) else "the stock text, for upgrades"
        )
        for path, content in guidance.planned_files(home).items()
    )
    staying = [agent for agent in always_agents(places) if always is None or agent not in agents]
    # It may serve an agent's folder that this shell does not name, such as a second CLAUDE_CONFIG_DIR.
    kept = always is None and places.wiring.always.exists()
    recording = bool(staying or kept or (always and agents))
    own += plan_always_shim(places, wanted=recording)
    own += _note_new_folders(home, theirs)
    missing = [
        Change(path, b"", purpose) for path, purpose in launch_files(home).items() if not path.exists()
    ]
    prepared = needed(missing)
    if not dry_run:
        for action in own:
            carry_out(action)
        if recording:
            places.wiring.always.chmod(0o700)
        wiring.prepare(home)
        for action in theirs:
            carry_out(action)
            if action.verb == "remove":
                remove_emptied_folders(action.change.path, places, recorded_folders(home))
    return [*own, *prepared, *theirs]
