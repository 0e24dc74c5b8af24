"""A project's packages, and which files each one's checks depend on."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from cully.checks.ecosystems import BY_MANIFEST, Manifests, reader_for
from cully.checks.files import ASIDE, NOT_OURS, Files, folders_below, join, name_of, parent, upwards
from cully.checks.imports import MOST_SEARCHED, Search, neighbours_of
from cully.checks.packages import Package
from cully.config.checks import Inputs, package_of
from cully.tree.file_kinds import LANGUAGES, is_configuration, is_test, language_of

_SEALED = ("rust", "go", "python", "dotnet", "java", "swift")
"""In other languages a member may well load the root's files by their paths."""
_COMPILED_IN = ("rust", "c")
"""Inside a package of another language, such a package is its extension."""
_RANKS = {name: rank for rank, name in enumerate(BY_MANIFEST)}


def _manifests(files: Files) -> dict[str, Manifests]:
    endings = tuple(BY_MANIFEST)
    ranked = []
    for path in [path for path in files.paths if path.endswith(endings)]:
        name = name_of(path)
        kind = name if name in BY_MANIFEST else name[name.rfind(".") :]
        if kind in BY_MANIFEST and not NOT_OURS.search(parent(path)):
            ranked.append((parent(path), _RANKS[kind], name, BY_MANIFEST[kind]))
    found: dict[str, Manifests] = defaultdict(dict)
    if any(path.endswith(".py") for path in files.paths):  # which needs no manifest
        found["python"] = {}
    for folder, _, name, ecosystem in sorted(ranked):
        found[ecosystem].setdefault(folder, name)
    return found


def _packages(files: Files) -> list[Package]:
    kept = []
    for ecosystem, manifests in _manifests(files).items():
        read = reader_for(ecosystem)
        packages = list(read(files, manifests))
        aside = {each.folder for each in packages if not each.member and ASIDE.search(each.folder)}
        # An example's own workspace does not make its members the project's.
        tops = {each.folder for each in packages if each.gathers} & aside
        aside |= {each.folder for each in packages if tops and not tops.isdisjoint(upwards(each.folder))}
        for folder in aside:
            files.problems.pop(join(folder, manifests.get(folder, "")), None)
        kept += [package for package in packages if package.folder not in aside]
    return sorted(kept, key=lambda package: package.folder)


class Layout:
    def __init__(self, files: Files, search: Search) -> None:
        self.files = files
        self.packages = _packages(files)
        self.at: dict[str, list[Package]] = defaultdict(list)
        for package in self.packages:
            self.at[package.folder].append(package)
        self.at = dict(self.at)
        self._folders = sorted(self.at)
        # Nothing says who depends on a package that cannot be read, so its files count for everyone.
        unread = {parent(path) for path in files.problems}
        bounded = {each.folder for each in self.packages if not each.gathers} - unread
        self.bounds = frozenset((*bounded, *self._root_source(bounded)) if bounded - {""} else ())
        self._needs = self._dependencies()
        if len(bounded) > 1:
            self._add_imports(search)

    def _root_source(self, bounded: Collection[str]) -> list[str]:
        others = {package.language for package in self.packages if package.folder}
        return [
            f"*.{ending}"
            for package in self.at.get("", ())
            if "" in bounded and not package.gathers
            if package.language in _SEALED or package.language not in others
            for ending in LANGUAGES[package.language].split()
            if ending != "kts"  # Gradle's scripts are every project's
        ]

    def holder(self, path: str) -> str:
        return next((each for each in upwards(path) if each in self.at), "")

    def _dependencies(self) -> dict[str, set[str]]:
        by_name: dict[tuple[str, str], list[str]] = defaultdict(list)
        for package in self.packages:
            if package.name:
                by_name[package.language, package.name].append(package.folder)
        needs: dict[str, set[str]] = defaultdict(set)
        for package in self.packages:
            named = (by_name.get((package.language, name), ()) for name in package.needs)
            needs[package.folder].update(*named, map(self.holder, package.links))
            if package.language in _COMPILED_IN and package.folder:
                holder = self.holder(parent(package.folder))
                if any(each.language != package.language for each in self.at.get(holder, ())):
                    needs[holder].add(package.folder)
        return needs

    def _add_imports(self, search: Search) -> None:
        sources = list(filter(language_of, self.files.paths))
        if len(sources) > MOST_SEARCHED:  # so anything may import anything
            self._needs = {folder: set(self.at) for folder in self.at}
            return
        neighbours = neighbours_of(self.files, self.packages, self.bounds)
        for path in sources:
            if reached := search(neighbours, path):
                self._needs[neighbours.place_of(path)] |= reached
                if package_of(path, self.bounds) == "":
                    self._needs[""] |= reached
        for package in self.packages:
            if package.language == "python":  # pytest loads these unasked
                above = (join(each, "conftest.py") for each in upwards(parent(package.folder)))
                self._needs[package.folder].update(
                    neighbours.place_of(path) for path in above if self.files.has("", path)
                )

    def folders_below(self, folder: str) -> list[str]:
        return folders_below(self._folders, folder)

    def below(self, folder: str) -> list[Package]:
        return [package for each in self.folders_below(folder) for package in self.at[each]]

    def inputs(self, folder: str, also: Iterable[str] = ()) -> Inputs:
        """For a check in this folder, which also runs the tests of some other packages."""
        own = self.holder(folder)
        if own not in self.bounds or any(map(self._reads_anything, self.at[own])):
            return Inputs()
        folders, waiting = set(), [own, *also]
        while waiting:
            if (each := waiting.pop()) not in folders:
                folders.add(each)
                waiting += self._needs.get(each, ())
        folders = {each for each in folders if not each.startswith("/")}
        # What an unreadable dependency depends on in turn is not known.
        if any(parent(path) in folders for path in self.files.problems):
            return Inputs()
        return Inputs(frozenset(folders), self.bounds)

    def _reads_anything(self, package: Package) -> bool:
        """A package that holds only tests is there to test the others."""
        if package.whole_tree or re.search(r"(?:^|[/._-])(?:e2e|tests?|integration)$", package.folder):
            return True
        return not package.gathers and not any(
            language_of(path) == package.language and not is_test(path) and not is_configuration(path)
            for path in self.files.under(package.folder)
        )
