"""What a project's files say that a task or a script runs. They are read, and never run or stored."""

import json
import re
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

MAX_BYTES = 256 * 1024
MAX_RECIPE = 4000

_PACKAGE = (("package.json", "scripts"),)
_TABLES = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "node --run"), _PACKAGE),
    "deno task": (("deno.json", "tasks"), *_PACKAGE),
    "composer": (("composer.json", "scripts"),),
    "mise": (("mise.toml", "tasks"), (".mise.toml", "tasks")),
}
_RULE_FILES = {"make": ("GNUmakefile", "Makefile", "makefile"), "just": ("justfile", "Justfile")}


def find_recipe(root: Path, runner: str, name: str, folder: str) -> str | None:
    """None for a task that is not found, or whose file is outside the project or cannot be understood."""
    return recipe_in(partial(_text, root), runner, name, folder)


def recipe_in(read: Callable[[Path], str], runner: str, name: str, folder: str) -> str | None:
    """The same for files that need not be on disk, as a commit's. `read` gives "" for one that is missing."""
    try:
        recipe = _recipe(read, runner, name, Path(folder))
    except (OSError, ValueError, RuntimeError):
        return None
    return recipe if recipe and len(recipe) <= MAX_RECIPE else None


def _recipe(read: Callable[[Path], str], runner: str, name: str, folder: Path) -> str | None:
    if runner == "script":
        text = read(folder / name)
        is_shell = name.endswith(".sh") or re.match(r"#!.*\b(?:ba|z|da)?sh\b", text)
        return text if is_shell else None
    for file, key in _TABLES.get(runner, ()):
        if (text := read(folder / file)) and isinstance(tasks := _table(file, text).get(key), dict):
            return _commands(tasks.get(name))
    for file in _RULE_FILES.get(runner, ()):
        if text := read(folder / file):
            return _rule(runner, text, name)
    return None


def _text(root: Path, path: Path) -> str:
    if not path.is_absolute() or not path.is_file() or path.stat().st_size > MAX_BYTES:
        return ""
    return path.read_text("utf-8-sig") if path.resolve().is_relative_to(root) else ""


@lru_cache(8)
def _table(file: str, text: str) -> dict[str, Any]:
    import tomllib

    table = tomllib.loads(text) if file.endswith(".toml") else json.loads(text)
    return table if isinstance(table, dict) else {}


def _commands(task: object) -> str | None:
    if isinstance(task, dict):
        task = None if "depends" in task else task.get("run")
    if isinstance(task, list) and all(isinstance(each, str) for each in task):
        task = " && ".join(task)
    return task if isinstance(task, str) else None


def _rule(runner: str, text: str, name: str) -> str | None:
    """A target's prerequisites, as calls of their own, and then its commands."""
    found = re.search(
        rf"(?m)^{re.escape(name)} *:(?!=)([^#\n]*).*((?:\n[ \t]+.*)*)", text.replace("\\\n", " ")
    )
    if not found:
        return None
    lines = [line.strip().removeprefix("@") for line in found[2].splitlines()]
    commands = [f"{runner} {each}" for each in found[1].split()]
    return " && ".join(commands + [line for line in lines if line and not line.startswith("#")])
