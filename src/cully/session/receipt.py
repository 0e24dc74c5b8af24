"""The verdict on a work tree or a commit, as `cully verify` shows it."""

from pathlib import Path

from cully.describe.receipt import Receipt
from cully.journal.event import Family
from cully.session.commit import gather_commit
from cully.session.work_tree import gather
from cully.verdict.case import all_runs
from cully.verdict.notes import review_notes

_TIME_LIMIT = 30.0  # the first look at a large tree reads all of it


def receipt_for(
    home: Path,
    root: Path,
    required: tuple[Family, ...] = (),
    base: str | None = None,
    commit: str | None = None,
) -> Receipt:
    """On a commit if one is named, and otherwise on the work tree."""
    if commit is None:
        evidence = gather(home, root, required=required, base=base, time_limit=_TIME_LIMIT)
    else:
        evidence = gather_commit(home, root, commit, required=required, base=base)
    verdict = evidence.verdict()
    return Receipt(verdict, review_notes(verdict, all_runs(evidence.runs, evidence.sessions)))
