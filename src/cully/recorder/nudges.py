"""The one factual line that `cully run --nudge` tells an agent."""

from typing import NamedTuple

from cully.describe.loops import noted_loop_fact
from cully.journal.event import Event


class Nudge(NamedTuple):
    rule: str
    text: str
    actor: str | None


def nudge_for(admitted: list[Event]) -> Nudge | None:
    """`admitted` is a step, and its loop note if it made one."""
    step, last = admitted[0], admitted[-1]
    if last.note == "loop":
        return Nudge("loop", f"Cully noticed that {noted_loop_fact(last)}.", step.actor)
    if step.hidden:
        name = next((check.command for check in step.checks if check.result == "failed"), None) or "a check"
        counts = f" ({step.tests.failed} failed, {step.tests.passed} passed)" if step.tests else ""
        text = f"Cully noticed that {name} failed{counts}, although the command's exit code was 0."
        return Nudge("hidden", text, step.actor)
    return None
