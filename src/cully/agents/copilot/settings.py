"""What decides whether Copilot CLI runs Cully's hooks: its version, and its settings."""

import sys
from collections.abc import Mapping
from pathlib import Path

from cully.agents import jsonc

OLDEST = (1, 0, 73)
FOLDER = ".copilot"
FOLDER_VARIABLE = "COPILOT_HOME"
HOOKS_OFF = "disableAllHooks"
PROJECT_SETTINGS = ".github/copilot/settings.json"
LOCAL_SETTINGS = ".github/copilot/settings.local.json"
MANAGED_ONLY = "allowManagedHooksOnly"
_MANAGED = Path(
    "/Library/Application Support/GitHubCopilot" if sys.platform == "darwin" else "/etc/github-copilot"
)
BEFORE_SHELL = {"matcher": "bash", "cwd": "/"}
"""For `preToolUse`. A hook that cannot start denies the call, so it runs in a folder that is always there."""


def forbids_own_hooks() -> bool:
    """Whether this machine's policy lets only an administrator's hooks run."""
    return jsonc.read_settings(_MANAGED / "managed-settings.json").get(MANAGED_ONLY) is True


def silencing_file(user_home: Path, environment: Mapping[str, str], project: Path | None) -> Path | None:
    """The settings file that turns hooks off, if the last word on it says so."""
    folder = Path(environment.get(FOLDER_VARIABLE) or user_home / FOLDER)
    files = [project / LOCAL_SETTINGS, project / PROJECT_SETTINGS] if project else []
    for file in (*files, folder / "settings.json", folder / "config.json"):
        if isinstance(off := jsonc.read_settings(file).get(HOOKS_OFF), bool):
            return file if off else None
    return None
