"""What a project's files say that a task or a script runs. They are read, and never run or stored."""

import json
import re
import shlex
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from cully.checks import rule_files, runner_settings
from cully.checks.runner_settings import ReadText

MAX_BYTES = 256 * 1024
MAX_RECIPE = 4000

_PACKAGE = (("package.json", "scripts"),)
_MISE_FILES = ("mise.toml", ".mise.toml", "mise/config.toml", ".mise/config.toml", ".config/mise.toml")
_MISE_FOLDERS = ("mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks")
_TABLES = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "node --run"), _PACKAGE),
    "deno task": (("deno.json", "tasks"), *_PACKAGE),
    "composer": (("composer.json", "scripts"),),
    "mise": tuple((file, "tasks") for file in _MISE_FILES),
}
_RULE_FILES = {"make": ("GNUmakefile", "makefile", "Makefile"), "just": ("justfile", "Justfile", ".justfile")}
_OWN_FOLDER = re.compile(r'\$\(dirname (?:-- )?"?\$(?:0|\{0\}|\{BASH_SOURCE(?:\[0\])?\})"?\)')


def find_recipe(root: Path, runner: str, name: str, folder: str) -> str | None:
    """None for a task that is not found, or whose file is outside the project or cannot be understood."""
    return recipe_in(partial(_text, root), runner, name, folder)


def recipe_in(read: ReadText, runner: str, name: str, folder: str) -> str | None:
    """The same for files that need not be on disk, as a commit's. `read` gives "" for one that is missing."""
    try:
        if question := runner_settings.QUESTIONS.get(name):
            return question(read, Path(folder))
        recipe = (
            _script(read, Path(folder) / name) if runner == "script" else _task(read, runner, name, folder)
        )
    except (OSError, ValueError, RuntimeError):
        return None
    return recipe if recipe and len(recipe) <= MAX_RECIPE else None


def _text(root: Path, path: Path) -> str:
    if not path.is_absolute() or not path.is_file() or path.stat().st_size > MAX_BYTES:
        return ""
    return path.read_text("utf-8-sig") if path.resolve().is_relative_to(root) else ""


def _script(read: ReadText, path: Path) -> str | None:
    text = read(path)
    is_shell = path.suffix == ".sh" or re.match(r"#!.*\b(?:ba|z|da)?sh\b", text)
    return _OWN_FOLDER.sub(lambda _: str(path.parent), text) if is_shell else None


def _task(read: ReadText, runner: str, name: str, start: str) -> str | None:
    """All but make look for their file in the folders above as well, and run the task there."""
    for folder in [Path(start)] if runner == "make" else [Path(start), *Path(start).parents]:
        recipe = _task_in(read, runner, name, folder)
        if recipe is not None:
            return (
                recipe if folder == Path(start) or not recipe else f"cd {shlex.quote(str(folder))}; {recipe}"
            )
    return None


def _task_in(read: ReadText, runner: str, name: str, folder: Path) -> str | None:
    """None if the folder has no file for this runner, and empty if that has no such task."""
    for file in _RULE_FILES.get(runner, ()):
        if text := read(folder / file):
            return (rule_files.make_recipe if runner == "make" else rule_files.just_recipe)(
                text.replace("\r\n", "\n"), name
            )
    for file, key in _TABLES.get(runner, ()):
        if text := read(folder / file):
            tasks = _table(file, text).get(key)
            tasks = tasks if isinstance(tasks, dict) else {}
            if runner != "mise":
                return _package_script(runner, tasks, name)
            if name in tasks:
                return _mise_task(tasks[name])
    for place in _MISE_FOLDERS if runner == "mise" else ():
        path = folder / place / name.replace(":", "/")
        if script := _script(read, path) or _script(read, path / "_default"):
            return "" if re.search(r"(?m)^# ?\[?MISE\]? (?:depends|dir|env)", script) else script
    return None


@lru_cache(8)
def _table(file: str, text: str) -> dict[str, Any]:
    import tomllib

    table = tomllib.loads(text) if file.endswith(".toml") else json.loads(text)
    return table if isinstance(table, dict) else {}


def _listed(value: object) -> list[str]:
    """Raises ValueError for anything but a string or a list of them."""
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in items):
        raise ValueError
    return list(map(str, items))


def _package_script(runner: str, scripts: dict[str, Any], name: str) -> str:
    script = " && ".join(_listed(scripts.get(name, [])))
    around = runner in ("npm", "pnpm", "yarn", "bun")
    before, after = (
        [f"({scripts[x]})"] if around and x in scripts else [] for x in (f"pre{name}", f"post{name}")
    )
    return " && ".join([*before, f"({script} $@)", *after]) if script and (before or after) else script


def _mise_task(task: object) -> str:
    fields = task if isinstance(task, dict) else {"run": task}
    needed = [f"mise run {each}" for each in _listed(fields.get("depends", []))]
    later = [f"mise run {each}" for each in _listed(fields.get("depends_post", []))]
    # Each script of a task has a shell of its own, which stops at a failure.
    scripts = [each.strip() for each in _listed(fields.get("run", []))]
    if (
        "file" in fields
        or "shell" in fields
        or any("{{" in each or each.startswith("#!") for each in scripts)
    ):
        return ""
    scripts[-1:] = [f"{each} $@" for each in scripts[-1:]]
    setup = ["set -e"]
    if folder := "".join(_listed(fields.get("dir", []))).replace("{{config_root}}", "."):
        setup.append('cd "$UNKNOWN"' if "{{" in folder else f"cd {shlex.quote(folder)}")
    if isinstance(variables := fields.get("env"), dict):
        setup += [f"export {shlex.quote(f'{name}={value}')}" for name, value in variables.items()]
    return " && ".join([*needed, *(f"({'; '.join(setup)}; {each}\n)" for each in scripts), *later])
