"""Share one long conversation: this process reads its rows, and workers read its shell calls."""

import copyreg
import dataclasses
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from cully.agents.history import Thread
from cully.agents.reports import ShellCall
from cully.capture.events import EventMaker
from cully.history.drafts import Drafter
from cully.history.events import Timed
from cully.history.workers import Workers
from cully.journal.event import Event

# A batch is full by its reports or by its text, so that memory stays flat whatever the calls hold.
_REPORTS, _CHARACTERS = 400, 200_000
_BATCHES_AHEAD = 8

_Slots = list[Event | type[ShellCall] | None]
"""A batch's events, with the class itself in the place of each shell call."""

# The usual way names each of an event's fifty fields, and takes several times as long.
_values = operator.attrgetter(*(field.name for field in dataclasses.fields(Event)))
copyreg.pickle(Event, lambda event: (Event, _values(event)))


def _shell_events(drafter: Drafter, thread: Thread, calls: list[tuple[ShellCall, float]]) -> list[Event]:
    maker = drafter.maker(thread)
    return [maker.event(call, time) for call, time in calls]


def _batches(
    maker: EventMaker, reports: Iterable[Timed]
) -> Iterator[tuple[_Slots, list[tuple[ShellCall, float]]]]:
    slots: _Slots = []
    calls: list[tuple[ShellCall, float]] = []
    size = 0
    for time, report in reports:
        if isinstance(report, ShellCall):
            slots.append(ShellCall)
            calls.append((report, time))
            size += len(report.command) + len(report.output)
        else:
            slots.append(maker.event(report, time) if report else None)
        if len(slots) == _REPORTS or size > _CHARACTERS:
            yield slots, calls
            slots, calls, size = [], [], 0
    yield slots, calls


def _filled(slots: _Slots, result: Callable[[], list[Event]]) -> list[Event | None]:
    made = iter(result())
    return [next(made) if isinstance(slot, type) else slot for slot in slots]


def make_events_in_batches(
    workers: Workers[Drafter], thread: Thread, maker: EventMaker, reports: Iterable[Timed]
) -> Iterator[Event | None]:
    """Gives just what `make_events` does."""
    head = thread._replace(files=[thread.main])
    ahead: deque[tuple[_Slots, Callable[[], list[Event]]]] = deque()
    for slots, calls in _batches(maker, reports):
        ahead.append((slots, workers.submit(_shell_events, head, calls) if calls else list))
        if len(ahead) > _BATCHES_AHEAD:
            yield from _filled(*ahead.popleft())
    while ahead:
        yield from _filled(*ahead.popleft())
