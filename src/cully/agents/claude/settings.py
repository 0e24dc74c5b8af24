"""Claude Code's settings, as it would merge them. Cully only reads them."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cully.project import find_project

Settings = dict[str, Any]

ALL_SOURCES = ("user", "project", "local")
_MANAGED = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")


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


def effective_settings(
    cwd: Path | None,
    environment: Mapping[str, str],
    from_flag: Settings | None = None,
    sources: Sequence[str] = ALL_SOURCES,
) -> Settings:
    """Top-level keys, each from the layer that wins. Claude Code skips a broken file, and so does this."""
    user_home = Path(environment.get("HOME") or Path.home())
    files = [("user", Path(environment.get("CLAUDE_CONFIG_DIR") or user_home / ".claude") / "settings.json")]
    if cwd:
        files += [
            ("project", cwd / ".claude/settings.json"),
            ("local", find_project(cwd).root / ".claude/settings.local.json"),
            ("local", cwd / ".claude/settings.local.json"),
        ]
    managed = [_MANAGED / "managed-settings.json", *sorted(_MANAGED.glob("managed-settings.d/*.json"))]
    layers = [
        *(read_settings(path) for source, path in files if source in sources),
        from_flag,
        *map(read_settings, managed),
    ]
    return {key: value for layer in layers if layer for key, value in layer.items()}


def silencing_key(settings: Settings) -> str | None:
    """The setting that turns Cully's hooks off, if one does."""
    return next(
        (key for key in ("disableAllHooks", "allowManagedHooksOnly") if settings.get(key) is True), None
    )
