"""Where Claude Code keeps its transcripts. `cully status` asks, so this loads none of the readers."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path

from cully.agents.folders import own_folder

FOLDER, FOLDER_VARIABLE = ".claude", "CLAUDE_CONFIG_DIR"
_FOLDER_NAME_KEPT = 200


def _letters(name: str) -> str:
    """What is sure to survive when Claude Code turns a folder's path into a name."""
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFC", name)[:_FOLDER_NAME_KEPT].lower())


def transcript_files(root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterator[Path]:
    prefix = _letters(str(root)[: _FOLDER_NAME_KEPT // 2])
    for folder in own_folder(user_home, environment, FOLDER, FOLDER_VARIABLE).glob("projects/*"):
        if _letters(folder.name).startswith(prefix):
            yield from folder.glob("*.jsonl")
            yield from folder.glob("*/subagents/**/agent-*.jsonl")
