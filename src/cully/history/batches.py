"""Make events of a conversation's reports a batch at a time, with its shell calls read here or elsewhere.

Batches are quicker even in one process, because each stage's code stays in the processor's caches.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from cully.agents.reports import FileCall, Report, ShellCall
from cully.capture.events import EventMaker
from cully.journal.event import Event

Timed = tuple[float, Report | None]
"""None stands for a tool call that another journal holds."""
ShellCalls = dict[int, tuple[ShellCall, float]]
"""By their places in a batch, like the events that are made of them."""
Awaited = Callable[[], dict[int, Event]]
HandOver = Callable[[ShellCalls], Awaited]

# A batch is full by its reports or by its text, so that memory stays flat whatever the calls hold.
_REPORTS, _CHARACTERS = 400, 300_000
_BATCHES_AHEAD = 8


def shell_events(maker: EventMaker, calls: ShellCalls) -> dict[int, Event]:
    alike_together = sorted(calls, key=lambda place: calls[place][0].command)
    return {place: maker.event(*calls[place]) for place in alike_together}


def _batches(reports: Iterable[Timed]) -> Iterator[tuple[list[Timed], ShellCalls]]:
    """Each batch without its shell calls, and those."""
    batch: list[Timed] = []
    calls: ShellCalls = {}
    size = 0
    for time, report in reports:
        if isinstance(report, ShellCall):
            calls[len(batch)] = report, time
            size += len(report.command) + len(report.output)
            report = None
        elif isinstance(report, FileCall) and report.change:
            size += sum(map(len, report.change))
        batch.append((time, report))
        if len(batch) == _REPORTS or size > _CHARACTERS:
            yield batch, calls
            batch, calls, size = [], {}, 0
    yield batch, calls


def _filled(events: list[Event | None], awaited: Awaited) -> list[Event | None]:
    for place, event in awaited().items():
        events[place] = event
    return events


def make_events(
    maker: EventMaker, reports: Iterable[Timed], hand_over: HandOver | None = None
) -> Iterator[Event | None]:
    """One for each report, in their order."""
    ahead: deque[tuple[list[Event | None], Awaited]] = deque()
    for batch, calls in _batches(reports):
        events = [maker.event(report, time) if report else None for time, report in batch]
        awaited = hand_over(calls) if hand_over and calls else partial(shell_events, maker, calls)
        ahead.append((events, awaited))
        if not hand_over or len(ahead) > _BATCHES_AHEAD:
            yield from _filled(*ahead.popleft())
    while ahead:
        yield from _filled(*ahead.popleft())
