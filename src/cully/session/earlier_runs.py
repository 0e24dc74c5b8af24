"""What 0.2.0 recorded of this very content still counts. It had another fingerprint, and no store."""

import contextlib
import dataclasses
from pathlib import Path

from cully.config.cache import keep, kept
from cully.journal import store
from cully.tree.first_fingerprint import DIGITS, first_fingerprint
from cully.tree.snapshot import Snapshot
from cully.verdict.model import Run, SessionFacts, Tree


def _as_today(run: Run, tree: Tree) -> Run:
    """It did not know the project's checks, so it satisfies only one at the root that bears its label."""
    check = run.check
    fitting = [
        known
        for known in tree.checks
        if known.check.family == check.family and not known.check.folder and not check.folder
        if check.command and f" {check.command} " in f" {known.check.command.replace('/', ' ')} "
    ]
    inputs = {fitting[0].key: fitting[0].inputs} if len(fitting) == 1 else {}
    return dataclasses.replace(
        run, content=tree.fingerprint, inputs=inputs, covers=() if check.narrowed else tuple(inputs)
    )


def with_earlier_runs(
    home: Path, content: Snapshot, tree: Tree, sessions: list[SessionFacts], *, first_time: bool
) -> list[SessionFacts]:
    """That fingerprint takes reading every file, so it is made only until there are runs of today's kind."""
    if not any(len(run.content or "") == DIGITS for facts in sessions for run in facts.runs):
        return sessions
    path = store.cache_path(home, content.root, "first")
    now, then = kept(path, 0) or (None, None)
    if now != tree.fingerprint and first_time:
        with contextlib.suppress(OSError):
            now, then = tree.fingerprint, first_fingerprint(content)
            keep(path, (now, then), 0)
    if now != tree.fingerprint:
        return sessions
    return [
        facts._replace(
            runs=tuple(_as_today(run, tree) if run.content == then else run for run in facts.runs),
            left=now if facts.left == then else facts.left,
        )
        for facts in sessions
    ]
