"""What one shell call adds to the store, and how it gets there from a sandbox that cannot write to it."""

import base64
import contextlib
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cully.base.hashing import keyed_hash
from cully.config.home import locked
from cully.journal.schema import DAMAGE
from cully.tree.clock import file_moment
from cully.tree.snapshot import Snapshot
from cully.verdict.manifests import save_manifest
from cully.verdict.model import Run
from cully.verdict.outputs import Outputs, marks_of
from cully.verdict.store import RUN, append_runs, folder_of, run_fields

MARK = "cully-record:"
_NAMES_PRINTED = 400


class Filing(NamedTuple):
    runs: list[Run]
    """Of one worktree. Never none."""
    made: list[str]
    written: dict[str, list[str]]
    """These two are for `Outputs`."""


def file_runs(home: Path, filing: Filing, content: Snapshot | None, *, names: bool) -> None:
    """Raises OSError if the runs could not be stored."""
    folder = folder_of(home, Path(filing.runs[0].worktree))
    with locked(folder / "lock"):
        with contextlib.suppress(OSError):
            Outputs(folder).add(filing.made, filing.written)
        append_runs(folder, filing.runs)
        with contextlib.suppress(OSError):
            if content and content.fingerprint == filing.runs[0].content:
                save_manifest(folder, content, names=names)


def as_line(filing: Filing, key: bytes) -> str:
    """For a recorder to find in the call's output. It holds what the store would, but for the outputs."""
    written = {check: names[:_NAMES_PRINTED] for check, names in filing.written.items()}
    fields = [list(map(run_fields, filing.runs)), written]
    packed = base64.urlsafe_b64encode(
        zlib.compress(json.dumps(fields, separators=(",", ":")).encode())
    ).decode()
    return f"{MARK}{keyed_hash(key, 'record', packed)}{packed}"


def filings_in(output: str, key: bytes) -> Iterator[Filing]:
    """Only those that this installation wrote, and that are whole."""
    for seal, packed in re.findall(rf"{MARK}([0-9a-f]{{16}})([\w=-]+)", output) if MARK in output else ():
        with contextlib.suppress(*DAMAGE):
            if seal == keyed_hash(key, "record", packed):
                runs, written = json.loads(zlib.decompress(base64.urlsafe_b64decode(packed)))
                yield Filing(list(map(RUN, runs)), [], written)


def with_outputs_found(filing: Filing, now: Snapshot | None) -> tuple[Filing, Snapshot | None]:
    """For one from a line: the new files without which the tree is the very content that its runs saw."""
    if now is None or now.fingerprint == filing.runs[0].content:
        return filing, now
    since = file_moment(filing.runs[0].time)
    made = [path for path in now.untracked & now.files.keys() if now.files[path].changed >= since]
    content = now.without_outputs(made)
    return filing._replace(
        made=marks_of(now, made) if content.fingerprint == filing.runs[0].content else []
    ), content
