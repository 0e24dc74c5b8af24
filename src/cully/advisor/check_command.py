"""The command that checks a project, from the project's own configuration. The journal has only labels."""

import json
import re
import shlex
from pathlib import Path

from cully.config import load_config

_READ_LIMIT = 1 << 20
_TASK_NAMES = ("check", "test")

# The file, how it declares a task, and what runs one.
_TASK_FILES = (
    (("GNUmakefile", "Makefile", "makefile"), r"^(?:[\w-]+ +)*{}(?: +[\w-]+)* *:(?!:?=)", "make"),
    (("justfile", "Justfile", ".justfile"), r"^@?{}(?: [^:\n]*)?:(?!=)", "just"),
    (("Taskfile.yml", "Taskfile.yaml"), r"^  {}:", "task"),
    (("mise.toml", ".mise.toml"), r'^\[tasks\."?{}"?\]', "mise run"),
)
_NODE_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run", "bun.lockb": "bun run"}
_PYTHON_LOCKS = {"uv.lock": "uv run ", "poetry.lock": "poetry run ", "pdm.lock": "pdm run "}
_PYTEST_SIGNS = ("pyproject.toml", "setup.cfg", "requirements-dev.txt", "requirements.txt")
_BY_MARKER = {
    "tox.ini": "tox",
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test",
    "mvnw": "./mvnw test",
    "pom.xml": "mvn test",
    "build.gradle*": "gradle test",
    "*.sln": "dotnet test",
    "*.csproj": "dotnet test",
    ".rspec": "bundle exec rspec",
    "phpunit.xml*": "vendor/bin/phpunit",
    "mix.exs": "mix test",
    "Package.swift": "swift test",
}


def _text(path: Path) -> str:
    if not path.is_file():
        return ""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_READ_LIMIT)
    except OSError:
        return ""


def _own_check(root: Path) -> str | None:
    checks = sorted(load_config(root).checks, key=lambda check: check.family != "test")
    return shlex.join(checks[0].words) if checks else None


def _task(root: Path) -> str | None:
    for files, declaration, runner in _TASK_FILES:
        text = "\n".join(_text(root / name) for name in files)
        for task in _TASK_NAMES:
            if re.search(declaration.format(task), text, re.MULTILINE):
                return f"{runner} {task}"
    return None


def _package_script(root: Path) -> str | None:
    try:
        script = json.loads(_text(root / "package.json"))["scripts"]["test"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    if not isinstance(script, str) or "no test specified" in script:
        return None
    return next((runner for lock, runner in _NODE_LOCKS.items() if (root / lock).exists()), "npm") + " test"


def _pytest(root: Path) -> str | None:
    configured = any((root / name).exists() for name in ("pytest.ini", "conftest.py", "tests/conftest.py"))
    if not configured and not any("pytest" in _text(root / name) for name in _PYTEST_SIGNS):
        return None
    return next((runner for lock, runner in _PYTHON_LOCKS.items() if (root / lock).exists()), "") + "pytest"


def _by_marker(root: Path) -> str | None:
    return next((command for marker, command in _BY_MARKER.items() if any(root.glob(marker))), None)


def check_command(root: Path) -> str | None:
    return next(
        filter(None, (find(root) for find in (_own_check, _task, _package_script, _pytest, _by_marker))), None
    )
