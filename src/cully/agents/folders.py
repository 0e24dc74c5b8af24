"""Where an agent keeps its files."""

import os
from collections.abc import Mapping
from pathlib import Path


def own_folder(user_home: Path, environment: Mapping[str, str], name: str, variable: str) -> Path:
    moved = environment.get(variable)
    return Path(os.path.abspath(moved)) if moved else user_home / name
