"""Go: a module is a package. `./...` stops at a module inside another."""

import re
from collections.abc import Iterator

from cully.checks.ecosystems import Manifests
from cully.checks.files import Files, join, parent
from cully.checks.packages import Package, has_tests

_LINT_SETTINGS = (".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json")


def packages(files: Files, manifests: Manifests) -> Iterator[Package]:
    return (_module(files, folder, manifests) for folder in manifests)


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
