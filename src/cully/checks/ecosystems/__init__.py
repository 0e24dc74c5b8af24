"""Each ecosystem: the manifests that show it, and the module that reads them, imported only when needed."""

import importlib
from collections.abc import Callable, Iterable
from typing import cast

from cully.checks.files import Files
from cully.checks.packages import Package

Manifests = dict[str, str]
"""Each folder that has a manifest, and that manifest's name."""
Reader = Callable[[Files, Manifests], Iterable[Package]]

BY_MANIFEST = {
    "pyproject.toml": "python",
    "setup.py": "python",
    "setup.cfg": "python",
    "Pipfile": "python",
    "pytest.ini": "python",
    "tox.ini": "python",
    "manage.py": "python",
    "requirements.txt": "python",
    "package.json": "javascript",
    "Cargo.toml": "cargo",
    "go.mod": "go",
    "pom.xml": "maven",
    "build.gradle": "gradle",
    "build.gradle.kts": "gradle",
    "settings.gradle": "gradle",
    "settings.gradle.kts": "gradle",
    ".csproj": "dotnet",
    ".fsproj": "dotnet",
    ".vbproj": "dotnet",
    ".gemspec": "ruby",
    "Gemfile": "ruby",
    "composer.json": "php",
    "CMakeLists.txt": "cmake",
    "Package.swift": "plain",
    "mix.exs": "plain",
    "pubspec.yaml": "plain",
}
"""By a file's name, or its ending. Of several in one folder, the first is the package's manifest."""


def reader_for(ecosystem: str) -> Reader:
    return cast(Reader, importlib.import_module(f"{__name__}.{ecosystem}").packages)
