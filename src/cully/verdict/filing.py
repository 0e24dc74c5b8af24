"""What one shell call adds to the store, and how it gets there from a sandbox that cannot write to it."""

import base64
import contextlib
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from cully.base.hashing import keyed_hash
from cully.config.home import locked
from cully.journal.schema import DAMAGE
from cully.tree.clock import file_moment
from cully.tree.snapshot import Snapshot
from cully.verdict.manifests import save_manifest
from cully.verdict.model import Run
from cully.verdict.outputs import Outputs, marks_of
from cully.verdict.proofs import PROOF, Proof, proof_fields, save_proof
from cully.verdict.store import RUN, append_runs, folder_of, run_fields

MARK = "cully-record:"
_NAMES_PRINTED = 400


class Filing(NamedTuple):
    runs: list[Run]
    """Of one worktree. Never none."""
    made: list[str]
    written: dict[str, list[str]]
    """These two are for `Outputs`."""


class Aside(NamedTuple):
    """What was found in a scratch copy. It is no step of a session, and no failure of the work tree's."""

    worktree: str
    runs: list[Run]
    proof: Proof | None = None

    @property
    def time(self) -> float:
        return self.proof.time if self.proof else self.runs[0].time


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


def file_aside(home: Path, aside: Aside) -> None:
    """Raises OSError if it could not be stored."""
    folder = folder_of(home, Path(aside.worktree))
    with locked(folder / "lock"):
        if aside.runs:
            append_runs(folder, aside.runs)
        if aside.proof:
            save_proof(folder, aside.proof)


def _sealed(fields: list[Any], key: bytes, purpose: str) -> str:
    packed = base64.urlsafe_b64encode(
        zlib.compress(json.dumps(fields, separators=(",", ":")).encode())
    ).decode()
    return f"{MARK}{keyed_hash(key, purpose, packed)}{packed}"


def _unsealed(output: str, key: bytes, purpose: str) -> Iterator[Any]:
    """Only those that this installation wrote, and that are whole."""
    for seal, packed in re.findall(rf"{MARK}([0-9a-f]{{16}})([\w=-]+)", output) if MARK in output else ():
        if seal == keyed_hash(key, purpose, packed):
            yield json.loads(zlib.decompress(base64.urlsafe_b64decode(packed)))


def as_line(filing: Filing, key: bytes) -> str:
    """For a recorder to find in the call's output. It holds what the store would, but for the outputs."""
    written = {check: names[:_NAMES_PRINTED] for check, names in filing.written.items()}
    fields = [list(map(run_fields, filing.runs)), written]
    return _sealed(fields, key, "record")


def aside_as_line(aside: Aside, key: bytes) -> str:
    proof = aside.proof and proof_fields(aside.proof)
    return _sealed([aside.worktree, list(map(run_fields, aside.runs)), proof], key, "aside")


def filings_in(output: str, key: bytes) -> Iterator[Filing]:
    for fields in _unsealed(output, key, "record"):
        with contextlib.suppress(*DAMAGE):
            runs, written = fields
            yield Filing(list(map(RUN, runs)), [], written)


def asides_in(output: str, key: bytes) -> Iterator[Aside]:
    for fields in _unsealed(output, key, "aside"):
        with contextlib.suppress(*DAMAGE):
            worktree, runs, proof = fields
            yield Aside(worktree, list(map(RUN, runs)), proof and PROOF(proof))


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
