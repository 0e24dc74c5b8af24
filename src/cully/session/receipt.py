"""The verdict on a work tree as `cully verify` shows it."""

from pathlib import Path

from cully.describe.receipt import Receipt
from cully.journal.event import Family
from cully.session.work_tree import gather
from cully.verdict.case import all_runs
from cully.verdict.notes import review_notes

_TIME_LIMIT = 30.0  # the first look at a large tree reads all of it


def receipt_for(
    home: Path, root: Path, required: tuple[Family, ...] = (), base: str | None = None
) -> Receipt:
    evidence = gather(home, root, required=required, base=base, time_limit=_TIME_LIMIT)
    verdict = evidence.verdict()
    return Receipt(verdict, review_notes(verdict, all_runs(evidence.runs, evidence.sessions)))
