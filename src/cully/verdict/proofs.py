"""What `cully prove` found, kept by content. docs/reference/formats.md specifies the file."""

import contextlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from cully.config.home import write_private
from cully.journal.format import COUNT, TIME
from cully.journal.schema import Record, TableOf, one_of

Result = Literal["proven", "unproven", "unknown"]
How = Literal["failed", "unloaded", "hung", "no-source"]


@dataclass(frozen=True)
class Finding:
    """What the tests did when some source was put back."""

    result: Result
    how: How | None = None
    tests: int = 0
    """How many failed, where that is known."""
    why: str = ""
    """For `unknown`. It may quote a command or Git, so it is never stored."""


@dataclass(frozen=True)
class Proof:
    content: str
    base: str
    time: float
    whole: Finding
    files: dict[str, Finding] = field(default_factory=dict)


_FINDING = Record(Finding, result=one_of(Result), how=one_of(How), tests=COUNT, why=str)
PROOF = Record(Proof, content=str, base=str, time=TIME, whole=_FINDING, files=TableOf(_FINDING))


def proof_fields(proof: Proof) -> dict[str, Any]:
    return asdict(proof, dict_factory=lambda pairs: {k: v for k, v in pairs if v and k != "why"})


def save_proof(folder: Path, proof: Proof) -> None:
    """Raises OSError."""
    stored = {"version": 1, **proof_fields(proof)}
    write_private(folder / f"{proof.content}.proof", json.dumps(stored).encode(), durable=False)


def read_proof(folder: Path, content: str | None) -> Proof | None:
    with contextlib.suppress(OSError, ValueError, RecursionError):
        return PROOF.read(json.loads((folder / f"{content}.proof").read_bytes()))
    return None
