"""The verdict on a work tree or a commit, as `cully verify` shows it."""

from pathlib import Path

from cully.base.errors import CullyError
from cully.describe.receipt import Receipt
from cully.journal.event import Family
from cully.session.commit import gather_commit
from cully.session.work_tree import Evidence, gather
from cully.verdict.case import all_runs
from cully.verdict.model import Weakening
from cully.verdict.notes import review_notes
from cully.verdict.store import folder_of
from cully.verdict.weakening import accept

_TIME_LIMIT = 30.0  # the first look at a large tree reads all of it


def _evidence(
    home: Path, root: Path, required: tuple[Family, ...], base: str | None, commit: str | None
) -> Evidence:
    if commit is None:
        return gather(home, root, required=required, base=base, time_limit=_TIME_LIMIT)
    return gather_commit(home, root, commit, required=required, base=base)


def receipt_for(
    home: Path,
    root: Path,
    required: tuple[Family, ...] = (),
    base: str | None = None,
    commit: str | None = None,
) -> Receipt:
    """On a commit if one is named, and otherwise on the work tree."""
    evidence = _evidence(home, root, required, base, commit)
    verdict = evidence.verdict()
    return Receipt(verdict, review_notes(verdict, all_runs(evidence.runs, evidence.sessions)))


def accept_weakening(home: Path, root: Path, commit: str | None) -> tuple[Weakening, ...]:
    """Returns what was accepted."""
    if weakened := _evidence(home, root, (), None, commit).tree.weakened:
        try:
            accept(folder_of(home, root), weakened)
        except OSError as error:
            message = f"Nothing was accepted: the Cully directory cannot be written ({error.strerror})."
            raise CullyError(message, "Run this in your own terminal.", exit_code=2) from None
    return weakened
