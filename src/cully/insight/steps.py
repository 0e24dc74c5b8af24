"""A journal's steps, each with its final result."""

import dataclasses
from collections.abc import Iterable

from cully.journal.event import Event


def steps_of(events: Iterable[Event]) -> list[Event]:
    """A late result is put into the step that it amends, and the start gains its Git facts."""
    steps: list[Event] = []
    waiting: dict[str | None, int] = {}
    for event in events:
        if event.is_step:
            if event.pending or event.kind == "start":
                waiting[event.call] = len(steps)
            steps.append(event)
        elif event.amends and (index := waiting.pop(event.call, None)) is not None:
            step = steps[index]
            if step.kind == "start":
                steps[index] = dataclasses.replace(
                    step,
                    branch=event.branch or step.branch,
                    head=event.head,
                    changed=event.changed,
                    count=event.count,
                )
            else:
                steps[index] = dataclasses.replace(event, time=step.time, started=step.started, amends=False)
    return steps
