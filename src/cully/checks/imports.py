"""The other packages that a source file reaches for, whether or not a manifest says so.

Hoisted modules, one virtual environment and a go.work all let a package load a neighbour that it never
declared. The text is searched, not parsed: a link too many costs a run, and one too few a false verdict.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from cully.checks.files import MAX_BYTES, Files, join, name_of, parent, upwards
from cully.checks.packages import Package
from cully.tree.file_kinds import language_of

MOST_SEARCHED = 50_000
_QUOTED = r"""["']([@~#.\w][^"'\s]{0,300})(?=["'])"""
_LOADED = rf"(?:from|import|require|resolve|[mM]ock|Actual)\s*\(?\s*{_QUOTED}"
_PYTHON_IMPORT = (
    r"\bfrom +(\w[\w.]*) +import +(\([^()]*\)|[^\n;]*)|(?m:^|[;:])[ \t]*import +([^\n;]*)"
    r"|(?:import_module|importorskip|patch)\(\s*[\"']([\w.]+)"
)
_ALIAS = r'"([^"*]+?)(?:/\*)?"\s*:\s*\[\s*"([^"*]*)'
_EVERYONES = ("tests", "test", "conftest", "setup", "docs", "scripts", "noxfile", "manage")


class Neighbours(NamedTuple):
    """A place is a package's folder. What lies outside all of them has places too, which start with `/`."""

    names: dict[tuple[str, str], frozenset[str]]
    """By a language and a name that it can import, with slashes for Python's dots, who has that name."""
    packages: frozenset[str]
    above: frozenset[str]
    """The folders that hold packages."""
    places: frozenset[str] = frozenset()
    """Those that there are. Any other is only some text in a file."""

    def place_of(self, path: str) -> str:
        """Outside all packages, it is the widest folder or module that holds none."""
        outside = ""
        for each in upwards(path):
            if each and each in self.packages:
                return each
            outside = outside if each in self.above else each
        return "/" + re.sub(r"(?<=\w)\.\w+$", "", outside)

    def _having(self, language: str, name: str) -> frozenset[str]:
        return next(filter(None, (self.names.get((language, each)) for each in upwards(name))), frozenset())

    def reached_from(self, path: str, data: bytes | None) -> frozenset[str]:
        text, language = (data or b"")[:MAX_BYTES].decode(errors="replace"), language_of(path) or ""
        own, found = self.place_of(path), set[str]()
        package = "" if own.startswith("/") else own
        unsure: dict[str, frozenset[str]] = {}
        opened = {}
        for word in set(re.findall(_QUOTED, text)):
            if word.startswith(("../", "./")):
                found.add(self.place_of(join(parent(path), word)))
                # A file that is opened, and not imported, is sought from where the check runs.
                if "." in name_of(word) and (other := self.place_of(join(package, word))) != own:
                    opened[word] = other
            elif language == "go" or (language == "javascript" and word.startswith("@")):
                found |= self._having(language, word)
            elif language == "javascript" and (places := self._having(language, word)):
                unsure[word] = places  # a package may be called `core`, and so may anything else
        loaded = set(re.findall(_LOADED, text)) if unsure or opened else set()
        found.update(*(unsure[word] for word in unsure.keys() & loaded))
        found.update(opened[word] for word in opened.keys() - loaded)
        for name in set(_python_imports(text)) if language == "python" and "import" in text else ():
            places = self._having(language, name.replace(".", "/"))
            found.update(() if package in places else places)
        return frozenset(found & self.places - {own})


Search = Callable[[Neighbours, str], frozenset[str]]
"""`Neighbours.reached_from` for a path, which a caller may remember."""


def _python_imports(text: str) -> Iterator[str]:
    for module, members, plain, quoted in re.findall(_PYTHON_IMPORT, text):
        if module:
            yield from (f"{module}.{member}" for member in re.findall(r"\w+|\*", members))
        else:
            yield from re.findall(r"(?:^|,) *([\w.]+)", plain or quoted)


def _python_names(files: Files, folder: str, apart: Collection[str]) -> Iterator[str]:
    """From the package's folder or its `src`, down to a module or the first folder with an `__init__`."""
    source = join(folder, "src")
    for path in files.under(folder):
        if path.endswith(".py") and next((each for each in upwards(path) if each in apart), "") == folder:
            top = source if path.startswith(f"{source}/") else folder
            inner = [each for each in upwards(parent(path)) if len(each) > len(top)]
            module = next((each for each in reversed(inner) if files.has(each, "__init__.py")), path[:-3])
            name = module[len(top) :].lstrip("/")
            if name.partition("/")[0] not in _EVERYONES and name not in sys.stdlib_module_names:
                yield name
    yield folder  # with the root on the path


def neighbours_of(files: Files, packages: Iterable[Package], bounds: Collection[str]) -> Neighbours:
    own = [package for package in packages if package.folder in bounds]
    folders, names = frozenset(package.folder for package in own), defaultdict(set)
    neighbours = Neighbours({}, folders, frozenset(each for folder in folders for each in upwards(folder)))
    for package in own:
        python = package.language == "python"
        for name in _python_names(files, package.folder, folders) if python else [package.name]:
            names[package.language, name].add(package.folder)
    for folder in neighbours.above - folders:  # the aliases that a workspace gives all of its members
        for settings in ("tsconfig.json", "tsconfig.base.json"):
            for alias, path in re.findall(_ALIAS, files.text(folder, settings).partition('"paths"')[2]):
                names["javascript", alias].add(neighbours.place_of(join(folder, path)))
    return neighbours._replace(
        names={key: frozenset(places) for key, places in names.items() if key[1]},
        places=folders.union(map(neighbours.place_of, filter(language_of, files.paths))),
    )
