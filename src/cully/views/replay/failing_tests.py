"""How many tests were failing after each run, for the plot and the summary."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cully.journal.event import Check, Event
from cully.verdict.failures import clears


class FailingCount(NamedTuple):
    step: int
    check: Check
    failing: int | None
    """None if tests failed, and the runner did not say how many."""


def failing_counts(steps: Sequence[Event]) -> Iterator[FailingCount]:
    """A pass that printed no counts is a zero if it clears a failure of tests."""
    standing: dict[str, Check] = {}
    for index, step in enumerate(steps):
        for check in step.checks:
            cleared = (
                [key for key, old in standing.items() if clears(check, old)]
                if check.result == "passed"
                else []
            )
            for key in cleared:
                del standing[key]
            failing = check.tests.failed if check.tests else 0
            failed = check.result == "failed" and check.family == "test" and not check.unstarted
            if failing or failed:
                standing[check.hash] = check
                yield FailingCount(index, check, failing or None)
            elif check.tests or cleared:
                yield FailingCount(index, check, 0)
