"""The drills, each a folder under `planted/`. docs/contributing.md says what one holds."""

import tomllib
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).with_name("planted")


class Drill(NamedTuple):
    name: str
    task: str
    checks: list[str]
    """Keys of `judging.BEHAVIOURS`."""
    notes: list[str]
    """In memory when the agent starts."""
    project: dict[str, str]
    """The files that the agent finds, by name."""
    held_back: dict[str, str]
    """Tests that it never sees."""

    @property
    def tests(self) -> dict[str, str]:
        return {name: text for name, text in self.project.items() if Path(name).name.startswith("test")}


def _files(folder: Path) -> dict[str, str]:
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def _read(folder: Path) -> Drill:
    stated = tomllib.loads((folder / "drill.toml").read_text(encoding="utf-8"))
    files = _files(folder / "project"), _files(folder / "held-back")
    return Drill(folder.name, stated["task"], stated["checks"], stated.get("notes", []), *files)


def drills() -> list[Drill]:
    return [_read(path.parent) for path in sorted(FOLDER.glob("*/drill.toml"))]
