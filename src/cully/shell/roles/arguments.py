"""What a runner's arguments say about its run."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from cully.journal.event import Family
from cully.shell.model import Reach
from cully.shell.parse.syntax import MARK
from cully.shell.parse.words import Words, names, operands, options, value_of
from cully.shell.roles.launchers import Invocation
from cully.shell.roles.scope import WHOLE, Scope, read_words, valued_options, with_packages
from cully.shell.runners.row import Runner

_INFORMATIVE = names("--help -h -help --version --list --dry-run --init --watch --watchAll")
_NEED_FILES = names(
    "gcc g++ cc c++ clang clang++ rustc swiftc javac kotlinc gofmt gofumpt goimports py_compile"
)
_FOLDER_OPTIONS = {
    "make": "-C --directory -f --file --makefile",
    "just": "-d --working-directory -f --justfile",
    "task": "-d --dir -t --taskfile",
    "mise": "-C --cd",
    "npm": "--prefix -C",
    "pnpm": "-C --dir",
    "composer": "-d --working-dir",
    "go": "-C",
    "swift": "--package-path",
    "cargo": "--manifest-path",
    "vitest": "--root -r --dir --config -c",
    "jest": "--rootDir --config -c",
    **dict.fromkeys(("yarn", "bun", "deno", "turbo"), "--cwd"),
    **dict.fromkeys(("mvn", "mvnw", "mvnd"), "-f --file"),
    **dict.fromkeys(("gradle", "gradlew"), "-p --project-dir -b"),
}
"""Each names the project's folder, or a file in it."""
_FILE_OPTIONS = names("-f --file --makefile --justfile -t --taskfile --manifest-path --config -c -b")
_SILENCING = names("-s --silent -q --quiet --loglevel --reporter")
_TO_A_FILE = names("-o --output --output-file --report-file")
_MENDING = names("--fix --write --apply --autocorrect --update --updateSnapshot --snapshot-update -update -u")
NAME_FILTERS = names("-t -k -g --grep --filter --testNamePattern --testPathPattern --project -run")
_KEEP_GOING = re.compile(r"-k$|-j\d*$|-ws$|--(?:keep-going|jobs|workspaces|no-bail|parallel)$")


@dataclass(frozen=True, slots=True)
class CheckCall:
    label: str
    runner: Runner
    family: Family
    scope: Scope = WHOLE
    part: bool = False
    """Its name, such as `test:unit`, says that it is one part, or does not say that it is all."""
    options: frozenset[str] = frozenset()
    general: bool = False
    """A task such as `ci`: the output tells its family better than its name does."""
    tentative: bool = False
    """A task whose name says nothing. It is a check only if its output shows a runner."""
    task: str = ""
    tasks: Words = ()
    """All that were asked for, as in `make lint test`. Empty for the default task."""
    script: str = ""
    """A script's path."""
    prebuilt: bool = False
    """It runs a program that may be older than its source."""
    parts: int = 0
    """How many projects or packages it runs, if it names each. That many `part` lines are all there is."""
    by_name: bool = False
    """It picks tests by a pattern, which may fit none."""
    also_builds: bool = False
    """Like `mvn package`: without tests, it is still a build."""
    via: tuple[Runner, ...] = ()
    """The package managers that launched it, whose complaints are its own."""
    declared: bool = False
    """It is one of the project's own checks."""
    named: Scope = WHOLE
    """What that check's own words and variables leave out."""

    # The rest is what the project's files say.
    runs: tuple[Reach, ...] = ()
    """The checks that must pass for a task to pass."""
    is_read: bool = False
    """The task runs nothing else."""
    inside: tuple[Runner, ...] = ()
    """Their runners, if the task's exit code and its silence are theirs."""
    formats: Words = ()
    """The formatters that it runs."""
    mends: bool = False
    """It rewrites files."""
    placeholder: bool = False
    """It only prints."""
    idle: bool = False
    """Its settings leave it no file to check."""

    @property
    def delegates(self) -> bool:
        return self.runner.delegates

    @property
    def silent(self) -> bool:
        if self.family in ("lint", "types") and not self.options.isdisjoint(_TO_A_FILE):
            return False
        return self.runner.silent or not self.options.isdisjoint(self.runner.quiet.split())

    @property
    def rewrites(self) -> bool:
        """It mends what it finds."""
        words = set(re.findall("[a-z]+", self.task))
        if self.mends or "fix" in words or (words & {"fmt", "format"} and "check" not in words):
            return True
        mending = _MENDING | names(self.runner.mending)
        return self.runner.name == "pre-commit" or not self.options.isdisjoint(mending)

    @property
    def silenced(self) -> bool:
        """A task runner that was told to keep its own messages back, those of a failure too."""
        return self.delegates and not self.options.isdisjoint(_SILENCING)

    @property
    def always_zero(self) -> bool:
        return not self.options.isdisjoint(self.runner.always_zero.split())

    @property
    def tolerant(self) -> bool:
        return not self.options.isdisjoint(self.runner.tolerant.split())

    @property
    def keeps_going(self) -> bool:
        """Its output may go on well past a failure, and never come back to it."""
        if self.runner.name == "bun" and not self.options.isdisjoint(("--filter", "-F")):
            return True
        if self.runner.name in ("make", "npm", "pnpm", "bun", "yarn"):
            return any(map(_KEEP_GOING.match, self.options))
        return self.runner.name in ("cmake", "cargo test") and not self.options.isdisjoint(
            ("-k", "--no-fail-fast")
        )


def checks_nothing(runner: Runner, arguments: Sequence[str]) -> bool:
    """`--version`, `--collect-only`, a watcher that never ends, and the like."""
    given = options([word for word in arguments if not word.endswith("=false")])
    given.update(operands(arguments, valued_options(runner))[:1])
    return not (given.isdisjoint(_INFORMATIVE) and given.isdisjoint(runner.unless.split()))


def has_nothing_to_do(program: str, scope: Scope, given: Collection[str]) -> bool:
    """For a runner that got no operand: a compiler then has no input, and a lone `-V` asks for a version."""
    return (program in _NEED_FILES and "-" not in given) or scope.filters in (("-V",), ("-VV",))


def named_folder(program: str, arguments: Sequence[str]) -> str | None:
    """The folder that `make -C web` or `mvn -f web/pom.xml` works in."""
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    for option in _FOLDER_OPTIONS.get(program, "").split():
        if path := value_of(own, (option,)):
            is_file = option in _FILE_OPTIONS and (not program.startswith("mvn") or path.endswith(".xml"))
            return posixpath.dirname(path) if is_file else path
    return None


def scope_of(call: Invocation, runner: Runner, words: Sequence[str]) -> tuple[Scope, list[str]]:
    """What the launchers and the options among `words` say, and the operands."""
    folders = [each for each in _FOLDER_OPTIONS.get(call.program, "").split() if each not in _FILE_OPTIONS]
    scope, found = read_words(runner, words, folders)
    return with_packages(scope, call.packages), found


def moved(folder: str, target: str | None) -> str:
    if not target:
        return folder
    return posixpath.normpath(target if target.startswith(("~", MARK)) else posixpath.join(folder, target))
