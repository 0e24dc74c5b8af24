"""What a project's files say of a runner: that it checks nothing, or leaves tests out."""

import re
from collections.abc import Callable
from pathlib import Path

from cully.shell.model import CHECKS_NOTHING, DESELECTS

ReadText = Callable[[Path], str]
MAX_BASES = 5

_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*")|//.*|/\*[\s\S]*?(?:\*/|\Z)')
_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_ADDOPTS = re.compile(r"(?m)^addopts *=.*(?:\n[ \t]+.*)*")


def _empty_tsconfig(read: ReadText, project: Path) -> str | None:
    """One that only refers to others, as Vite's template does, or that turns the checks off."""
    nearest = (file for each in (project, *project.parents) if read(file := each / "tsconfig.json"))
    path = first = project if project.suffix == ".json" else next(nearest, project)
    settings: dict[str, str] = {}
    for _ in range(MAX_BASES if path.suffix == ".json" else 0):
        text = _COMMENT.sub(lambda found: found[1] or "", read(path))
        settings = (
            dict(re.findall(r'"(files|include|noCheck)"\s*:\s*\[?\s*(\]|"|true|false)', text)) | settings
        )
        if not (base := re.search(r'"extends"\s*:\s*"(\.[^"]*?)(?:\.json)?"', text)):
            break
        path = path.parent / f"{base[1]}.json"
    lists = {settings[key] for key in ("files", "include") if key in settings}
    return first.name if lists == {"]"} or settings.get("noCheck") == "true" else None


def _deselecting_options(read: ReadText, folder: Path) -> str | None:
    for path in (folder / "conftest.py", folder / "tests/conftest.py"):
        if "pytest_deselected" in read(path):
            return path.name
    for path in (each / name for each in (folder, *folder.parents) for name in _PYTEST_FILES):
        if options := _ADDOPTS.search(read(path)):
            return path.name if re.search(r"(?<![\w-])(?:-m|--deselect)", options[0]) else None
    return None


QUESTIONS: dict[str, Callable[[ReadText, Path], str | None]] = {
    CHECKS_NOTHING: _empty_tsconfig,
    DESELECTS: _deselecting_options,
}
