"""The privacy boundary: a report holds content, and the event made from it holds none."""

import os

from cully.agents import reports
from cully.agents.reports import Report
from cully.capture.edit_size import changed_lines
from cully.checks.reading import CallReader
from cully.config.project import ProjectConfig
from cully.journal.event import Event, Result
from cully.journal.format import LATEST_TIME
from cully.shell.ci import ci_state, hook_ran_checks
from cully.tree.project import Project
from cully.verdict.model import Run


def _outcome(ok: bool) -> Result:
    return "passed" if ok else "failed"


class EventMaker:
    """Makes the events of one session. With `names` off, it leaves out file and command names."""

    def __init__(
        self, key: bytes, project: Project, agent: str, config: ProjectConfig, *, names: bool
    ) -> None:
        self.reader = CallReader(key, project, config, names=names)
        self.keyed, self._places = self.reader.keyed, self.reader.places
        self._exports: tuple[tuple[str, bool], ...] = ()
        self._root, self._agent, self._names = str(project.root), agent, names

    @property
    def config(self) -> ProjectConfig:
        return self.reader.config

    def event(self, report: Report, now: float) -> Event:
        time = round(report.time if report.time and 0 < report.time < LATEST_TIME else now, 3)
        match report:
            case reports.ToolCall():
                return self._tool_event(report, time)
            case reports.StateChange():
                return Event(
                    time,
                    "state",
                    self._agent,
                    state=report.state,
                    actor=self._actor(report.actor),
                    stop=report.stop,
                    awaits=report.awaits,
                )
            case reports.ContextUse(percent=percent):
                # Usage above the window means that the window is wrong, so nothing is known.
                known = round(percent) if percent is not None and 0 <= percent <= 100 else None
                return Event(time, "context", self._agent, percent=known, limits=report.limits)
            case reports.Conversation():
                return Event(time, "conversation", self._agent, hash=self.keyed("conversation", report.id))
            case reports.Milestone():
                return Event(time, "note", self._agent, note=report.note)
            case reports.Gap():
                return Event(time, "gap", self._agent, reason=report.reason, count=report.count)
        raise TypeError(type(report).__name__)

    def _actor(self, name: str | None) -> str | None:
        return self.keyed("actor", name) if name else None

    def _tool_event(self, call: reports.ToolCall, time: float) -> Event:
        event = Event(time, "other", self._agent)
        event.call = self.keyed("call", call.id) if call.id else os.urandom(8).hex()
        event.actor = self._actor(call.actor)
        if call.seconds and 0 < call.seconds < time:
            event.started = round(time - call.seconds, 3)
        cwd, worktree = self._places.working_folder(call.cwd)
        match call:
            case reports.ShellCall():
                worktree = self._describe_shell(event, call, cwd, worktree)
            case reports.FileCall():
                worktree = self._describe_file(event, call, cwd) or worktree
            case reports.MemoryCall():
                event.kind, event.op, event.result = "memory", call.op, _outcome(call.ok)
            case reports.OtherCall():
                event.kind, event.result = call.kind, _outcome(call.ok)
        event.worktree = None if worktree == self._root else worktree
        return event

    def _describe_file(self, event: Event, call: reports.FileCall, cwd: str) -> str | None:
        """Returns the worktree that an edit changed."""
        event.kind = "search" if call.op == "read" else "edit"
        event.op, event.result = call.op, _outcome(call.ok)
        locate = self._places.file if call.ok else self._places.failed_file
        source, target = locate(call.path, cwd), locate(call.to, cwd) if call.to else None
        inside = [place for place in (source, target) if place]
        event.outside = not inside
        if self._names:
            event.path, event.to = source and source.path, target and target.path
        if call.op == "read" or not inside:
            return None
        event.prose = all(self.config.is_prose(place.path) for place in inside)
        event.lines = changed_lines(inside[-1].path, call.change) if call.ok and not event.prose else None
        return inside[-1].worktree

    def _describe_shell(self, event: Event, call: reports.ShellCall, cwd: str, worktree: str) -> str:
        """Returns the worktree that the line checked or committed in."""
        self.reader.see_exports(self._exports)  # only now, since the last call may be read once more
        reading = self.reader.read(call, cwd, worktree)
        self._exports = reading.exports
        event.kind, event.pending = reading.kind, call.pending
        event.result = "unknown" if call.pending else reading.result
        event.command = reading.label if self._names else None
        event.hash = self.keyed("command", reading.identity)
        event.view = self.keyed("view", reading.filters) if reading.filters else None
        event.hidden, event.ships = reading.hidden, None if call.pending else reading.ships
        event.hooked = bool(event.ships and not reading.checks and hook_ran_checks(call.output))
        event.ci = None if call.pending else ci_state(call.command, call.output)
        event.formatted = tuple(self.keyed("tool", tool) for tool in reading.formatted)
        if not (checks := reading.checks) and not reading.ships:
            return worktree
        event.checks = tuple(map(self.reader.check, checks))
        folders = [check.folder for check in checks] or [reading.folder]
        place = next(filter(None, map(self._places.command_folder, folders)), None)
        # A check's folder may be a container's, but a commit is made where it says.
        is_elsewhere = self._places.is_elsewhere if checks else os.path.isabs
        event.outside = not place and all(map(is_elsewhere, folders))
        return place.worktree if place else worktree

    def event_of_runs(self, runs: list[Run], now: float) -> Event:
        """For a line that `cully check` ran, and read itself."""
        first, results = runs[0], {run.check.result for run in runs}
        result: Result = "failed" if "failed" in results else "unknown" if "unknown" in results else "passed"
        place = self._places.folder(first.worktree)
        event = Event(round(now, 3), "check", self._agent, result, call=first.call, outside=not place)
        event.started, event.checks = round(min(first.time, now), 3), tuple(run.check for run in runs)
        event.command, event.hash = first.check.command, first.check.hash
        event.worktree = place.worktree if place and place.worktree != self._root else None
        return event
