"""A past conversation as the events of one session, through the same code as a live one."""

import contextlib
import heapq
import os
from collections import Counter, deque
from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path

from cully.agents.adapter import Transcript
from cully.agents.history import Thread
from cully.agents.reports import Branch, Conversation, Gap, Report, ShellCall, ToolCall
from cully.capture.events import EventMaker
from cully.capture.pipeline import Pipeline
from cully.config import settings
from cully.config.project import DEFAULT_REQUIRED, load_config
from cully.history.rows import RowReader
from cully.history.windows import as_posix, is_from_windows, respell
from cully.journal.event import TREE_MOVED, Event, GapReason
from cully.journal.writer import JournalWriter
from cully.shell.effects import edits_source
from cully.tree.project import Project, find_project

_HELD_LIMIT = 50
_NAME_LIMIT = 255


def _nothing(report: Report, time: float) -> bool:
    return False


def pipeline_for(
    thread: Thread, project: Project, key: bytes, writer: JournalWriter | None = None
) -> Pipeline:
    """Paths are relative to the project if the conversation was held in it, else to its own folder."""
    folder, source = thread.main.cwd, project
    if is_from_windows(folder):
        source = Project(Path(as_posix(folder)))
    with contextlib.suppress(OSError, ValueError):  # no folder can have this name
        is_removed_worktree = project.linked_to and not project.git_dir
        if os.path.isabs(folder) and find_project(folder).root != project.root:
            source = Project(project.root if is_removed_worktree else Path(os.path.realpath(folder)))
    pipeline = Pipeline(source, thread.agent, key, writer=writer, config=load_config(project.root))
    pipeline.maker.reader.remember_recipes()
    return pipeline


class PastSession:
    """`recorded` says which reports another journal holds already."""

    def __init__(
        self,
        thread: Thread,
        project: Project,
        maker: EventMaker,
        reader: RowReader,
        recorded: Callable[[Report, float], bool] = _nothing,
    ) -> None:
        self.left_out = 0
        """Tool calls that another journal holds."""
        self.damaged = 0
        self.unread = 0
        """Calls and results that are in an unknown form, or whose other half is missing."""
        self._thread = thread
        self._project = project
        self._maker = maker
        self._reader = reader
        self._recorded = recorded
        self._last_branch: str | None = None
        self._gaps: Counter[GapReason] = Counter()

    def events(self) -> Iterator[Event]:
        """From start to end; nothing at all if there is no tool call to keep."""
        held: list[Event] | None = []
        passed: Event | None = None
        since_check: deque[tuple[str, str]] = deque(maxlen=_HELD_LIMIT)
        gaps, latest, damaged_before = self._gaps, 0.0, self._reader.damaged
        for time, report in self._reports():
            if report is None:
                self.left_out += 1
                held = held and []
                continue
            event = self._maker.event(report, time)
            if event.kind == "check":
                passed = event if event.result == "passed" else None
                since_check.clear()
            if isinstance(report, ShellCall) and event.result != "failed":
                since_check.append((report.command, report.cwd or self._thread.main.cwd))
            if held is not None and not event.call:
                held = [*held[-_HELD_LIMIT:], event]
            else:
                if held is not None:
                    yield from self._opening(held, event)
                    held = None
                if event.time > latest:
                    latest = event.time
                yield event
        gaps["damaged-source"] += self._reader.damaged - damaged_before
        self.damaged, self.unread = gaps["damaged-source"], gaps["unreadable"]
        if held is None:
            # A transcript has no fingerprints, so only its commands show an edit through the shell.
            if passed and any(edits_source(*line, self._thread.main.cwd) for line in since_check):
                yield Event(latest, "tree", tree=TREE_MOVED, worktree=passed.worktree)
            for reason, count in (+gaps).items():
                yield self._maker.event(Gap(reason=reason, count=count), latest)
            yield Event(latest, "end", self._thread.agent, count=self._thread.size, branch=self._last_branch)

    def _reports(self) -> Iterator[tuple[float, Report | None]]:
        """None stands for a tool call that another journal holds."""
        for time, report in heapq.merge(*map(self._timed, self._thread.files), key=itemgetter(0)):
            if report is None:
                continue
            if isinstance(report, Gap):
                self._gaps[report.reason] += report.count
            elif isinstance(report, Branch):
                self._last_branch = report.name[:_NAME_LIMIT]
            elif not self._recorded(report, time):
                yield time, report
            elif isinstance(report, ToolCall):
                yield time, None

    def _timed(self, file: Transcript) -> Iterator[tuple[float, Report | None]]:
        time = file.started
        yield time, None  # so that a subagent's file is not opened before its time comes
        for report in self._thread.history.reports(file, self._reader.rows(file.path)):
            time = report.time or time
            if is_from_windows(self._thread.main.cwd):
                respell(report, self._thread.main.cwd)
            yield time, report

    def _opening(self, held: list[Event], first_step: Event) -> Iterator[Event]:
        main, step_began = self._thread.main, first_step.started or first_step.time
        began = main.started
        if self.left_out:  # the session begins where the other journal's part ends
            turns = [event.time for event in held if event.state == "working"]
            began = max(began, turns[-1] if turns else step_began)
        began = round(min(began, step_began), 3)
        start = Event(began, "start", self._thread.agent, project=str(self._project.root), imported=True)
        start.branch, start.head = (name and name[:_NAME_LIMIT] for name in (main.branch, main.head))
        start.repository = self._project.linked_to
        start.nameless = not settings.JOURNAL_PATHS.enabled()
        start.required = () if (required := self._maker.config.require) == DEFAULT_REQUIRED else required
        yield start
        yield self._maker.event(Conversation(id=main.conversation), began)
        yield from (event for event in held if event.time >= began)


def events_in_memory(thread: Thread, project: Project, key: bytes | None = None) -> list[Event]:
    """What the journal of this conversation would hold, loop notes included. Nothing is written.

    Empty if it made no tool call. Without `key`, hashes compare only within the result.
    """
    pipeline = pipeline_for(thread, project, key or os.urandom(32))
    session = PastSession(thread, project, pipeline.maker, RowReader())
    return [admitted for event in session.events() for admitted in pipeline.ledger.admit(event)]
