"""A plan tried in the drills: the counts with and without it, and how little they may prove."""

import threading
from collections.abc import Callable, Iterable, Mapping
from math import comb
from typing import TYPE_CHECKING, NamedTuple, Protocol

from cully.base.text import counted
from cully.improve.history import Count

if TYPE_CHECKING:
    from cully.improve.plan import Draft

ROUNDS = 2
"""The fewest with which three drills can tell a difference from chance."""
HEADINGS = ("Runs that passed", "Without", "With")
_CHANCE = 0.05

Outcomes = Mapping[str, bool]
"""One run of one drill: by check name, whether it held."""
Progress = Callable[[str], None]


def tally(runs: Iterable[Outcomes]) -> dict[str, Count]:
    counts: dict[str, Count] = {}
    for run in runs:
        for name, held in run.items():
            passed, total = counts.get(name, Count(0, 0))
            counts[name] = Count(passed + held, total + 1)
    return counts


class Pair(NamedTuple):
    """One drill, run once on each side."""

    without: Outcomes
    with_plan: Outcomes

    @property
    def gain(self) -> int:
        return sum(self.with_plan.values()) - sum(self.without.values())


class Difference(NamedTuple):
    check: str
    without: Count
    with_plan: Count

    @property
    def word(self) -> str:
        step = self.with_plan.passed - self.without.passed
        return "better" if step > 0 else "worse" if step else ""

    @property
    def cells(self) -> tuple[str, str, str]:
        without, with_plan = (f"{count.passed}/{count.runs}" for count in (self.without, self.with_plan))
        return self.check, without, f"{with_plan} {self.word}".strip()


class Trial(NamedTuple):
    pairs: tuple[Pair, ...]
    stopped: str = ""
    """Why it did not get to its end."""

    @property
    def differences(self) -> list[Difference]:
        without, with_plan = tally(p.without for p in self.pairs), tally(p.with_plan for p in self.pairs)
        return [Difference(name, without[name], with_plan[name]) for name in sorted(without)]

    @property
    def gain(self) -> int:
        return sum(pair.gain for pair in self.pairs)

    @property
    def clear_gain(self) -> bool:
        """Anything less is a trade, or unfinished, and is for a person to weigh."""
        return self.gain > 0 and not self.stopped and all(row.word != "worse" for row in self.differences)

    @property
    def chance(self) -> float:
        """A sign test over the pairs. The checks of one run go together, so they are not counted singly."""
        better, worse = sum(p.gain > 0 for p in self.pairs), sum(p.gain < 0 for p in self.pairs)
        as_uneven = sum(comb(better + worse, fewer) for fewer in range(min(better, worse) + 1))
        return min(2 * as_uneven / (1 << better + worse), 1.0)

    @property
    def conclusion(self) -> list[str]:
        """Sentences for the list and the window alike."""
        stopped = [f"The trial stopped early: {self.stopped}"] if self.stopped else []
        if not (rows := self.differences):
            return stopped
        without, total = sum(row.without.passed for row in rows), sum(row.without.runs for row in rows)
        word = "A gain" if self.gain > 0 else "A loss" if self.gain else "No gain"
        counts = f"{word}: {without} of {total} passed without the plan, {without + self.gain} with it."
        if worse := sum(row.word == "worse" for row in rows):
            counts += f" {counted(worse, 'check')} got worse."
        pairs = counted(len(self.pairs), "pair")
        if self.chance > _CHANCE:
            weight = f"So few runs prove nothing ({pairs}): a model varies from run to run."
        else:
            weight = (
                f"Chance alone splits {pairs} of runs so unevenly about 1 time in {1 / self.chance:,.0f}. "
                "That speaks for these drills, not for your own work."
            )
        return [*stopped, counts, weight]


class Trier(Protocol):
    """The drills, which `evals/` supplies."""

    def cost(self, *, trial: bool) -> str:
        """What the user is asked to agree to."""

    def trial(self, draft: "Draft", progress: Progress, cancel: threading.Event | None = None) -> Trial: ...
