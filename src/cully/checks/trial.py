"""One run of a check in a scratch copy, and what it showed."""

import os
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from cully.agents.reports import ShellCall
from cully.checks.failed_tests import FailedTests, failures_in
from cully.checks.files import Files, reader_of, table_at
from cully.checks.reading import CallReader, ran_in_full
from cully.checks.scratch.copy import ScratchCopy
from cully.checks.scratch.process import Ended
from cully.config import settings
from cully.config.checks import ProjectCheck
from cully.config.project import ProjectConfig
from cully.shell.model import Reading
from cully.tree.project import Project

_PYTEST_FILE = r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$"
_SCRIPT_FILE = r"\.(?:test|spec)\.[cm]?[jt]sx?$"
_TAKES_FILES = r"(?:jest|vitest(?: run)?|node --test)(?: --[\w-]+=\S+)*"


class Trial(NamedTuple):
    ended: Ended
    reading: Reading
    failures: FailedTests
    reader: CallReader
    narrowed: bool
    """By a variable, or a leftover focus."""

    @property
    def hung(self) -> bool:
        return self.ended.exit_code is None

    @property
    def failed(self) -> bool:
        return bool(self.ended.exit_code) or self.reading.result == "failed"

    @property
    def passed(self) -> bool:
        """Not if it found no test to run, or skipped them all."""
        return self.ended.exit_code == 0 and self.reading.result == "passed"


def _is_pytest(argv: list[str]) -> bool:
    """Itself, and not a task or a container of that name."""
    launchers = r"(?:(?:uv|poetry|pdm|pipenv) run (?:\S+ )*?)?(?:\S*python[\d.]* (?:-\S+ )*-m )?"
    return "pytest" in argv and bool(
        re.fullmatch(launchers, "".join(f"{word} " for word in argv[: argv.index("pytest")]))
    )


def to_the_end(argv: list[str]) -> list[str]:
    """Cargo would stop at the first program of tests that fails, and pytest may be set to stop too."""
    if argv[:2] == ["cargo", "test"] and "--no-fail-fast" not in argv:
        return [*argv[:2], "--no-fail-fast", *argv[2:]]
    return [*argv, "--maxfail=0"] if _is_pytest(argv) and "--" not in argv else argv


def only_tests(argv: list[str], tests: Sequence[str], script: str) -> list[str]:
    """The words that run only these files, where that is sure. A changed helper may bear on any test."""

    def all_are(pattern: str) -> bool:
        return bool(tests) and all(re.search(pattern, path) for path in tests)

    files = [f"./{path}" for path in tests]
    if _is_pytest(argv) and all_are(_PYTEST_FILE):
        start = len(argv) - argv[::-1].index("pytest")
        options = [word for word in argv[start:] if word[0] == "-"]
        places = [os.path.normpath(word) for word in argv[start:] if word[0] != "-"]
        inside = all(any(f"{path}/".startswith(f"{place}/") for place in places) for path in tests)
        if not places or (inside and all(re.fullmatch(r"-[qvxs]+|--.*=.*", word) for word in options)):
            return [*argv[:start], *options, *files]
    elif argv[:2] == ["go", "test"] and argv[-1] == "./..." and all_are(r"_test\.go$"):
        return [*argv[:-1], *sorted({os.path.dirname(path) for path in files})]
    elif all_are(_SCRIPT_FILE):
        if re.fullmatch(rf"(?:npx |pnpm exec )?{_TAKES_FILES}", shlex.join(argv)):
            return [*argv, *files]
        if argv[1:] == ["test"] and argv[0] != "bun" and re.fullmatch(_TAKES_FILES, script):
            return [*argv, *(["--"] if argv[0] == "npm" else []), *files]
    return argv


def try_check(
    copy: ScratchCopy,
    check: ProjectCheck,
    key: bytes,
    config: ProjectConfig,
    limit: float,
    *,
    tests: Sequence[str] = (),
    shown: bool = False,
) -> Trial:
    """`tests` are the files that matter, by their path from the check's folder. Raises Unknown."""
    folder, root = copy.root / check.folder, str(copy.root)
    scripts = table_at(Files(["package.json"], reader_of(folder)).table("", "package.json"), "scripts")

    def adjust(argv: list[str]) -> list[str]:
        return only_tests(to_the_end(argv), tests, str(scripts.get("test")))

    ended = copy.run(check, limit, adjust, shown=shown)
    reader = CallReader(key, Project(copy.root), config, names=settings.JOURNAL_PATHS.enabled())
    code = ended.exit_code if (ended.exit_code or 0) >= 0 else 128 - (ended.exit_code or 0)
    call = ShellCall(command=check.command, cwd=str(folder), exit_code=code, output=ended.output)
    plain = reader.read(call, str(folder), root, final=check.named)
    reader.see_environment(os.environ)
    reading = reader.read(call, str(folder), root, final=check.named) if reader.exported else plain
    narrowed = not ran_in_full(plain, reading)
    return Trial(ended, reading, failures_in(reading, check.command, ended.output), reader, narrowed)
