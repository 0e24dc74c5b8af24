"""Whether two groups of sessions ended verified at different rates, beyond what chance would give."""

import math
from collections.abc import Sequence
from typing import NamedTuple

FEWEST = 10
"""Sessions on each side of a comparison."""
_BEYOND_CHANCE = 1.96  # one time in twenty


class Rate(NamedTuple):
    hits: int
    of: int

    @property
    def share(self) -> float:
        return self.hits / self.of if self.of else 0


def pooled(rates: Sequence[Rate]) -> Rate:
    return Rate(sum(rate.hits for rate in rates), sum(rate.of for rate in rates))


def direction(first: Rate, second: Rate) -> int | None:
    """1 if the second is higher, -1 if lower, 0 if chance explains it, and None if there are too few.

    It is the test of two proportions, with Yates's correction.
    """
    if min(first.of, second.of) < FEWEST:
        return None
    share, weight = pooled((first, second)).share, 1 / first.of + 1 / second.of
    gap = second.share - first.share
    if abs(gap) - weight / 2 <= _BEYOND_CHANCE * math.sqrt(share * (1 - share) * weight):
        return 0
    return 1 if gap > 0 else -1


def middle(weeks: Sequence[Rate]) -> int:
    """Where two or more weeks part most evenly into earlier and later sessions."""
    return min(range(1, len(weeks)), key=lambda at: abs(pooled(weeks[:at]).of - pooled(weeks[at:]).of))
