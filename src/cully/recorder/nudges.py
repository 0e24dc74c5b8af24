"""The one factual line that `cully run --nudge` tells an agent."""

from collections.abc import Sequence
from typing import NamedTuple

from cully.describe.loops import loop_fact
from cully.insight.loops import Loop
from cully.journal.event import Check, Event
from cully.verdict.model import Verdict


class Nudge(NamedTuple):
    rule: str
    text: str
    actor: str | None


def fails_as_on_the_base(step: Event, verdict: Verdict | None) -> bool:
    """A nudge cannot wait for the verdict on this run, so it goes by the few names that a step has."""
    baseline = verdict.tree.baseline if verdict else None
    old = [run.check for run in baseline.runs if run.failed_tests] if baseline else []

    def is_old(check: Check) -> bool:
        count = check.tests.failed if check.tests else 0
        return bool(check.failures) and any(
            set(check.failures) <= set(then.failures) and count <= (then.tests.failed if then.tests else 0)
            for then in old
        )

    failed = [check for check in step.checks if check.result == "failed"]
    return bool(failed) and all(map(is_old, failed))


def nudge_for(step: Event, stuck: Sequence[Loop]) -> Nudge | None:
    """`stuck` are the loops that this step has shown to be worth an interruption."""
    if stuck:
        return Nudge("loop", f"Cully noticed that {loop_fact(stuck[0])}.", step.actor)
    if step.hidden:
        name = next((check.command for check in step.checks if check.result == "failed"), None) or "a check"
        counts = f" ({step.tests.failed} failed, {step.tests.passed} passed)" if step.tests else ""
        text = f"Cully noticed that {name} failed{counts}, although the command's exit code was 0."
        return Nudge("hidden", text, step.actor)
    return None
