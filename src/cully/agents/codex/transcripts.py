"""Where Codex keeps its transcripts. `cully status` asks, so this loads none of the readers."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from cully.agents.folders import own_folder

FOLDER, FOLDER_VARIABLE = ".codex", "CODEX_HOME"
ROLLOUTS = "rollout-*.jsonl*"
"""A compressed one ends in `.zst`."""


def transcript_files(root: Path, user_home: Path, environment: Mapping[str, str]) -> Iterator[Path]:
    folder = own_folder(user_home, environment, FOLDER, FOLDER_VARIABLE)
    for kept in ("sessions", "archived_sessions"):
        yield from (folder / kept).rglob(ROLLOUTS)
