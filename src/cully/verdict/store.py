"""The runs of a repository, which its worktrees share. docs/reference/formats.md specifies the file."""

import contextlib
import json
import os
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from cully.base.hashing import short_hash
from cully.config.home import open_private, write_atomic
from cully.journal.format import CHECK, COUNT, TIME, check_fields, lister_of_set_fields
from cully.journal.lines import encode_line
from cully.journal.retention import KEPT_SECONDS
from cully.journal.schema import ListOf, Record, TableOf, one_of
from cully.journal.store import last_written, runs_folder
from cully.tree.project import find_project
from cully.verdict.model import FailedTest, Hindrance, How, Loss, Run, Void, Watch, Weakening

RUNS_KEPT = 1000
FILE_NAME = "runs.jsonl"
_HEADER = b'{"cully_runs":1}\n'

_FAILED_TEST = Record(
    FailedTest,
    **dict.fromkeys(("path", "name", "body", "shape"), str),
    **dict.fromkeys(("skips", "namesakes", "lookalikes"), COUNT),
)
RUN = Record(
    Run,
    **dict.fromkeys(("session", "call", "worktree", "content", "prose", "culprit"), str),
    **dict.fromkeys(("moved", "found", "failed_tests", "covers", "mends"), ListOf(str, tuple)),
    **dict.fromkeys(("pending", "all_named", "scratch", "formatter"), bool),
    check=CHECK,
    time=TIME,
    filed=TIME,
    watch=Record(Watch, mark=str, branch=str, head=str, tests=ListOf(_FAILED_TEST, tuple)),
    weakened=ListOf(Record(Weakening, failure=str, how=one_of(How), path=str, check=str), tuple),
    void=one_of(Void),
    hindrance=one_of(Hindrance),
    inputs=TableOf(str),
    left_out=TableOf(lambda bits: f"{int(bits, 16):x}"),
)
_set_fields = lister_of_set_fields(Run)


class Stored(NamedTuple):
    runs: list[Run]
    loss: Loss | None = None
    """The latest line that cannot be read, which may have been a failure."""


def folder_of(home: Path, root: Path) -> Path:
    return runs_folder(home, find_project(root).repository or root)


def run_fields(run: Run) -> dict[str, Any]:
    fields = _set_fields(run) | {"check": check_fields(run.check)}
    fields |= {"watch": asdict(run.watch)} if run.watch else {}
    fields |= {"weakened": list(map(asdict, run.weakened))} if run.weakened else {}
    return {name: value for name, value in fields.items() if value not in ({}, "")}


def _parse(line: bytes) -> Run | None:
    try:
        return RUN.read(json.loads(line))
    except (ValueError, RecursionError):
        return None


def unrecorded_mark(folder: Path) -> Path:
    """An empty file, for when the Cully directory cannot be written. Its time is that of a lost failure."""
    return Path(f"/tmp/cully-lost-{short_hash(bytes(folder))}")


def read_runs(folder: Path) -> Stored:
    runs, loss = _read_runs(folder)
    with contextlib.suppress(OSError):
        if (mark := os.lstat(unrecorded_mark(folder))).st_uid == os.geteuid() and runs:
            loss = max(filter(None, (loss, Loss(mark.st_mtime + 0.02, "unwritable"))))
    return Stored(runs, loss)


def _read_runs(folder: Path) -> Stored:
    """The oldest first. Their order in the file is surer than their times, so a clock that was set back
    puts no earlier run after a later one."""
    path = folder / FILE_NAME
    try:
        lines = path.read_bytes().splitlines(keepends=True)
    except (FileNotFoundError, NotADirectoryError):
        return Stored([])
    except OSError:
        return Stored([], Loss(time.time(), "unopened"))
    if lines[:1] != [_HEADER]:
        return Stored([], Loss(last_written(path), "unopened"))
    runs: list[Run] = []
    loss, now = None, time.time()
    limit, earlier = min(now, last_written(path) + 1), min(now, last_written(path))
    for line in reversed(lines[1:]):
        if (run := _parse(line)) is None:
            loss = loss or Loss(earlier, "damaged")
            continue
        if run.filed > limit:
            run.time, run.filed = run.time - (run.filed - earlier), earlier
        limit, earlier = run.filed, run.time - 0.0005
        if run.filed > now - KEPT_SECONDS:
            runs.append(run)
    return Stored(runs[::-1], loss)


def runs_with(folder: Path, *fields: str) -> list[Run]:
    """Only those that have one of these fields, which spares parsing the rest."""
    marks, lines = [b'"%s":' % field.encode() for field in fields], []
    with contextlib.suppress(OSError):
        lines = (folder / FILE_NAME).read_bytes().splitlines()
    runs = (_parse(line) for line in lines if any(mark in line for mark in marks))
    return [run for run in runs if run and run.filed > time.time() - KEPT_SECONDS]


def append_runs(folder: Path, runs: Sequence[Run]) -> None:
    """Under the store's lock. Raises OSError."""
    path = folder / FILE_NAME
    with open(open_private(path, os.O_RDWR | os.O_APPEND), "r+b", buffering=0) as file:
        stored = file.read() or b""
        for run in runs:
            run.filed = round(time.time(), 6)
            run.time = min(run.time, run.filed)
        added = b"".join(encode_line(run_fields(run)) for run in runs)
        lines = stored.splitlines()[1:] if stored.startswith(_HEADER) else None
        if lines is not None and len(lines) < RUNS_KEPT * 3 // 2:
            added = added if stored.endswith(b"\n") else b"\n" + added
            if file.write(added) != len(added):  # the half line reads as a loss
                raise OSError(f"{path}: the disk is full")
        elif stored.startswith(b'{"cully_runs":') and lines is None and stored.count(b"\n"):
            raise OSError(f"{path} was written by a later release of Cully")
        else:
            write_atomic(
                path, _HEADER + b"".join(line + b"\n" for line in (lines or [])[-RUNS_KEPT:]) + added
            )


def can_record(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    return all(os.access(path, os.W_OK) for path in (nearest, folder / FILE_NAME) if os.path.lexists(path))
