"""What decides whether Copilot CLI runs Cully's hooks: its version, and its settings."""

from collections.abc import Mapping
from pathlib import Path

from cully.agents import jsonc

OLDEST = (1, 0, 73)
FOLDER = ".copilot"
FOLDER_VARIABLE = "COPILOT_HOME"
HOOKS_OFF = "disableAllHooks"
PROJECT_SETTINGS = ".github/copilot/settings.json"
LOCAL_SETTINGS = ".github/copilot/settings.local.json"
BEFORE_SHELL = {"matcher": "bash", "cwd": "/"}
"""For `preToolUse`. A hook that cannot start denies the call, so it runs in a folder that is always there."""


def silencing_file(user_home: Path, environment: Mapping[str, str], project: Path | None) -> Path | None:
    """The settings file that turns hooks off, if the last word on it says so."""
    folder = Path(environment.get(FOLDER_VARIABLE) or user_home / FOLDER)
    files = [project / LOCAL_SETTINGS, project / PROJECT_SETTINGS] if project else []
    for file in (*files, folder / "settings.json", folder / "config.json"):
        if isinstance(off := jsonc.read_settings(file).get(HOOKS_OFF), bool):
            return file if off else None
    return None
