"""What a benchmark reports. Each module in `bench.MODULES` has `measure(scratch) -> Iterable[Figure]`."""

from typing import Literal, NamedTuple


class Figure(NamedTuple):
    what: str
    value: float
    unit: str
    baseline: float | None
    baseline_name: str
    target: float | None
    """The bound on `value / baseline`, or on `value` itself where `absolute` is set."""
    direction: Literal["at most", "at least"] = "at most"
    absolute: bool = False

    @property
    def ratio(self) -> float | None:
        return self.value / self.baseline if self.baseline else None

    @property
    def met(self) -> bool:
        judged = self.value if self.absolute else self.ratio
        if self.target is None:
            return True
        if judged is None:
            return False
        return judged <= self.target if self.direction == "at most" else judged >= self.target
