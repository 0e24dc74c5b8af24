"""The one factual line that `cully run --nudge` tells an agent."""

from collections.abc import Sequence
from typing import NamedTuple

from cully.describe.loops import loop_fact
from cully.insight.loops import Loop
from cully.journal.event import Event


class Nudge(NamedTuple):
    rule: str
    text: str
    actor: str | None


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
