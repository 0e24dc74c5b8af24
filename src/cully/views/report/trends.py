"""Rates over weeks and agents, and what can be said of them."""

from collections.abc import Callable
from typing import NamedTuple

from cully.agents import registry
from cully.base.text import printable
from cully.insight.sums import Sums
from cully.insight.trend import FEWEST, Rate, direction, middle, pooled
from cully.views.report.model import Review


class Measure(NamedTuple):
    title: str
    sample: str
    rate: Callable[[Sums], Rate]


VERIFIED = Measure(
    "Ended verified", "sessions with changes", lambda sums: Rate(sums.verdicts["verified"], sums.judged)
)
FAILED = Measure("Checks that failed", "checks", lambda sums: Rate(sums.failed, sums.checks))


class Trend(NamedTuple):
    direction: str
    text: str


def agent_title(name: str) -> str:
    return printable(registry.title(name) or "unknown")


def rate_text(rate: Rate) -> str:
    return f"{rate.share:.0%} ({rate.hits:,} of {rate.of:,})" if rate.of else "-"


def trend_of(review: Review) -> Trend:
    weeks = {day: VERIFIED.rate(sums) for day, sums in review.weeks().items() if sums.judged}
    rates = list(weeks.values())
    at = middle(rates) if len(rates) > 1 else 0
    earlier, later = pooled(rates[:at]), pooled(rates[at:])
    if (way := direction(earlier, later)) is None:
        need = f"that takes {FEWEST} sessions with changes in earlier weeks, and {FEWEST} in later ones"
        return Trend("unknown", f"Too little to tell a trend: {need}.")
    name, lead = {
        1: ("better", "Getting better"),
        -1: ("worse", "Getting worse"),
        0: ("unclear", "No clear change"),
    }[way]
    since = f"from {list(weeks)[at]} on"
    return Trend(name, f"{lead}: {rate_text(later)} ended verified {since}, and {rate_text(earlier)} before.")


def agents_compared(review: Review) -> str | None:
    """The two with the most sessions that changed code."""
    rates = [
        (agent_title(name), VERIFIED.rate(sums)) for name, sums in review.agents().items() if sums.judged
    ]
    if len(rates) < 2:
        return None
    busiest = sorted(rates, key=lambda entry: -entry[1].of)[:2]
    (worse, low), (better, high) = sorted(busiest, key=lambda entry: entry[1].share)
    if (way := direction(low, high)) is None:
        return f"Too little to compare agents: that takes {FEWEST} sessions with changes from each."
    figures = f"{better} ended verified in {rate_text(high)}, and {worse} in {rate_text(low)}"
    return f"{figures}. Their tasks may differ." if way else f"No clear difference: {figures}."
