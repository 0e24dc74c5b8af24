"""Go: a module is a package. `./...` stops at a module inside another."""

import re
from collections.abc import Iterator
from itertools import islice

from cully.checks.ecosystems import Manifests
from cully.checks.files import Files, join, parent
from cully.checks.packages import Package, has_tests, is_own

_MOST_READ = 100
_LINT_SETTINGS = (".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json")


def packages(files: Files, manifests: Manifests) -> Iterator[Package]:
    found = [_module(files, folder, manifests) for folder in manifests]
    members = [package for package in found if package.member]
    names = {package.name for package in members}
    if len(members) > 1 and not any(package.needs & names - {package.name} for package in members):
        for package in members:
            package.needs |= _imported(files, package.folder, manifests, names)
    yield from found


def _module(files: Files, folder: str, apart: Manifests) -> Package:
    text = re.sub(r"//.*", "", files.text(folder, "go.mod"))
    name = re.search(r'(?m)^\s*module\s+"?([^\s"]+)', text)
    package = Package(folder, "go", "go.mod", name[1] if name else "")
    if not name:
        files.problems.setdefault(join(folder, "go.mod"), "it names no module")
    package.needs = set(re.findall(r'([^\s"]+)"?[ \t]+v\d', text))
    package.links = {join(folder, path) for path in re.findall(r'=>\s*"?(\.[^\s"]*)', text)}
    package.member = workspace_of(files, folder) is not None
    if has_tests(files, folder, "go", apart):
        package.add("test", "go test ./...")
    if any(path.endswith(".go") for path in files.under(folder)):
        package.add("lint", "golangci-lint run" if files.above(folder, *_LINT_SETTINGS) else "go vet ./...")
        package.add("build", "go build ./...")
    return package


def workspace_of(files: Files, folder: str) -> str | None:
    if not (path := files.above(folder, "go.work")):
        return None
    used = re.findall(r'(?m)^\s*(?:use\s*\(?\s*)?"?([\w./-]+)"?\s*\)?\s*(?://.*)?$', files.text("", path))
    return parent(path) if folder in {join(parent(path), each) for each in used} else None


def _imported(files: Files, folder: str, apart: Manifests, names: set[str]) -> set[str]:
    """The modules of a workspace may import each other with no word in go.mod."""
    sources = (path for path in files.under(folder) if path.endswith(".go") and is_own(path, folder, apart))
    some = list(islice(sources, _MOST_READ + 1))
    if len(some) > _MOST_READ:
        return names
    text = "".join(files.text("", path) for path in some)
    return {name for name in names if f'"{name}"' in text or f'"{name}/' in text}
