"""The command that checks a project, from the project's own configuration. The journal has only labels."""

import json
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from cully.config.project import Family, ProjectConfig, load_config

_READ_LIMIT = 1 << 20
_TASK_NAMES: dict[Family, tuple[str, ...]] = {
    "test": ("test", "tests"),
    "lint": ("lint",),
    "types": ("typecheck", "type-check", "check-types", "types"),
    "build": ("build",),
}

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


# For the other families: a file, the words in it that show the tool is used, and the command.
_BY_SIGN: dict[Family, tuple[tuple[str, str, str], ...]] = {
    "lint": (
        ("pyproject.toml", "[tool.ruff", "ruff check ."),
        ("ruff.toml", "", "ruff check ."),
        ("Cargo.toml", "", "cargo clippy"),
        ("go.mod", "", "go vet ./..."),
    ),
    "types": (
        ("pyproject.toml", "[tool.mypy", "mypy ."),
        ("mypy.ini", "", "mypy ."),
        ("tsconfig.json", "", "npx tsc --noEmit"),
    ),
    "build": (("Cargo.toml", "", "cargo build"), ("go.mod", "", "go build ./...")),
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


def _task(root: Path, names: Sequence[str]) -> str | None:
    for files, declaration, runner in _TASK_FILES:
        text = "\n".join(_text(root / name) for name in files)
        for task in names:
            if re.search(declaration.format(task), text, re.MULTILINE):
                return f"{runner} {task}"
    return None


def _package_script(root: Path, names: Sequence[str]) -> str | None:
    try:
        scripts = json.loads(_text(root / "package.json"))["scripts"]
        name = next(
            name
            for name in names
            if isinstance(scripts.get(name), str) and "no test specified" not in scripts[name]
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, StopIteration):
        return None
    default = "npm" if name == "test" else "npm run"
    return (
        f"{next((runner for lock, runner in _NODE_LOCKS.items() if (root / lock).exists()), default)} {name}"
    )


def _python_runner(root: Path) -> str:
    return next((runner for lock, runner in _PYTHON_LOCKS.items() if (root / lock).exists()), "")


def _pytest(root: Path) -> str | None:
    configured = any((root / name).exists() for name in ("pytest.ini", "conftest.py", "tests/conftest.py"))
    if not configured and not any("pytest" in _text(root / name) for name in _PYTEST_SIGNS):
        return None
    return _python_runner(root) + "pytest"


def _by_marker(root: Path) -> str | None:
    return next((command for marker, command in _BY_MARKER.items() if any(root.glob(marker))), None)


def _by_sign(root: Path, family: Family) -> str | None:
    for file, sign, command in _BY_SIGN[family]:
        if (root / file).is_file() and sign in _text(root / file):
            return (_python_runner(root) if command.split()[0] in ("ruff", "mypy") else "") + command
    return None


def _usual(root: Path, family: Family, tasks: Sequence[str]) -> str | None:
    found = _task(root, tasks) or _package_script(root, _TASK_NAMES[family])
    return found or (_pytest(root) or _by_marker(root) if family == "test" else _by_sign(root, family))


def check_command(root: Path) -> str | None:
    """The one to name in an agent's instructions."""
    return _own_check(root) or _usual(root, "test", ("check", "test"))


def family_commands(root: Path, config: ProjectConfig, family: Family) -> list[str]:
    """The project's own checks of a family, or else the usual one, if its files show which that is."""
    own = [shlex.join(check.words) for check in config.checks if check.family == family]
    return own or list(filter(None, [_usual(root, family, _TASK_NAMES[family])]))
