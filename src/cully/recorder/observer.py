"""Pair each shell call that may hold a check with the reading from before it, and with what ran meanwhile.

That reading counts only if the agent was waiting when it was complete. The one after may come late, which
can only cost a pass.
"""

import contextlib
import dataclasses
import math
import os
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from cully.agents.registry import GENERIC
from cully.agents.reports import FileCall, Report, ShellCall, ShellStart
from cully.base.bounded import remember
from cully.capture.listener import Delivery
from cully.capture.pipeline import Pipeline
from cully.checks.failed_tests import failures_in
from cully.checks.observing import Finished
from cully.checks.reading import CallReader
from cully.config.project import load_config
from cully.journal.event import Event
from cully.recorder.background import Background
from cully.recorder.filer import Filer
from cully.recorder.place import Places
from cully.recorder.readings import Readings
from cully.recorder.spec import SessionSpec
from cully.shell.model import Reading
from cully.shell.reader import folders_of_line
from cully.tree.project import find_project
from cully.tree.snapshot import Snapshot
from cully.verdict.observe import Circumstances

_CALLS_KEPT = 16
_STEPS_KEPT = 500
_TICK = 1e-6


@dataclasses.dataclass
class _Begun:
    id: str | None
    command: str
    time: float
    before: dict[Path, Snapshot | None]
    watched: bool
    outlived: bool = False
    """A call with its command has ended since, so it was probably refused."""

    def fits(self, call: ShellCall | ShellStart) -> bool:
        return self.id == call.id if self.id and call.id else self.command == call.command


class _Step(NamedTuple):
    time: float
    call: str | None
    root: Path
    path: str | None


def _words_of(call: ShellCall, reading: Reading) -> tuple[str, str]:
    """The pipelines of the line that hold its checks, and the rest of it."""
    programs = {
        os.path.basename(word) for check in reading.checks if check.reach for word in check.reach.words[:1]
    }
    parts = re.split(r"&&|\|\||[;\n]", call.command)
    own = [part for part in parts if not programs.isdisjoint(map(os.path.basename, part.split()))]
    return " ".join(own), " ".join(part for part in parts if part not in own)


class Observer:
    def __init__(
        self,
        spec: SessionSpec,
        places: Places,
        pipeline: Pipeline,
        background: Background,
        note: Callable[[list[Event]], None],
    ) -> None:
        self._spec, self._root, self._places = spec, Path(spec.root), places
        self._reader, self._tracker = pipeline.maker.reader, pipeline.tracker
        self._readings = Readings(Path(spec.home), places, background)
        self.filer = Filer(spec, places, self._readings, self._reader, background, note)
        self._starts: deque[_Begun] = deque(maxlen=_CALLS_KEPT)
        self._running: dict[str | None, _Begun] = {}
        self._steps: deque[_Step] = deque(maxlen=_STEPS_KEPT)
        self._finished: dict[Path, list[Finished]] = defaultdict(list)
        self._hears_starts = False

    def _readers(self, call: ShellCall | ShellStart) -> dict[Path, CallReader]:
        """Each worktree in which the line may run a check: the session's, or that of any repository."""
        places, readers = self._reader.places, {}
        folder, worktree = places.working_folder(call.cwd)
        for each in folders_of_line(call.command, cwd=folder, root=worktree):
            if place := places.command_folder(each):
                readers[Path(place.worktree)] = self._reader
            elif not places.is_elsewhere(each):
                readers[Path(worktree)] = self._reader
            with contextlib.suppress(OSError, ValueError):
                project = find_project(each) if each.startswith("/") else None
                if project and project.git_dir and project.root not in readers:
                    readers[project.root] = self._reader.for_project(project, load_config(project.root))
        return {
            root: each for root, each in readers.items() if each.may_check(call.command, folder, str(root))
        }

    def see_start(self, start: ShellStart, agent: str, now: float, awaited: Callable[[], bool]) -> None:
        self._hears_starts = agent != GENERIC  # a program may send some starts, and not others
        self._readings.read(roots := self._readers(start))
        for refused in [begun for begun in self._starts if begun.outlived and begun.fits(start)]:
            self._starts.remove(refused)
        if roots and awaited():
            before = {root: self._places.at(root).latest for root in roots}
            moment = max(now, self._tracker.moment + _TICK)
            self._starts.append(_Begun(start.id, start.command, moment, before, watched=True))

    def _begun(
        self, call: ShellCall, event: Event, roots: Iterable[Path], delivery: Delivery | None
    ) -> _Begun:
        if begun := self._running.pop(event.call, None):
            return begun
        if fitting := [begun for begun in self._starts if begun.fits(call)]:
            self._starts.remove(fitting[0])  # the oldest, whose reading came before all of them
            for begun in fitting:
                begun.outlived = True
            return fitting[0]
        self._hears_starts = False
        if self._spec.opening and not self._places.at(self._root).latest:
            self._readings.read([self._root])
        if delivery and delivery.sent < math.inf:  # a program may report its steps together, in their order
            self._readings.stand_in(delivery.awaited, delivery.sent)
        started = event.started or self._tracker.moment
        before = {root: self._places.at(root).before(started) for root in roots}
        return _Begun(call.id, call.command, started, before, watched=False)

    def see(self, report: Report, event: Event, delivery: Delivery | None) -> None:
        """After the event was admitted."""
        root = Path(event.worktree or self._root)
        if isinstance(report, ShellCall):
            self._see_shell(report, event, delivery)
        if event.state == "waiting":  # what has not ended by now was refused
            self._starts.clear()
        if (event.may_write and not event.pending) or event.state == "working":
            self._readings.owe(root, event.time)
        if event.may_write and event.kind != "check" and not event.outside:
            paths = self._edited_paths(report) if event.changed_file and not event.prose else [None]
            self._steps.extend(_Step(self._tracker.moment, event.call, root, path) for path in paths)
            for path in filter(None, paths):
                self._places.at(root).see_edit(path)

    def _edited_paths(self, report: Report) -> list[str | None]:
        """Even where the journal holds no names."""
        if not isinstance(report, FileCall):
            return [None]
        folder = self._reader.places.working_folder(report.cwd)[0]
        places = (self._reader.places.file(path, folder) for path in (report.path, report.to) if path)
        return [place.path for place in places if place]

    def _see_shell(self, call: ShellCall, event: Event, delivery: Delivery | None) -> None:
        if not (readers := self._readers(call)):
            return
        begun = self._begun(call, event, readers, delivery)
        if call.pending:
            remember(self._running, event.call, begun, _CALLS_KEPT)
            return
        meanwhile = [step for step in self._steps if step.time > begun.time and step.call != event.call]
        for root, reader in readers.items():
            reading = reader.read(call, self._reader.places.working_folder(call.cwd)[0], str(root))
            checks = [
                (reader.check(each), each.reach) for each in reading.checks if reader.ran_in(each, root)
            ]
            if not checks:
                continue
            steps = [step for step in meanwhile if root.is_relative_to(step.root)]
            edited = {step.path for step in steps if step.path and step.root == root}
            known = Circumstances(begun.watched, bool(steps), edited, *_words_of(call, reading))
            failed = reading.result == "failed" and len(checks) == len(reading.checks)
            self._finished[root].append(
                Finished(
                    root,
                    event.call,
                    self._spec.session,
                    begun.time,
                    checks,
                    begun.before.get(root),
                    known,
                    failed,
                    failures=[name for each in reading.checks for name in each.failures],
                    failed_tests=failures_in(reading, call.command, call.output, cut=call.truncated),
                )
            )

    def before_reply(self, delivery: Delivery | None = None) -> None:
        """File the checks that have ended. If no hook comes before a call, read the tree for the next one."""
        filed, self._finished = self._finished, defaultdict(list)
        for root, calls in filed.items():
            self.filer.file(root, calls)
        if delivery and filed and delivery.awaited():
            self._readings.hold(lambda: not self._places.filing)
            self._readings.have_read(filed)
        if delivery and not self._hears_starts:
            self._readings.stand_in(delivery.awaited, delivery.sent)
        self._readings.end_hook()
