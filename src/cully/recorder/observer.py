"""Read the tree before and after each shell call that may hold a check, and file its runs.

The reading before counts only if the agent was waiting when it was complete. The one after may come late,
which can only cost a pass.
"""

import contextlib
import functools
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from cully.agents.registry import GENERIC
from cully.agents.reports import FileCall, Report, ShellCall, ShellStart
from cully.base.bounded import remember
from cully.capture.pipeline import Pipeline
from cully.checks.observing import Finished, Observed, observe_call
from cully.checks.reading import CallReader
from cully.config.project import load_config
from cully.journal import store
from cully.journal.event import TREE_MOVED, Event
from cully.recorder.background import Background
from cully.recorder.place import Place, Places, tree_record
from cully.recorder.spec import SessionSpec
from cully.shell.model import Reading
from cully.shell.reader import folders_of_line
from cully.tree.listing import Incomparable
from cully.tree.project import find_project
from cully.tree.snapshot import Snapshot
from cully.verdict.filing import Filing, file_runs
from cully.verdict.observe import Circumstances
from cully.verdict.outputs import read_content

HOLD_SECONDS = 1.5
"""For one hook, or for several in a row. Codex waits three for each."""
_CALLS_KEPT = 16
_STEPS_KEPT = 500
_TICK = 1e-6

Awaited = Callable[[], bool]


class _Begun(NamedTuple):
    name: tuple[str | None, str]
    """The call's id and its command."""
    time: float
    before: dict[Path, Snapshot | None]
    watched: bool


class _Step(NamedTuple):
    time: float
    call: str | None
    root: Path
    path: str | None


def _before_checks(call: ShellCall, reading: Reading) -> str:
    """The line, without the words of its checks."""
    words = [word for check in reading.checks for word in (check.reach.words[1:] if check.reach else ())]
    return functools.reduce(lambda line, word: line.replace(f" {word}", " ", 1), words, call.command)


class Observer:
    def __init__(
        self,
        spec: SessionSpec,
        places: Places,
        pipeline: Pipeline,
        background: Background,
        note: Callable[[list[Event]], None],
    ) -> None:
        self._spec, self._places, self._background, self._note = spec, places, background, note
        self._home, self._root, self._reader = Path(spec.home), Path(spec.root), pipeline.maker.reader
        self._tracker = pipeline.tracker
        self._starts: deque[_Begun] = deque(maxlen=_CALLS_KEPT)
        self._running: dict[str | None, _Begun] = {}
        self._steps: deque[_Step] = deque(maxlen=_STEPS_KEPT)
        self._finished: dict[Path, list[Finished]] = defaultdict(list)
        self._owed: dict[Path, float] = {}
        """Where a step may have written since the last stand-in, and when."""
        self._read_for_this_hook: set[Path] = set()
        self._hears_starts = False
        self._held_from = self._held_until = 0.0

    def _readers(self, command: str, cwd: str | None) -> dict[Path, CallReader]:
        """Each worktree in which the line may run a check: the session's, or that of any repository."""
        folder, worktree = self._reader.places.working_folder(cwd)
        readers = {}
        for each in folders_of_line(command, cwd=folder, root=worktree):
            if place := self._reader.places.command_folder(each):
                readers[Path(place.worktree)] = self._reader
            elif not self._reader.places.is_elsewhere(each):
                readers[Path(worktree)] = self._reader
            with contextlib.suppress(OSError, ValueError):
                project = find_project(each) if each.startswith("/") else None
                if project and project.git_dir and project.root not in readers:
                    readers[project.root] = self._reader.for_project(project, load_config(project.root))
        return readers

    def _hold(self, done: Callable[[], object]) -> None:
        now = time.monotonic()
        if now > self._held_until + 0.05:
            self._held_from = now
        while not done() and (left := self._held_from + HOLD_SECONDS - time.monotonic()) > 0:
            self._background.wait(left)
        self._held_until = time.monotonic()

    def _read(self, roots: Iterable[Path]) -> None:
        """Hold the hook while the trees are read. Where that is too slow, the last reading has to do."""
        reading: set[Path] = set()

        def begin(place: Place) -> None:
            def done(content: Snapshot | Incomparable | None) -> None:
                place.seconds = time.monotonic() - began
                reading.discard(place.root)
                if isinstance(content, Snapshot):
                    place.keep(content)

            began, place.seconds = time.monotonic(), HOLD_SECONDS
            reading.add(place.root)
            self._background.run(lambda: read_content(self._home, place.root, key=self._places.key), done)

        for place in map(self._places.at, roots):
            if place.seconds < HOLD_SECONDS:
                begin(place)
        self._hold(lambda: not reading)

    def see_start(self, start: ShellStart, agent: str, now: float, awaited: Awaited) -> None:
        self._hears_starts = agent != GENERIC  # a program may send some starts, and not others
        folder = self._reader.places.working_folder(start.cwd)[0]
        readers = self._readers(start.command, start.cwd).items()
        roots = [root for root, reader in readers if reader.may_check(start.command, folder, str(root))]
        self._read(roots)
        if roots and awaited():
            before = {root: self._places.at(root).latest for root in roots}
            self._starts.append(
                _Begun(
                    (start.id, start.command), max(now, self._tracker.moment + _TICK), before, watched=True
                )
            )

    def _begun(self, call: ShellCall, event: Event, roots: Iterable[Path]) -> _Begun:
        if begun := self._running.pop(event.call, None) or self._take_start(call):
            return begun
        self._hears_starts = False
        if self._spec.opening and not self._places.at(self._root).latest:
            self._read([self._root])
        self._pay_owed()
        started = event.started or self._tracker.moment
        before = {root: self._places.at(root).before(started) for root in roots}
        return _Begun((call.id, call.command), started, before, watched=False)

    def _take_start(self, call: ShellCall) -> _Begun | None:
        """Of several with one command the oldest, whose reading came before all of them."""
        for begun in self._starts:
            if begun.name[0] == call.id if begun.name[0] and call.id else begun.name[1] == call.command:
                self._starts.remove(begun)
                return begun
        return None

    def see(self, report: Report, event: Event) -> None:
        """After the event was admitted."""
        root = Path(event.worktree or self._root)
        if isinstance(report, ShellCall):
            self._see_shell(report, event)
        if event.state == "waiting":  # what has not ended by now was refused
            self._starts.clear()
        if (event.may_write and not event.pending and not event.outside) or event.state == "working":
            self._owed[root] = event.time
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

    def _see_shell(self, call: ShellCall, event: Event) -> None:
        folder, readers = (
            self._reader.places.working_folder(call.cwd)[0],
            self._readers(call.command, call.cwd),
        )
        readers = {
            root: each for root, each in readers.items() if each.may_check(call.command, folder, str(root))
        }
        if not readers:
            return
        begun = self._begun(call, event, readers)
        if call.pending:
            remember(self._running, event.call, begun, _CALLS_KEPT)
            return
        for root, reader in readers.items():
            reading = reader.read(call, folder, str(root))
            checks = [
                (reader.check(each), each.reach) for each in reading.checks if reader.ran_in(each, root)
            ]
            steps = [
                s for s in self._steps if s.time > begun.time and s.root == root and s.call != event.call
            ]
            known = Circumstances(
                begun.watched,
                bool(steps),
                {step.path for step in steps if step.path},
                _before_checks(call, reading),
            )
            started, before = begun.time, begun.before.get(root)
            if checks:
                failed = reading.result == "failed" and len(checks) == len(reading.checks)
                finished = Finished(
                    root, event.call, self._spec.session, started, checks, before, known, failed
                )
                self._finished[root].append(finished)

    def _pay_owed(self) -> None:
        """Lines that come together were all sent before any of them was read, so one reading serves them."""
        self._read(self._owed.keys() - self._read_for_this_hook)
        self._read_for_this_hook.update(self._owed)
        self._keep_stand_ins()

    def _keep_stand_ins(self) -> None:
        for root, moment in self._owed.items():
            if (place := self._places.at(root)).latest:
                place.stand_in(moment, place.latest)
        self._owed.clear()

    def before_reply(self, awaited: Awaited = lambda: False) -> None:
        """File the checks that have ended. If no hook comes before a call, read the tree for the next one."""
        self._read_for_this_hook = set(self._finished)
        for root in list(self._finished):
            self._file(root, self._finished.pop(root))
        if self._read_for_this_hook and awaited():
            self._hold(lambda: not self._places.filing)
        if self._owed and not self._hears_starts and awaited():
            self._read(self._owed.keys() - self._read_for_this_hook)
            if awaited():
                self._keep_stand_ins()
        self._owed, self._read_for_this_hook = {}, set()

    def _file(self, root: Path, calls: list[Finished]) -> None:
        place, names = self._places.at(root), self._reader.names

        def work() -> tuple[Snapshot | Incomparable, list[Observed], bool]:
            content = read_content(self._home, root, key=self._places.key)
            place.seconds = (
                time.monotonic() - content.began if isinstance(content, Snapshot) else HOLD_SECONDS
            )
            after = content if isinstance(content, Snapshot) else None
            seen = [observe_call(self._home, call, after, names=names) for call in calls]
            return content, seen, all([self._store(each.filing, each.content) for each in seen])  # noqa: C419

        def done(outcome: tuple[Snapshot | Incomparable, list[Observed], bool] | None) -> None:
            self._places.filing -= 1
            content, seen, stored = outcome or (Incomparable("fault"), [], False)
            records = [self._record(place, each.filing, each.content or content) for each in seen]
            # A failure that did not reach the store must not leave an older pass standing.
            gaps = (
                [] if stored else [Event(0, "gap", reason="unwritable" if outcome else "unreadable", count=1)]
            )
            self._note([*filter(None, records), *gaps])

        self._places.filing += 1
        self._background.run(work, done)

    def _store(self, filing: Filing, content: Snapshot | None) -> bool:
        root = Path(filing.runs[0].worktree)
        try:
            file_runs(self._home, filing, content, names=self._reader.names)
            if not self._is_ours(root):
                store.link_as_evidence(self._home, root, Path(self._spec.journal))
        except OSError:
            return False
        return True

    def _is_ours(self, root: Path) -> bool:
        place = self._reader.places.folder(str(root))
        return place is not None and not place.path

    def _record(self, place: Place, filing: Filing, content: Snapshot | Incomparable | None) -> Event | None:
        """The journal's word on what a call saw."""
        first = filing.runs[0]
        record = tree_record(content) if content else Event(0, "tree", tree=first.content)
        record.call, record.worktree = first.call, None if place.root == self._root else str(place.root)
        if isinstance(content, Snapshot):
            place.keep(content)
            place.describe(record, content, set())
        if record.tree and any(run.void for run in filing.runs):
            record.tree, record.content = TREE_MOVED, record.tree
        return record if self._is_ours(place.root) and (record.tree or record.blind) else None

    def take(self, filing: Filing, *, stored: bool) -> None:
        """Runs that `cully check` observed itself. From a sandbox it could not store them."""
        root = Path(filing.runs[0].worktree)
        self._running.pop(filing.runs[0].call, None)
        for run in filing.runs:
            run.session = self._spec.session
        if not stored:
            self._read([root])  # for the names of its files
            if not self._store(filing, self._places.at(root).latest):
                self._note([Event(0, "gap", reason="unwritable", count=1)])
        if record := self._record(self._places.at(root), filing, None):
            self._note([record])
