"""Whether a run's environment takes the project's own packages from another checkout of it."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from cully.checks.files import Files, reader_of, table_at
from cully.shell.model import Reach
from cully.shell.parse.words import Words, value_of
from cully.tree.project import find_project

_OWN_ENVIRONMENT = ("uv", "poetry", "pdm", "pipenv", "tox", "nox")
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "package.json")


def borrowed_by(reach: Reach, root: Path, environment: Mapping[str, str], before: Words = ()) -> Path | None:
    """For a command as a line gave it. A task is known by its commands, as far as they could be read."""
    environment = dict(environment)
    for name, value in reach.variables:
        environment[name] = _expanded(value or "", reach.folder, environment)
    before += tuple(_expanded(word, reach.folder, environment) for word in reach.before)
    for inner in reach.inside:
        if other := borrowed_by(inner, root, environment, before):
            return other
    if not reach.words or (reach.inside and not reach.opaque):
        return None
    program = _expanded(reach.words[0], reach.folder, environment)
    return borrowed_from(reach.folder, root, program, environment, before)


def _expanded(word: str, folder: str, environment: Mapping[str, str]) -> str:
    """The shell reader leaves each expansion between two NULs."""
    known = {**environment, "PWD": folder, "pwd": folder}
    word = re.sub(r"(?:^|(?<=:))~(?=/)", lambda _: known.get("HOME", "~"), word)
    return re.sub(r"\0\$?[{(]?(\w*)[^\0]*\0", lambda found: known.get(found[1], ""), word)


def borrowed_from(
    check_folder: str | Path, root: Path, program: str, environment: Mapping[str, str], before: Words = ()
) -> Path | None:
    """The root of that other checkout. `before` has the words of the program's launchers. Nothing is run."""
    root = Path(os.path.realpath(root))
    folder = root / check_folder
    try:
        places = [
            *_python_places(folder, root, (*before, program), environment),
            *_node_places(folder, root, program),
        ]
        return next(filter(None, (_other_checkout(place, root) for place in places)), None)
    except (OSError, ValueError):  # a folder such as `$DIR` cannot be looked at
        return None


def _other_checkout(place: Path, root: Path) -> Path | None:
    """A linked worktree may lie inside the main one, so a path's start does not tell whose it is."""
    place = Path(os.path.realpath(place))
    if not place.exists() or {"node_modules", "site-packages"}.intersection(place.parts):
        return None
    theirs, ours = find_project(place), find_project(root)
    if theirs.root == root or not theirs.repository or not (root / place.relative_to(theirs.root)).exists():
        return None
    if theirs.repository == ours.repository:
        return theirs.root
    inner = (
        each.relative_to(theirs.root) for each in (place, *place.parents) if each.is_relative_to(theirs.root)
    )
    same = any(
        (name := _package_name(theirs.root / each)) and name == _package_name(root / each) for each in inner
    )
    return theirs.root if same else None


def _package_name(folder: Path) -> object:
    files = Files([name for name in _MANIFESTS if (folder / name).is_file()], reader_of(folder))
    table = files.table("", "pyproject.toml")
    named = table_at(table, "project") or table_at(table, "tool", "poetry") or files.table("", "package.json")
    return (
        named.get("name")
        or re.findall(r"\bname *= *\S+", files.text("", "setup.cfg") + files.text("", "setup.py"))[:1]
    )


def _text(file: Path) -> str:
    return (reader_of(file.parent)(file.name) or b"")[:200_000].decode(errors="replace")


def _is_interpreter(word: str) -> bool:
    return re.fullmatch(r"python[\d.]*", os.path.basename(word)) is not None


def _prefix(folder: Path, root: Path, words: Words, environment: Mapping[str, str]) -> Path | None:
    """The Python installation that runs the last of these words."""
    launcher = next((name for name in map(os.path.basename, words) if name in _OWN_ENVIRONMENT), None)
    if launcher in ("tox", "nox"):
        return None
    program = next((word for word in words if _is_interpreter(word) or word.endswith("coverage")), words[-1])
    if not launcher or ("/" in program and os.path.basename(program) != launcher):
        return _installation_of(folder, program, environment)
    if project := value_of(words, ("--project",)):
        return folder / project / ".venv"
    given = environment.get("UV_PROJECT_ENVIRONMENT", "")
    if launcher != "uv" or not {"--active", "--no-project"}.isdisjoint(words):
        given = environment.get("VIRTUAL_ENV", "")
    places = (each / ".venv" for each in (folder, *folder.parents) if each.is_relative_to(root))
    return root / given if given else next((place for place in places if place.is_dir()), None)


def _installation_of(folder: Path, program: str, environment: Mapping[str, str]) -> Path | None:
    name = os.path.basename(program)
    path = os.pathsep.join(
        str(folder / each) for each in environment.get("PATH", os.defpath).split(os.pathsep)
    )
    program = "python3" if name in ("make", "just", "task", "mise") or name.endswith(".sh") else program
    found = str(folder / program) if "/" in program else shutil.which(program, path=path)
    if not found:
        return None
    if _is_interpreter(found):
        return Path(found).parent.parent
    interpreter = re.search(r"(/[^\s'\"]*)/bin/python", _text(Path(found))[:600])
    return Path(interpreter[1]) if interpreter else None


def _python_places(folder: Path, root: Path, words: Words, environment: Mapping[str, str]) -> Iterator[Path]:
    if not (prefix := _prefix(folder, root, words, environment)):
        return
    first = [folder / each for each in environment.get("PYTHONPATH", "").split(os.pathsep) if each]
    first += _put_first_by_pytest(folder)
    # As `python -m` does, and pytest for the folder of a conftest.py or of a package of tests.
    by_pytest = any((folder / name).is_file() for name in ("conftest.py", "tests/__init__.py"))
    first += [folder] if by_pytest or any(map(_is_interpreter, words)) else []
    ahead = {Path(os.path.realpath(each)) for each in first}
    yield from first
    for site in prefix.glob("lib/python*/site-packages"):
        named = [
            line.strip()
            for file in (*site.glob("*.pth"), *site.glob("*.egg-link"))
            for line in _text(file).splitlines()
        ]
        for finder in (*site.glob("__editable__*.py"), *site.glob("_*editable*.py")):
            named += re.findall(r"""['"](/[^'"\n]+)['"]""", _text(finder))
        for place in (Path(os.path.realpath(each)) for each in named if each.startswith("/")):
            here = root / place.relative_to(find_project(place).root)
            # An entry is a folder to import from, or else, in a finder, the package itself.
            if (here.parent if (here / "__init__.py").is_file() or not here.is_dir() else here) not in ahead:
                yield place


def _put_first_by_pytest(folder: Path) -> list[Path]:
    from cully.checks.ecosystems.python import listed, pytest_settings

    files = Files(os.listdir(folder), reader_of(folder))
    return [folder / each for each in listed((pytest_settings(files, "") or {}).get("pythonpath"))]


def _node_places(folder: Path, root: Path, program: str) -> Iterator[Path]:
    """Node takes each package from the nearest node_modules that has it, even above the project."""
    is_python = re.match(r"py|ruff|mypy", os.path.basename(program)) or program in _OWN_ENVIRONMENT
    if is_python or not any((each / "package.json").is_file() for each in (folder, root)):
        return
    seen = set()
    for modules in (each / "node_modules" for each in (folder, *folder.parents)):
        entries = list(modules.iterdir()) if modules.is_dir() else []
        entries += [
            inner
            for entry in entries
            if entry.name.startswith("@") and entry.is_dir()
            for inner in entry.iterdir()
        ]
        for entry in entries:
            if (name := entry.relative_to(modules)) not in seen and entry.is_symlink():
                yield entry
            seen.add(name)
