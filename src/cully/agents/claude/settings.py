"""Claude Code's settings, as it would merge them. Cully only reads them."""

import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cully.tree.project import find_project

Settings = dict[str, Any]

ALL_SOURCES = ("user", "project", "local")
_MANAGED = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
_PROFILES = Path("/Library/Managed Preferences")
_PROFILE = "com.anthropic.claudecode.plist"
# Policies do not simply merge, so a limit that any of them sets is taken to hold.
_LIMITS = ("disableSideloadFlags", "allowManagedHooksOnly", "allowManagedPermissionRulesOnly")


def parse_settings(text: str | bytes) -> Settings | None:
    try:
        settings = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError):
        return None
    return settings if isinstance(settings, dict) else None


def read_settings(path: Path) -> Settings | None:
    try:
        return parse_settings(path.read_bytes()) if path.is_file() else None  # a pipe could block
    except (OSError, ValueError):
        return None


def _read_profile(path: Path) -> Settings | None:
    if not os.path.isfile(path):
        return None
    import plistlib

    try:
        return dict(plistlib.loads(path.read_bytes()))
    except Exception:  # each of its parsers has errors of its own
        return None


def _policy(folder: Path, user: str) -> Settings:
    """What an administrator has set: in files, in a macOS profile, or on a server, as last fetched."""
    files = [_MANAGED / "managed-settings.json", *sorted(_MANAGED.glob("managed-settings.d/*.json"))]
    found = [
        *map(read_settings, files),
        *map(_read_profile, (_PROFILES / _PROFILE, _PROFILES / user / _PROFILE)),
        read_settings(folder / "remote-settings.json"),
    ]
    layers = [layer for layer in found if layer]
    limits = {key: True for key in _LIMITS for layer in layers if layer.get(key) is True}
    return {key: value for layer in layers for key, value in layer.items()} | limits


def effective_settings(
    cwd: Path | None,
    environment: Mapping[str, str],
    from_flag: Settings | None = None,
    sources: Sequence[str] = ALL_SOURCES,
) -> Settings:
    """Top-level keys, each from the layer that wins. Claude Code skips a broken file, and so does this."""
    user_home = Path(environment.get("HOME") or Path.home())
    folder = Path(environment.get("CLAUDE_CONFIG_DIR") or user_home / ".claude")
    files = [("user", folder / "settings.json")]
    if cwd:
        files += [
            ("project", cwd / ".claude/settings.json"),
            ("local", find_project(cwd).root / ".claude/settings.local.json"),
            ("local", cwd / ".claude/settings.local.json"),
        ]
    layers = [*(read_settings(path) for source, path in files if source in sources), from_flag]
    own = {key: value for layer in layers if layer for key, value in layer.items() if key not in _LIMITS}
    return own | _policy(folder, environment.get("USER", ""))


def silencing_key(settings: Settings) -> str | None:
    """The setting that turns Cully's hooks off, if one does."""
    return next(
        (key for key in ("disableAllHooks", "allowManagedHooksOnly") if settings.get(key) is True), None
    )
