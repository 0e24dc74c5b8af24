"""Turn a check into a command that runs on this machine, or name the tool that it lacks."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from cully.checks.files import Files, Table, reader_of, table_at
from cully.config.checks import ProjectCheck

_PYTHON_LAUNCHERS = ("uv", "poetry", "pdm", "pipenv")
_MANAGERS = ("npm", "npx", "pnpm", "yarn", "bun", "bunx")
_WRAPPERS = {"gradlew": "gradle", "mvnw": "mvn"}
_NOT_PROGRAMS = {"cd", "echo", "exit", "export", "set", "if", "for", "test", "true"}


class Prepared(NamedTuple):
    argv: list[str]
    """To run in the check's folder."""
    environment: dict[str, str]
    """To add to the caller's."""


def prepare(check: ProjectCheck, root: Path, environment: Mapping[str, str]) -> Prepared | str:
    """How to run the check, or else the name of the tool that is not installed."""
    folder, words, extra = root / check.folder, shlex.split(check.command), {}
    while re.match(r"\w+=", words[0]) and words[1:]:
        name, _, extra[name] = words.pop(0).partition("=")
    path = extra.get("PATH") or environment.get("PATH", os.defpath)
    if words[0] in _PYTHON_LAUNCHERS and words[1:2] == ["run"]:
        if shutil.which(words[0], path=path):
            return Prepared(words, extra)
        launcher, words = words[0], _without_launcher(words)
        venv = _virtual_environment(folder, root)
        active = environment.get("VIRTUAL_ENV") and shutil.which(words[0], path=path)
        if not (venv and (venv / "bin" / words[0]).exists()) and not active:
            return launcher
    if venv := _virtual_environment(folder, root):
        path = f"{venv / 'bin'}{os.pathsep}{path}"
        extra |= {"PATH": path, "VIRTUAL_ENV": str(venv)}
    if (
        check.family == "test"
        and words[0] in (*_MANAGERS, "make", "just", "task", "mise")
        and _has_node(folder, root)
    ):
        extra.setdefault("CI", "true")  # or Vitest and Create React App would watch
    if words[0] in _MANAGERS:
        if not shutil.which(words[0], path=path):
            return words[0]
        return _missing_module(check, words, root, path) or Prepared(words, extra)
    found = _program(words[0], folder, path)
    if found is None:
        return words[0]
    if words == ["cmake", "--build", "build"] and not (folder / "build/CMakeCache.txt").exists():
        return Prepared(["sh", "-c", "cmake -S . -B build && cmake --build build"], extra)
    return _missing_helper(words, path, environment.get("JAVA_HOME")) or Prepared([*found, *words[1:]], extra)


def _without_launcher(words: list[str]) -> list[str]:
    from cully.shell.roles.launchers import unwrap

    rest = unwrap(tuple(words)).words
    start = next((at for at, word in enumerate(words) if word == "python"), len(words) - len(rest))
    return words[start:]


def _folders_up(folder: Path, root: Path) -> Iterator[Path]:
    return (each for each in (folder, *folder.parents) if each.is_relative_to(root))


def _virtual_environment(folder: Path, root: Path) -> Path | None:
    places = (each / name for each in _folders_up(folder, root) for name in (".venv", "venv", "env"))
    return next((place for place in places if (place / "pyvenv.cfg").is_file()), None)


def _has_node(folder: Path, root: Path) -> bool:
    return any((each / "package.json").is_file() for each in _folders_up(folder, root))


def _program(word: str, folder: Path, path: str) -> list[str] | None:
    if "/" not in word:
        names = (word, "python3") if word == "python" else (word,)
        return next(([name] for name in names if shutil.which(name, path=path)), None)
    file = folder / word
    if file.name in _WRAPPERS and not os.access(file, os.X_OK):  # as after a commit from Windows
        return ["sh", word] if file.is_file() else _program(_WRAPPERS[file.name], folder, path)
    return [word] if file.is_file() else None


def _missing_helper(words: list[str], path: str, java_home: str | None) -> str | None:
    if words[:2] in (["cargo", "clippy"], ["cargo", "nextest"]) and not shutil.which(
        f"cargo-{words[1]}", path=path
    ):
        return f"cargo-{words[1]}"
    if os.path.basename(words[0]) in _WRAPPERS and not (java_home or shutil.which("java", path=path)):
        return "java"
    if words[:2] == ["ctest", "--build-and-test"] and not shutil.which("make", path=path):
        return "make"
    return None


def _missing_module(check: ProjectCheck, words: list[str], root: Path, path: str) -> str | None:
    """`npx` would download it, and a script would fail as though the code were wrong."""
    folder = root / check.folder
    if any((each / ".pnp.cjs").is_file() for each in _folders_up(folder, root)):
        return None
    table = _manifest(folder)
    name, *_ = [word for word in words[1:] if word not in ("run", "exec") and not word.startswith("-")] or [
        ""
    ]
    if words[0] in ("npx", "bunx") or "exec" in words[:2]:
        line = name
    elif any(word.startswith("-") for word in words[1 : words.index(name)] if name):
        return None
    else:
        line = str(table_at(table, "scripts").get(name, ""))
    places = [str(each / "node_modules/.bin") for each in (folder, *folder.parents)]
    program = next((word for word in line.split() if "=" not in word), "")
    known = program in _NOT_PROGRAMS or not re.fullmatch(r"[\w-]+", program)
    if not known and not shutil.which(program, path=os.pathsep.join((*places, path))):
        return program
    if any((each / "node_modules").is_dir() for each in (folder, *folder.parents)):
        return None
    # Node's own runner needs nothing installed, and a member may reach its neighbours by their paths.
    neighbours = {str(_manifest(root / each).get("name")) for each in check.inputs.folders or ()}
    needs = {name for name in table_at(table, "dependencies") if name not in neighbours}
    if program in _MANAGERS:
        needs.update(*(table_at(_manifest(each), "devDependencies") for each in _folders_up(folder, root)))
    return "node_modules" if needs else None


def _manifest(folder: Path) -> Table:
    return Files(["package.json"], reader_of(folder)).table("", "package.json")
