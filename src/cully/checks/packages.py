"""What an ecosystem says of one package, and which files are a package's tests."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from cully.checks.files import NOT_OURS, Files, parent, upwards
from cully.config.project import Family

_TESTS: dict[str, tuple[str | tuple[str, ...], str]] = {
    "python": (".py", r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests)\.py$"),
    "javascript": (
        ("js", "ts", "jsx", "tsx"),
        r"(?:(?:^|[/._-])(?:test|spec|cy)s?|(?:^|/)(?:tests?|specs?|__tests__)/.*|(?:^|/)test-[^/]*)\.[cm]?[jt]sx?$",
    ),
    "go": ("_test.go", ""),
    "rust": (".rs", ""),
    "java": ((".java", ".kt", ".scala", ".groovy"), r"(?:^|/)(?:src/\w*[tT]est\w*|tests?)/"),
    "dotnet": ((".cs", ".fs", ".vb"), ""),
    "swift": (".swift", r"Tests?/"),
    "ruby": (".rb", r"(?:_spec|_test|(?:^|/)(?:test|spec)_(?!helper)[^/]*)\.rb$"),
    "php": (".php", r"Test\.php$"),
    "elixir": ("_test.exs", ""),
    "dart": ("_test.dart", ""),
}
_SCRIPT = re.compile(r"(?:scripts?|tools?|bin|bench\w*|hack|docs?)/.*\.(?:py|[cm]?[jt]s)$")
_DEFINES_A_TEST = re.compile(r"def test|TestCase|\b(?:test|it|describe)[(.]")
_SOURCE_FOLDER = re.compile(r"(?:^|/)src/\w+/(?:java|kotlin|scala|groovy)/.*")


@dataclass
class Package:
    folder: str
    language: str
    manifest: str = ""
    """Its name in the folder. Tests may lie in a project that has no manifest."""
    name: str = ""
    needs: set[str] = field(default_factory=set)
    """The names of its dependencies, of which most are other people's."""
    links: set[str] = field(default_factory=set)
    """The folders of those that it gives by path."""
    commands: dict[Family, list[str]] = field(default_factory=dict)
    member: bool = False
    """A workspace lists it, so it is a package even among tests or templates."""
    gathers: bool = False
    """It is only a workspace's root, with no code of its own."""
    whole_tree: bool = False
    """Nothing says what its checks read, as when it holds only tests."""

    def add(self, family: Family, command: str | None) -> None:
        if command:
            self.commands.setdefault(family, []).append(command)


def find_tests(files: Files, folder: str, language: str, apart: Collection[str] = ()) -> Iterator[str]:
    """The files below a folder that may hold tests, without those of the packages in `apart`."""
    endings, pattern = _TESTS.get(language, ((), ""))
    start, search = len(folder) + bool(folder), re.compile(pattern).search
    paths = files.under(folder)
    if pattern:  # several times as quick as the pattern alone
        paths = [path for path in paths if "est" in path or "spec" in path or "cy." in path]
    for path in paths:
        if path.endswith(endings) and search(path[start:]) and is_own(path, folder, apart):
            # `scripts/load_test.py` is named like a test, and holds none.
            is_script = _SCRIPT.match(path[start:]) and not _DEFINES_A_TEST.search(files.text("", path))
            if not is_script:
                yield path


def is_own(path: str, folder: str, apart: Collection[str] = ()) -> bool:
    for above in upwards(parent(path)):
        if above == folder:
            break
        if above in apart:
            return False
    inner = parent(path)[len(folder) :]
    return not NOT_OURS.search(_SOURCE_FOLDER.sub("", inner))  # com/example is no example


def has_tests(files: Files, folder: str, language: str, apart: Collection[str] = ()) -> bool:
    return any(find_tests(files, folder, language, apart))
