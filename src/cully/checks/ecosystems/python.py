"""Python: pytest, unittest, Django, tox and nox, through the tool whose lock file is there."""

import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from cully.checks.ecosystems import Manifests
from cully.checks.files import (
    ASIDE,
    Files,
    folders_below,
    join,
    matches_folder,
    name_of,
    parent,
    relative,
    strings,
    table_at,
    upwards,
)
from cully.checks.packages import Package, find_tests, has_tests, is_own
from cully.config.project import Family
from cully.tree.file_kinds import is_test

_LOCKS = {
    "uv.lock": "uv run ",
    "poetry.lock": "poetry run ",
    "pdm.lock": "pdm run ",
    "Pipfile.lock": "pipenv run ",
}
_DECLARING = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile")
_PYTEST_SETTINGS = (
    ("pytest.toml", ("pytest",)),
    ("pytest.ini", ("pytest",)),
    (".pytest.ini", ("pytest",)),
    ("pyproject.toml", ("tool", "pytest", "ini_options")),
    ("pyproject.toml", ("tool", "pytest")),
    ("tox.ini", ("pytest",)),
    ("setup.cfg", ("tool:pytest",)),
)
# The family, the command, the tool's own files, and its section in a shared one.
_TOOLS: tuple[tuple[Family, str, tuple[str, ...], str], ...] = (
    ("lint", "ruff check .", ("ruff.toml", ".ruff.toml"), "[tool.ruff"),
    ("lint", "flake8", (".flake8",), "[flake8]"),
    ("types", "mypy .", ("mypy.ini", ".mypy.ini"), "[tool.mypy]"),
    ("types", "mypy .", (), "[mypy]"),
    ("types", "pyright", ("pyrightconfig.json",), "[tool.pyright]"),
    ("types", "ty check", ("ty.toml",), "[tool.ty"),
)
_MOST_READ = 20


def packages(files: Files, manifests: Manifests) -> Iterator[Package]:
    manifests = {folder: name for folder, name in manifests.items() if _is_package(files, folder, name)}
    for folder, manifest in {"": "", **manifests}.items():
        package = Package(folder, "python", manifest)
        _read_manifests(files, package)
        package.gathers = not package.name and not files.has(folder, "setup.py")
        lock = files.above(folder, *_LOCKS)
        launcher = _LOCKS[name_of(lock)] if lock else ""
        package.add("test", _test_command(files, folder, manifests, launcher))
        if manifest or package.commands or files.has(folder, "ruff.toml", "mypy.ini", ".flake8"):
            _add_tools(files, package, launcher)
            yield package


def _is_package(files: Files, folder: str, manifest: str) -> bool:
    """A module may be called setup.py, and a folder of documents or tests may have requirements."""
    if not folder or manifest == "pyproject.toml":
        return True
    if files.has(folder, "__init__.py") and manifest != "manage.py":
        return False
    if manifest == "setup.py":
        return "setup(" in files.text(folder, manifest)
    return not is_test(f"{folder}/") and has_tests(files, folder, "python")


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _requirement_files(files: Files, folder: str) -> str:
    """Their text, together."""
    starts = (
        "requirements",
        "dev-requirements",
        "test-requirements",
        "dev_requirements",
        "test_requirements",
    )
    prefix = f"{folder}/" if folder else ""
    paths = (path for start in starts for path in files.starting(prefix + start))
    return "\n".join(files.text("", path) for path in paths if path.endswith((".txt", ".in")))


def _read_manifests(files: Files, package: Package) -> None:
    folder = package.folder
    table = files.table(folder, "pyproject.toml")
    project, tool = table_at(table, "project"), table_at(table, "tool")
    poetry = table_at(tool, "poetry")
    older = "\n".join(files.text(folder, name) for name in _DECLARING[1:])
    names = strings(project.get("name") or poetry.get("name"))
    names += re.findall(r"""\bname *= *["']?([\w.-]+)""", older) if not files.has(folder, "Pipfile") else ()
    package.name = _plain(names[0]) if names else ""
    lists = [
        project.get("dependencies"),
        table_at(table, "build-system").get("requires"),
        table_at(tool, "uv").get("dev-dependencies"),
        *table_at(project, "optional-dependencies").values(),
        *table_at(table, "dependency-groups").values(),
        *table_at(tool, "pdm", "dev-dependencies").values(),
    ]
    lines = [line for each in lists for line in strings(each)] + _requirement_files(
        files, folder
    ).splitlines()
    lines += re.findall(r"""(?m)(?:^[ \t]*|["']|= *)([\w.-]+)""", older)
    tables = [
        table_at(tool, "uv", "sources"),
        table_at(poetry, "dependencies"),
        table_at(poetry, "dev-dependencies"),
        *(table_at(group, "dependencies") for group in table_at(poetry, "group").values()),
    ]
    paths = [
        path for each in tables for source in each.values() for path in strings(table_at(source).get("path"))
    ]
    lines += (name for each in tables[1:] for name in each)
    package.needs = {_plain(found[0]) for line in lines if (found := re.match(r"[\w.-]+", line.strip()))}
    paths += re.findall(r"""(?:^|[\s"':}]/?)(\.\.?/[\w./-]+)""", "\n".join((*lines, older)))
    paths += listed((pytest_settings(files, folder) or {}).get("pythonpath"))
    package.links = {join(folder, path) for path in paths}
    package.member = any(
        matches_folder(
            strings(table_at(files.table(above, "pyproject.toml"), "tool", "uv", "workspace").get("members")),
            folder[len(above) :].lstrip("/"),
        )
        for above in upwards(parent(folder))
    )


def listed(value: object) -> list[str]:
    """A setting of pytest's, which is a list in TOML and words in an INI file."""
    return value.split() if isinstance(value, str) else strings(value)


def pytest_settings(files: Files, folder: str) -> dict[str, object] | None:
    for name, keys in _PYTEST_SETTINGS:
        if "pytest" in files.text(folder, name) or (name.endswith("pytest.ini") and files.has(folder, name)):
            table = table_at(files.table(folder, name), *keys[:-1])
            if keys[-1] in table or name.endswith("pytest.ini"):
                return table_at(table, keys[-1])
    return None


def _test_command(files: Files, folder: str, apart: Manifests, launcher: str) -> str | None:
    settings = pytest_settings(files, folder) or {}
    tests = list(islice(find_tests(files, folder, "python", apart), _MOST_READ + 1))
    if not tests and ("python_files" in settings or "--doctest" in str(settings.get("addopts"))):
        tests = [path for path in files.under(folder) if path.endswith(".py") and is_own(path, folder, apart)]
    if not tests:
        return None
    operands = "" if "testpaths" in settings else _own_places(files, folder, apart)
    for above in upwards(folder):
        declared = "\n".join(files.text(above, name) for name in _DECLARING) + _requirement_files(
            files, above
        )
        if "pytest" in declared or files.has(above, "pytest.ini", ".pytest.ini", "pytest.toml"):
            options = _asking_for_pytest(files, folder) if launcher == "uv run " else ""
            return f"{launcher}{options}pytest{operands}"
    if files.has(folder, "manage.py"):
        return f"{launcher}python manage.py test"
    if tox_commands(files, folder):
        return "tox -e py"
    if session := re.search(r"(?m)^def (tests?)\(", files.text(folder, "noxfile.py")):
        return f"nox -s {session[1]}"
    return launcher + (_unittest(files, folder, tests) or f"pytest{operands}")


def _own_places(files: Files, folder: str, apart: Manifests) -> str:
    """Left to itself, pytest would also collect the packages below, which have environments of their own."""
    below = [each for each in folders_below(sorted(apart), folder) if not ASIDE.search(each)]
    if not any(has_tests(files, each, "python") for each in below):
        return ""
    holding = {above for each in below for above in upwards(each)}
    places = {
        next(each for each in upwards(path) if parent(each) in holding)
        for path in find_tests(files, folder, "python", apart)
    }
    return "".join(f" {shlex.quote(relative(place, folder))}" for place in sorted(places))


def _asking_for_pytest(files: Files, folder: str) -> str:
    """uv installs only the default groups, and no extras, unless it is told to."""
    table = files.table(folder, "pyproject.toml")
    groups, uv = table_at(table, "dependency-groups"), table_at(table, "tool", "uv")
    defaults = strings(uv.get("default-groups", "dev"))
    usual = [table_at(table, "project").get("dependencies"), uv.get("dev-dependencies")]
    usual += (groups.get(name) for name in defaults)
    if "all" in defaults or re.search("pytest|include-group", str(usual)):
        return ""
    for option, lists in (
        ("--group", groups),
        ("--extra", table_at(table, "project", "optional-dependencies")),
    ):
        names = sorted(
            (name for name in lists if "pytest" in str(lists[name])), key=lambda name: "test" not in name
        )
        if names:
            return f"{option} {shlex.quote(names[0])} "
    return ""


def _unittest(files: Files, folder: str, tests: list[str]) -> str | None:
    """Only where it would find every test: it skips plain functions, and folders that are no modules."""
    if files.has(folder, "conftest.py", "tests/conftest.py"):
        return None
    texts = [files.text("", path) for path in tests[:_MOST_READ]]
    if not any("TestCase" in text for text in texts) or any(
        re.search(r"(?m)^(?:(?:async )?def test|class Test\w*:|(?:import|from) pytest)", text)
        for text in texts
    ):
        return None
    if not all(name_of(path).startswith("test") for path in tests):
        return None
    starts = {
        next(each for each in upwards(parent(path)) if _is_start(files, each, folder)) for path in tests
    }
    if starts == {folder}:
        return "python -m unittest"
    if len(starts) == 1:
        return f"python -m unittest discover -s {shlex.quote(relative(starts.pop(), folder))}"
    return None


def _is_start(files: Files, folder: str, top: str) -> bool:
    return folder == top or not files.has(folder, "__init__.py")


def nox_commands(files: Files, folder: str, words: Sequence[str] = ()) -> str:
    """What the session of tests runs, if that is one command in plain words."""
    session = re.search(r"(?m)^def (tests?)\(.*((?:\n(?:[ \t)].*)?)*)", files.text(folder, "noxfile.py"))
    if (
        not session
        or (words[1:] and session[1] not in words)
        or (not words[1:] and "sessions" in files.text(folder, "noxfile.py"))
    ):
        return ""
    calls = re.findall(r"session\.run\(([^()]*)\)", session[2])
    given = [each.strip() for each in calls[0].split(",")] if len(calls) == 1 else []
    given = [each for each in given if each not in ("", "*session.posargs")]
    return shlex.join(each[1:-1] for each in given) if all(each[0] in "\"'" for each in given) else ""


def tox_commands(files: Files, folder: str, words: Sequence[str] = ()) -> str:
    """What tox runs in a plain environment, with the defaults of its arguments."""
    chosen = [following for word, following in pairwise(words) if word == "-e"]
    if not all(re.match(r"py\d*\b|3\.", name) for name in chosen):
        return ""
    commands = table_at(files.table(folder, "tox.ini"), "testenv").get("commands")
    if not isinstance(commands, str):
        table = files.table(folder, "tox.toml") or table_at(
            files.table(folder, "pyproject.toml"), "tool", "tox"
        )
        lists = table_at(table, "env_run_base").get("commands")
        commands = "\n".join(shlex.join(strings(each)) for each in lists) if isinstance(lists, list) else ""
    commands = re.sub(r"\{posargs:?([^{}]*)\}|\[\]", r"\1", commands.replace("\\\n", " "))
    commands = commands.replace("{envpython}", "python").replace("{toxinidir}", ".")
    return " && ".join(filter(None, map(str.strip, commands.splitlines())))


def _add_tools(files: Files, package: Package, launcher: str) -> None:
    """A tool is run where it is set up, over all below."""
    folder = package.folder
    shared = "\n".join(files.text(folder, name) for name in ("pyproject.toml", "setup.cfg", "tox.ini"))
    for family, command, own_files, section in _TOOLS:
        if family not in package.commands and (section in shared or files.has(folder, *own_files)):
            if command == "mypy ." and _mypy_names_its_files(files, folder):
                command = "mypy"
            package.add(family, launcher + command)


def _mypy_names_its_files(files: Files, folder: str) -> bool:
    tables = [table_at(files.table(folder, name), "mypy") for name in ("mypy.ini", ".mypy.ini", "setup.cfg")]
    tables.append(table_at(files.table(folder, "pyproject.toml"), "tool", "mypy"))
    return any(key in table for table in tables for key in ("files", "packages", "modules"))
