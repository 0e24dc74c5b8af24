"""Cully's own share of `cully prove`, with a check that takes no time, beside making a worktree."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from bench.figure import Figure
from bench.projects import settle
from bench.session import medians, processor_time, timed
from tests.support.programs import CULLY
from tests.support.sandbox import Sandbox

FILES = 5000
ALLOWANCE = 500
"""Milliseconds, beyond 1.5 times the worktree."""


def measure(scratch: Path) -> Iterator[Figure]:
    box, numbers = Sandbox(scratch), itertools.count()
    for number in range(FILES):
        box.write(f"pkg{number % 100}/module{number}.py", f"VALUE = {number}\n" * 100)
    box.write("ci", "#!/bin/sh\ngrep -q fixed pkg0/module0.py\n").chmod(0o755)
    box.write(".cully.toml", 'checks = ["./ci"]')
    box.commit()
    box.write("pkg0/module0.py", "fixed = True\n")
    settle()

    def worktree() -> float:
        return timed(["git", "worktree", "add", "--detach", scratch / f"tree{next(numbers)}"], box)()

    prove = timed([CULLY, "prove"], box, TMPDIR=os.fspath(scratch))
    times = medians(prove, worktree, processor_time(prove), processor_time(worktree), rounds=7)
    for what, ours, theirs in (
        (f"`cully prove` in {FILES:,} files", *times[:2]),
        ("The same in processor time", *times[2:]),
    ):
        baseline = f"1.5 times the {theirs:,.0f} ms of `git worktree add`, plus {ALLOWANCE}"
        yield Figure(what, ours, "ms", 1.5 * theirs + ALLOWANCE, baseline, 1)
