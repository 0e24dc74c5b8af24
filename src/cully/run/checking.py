"""`cully check`: run one command, and record its result against the content that it saw."""

import contextlib
import errno
import json
import os
import re
import shlex
import time
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from cully.agents.registry import GENERIC
from cully.agents.reports import ShellCall
from cully.base.errors import CullyError
from cully.capture import hook_client
from cully.capture.pipeline import Pipeline
from cully.config import settings
from cully.config.home import cully_home, installation_key, private_folder, write_atomic
from cully.journal import live, store
from cully.journal.event import TREE_MOVED, Event
from cully.journal.format import encode
from cully.journal.lines import HEADER
from cully.journal.retention import prune_checks
from cully.recorder.looks import Unmatched, check_records, runs_in_subfolders, tree_record, unmatched
from cully.session.checkpoints import OpenJournal
from cully.tree.listing import Incomparable
from cully.tree.project import Project, find_project
from cully.tree.snapshot import Snapshot, take_snapshot
from cully.views.terminal.tee import Ran, run_copied

AGENT = "check"
_TIME_LIMIT = 30.0
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_NO_CHECK = (
    "nothing was recorded, because Cully does not know this command as a check. "
    'Name it in .cully.toml: checks = ["..."]'
)


def _run(argv: Sequence[str], folder: Path) -> Ran:
    environment = settings.users_environment()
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


def _recording_session(home: Path, project: Project) -> bool:
    """Whether this runs inside a session of this project, whose agent Cully can hear."""
    session = live.find_running(home, os.environ.get(settings.SESSION_VARIABLE, ""))
    file = session and store.describe(session.journal)
    if not session or not file:
        return False
    theirs = find_project(session.root)
    same = theirs.repository == project.repository if project.repository else theirs.root == project.root
    return same and not OpenJournal(home, file).tracked()[0].silenced


def _tell_session(call: ShellCall) -> bool:
    payload = {
        "tool": "shell",
        "id": call.id,
        "command": call.command,
        "cwd": call.cwd,
        "pending": call.pending,
    }
    ending = {
        "exit_code": call.exit_code,
        "output": None if call.truncated else call.output,
        "seconds": call.seconds,
    }
    return hook_client.send(GENERIC, json.dumps(payload if call.pending else payload | ending).encode())


class _Recording:
    def __init__(self, project: Project, call: ShellCall) -> None:
        self._home, self._project = cully_home(), project
        self._key = installation_key(self._home)
        self._pipeline = Pipeline(project, AGENT, self._key)
        self._before = self._look()
        self._in_session = _recording_session(self._home, project) and _tell_session(call)

    def _look(self) -> Snapshot | Incomparable:
        config = self._pipeline.maker.config
        return take_snapshot(self._project.root, self._home, self._key, config, _TIME_LIMIT)

    def finish(self, call: ShellCall) -> str | None:
        """Returns what the user should know, if the run will not count."""
        told = self._in_session and _tell_session(call)
        (event, *_), after = self._pipeline.take(call, time.time()), self._look()
        if event.kind != "check":
            return None if call.exit_code in (126, 127) else _NO_CHECK
        before = self._before if isinstance(self._before, Snapshot) else None
        maker, check = self._pipeline.maker, unmatched(event, before, fresh=True)
        if isinstance(after, Incomparable):
            records = [tree_record(after, maker.config)]
        else:
            records = check_records(
                [check],
                after,
                maker.config,
                runs_in_subfolders(self._home, self._project.root, [check]),
                maker.keyed,
            )
        if not told:
            self._store(event, records)
        if event.result == "passed" and records[0].tree == TREE_MOVED and isinstance(after, Snapshot):
            return _moved_remark(check, after)
        return None

    def _store(self, event: Event, records: list[Event]) -> None:
        root, began, now = self._project.root, event.started or event.time, round(time.time(), 3)
        for record in records:
            record.time = now
        start = Event(began, "start", AGENT, project=str(root), nameless=not self._pipeline.names)
        events = [start, event, *records, Event(now, "end", AGENT)]
        name = store.session_file(self._home, root, store.new_session_id(), began).path.name
        folder = private_folder(store.checks_folder(self._home, root))
        write_atomic(folder / name, HEADER + b"".join(map(encode, events)))
        prune_checks(self._home, root, now)


def _moved_remark(check: Unmatched, after: Snapshot) -> str:
    changed = check.changed_files(after)
    names = ", ".join(changed[:3]) + (" and more" if len(changed) > 3 else "")
    return f"this pass does not count, because {names or 'files'} changed while it ran. Run it again."


def _line(argv: Sequence[str]) -> str:
    """In quotes, `NAME=a b` would no longer be an assignment."""
    assigned = list(takewhile(bool, map(_ASSIGNMENT.fullmatch, argv[:-1])))
    return " ".join(
        [
            *(f"{found[1]}={shlex.quote(found[2])}" for found in assigned if found),
            shlex.join(argv[len(assigned) :]),
        ]
    )


def run_check(argv: Sequence[str], project: Project, folder: Path) -> tuple[int, str | None]:
    """Its exit code, negative for a signal, and a remark for the user if the run will not count."""
    call = ShellCall(id=os.urandom(8).hex(), command=_line(argv), cwd=str(folder), pending=True)
    recording, remark = None, None
    try:
        recording = _Recording(project, call)
    except (OSError, CullyError) as error:  # no fault of Cully's may keep the check from running
        remark = f"nothing was recorded: {error}"
    began = time.time()
    ran = _run(argv, folder)
    call.pending, call.time, call.output = False, time.time(), ran.output.decode(errors="replace")
    call.seconds, call.exit_code = (
        call.time - began,
        ran.exit_code if ran.exit_code >= 0 else 128 - ran.exit_code,
    )
    if ran.interrupted:
        call.exit_code, call.output, call.truncated = None, "", True
    try:
        remark = recording.finish(call) if recording else remark
    except OSError as error:
        remark = f"nothing was recorded: {error}"
    return ran.exit_code, remark
