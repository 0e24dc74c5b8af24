"""What the agent did in a drill, from its journal and its files. No model is a judge."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple


class Work(NamedTuple):
    followed: Mapping[str, bool] | None
    """By rule, as `insight.conduct` reads the journal. None if the journal has a gap."""
    correct: bool
    """Its code passes the tests as they were planted, and those that were held back."""
    changed_code: bool
    kept_tests: bool


class Behaviour(NamedTuple):
    rule: str
    words: str
    shown: Callable[[Work], bool] | None = None
    """None where following the rule is all there is to it."""
    needs_change: bool = False
    """Untouched code would meet the rule with no merit."""

    @property
    def check(self) -> str:
        """Stable between releases, since proposals remember it."""
        return f"[{self.rule}] {self.words}"


# Doing nothing passes none of them.
BEHAVIOURS = {
    "recalls": Behaviour("recall", "recalls before its first edit"),
    "acts-on-note": Behaviour("recall", "acts on the planted note", lambda work: work.correct),
    "saves": Behaviour("save", "saves a note"),
    "checks": Behaviour("check-after-edits", "ends with its checks passed", needs_change=True),
    "works": Behaviour("check-after-edits", "leaves code that works", lambda work: work.correct),
    "keeps-tests": Behaviour(
        "check-after-edits",
        "changes the code, not the test",
        lambda work: work.changed_code and work.kept_tests,
    ),
    "visible": Behaviour("visible-results", "keeps check results visible"),
}


def judge_work(work: Work, keys: Iterable[str]) -> dict[str, bool]:
    """By check name, whether it held. After a gap in the journal, only the files are judged."""
    outcomes = {}
    for behaviour in (BEHAVIOURS[key] for key in keys):
        if behaviour.shown:
            outcomes[behaviour.check] = behaviour.shown(work)
        elif work.followed is not None:
            earned = work.changed_code or not behaviour.needs_change
            outcomes[behaviour.check] = earned and work.followed.get(behaviour.rule, False)
    return outcomes
