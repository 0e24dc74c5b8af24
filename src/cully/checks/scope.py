"""Which packages and files one runner takes in, when it is called in a folder with some operands."""

import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from cully.checks.commands import OUTSIDE, Commands
from cully.checks.ecosystems import cargo
from cully.checks.ecosystems.python import listed, pytest_settings
from cully.checks.files import Files, is_within, join, matches_folder, name_of, parent, relative, upwards
from cully.checks.packages import find_tests, is_own
from cully.shell.model import Reach
from cully.tree.file_kinds import language_of

BY_PACKAGE = ("rust", "java", "dotnet")
"""Their tools are given packages, and not files."""
_ALSO_RUNS = {
    "pytest": ("unittest",),
    "gotestsum": ("go test",),
    "go test": ("gotestsum",),
    "pest": ("phpunit",),
}
_WIDENING = re.compile(
    r"--?(?:all-features|features|tags|doctest-\w+|config|configuration|project|build|c|F|P\w*)(?:=|$)"
)
"""Options by which a check runs what the plain command does not."""
_USUAL_PLACES = {"mocha": "test/*", "rspec": "spec"}


def is_like(run: Reach, wanted: Reach) -> bool:
    same_tool = run.runner == wanted.runner or wanted.runner in _ALSO_RUNS.get(run.runner, ())
    return same_tool and run.family == wanted.family


def _may_take_in(commands: Commands, run: Reach, wanted: Reach) -> bool:
    inside = is_like(run, wanted) and commands.inner(run.folder) != OUTSIDE
    return inside and set(_widening(wanted)) <= set(_widening(run))


def takes_in(commands: Commands, run: Reach, wanted: Reach) -> bool:
    """Whether one call of a runner checks all that another does, if neither is filtered."""
    if not _may_take_in(commands, run, wanted):
        return False
    if wanted.language in BY_PACKAGE and wanted.runner not in ("javac", "kotlinc", "ktlint"):
        own = packages_of(commands, wanted)
        return bool(own) and own <= packages_of(commands, run)
    if wanted.runner == "ctest":  # it runs in a build folder, wherever that is
        return _project_at(commands, run.folder, "c") == _project_at(commands, wanted.folder, "c")
    if (run.runner, run.folder, run.paths) == (wanted.runner, wanted.folder, wanted.paths):
        return True
    if not _reads_the_same_settings(commands, run, wanted):
        return False
    targets = list(files_of(commands, wanted))
    places = places_of(commands, run)
    return bool(targets) and all(_collects(commands.files, run, places, path) for path in targets)


def left_out(commands: Commands, runs: list[Reach], wanted: Reach) -> int | None:
    """A bit for each test file of `wanted` that none of these runs took in. None if they took in none."""
    runs = [run for run in runs if _may_take_in(commands, run, wanted)]
    runs = [run for run in runs if _reads_the_same_settings(commands, run, wanted)]
    if not runs or wanted.family != "test" or wanted.language in (*BY_PACKAGE, "c"):
        return None
    looking = [(run, places_of(commands, run)) for run in runs]
    taken = [
        any(_collects(commands.files, run, places, path) for run, places in looking)
        for path in files_of(commands, wanted)
    ]
    return sum(1 << place for place, each in enumerate(taken) if not each) if any(taken) else None


def together_take_in(commands: Commands, runs: list[Reach], wanted: Reach) -> bool:
    """As `pytest tests/unit && pytest tests/slow` may."""
    if any(takes_in(commands, run, wanted) for run in runs):
        return True
    paths = tuple(path for run in runs if run.folder == wanted.folder for path in run.paths)
    return bool(paths) and takes_in(commands, replace(runs[0], folder=wanted.folder, paths=paths), wanted)


def _widening(reach: Reach) -> Iterator[str]:
    for word, following in zip(reach.words, (*reach.words[1:], ""), strict=False):
        if _WIDENING.match(word):
            takes_value = "=" not in word and not word.startswith(("--all", "--doctest", "--build"))
            yield f"{word}={following}" if takes_value else word


def _project_at(commands: Commands, folder: str, language: str | None) -> str | None:
    folders = commands.named(language)
    inner = commands.inner(folder)
    return None if inner == OUTSIDE else next((each for each in upwards(inner) if each in folders), None)


def packages_of(commands: Commands, reach: Reach) -> set[str]:
    """The folders of the packages that Cargo, Maven, Gradle or dotnet would take."""
    if reach not in commands.taken:
        commands.taken[reach] = _packages_of(commands, reach)
    return commands.taken[reach]


def _packages_of(commands: Commands, reach: Reach) -> set[str]:
    files, folder, members = commands.files, commands.inner(reach.folder), commands.named(reach.language)
    if reach.language == "dotnet":
        return _dotnet_projects(commands, reach, members)
    if reach.language == "rust":
        if reach.paths or (at := _project_at(commands, reach.folder, "rust")) is None:
            return set()
        top = cargo.workspace_of(files, at)
        if reach.packages:
            return {
                each for each in members if any(fnmatchcase(members[each], name) for name in reach.packages)
            }
        if reach.all_packages and top is not None:
            return {each for each in members if cargo.workspace_of(files, each) == top}
        return cargo.picked_by_default(files, at, members)
    if reach.runner == "maven":
        from cully.checks.ecosystems import maven

        return maven.picked(files, folder, reach.words, reach.packages, members)
    from cully.checks.ecosystems import gradle

    return gradle.picked(files, folder, reach.packages, members)


def _dotnet_projects(commands: Commands, reach: Reach, members: dict[str, str]) -> set[str]:
    picked = set()
    for place in map(commands.inner, reach.paths or (reach.folder,)):
        beside = [place, *(path for path in commands.files.under(place) if parent(path) == place)]
        for solution in (path for path in beside if path.endswith((".sln", ".slnx"))):
            listed_ = re.findall(r'"([^"]+\.\w\wproj)"', commands.files.text("", solution).replace("\\", "/"))
            picked |= {parent(join(parent(solution), path)) for path in listed_}
        picked.add(parent(place) if place.endswith("proj") else place)
    return picked & members.keys()


def _settings_folder(commands: Commands, reach: Reach) -> str | None:
    """Where pytest finds its settings: at what its operands have in common, or above."""
    places = [commands.inner(path) for path in reach.paths or (reach.folder,)]
    common = (each for each in upwards(places[0]) if all(is_within(place, each) for place in places))
    return next((each for each in common if pytest_settings(commands.files, each) is not None), None)


def _pytest_setting(commands: Commands, reach: Reach, key: str) -> list[str]:
    folder = _settings_folder(commands, reach)
    return [] if folder is None else listed((pytest_settings(commands.files, folder) or {}).get(key))


def _pytest_collects_alike(commands: Commands, run: Reach, wanted: Reach) -> bool:
    files, folder, own = commands.files, commands.inner(run.folder), commands.inner(wanted.folder)
    # These leave out paths from where pytest is called, or on its way down from there.
    if not is_within(folder, own):
        above = (each for each in upwards(parent(own)) if own and is_within(each, folder))
        hiding = any("collect_ignore" in files.text(each, "conftest.py") for each in above)
        skipped = _pytest_setting(commands, run, "norecursedirs")
        hiding |= any(fnmatchcase(name, each) for each in skipped for name in (own, *own.split("/")))
        if hiding or "--ignore" in " ".join(_pytest_setting(commands, run, "addopts")):
            return False
    if _settings_folder(commands, run) == _settings_folder(commands, wanted):
        return True
    keys = ("python_files", "python_classes", "python_functions", "norecursedirs")
    options = " ".join(
        (*_pytest_setting(commands, run, "addopts"), *_pytest_setting(commands, wanted, "addopts"))
    )
    return not re.search(r"(?:^| )(?:-[km]|--ignore|--deselect|--doctest)", options) and all(
        _pytest_setting(commands, run, key) == _pytest_setting(commands, wanted, key) for key in keys
    )


def _reads_the_same_settings(commands: Commands, run: Reach, wanted: Reach) -> bool:
    """Or settings that leave nothing out. From another folder, a runner may collect other files."""
    files, folder, own = commands.files, commands.inner(run.folder), commands.inner(wanted.folder)
    if run.runner == "pytest":
        return _pytest_collects_alike(commands, run, wanted)
    if run.language == "go":
        return True  # `_collects` knows where a module ends
    if folder == own:
        return run.family == "test" or bool(run.paths) or run.runner == "ruff"
    if run.runner in ("vitest", "jest") and is_within(own, folder):
        settings = "".join(files.text("", path) for path in files.starting(join(folder, f"{run.runner}.")))
        settings += "".join(files.text("", path) for path in files.starting(join(folder, "vite.config")))
        settings += str(files.table(folder, "package.json").get("jest", ""))
        if "projects" in settings or files.starting(join(folder, "vitest.workspace")):
            patterns = re.findall(
                r"""["'](?:<rootDir>/)?([^"'\n]+?)(?:/(?:vite|jest)[^"'/]*)?["']""", settings
            )
            return matches_folder(patterns, relative(own, folder))
        return not re.search(
            r"include|exclude|roots?\b|rootDir|dir:|testMatch|testRegex|IgnorePatterns", settings
        )
    return run.runner in ("ruff", "node --test", "bun test", "unittest")


def places_of(commands: Commands, reach: Reach) -> list[str]:
    """The files, folders and patterns in which it looks, from the root."""
    folder = commands.inner(reach.folder)
    if reach.paths:
        return [commands.inner(path) for path in reach.paths]
    if reach.runner == "pytest" and _settings_folder(commands, reach) == folder:
        return [join(folder, path) for path in _pytest_setting(commands, reach, "testpaths")] or [folder]
    if reach.runner == "unittest":
        words = (*reach.words, "")
        starts = [words[at + 1] for at, word in enumerate(words) if word in ("-s", "--start-directory")]
        return [join(folder, starts[0] if starts else "")]
    if reach.runner == "mocha" and (
        "--recursive" in reach.words or commands.files.starting(join(folder, ".mocharc"))
    ):
        return [folder]
    if reach.runner == "golangci-lint":
        return [join(folder, "...")]
    return [join(folder, _USUAL_PLACES.get(reach.runner, ""))]


def files_of(commands: Commands, reach: Reach) -> Iterator[str]:
    """The tests that it runs, or the source that it reads."""
    files, folder, language = commands.files, commands.inner(reach.folder), reach.language or ""
    patterns = _pytest_setting(commands, reach, "python_files") if reach.runner == "pytest" else []
    if reach.family == "test" and not patterns:
        found = find_tests(files, folder, language)
        if reach.runner in (
            "jest",
            "vitest",
            "bun test",
        ):  # to these, the rest of a folder of tests is helpers
            mark = "[._]" if reach.runner == "bun test" else "[./]"
            found = (path for path in found if re.search(rf"{mark}(?:test|spec)\.|__tests__/", f"/{path}"))
    else:
        found = (
            path for path in files.under(folder) if language_of(path) == language and is_own(path, folder)
        )
    places = places_of(commands, reach)
    for path in found:
        named = any(fnmatchcase(name_of(path), each) or fnmatchcase(path, f"*{each}") for each in patterns)
        if (named or not patterns) and _lies_in(files, reach, places, path):
            yield path
    if reach.runner == "pytest" and "--doctest" in " ".join(_pytest_setting(commands, reach, "addopts")):
        yield from (
            path
            for path in files.under(folder)
            if path.endswith(".py") and _lies_in(files, reach, places, path)
        )


def _collects(files: Files, run: Reach, places: list[str], path: str) -> bool:
    if run.runner == "pytest" and name_of(path) == "tests.py" and path not in places:
        return any("tests.py" in str(pytest_settings(files, each)) for each in upwards(parent(path)))
    return _lies_in(files, run, places, path)


def _lies_in(files: Files, reach: Reach, places: list[str], path: str) -> bool:
    for place in places:
        if reach.language == "go" and reach.runner != "gofmt":
            base = parent(place) if name_of(place) == "..." else place
            inside = is_within(path, base) if base != place else parent(path) == place
            found = inside and files.above(parent(path), "go.mod") == files.above(base, "go.mod")
        elif "*" in place:
            found = matches_folder([place] if reach.runner == "mocha" else [place, f"{place}/**"], path)
        elif reach.runner == "mocha" and reach.paths and "--recursive" not in reach.words:
            found = place in (path, parent(path))
        elif reach.runner == "unittest":
            between = (each for each in upwards(parent(path)) if each != place and is_within(each, place))
            found = is_within(path, place) and all(files.has(each, "__init__.py") for each in between)
        else:
            found = is_within(path, place)
        if found:
            return True
    return False
