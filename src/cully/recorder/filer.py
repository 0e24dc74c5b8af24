"""File the runs of a shell call that has ended, and say in the journal what it saw."""

from collections.abc import Callable, Sequence
from pathlib import Path

from cully.checks.observing import Finished, Observed, observe_call
from cully.checks.reading import CallReader
from cully.journal import store
from cully.journal.event import TREE_MOVED, Event, GapReason
from cully.recorder.background import Background
from cully.recorder.place import Place, Places, tree_record
from cully.recorder.readings import Readings
from cully.recorder.spec import SessionSpec
from cully.tree.listing import Incomparable
from cully.tree.snapshot import Snapshot
from cully.verdict.filing import Aside, Filing, file_aside, file_runs, with_outputs_found

_Outcome = tuple[Snapshot | Incomparable, list[Observed], list[bool]]


class Filer:
    def __init__(
        self,
        spec: SessionSpec,
        places: Places,
        readings: Readings,
        reader: CallReader,
        background: Background,
        note: Callable[[list[Event]], None],
    ) -> None:
        self._spec, self._places, self._readings, self._reader = spec, places, readings, reader
        self._home, self._background, self._note = Path(spec.home), background, note

    def file(self, root: Path, calls: Sequence[Finished]) -> None:
        """On a thread, which first takes the reading after them."""
        place = self._places.at(root)

        def work() -> _Outcome:
            content = self._readings.take(place)
            after = content if isinstance(content, Snapshot) else None
            seen = [observe_call(self._home, call, after, names=self._reader.names) for call in calls]
            return content, seen, [self._store(each.filing, each.content) for each in seen]

        def done(outcome: _Outcome | None) -> None:
            self._places.filing -= 1
            content, seen, stored = outcome or (Incomparable("fault"), [], [False])
            for each in seen:
                self._record(place, each.filing, each.content or content)
            if not all(stored):
                self._lose("unwritable" if outcome else "unreadable")

        self._places.filing += 1
        self._background.run(work, done)

    def take(self, filing: Filing, *, stored: bool) -> None:
        """Runs that `cully check` observed itself. From a sandbox it could not store them."""
        place = self._places.at(Path(filing.runs[0].worktree))
        for run in filing.runs:
            run.session = self._spec.session
        if not stored:
            self._readings.read([place.root])
            if not self._store(*with_outputs_found(filing, place.latest)):
                self._lose("unwritable")
        self._record(place, filing, None)

    def take_aside(self, aside: Aside) -> None:
        for run in aside.runs:
            run.session = self._spec.session
        try:
            file_aside(self._home, aside)
        except OSError:
            if aside.runs:
                self._lose("unwritable")

    def _lose(self, reason: GapReason) -> None:
        """A failure that did not reach the store must not leave an older pass standing."""
        self._note([Event(0, "gap", reason=reason, count=1)])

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
        """A worktree of the session's own repository."""
        place = self._reader.places.folder(str(root))
        return place is not None and not place.path

    def _record(self, place: Place, filing: Filing, content: Snapshot | Incomparable | None) -> None:
        first = filing.runs[0]
        record = tree_record(content) if content else Event(0, "tree", tree=first.content)
        record.call, record.worktree = (
            first.call,
            None if str(place.root) == self._spec.root else str(place.root),
        )
        if isinstance(content, Snapshot):
            place.keep(content)
            place.describe(record, content, set())
        if record.tree and any(run.void for run in filing.runs):
            record.tree, record.content = TREE_MOVED, record.tree
        if self._is_ours(place.root) and (record.tree or record.blind):
            self._note([record])
