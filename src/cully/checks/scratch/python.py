"""Lend a copy the project's Python environment, and show that its own packages then come from the copy."""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from cully.checks.scratch import Unknown
from cully.checks.scratch.places import Places
from cully.checks.scratch.process import run_grouped
from cully.tree.file_kinds import is_test

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_POINTER = re.compile(r".*\.(?:pth|egg-link)|_.*editable.*\.py")
_PATH = re.compile(r"""(?m)^/.*\S|(?<=['"])/[^'"\n]+(?=['"])""")
_SCRIPT_BYTES = 1 << 16
_MARK = "cully-found:"
# It finds modules without importing them.
_PROBE = f"""
import sys
del sys.path[:sys.path[0] == ""]
import importlib.util, json
def places(name):
    try:
        spec = importlib.util.find_spec(name)
    except Exception:
        return []
    return list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []
print({_MARK!r} + json.dumps(dict((name, places(name)) for name in sys.argv[1:])))
"""


def _rewrite(source: Path, target: Path, old: Iterable[str], new: Path) -> None:
    pattern = b"|".join(re.escape(os.fsencode(each)) for each in sorted(old, key=len, reverse=True))
    target.write_bytes(re.sub(pattern, lambda _: bytes(new), source.read_bytes()))
    shutil.copymode(source, target)


def _lend_programs(venv: Path, twin: Path) -> None:
    """A script names its interpreter, and so its environment, by the whole path."""
    twin.mkdir()
    for program in (venv / "bin").iterdir():
        if program.is_file() and not program.is_symlink() and program.stat().st_size < _SCRIPT_BYTES:
            opening = program.read_bytes()[:1000]
            if opening.startswith(b"#!") or program.name.startswith("activate"):
                named = re.findall(r"""(/[^'"\n]*?)/bin/python""", os.fsdecode(opening))
                old = {str(venv), *(each for each in named if os.path.isfile(f"{each}/pyvenv.cfg"))}
                _rewrite(program, twin / program.name, old, twin.parent)
                continue
        (twin / program.name).symlink_to(program)


def _lend_packages(site: Path, twin: Path, places: Places, left_out: Collection[str]) -> None:
    def moved(found: re.Match[str]) -> str:
        inner = places.within(found[0])
        if inner and any(inner.is_relative_to(path) for path in left_out):
            raise Unknown(f"the project is installed by way of {inner}, which was built from the work tree")
        return places.moved(found[0])

    twin.mkdir(parents=True)
    for entry in site.iterdir():
        if _POINTER.fullmatch(entry.name) and entry.is_file():
            (twin / entry.name).write_bytes(os.fsencode(_PATH.sub(moved, os.fsdecode(entry.read_bytes()))))
        elif entry.suffix == ".dist-info" and (entry / "direct_url.json").exists():
            shutil.copytree(entry, twin / entry.name)  # an installer would remove these through a link
        elif entry.name != "__pycache__":
            (twin / entry.name).symlink_to(entry)


def lend_venv(venv: Path, twin: Path, places: Places, left_out: Collection[str]) -> None:
    """A twin of links, whose editable installs lead to the copy. Unlike PYTHONPATH, no script can undo it."""
    twin.mkdir(parents=True)
    for entry in venv.iterdir():
        if entry.name == "bin":
            _lend_programs(venv, twin / "bin")
        elif entry.name in ("lib", "lib64") and not entry.is_symlink():
            for site in entry.glob("*/site-packages"):
                _lend_packages(site, twin / site.relative_to(venv), places, left_out)
        elif entry.is_file():
            shutil.copy(entry, twin)
        else:
            (twin / entry.name).symlink_to("lib" if entry.name == "lib64" else entry)


def own_modules(paths: Collection[str]) -> dict[str, str]:
    """The names that the project's source may be imported by, each with the folder that holds it."""
    tops = {"", *(path.rpartition("/")[0] for path in paths if path.endswith(_MANIFESTS))}
    holders = {os.path.join(top, inner).rstrip("/") for top in tops for inner in ("", "src", "lib", "python")}
    found: dict[str, str] = {}
    for path in (path for path in paths if path.endswith(".py")):
        holder, _, name = path.removesuffix(".py").rpartition("/")
        while holder not in holders:
            holder, _, name = holder.rpartition("/")
        if name not in found and name.isidentifier() and not is_test(path):
            found[name] = holder
    return found


def _interpreter(program: str, folder: Path, environment: Mapping[str, str]) -> str | None:
    def which(name: str) -> str | None:
        return str(folder / name) if "/" in name else shutil.which(name, path=environment.get("PATH"))

    if (found := which(program)) and os.path.isfile(found):
        if re.fullmatch(r"python[\d.]*", os.path.basename(found)):
            return found
        with open(found, "rb") as file:
            opening = os.fsdecode(file.read(600))
        named = re.search(r"""(/[^'"\n]*?/bin/python[\d.]*)""", opening) if opening[:2] == "#!" else None
        if named and os.path.isfile(named[1]):
            return named[1]
    return which("python") or which("python3")


def _is_installed_from_here(place: Path, name: str, packages: Collection[str], places: Places) -> bool:
    """As after `pip install .`, and as against another's package that has the name of one of our files."""
    for record in place.parent.glob("*.dist-info/RECORD"):
        origin = record.with_name("direct_url.json")
        url = re.search(r'"file://([^"]*)"', origin.read_text(errors="replace")) if origin.exists() else None
        package = re.sub(r"[_.]+", "-", record.parent.name.partition("-")[0]).lower()
        ours = package in packages or (url and places.within(url[1]) is not None)
        if ours and re.search(rf"(?m)^{name}[/.]", record.read_text(errors="replace")):
            return True
    return False


def resolve_to_copy(
    argv: Sequence[str],
    folder: Path,
    environment: dict[str, str],
    places: Places,
    modules: Mapping[str, str],
    packages: Collection[str],
) -> None:
    """Ask the check's own interpreter. Where there is no twin to do it, PYTHONPATH puts the copy first."""
    if not modules or not (python := _interpreter(argv[0], folder, environment)):
        return

    def is_elsewhere(name: str, place: Path) -> bool:
        if {"site-packages", "dist-packages"}.intersection(place.parts):
            return _is_installed_from_here(place, name, packages, places)
        return place.is_absolute() and places.within(place) is not None

    def strays() -> list[str]:
        ended = run_grouped([python, "-c", _PROBE, *modules], folder, environment, 60)
        if not (answer := re.search(rf"{_MARK}(.*)", ended.output)):
            raise Unknown("Python could not say where it finds the project's packages")
        found = json.loads(answer[1])
        return [name for name in modules if any(is_elsewhere(name, Path(each)) for each in found[name])]

    if names := strays():
        first = dict.fromkeys(str(places.copy / modules[name]) for name in names)
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, (*first, environment.get("PYTHONPATH"))))
        if names := strays():
            raise Unknown(f"Python would not load `{names[0]}` from the copy; use a virtual environment")
