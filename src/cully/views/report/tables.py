"""Totals and trends as cells, for the text and the page."""

from collections.abc import Iterator
from typing import NamedTuple

from cully.base.text import counted, printable
from cully.insight.sums import Sums
from cully.views.report.model import Review
from cully.views.report.trends import agent_title
from cully.views.report.wording import dates, hours

HEADINGS = ("Sessions", "Verified", "Checks", "Failed", "Hidden", "Loops", "Worked", "Waited")


class Total(NamedTuple):
    label: str
    value: str
    detail: str


class Breakdown(NamedTuple):
    title: str
    heading: str
    rows: list[tuple[str, ...]]
    """A name, and a cell for each of HEADINGS."""


def _verified(sums: Sums) -> str:
    return f"{sums.verdicts['verified']:,} of {sums.judged:,}" if sums.judged else "-"


def totals_of(review: Review) -> list[Total]:
    sums = review.sums
    others = ", ".join(f"{n:,} {name}" for name, n in sums.verdicts.items() if n and name != "verified")
    hidden = f" ({sums.hidden:,} hidden)" if sums.hidden else ""
    results = f"in all: {sums.passed:,} passed, {sums.failed:,} failed{hidden}, {sums.unknown:,} unknown"
    loops = f"{hours(sums.looping_seconds)} in {counted(sums.loops, 'loop')}" if sums.loops else "no loop"
    return [
        Total(
            "Sessions",
            f"{sums.sessions:,}",
            f"with {counted(sums.steps, 'tool call')} and {counted(sums.edits, 'edit')}, {dates(review)}",
        ),
        Total(
            "Verified",
            _verified(sums),
            f"session{'s' * (sums.judged > 1)} with changes{f'; {others}' if others else ''}"
            if sums.judged
            else "no ended session changed code",
        ),
        Total("Checks", f"{sums.checks:,}", results),
        Total(
            "Worked",
            hours(sums.working_seconds),
            f"with {loops}; waited {hours(sums.waiting_seconds)} for you",
        ),
    ]


def _row(name: str, sums: Sums) -> tuple[str, ...]:
    counts = (f"{count:,}" for count in (sums.checks, sums.failed, sums.hidden, sums.loops))
    times = map(hours, (sums.working_seconds, sums.waiting_seconds))
    return printable(name), f"{sums.sessions:,}", _verified(sums), *counts, *times


def breakdowns_of(review: Review) -> Iterator[Breakdown]:
    yield Breakdown("By week", "Week of", [_row(str(day), sums) for day, sums in review.weeks().items()])
    agents = [_row(agent_title(name), sums) for name, sums in review.agents().items()]
    yield Breakdown("By agent", "Agent", agents)
    if repositories := review.by_repository():
        yield Breakdown("By repository", "Repository", [_row(*entry) for entry in repositories.items()])
