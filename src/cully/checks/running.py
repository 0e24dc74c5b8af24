"""`cully check`: run commands, and record each result against the content that it saw."""

import contextlib
import errno
import os
import re
import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from cully.agents.reports import ShellCall
from cully.base.errors import CullyError
from cully.checks.failed_tests import failures_in
from cully.checks.observing import Finished, Observed, observe_call
from cully.checks.reading import CallReader, ran_in_full
from cully.checks.tee import Ran, run_copied
from cully.config import settings
from cully.config.checks import ProjectCheck
from cully.config.home import installation_key, open_private
from cully.config.project import load_config
from cully.journal import store
from cully.journal.retention import prune_runs
from cully.shell.model import Reading
from cully.tree.project import Project
from cully.tree.snapshot import Snapshot
from cully.verdict.filing import Filing, as_line, file_runs
from cully.verdict.model import Run
from cully.verdict.outputs import read_content
from cully.verdict.store import folder_of, unrecorded_mark

TIME_LIMIT = 30.0
"""For one reading of the tree. The first of a large one reads all of it."""

_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)

Tell = Callable[[ShellCall], object]
"""Passes a call on to the session that this runs in."""


class Outcome(NamedTuple):
    exit_code: int
    """Negative for a signal."""
    interrupted: bool
    runs: Sequence[Run] = ()
    moved: Sequence[str] = ()


def line_of(argv: Sequence[str]) -> str:
    """In quotes, `NAME=a b` would no longer be an assignment."""
    assigned = list(takewhile(bool, map(_ASSIGNMENT.fullmatch, argv[:-1])))
    values = (f"{found[1]}={shlex.quote(found[2])}" for found in assigned if found)
    return " ".join([*values, shlex.join(argv[len(assigned) :])])


def _run(argv: Sequence[str], folder: Path, environment: dict[str, str]) -> Ran:
    while len(argv) > 1 and (setting := _ASSIGNMENT.fullmatch(argv[0])):
        environment[setting[1]], argv = setting[2], argv[1:]
    if folder != Path.cwd():
        environment["PWD"] = str(folder)
    try:
        with contextlib.chdir(folder):
            try:
                return run_copied(argv, environment)
            except OSError as error:
                if error.errno != errno.ENOEXEC:
                    raise
            return run_copied(["/bin/sh", "-c", '"$@"', "sh", *argv], environment)  # a script with no #! line
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        complaint = os.fsencode(f"cully: {argv[0]}: {'command not found' if missing else error.strerror}\n")
        os.write(2, complaint)
        return Ran(127 if missing else 126, complaint, False)


class Runner:
    """Runs checks one after another in a work tree. No fault of Cully's keeps one from running."""

    def __init__(self, home: Path, project: Project, session: str | None, tell: Tell) -> None:
        self._home, self._root, self._tell = home, project.root, tell
        self._session = session or store.new_session_id()
        self.problem: str | None = None
        """Why nothing could be stored."""
        self.unfiled: list[Filing] = []
        self.content: Snapshot | None = None
        """The latest reading, which is also the one before the next run."""
        try:
            self._key = installation_key(home)
        except (OSError, CullyError) as error:
            self._key, self.problem = os.urandom(32), str(error)
        self._reader = CallReader(
            self._key, project, load_config(project.root), names=settings.JOURNAL_PATHS.enabled()
        )
        self.content = self._read()

    def _read(self) -> Snapshot | None:
        content = read_content(self._home, self._root, TIME_LIMIT, self._key)
        if not isinstance(content, Snapshot):
            return None
        # Where nothing can be stored, the store does not know what the earlier checks made.
        made = self.content.outputs.items() if self.content else ()
        return content.without_outputs([path for path, file in made if content.files.get(path) == file])

    def run(
        self,
        line: str,
        argv: Sequence[str],
        folder: Path,
        *,
        more: Mapping[str, str] = {},
        check: ProjectCheck | None = None,
    ) -> Outcome:
        """`line` is the command as the project writes it, and `argv` and `more` how it runs here."""
        call = ShellCall(id=os.urandom(8).hex(), command=line, cwd=str(folder), pending=True)
        self._tell(call)
        environment, began = {**settings.users_environment(), **more}, time.time()
        ran = _run(argv, folder, environment)
        call.pending, call.output = False, ran.output.decode(errors="replace")
        call.exit_code = ran.exit_code if ran.exit_code >= 0 else 128 - ran.exit_code
        if ran.interrupted:
            call.exit_code, call.output, call.truncated = None, "", True
        seen = self._observe(call, began, environment, check)
        if seen:
            call.output = as_line(seen.filing, self._key)
            self._file(seen)
        if not self.problem:
            self._tell(call)
        return Outcome(
            ran.exit_code, ran.interrupted, seen.filing.runs if seen else (), seen.moved if seen else ()
        )

    def _observe(
        self, call: ShellCall, began: float, environment: dict[str, str], check: ProjectCheck | None
    ) -> Observed | None:
        reader, before = self._reader, self.content

        def read(variables: Mapping[str, str]) -> Reading:
            reader.see_environment(variables)
            return reader.read(call, call.cwd or "", str(self._root), final=bool(check and check.named))

        plain, reading = read({}), read(environment)
        checks = [
            (reader.check(each), each.reach) for each in reading.checks if reader.ran_in(each, self._root)
        ]
        self.content = self._read()
        if not checks:
            return None
        finished = Finished(
            self._root,
            reader.keyed("call", f"/{call.id}"),  # as the generic hook names it
            self._session,
            began,
            checks,
            before,
            failed=reading.result == "failed",
            environment=environment,
            check=check,
            failures=[name for each in reading.checks for name in each.failures],
            failed_tests=failures_in(reading, call.command, call.output),
            in_full=ran_in_full(plain, reading),
        )
        seen = observe_call(self._home, finished, self.content, names=reader.names)
        self.content = seen.content
        return seen

    def _file(self, seen: Observed) -> None:
        try:
            file_runs(self._home, seen.filing, seen.content, names=self._reader.names)
            prune_runs(folder_of(self._home, self._root), time.time())
        except OSError as error:
            self.problem = self.problem or str(error)
            self.unfiled.append(seen.filing)

    def mark_failures_lost(self) -> None:
        """An older pass must not outlive one that could not be stored."""
        if not all(run.passed for filing in self.unfiled for run in filing.runs):
            with contextlib.suppress(OSError):
                mark = open_private(
                    unrecorded_mark(folder_of(self._home, self._root)), os.O_WRONLY | os.O_NOFOLLOW
                )
                os.utime(mark)
                os.close(mark)

    def lines_for_a_recorder(self) -> list[str]:
        """From a sandbox, the output is the only way out."""
        return [as_line(filing, self._key) for filing in self.unfiled]
