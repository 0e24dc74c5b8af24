"""Ecosystems with one way to do each thing: a row each."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cully.checks.ecosystems import Manifests
from cully.checks.files import Files, join, name_of
from cully.checks.packages import Package, has_tests
from cully.config.project import Family


class _Row(NamedTuple):
    language: str
    commands: dict[Family, str]
    needs: str
    """How a dependency is named, if not by its path."""


_ROWS = {
    "Package.swift": _Row("swift", {"test": "swift test", "build": "swift build"}, r"(?!)"),
    "mix.exs": _Row("elixir", {"test": "mix test", "build": "mix compile"}, r"\{:(\w+),"),
    "pubspec.yaml": _Row("dart", {"test": "dart test", "lint": "dart analyze"}, r"(?m)^  (\w+):"),
}


def packages(files: Files, manifests: Manifests) -> Iterator[Package]:
    for folder, manifest in manifests.items():
        row, text = _ROWS[manifest], files.text(folder, manifest)
        name = re.search(r"(?m)^name: *(\w+)|\bapp: :(\w+)", text)
        package = Package(folder, row.language, manifest, (name[1] or name[2]) if name else name_of(folder))
        package.needs = set(re.findall(row.needs, text))
        package.links = {join(folder, path) for path in re.findall(r"""\bpath: *["']?([\w./-]+)""", text)}
        for family, command in row.commands.items():
            if family != "test" or has_tests(files, folder, row.language, manifests):
                package.add(family, command.replace("dart", "flutter") if "sdk: flutter" in text else command)
        yield package
