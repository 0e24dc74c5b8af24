"""What a runner's arguments say about its run."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from cully.journal.event import Family
from cully.shell.parse.words import names, operands, options, value_of
from cully.shell.runners.row import Runner

_INFORMATIVE = names("--help -h -help --version --list --dry-run --init --watch --watchAll")
_VALUED = names(
    "--config --format --reporter --timeout --color --output --output-format --project --exclude --jobs "
    "--log-level --coverage-reporters --maxWorkers"
)
_WHOLE = re.compile(r"(?:\./)?(?:\.|\.\.\.|//\.\.\.|tests?|specs?|[^/]+\.slnx?|tsconfig\.json|)/?")
_SOURCES = re.compile(r"(?:\./)?(?:src|lib|app)/?")
"""Everything for a linter, but tests may be kept elsewhere."""
_SHARDING = names("--shard --shard-id --splits --partition --testmon")
_FOLDER_OPTIONS = {
    "make": "-C --directory -f --file --makefile",
    "just": "-d --working-directory -f --justfile",
    "task": "-d --dir -t --taskfile",
    "mise": "-C --cd",
    "npm": "--prefix -C",
    "pnpm": "-C --dir",
    "composer": "-d --working-dir",
    "go": "-C",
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
_ELSEWHERE = names(
    "-C -f -d -r -w -F -ws "
    "--dir --directory --prefix --cwd --cd --filter --recursive --workspace --workspaces"
)
_TO_A_FILE = names("-o --output --output-file --report-file")
_MENDING = names("--fix --write --apply --autocorrect --update --updateSnapshot --snapshot-update -update -u")
NAME_FILTERS = names("-t -k -g --grep --filter --testNamePattern --testPathPattern --project -run")
_KEEP_GOING = re.compile(r"-k$|-j\d*$|-ws$|--(?:keep-going|jobs|workspaces|no-bail|parallel)$")


@dataclass(frozen=True, slots=True)
class CheckCall:
    label: str
    runner: Runner
    family: Family
    narrowed: bool = False
    options: frozenset[str] = frozenset()
    general: bool = False
    """A task such as `ci`: the output tells its family better than its name does."""
    tentative: bool = False
    """A task whose name says nothing. It is a check only if its output shows a runner."""
    task: str = ""
    parts: int = 0
    """How many projects or packages it runs, if it names each. That many `part` lines are all there is."""
    by_name: bool = False
    """It picks tests by a pattern, which may fit none."""
    also_builds: bool = False
    """Like `mvn package`: without tests, it is still a build."""
    inside: tuple[Runner, ...] = ()
    """What the project's files say that a task runs."""
    via: tuple[Runner, ...] = ()
    """The package managers that launched it, whose complaints are its own."""
    declared: bool = False
    """It is one of the project's own checks."""
    mends: bool = False
    """They say that it rewrites files."""
    placeholder: bool = False
    """They say that it only prints."""

    @property
    def delegates(self) -> bool:
        return self.runner.delegates

    @property
    def silent(self) -> bool:
        if self.family in ("lint", "types") and not self.options.isdisjoint(_TO_A_FILE):
            return False
        return self.runner.silent or not self.options.isdisjoint(self.runner.quiet.split())

    @property
    def elsewhere(self) -> bool:
        """The task is another folder's or file's, or that of several packages."""
        return not self.options.isdisjoint(_ELSEWHERE)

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


@cache
def valued_options(runner: Runner) -> frozenset[str]:
    switches = names(
        "--lib --doc --lf --last-failed --sw -short --ignored --failed --stale --changed --staged -o"
    )
    return _VALUED | names(runner.valued) | (names(runner.narrowing) - switches - {"--affected"})


def checks_nothing(runner: Runner, arguments: Sequence[str]) -> bool:
    """`--version`, `--collect-only`, a watcher that never ends, and the like."""
    given = options([word for word in arguments if not word.endswith("=false")])
    given.update(operands(arguments, valued_options(runner))[:1])
    return not (given.isdisjoint(_INFORMATIVE) and given.isdisjoint(runner.unless.split()))


def named_folder(program: str, arguments: Sequence[str]) -> str | None:
    """The folder that `make -C web` or `mvn -f web/pom.xml` works in."""
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    for option in _FOLDER_OPTIONS.get(program, "").split():
        if path := value_of(own, (option,)):
            is_file = option in _FILE_OPTIONS and (not program.startswith("mvn") or path.endswith(".xml"))
            return posixpath.dirname(path) if is_file else path
    return None


def is_narrowed(runner: Runner, arguments: Sequence[str], targets: Sequence[str]) -> bool:
    given = options(arguments)
    given |= {option.partition(":")[0] for option in given}
    if not given.isdisjoint(names(runner.narrowing) | _SHARDING):
        return True
    if runner.name == "go test" and not any(target.endswith("...") for target in targets):
        return True  # `.` is one package
    if runner.name == "unittest":
        targets = [*targets, value_of(arguments, ("-s", "--start-directory")) or "."]
    return not all(
        target in names(runner.verbs)
        or target.isdigit()
        or _WHOLE.fullmatch(target)
        or (runner.family != "test" and _SOURCES.fullmatch(target))
        for target in targets
    )
