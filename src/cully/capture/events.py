"""The privacy boundary: a report holds content, and the event made from it holds none."""

import os
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

from cully.agents import reports
from cully.agents.reports import Report
from cully.base.hashing import short_hash
from cully.capture.edit_size import changed_lines
from cully.capture.places import Locator
from cully.checks.recipes import find_recipe
from cully.config.project import ProjectConfig
from cully.journal.event import Check, Event, Result
from cully.journal.format import LATEST_TIME
from cully.shell.ci import ci_state, hook_ran_checks
from cully.shell.model import CheckReading
from cully.shell.reader import read_call
from cully.tree.project import Project

CHECKS_PER_LINE = 32


def _outcome(ok: bool) -> Result:
    return "passed" if ok else "failed"


_path_of = lru_cache(16)(Path)


class EventMaker:
    """Makes the events of one session. With `names` off, it leaves out file and command names."""

    def __init__(
        self, key: bytes, project: Project, agent: str, config: ProjectConfig, *, names: bool
    ) -> None:
        self.config = config
        self._key = key
        self._root = str(project.root)
        self._places = Locator(project)
        self._agent = agent
        self._names = names
        self._find_recipe: Callable[[Path, str, str, str], str | None] = find_recipe

    def remember_recipes(self) -> None:
        """For past calls, which cannot change the project's files between two looks."""
        self._find_recipe = lru_cache(256)(find_recipe)

    def keyed(self, purpose: str, text: str) -> str:
        """A hash that only this installation can make, so that a guess cannot be confirmed from a journal."""
        return short_hash(f"{purpose}\0{text}".encode("utf-8", "surrogatepass"), self._key)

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
        reading = read_call(
            call.command,
            None if call.pending else call.exit_code,
            "" if call.pending else call.output,
            cwd=cwd,
            root=worktree,
            own_checks=self.config.checks,
            failure_hint=call.failure_hint,
            truncated=call.truncated,
            recipes=partial(self._find_recipe, _path_of(worktree)),
        )
        event.kind, event.pending = reading.kind, call.pending
        event.result = "unknown" if call.pending else reading.result
        event.command = reading.label if self._names else None
        event.hash = self.keyed("command", reading.identity)
        event.view = self.keyed("view", reading.filters) if reading.filters else None
        event.hidden, event.ships = reading.hidden, None if call.pending else reading.ships
        event.hooked = bool(event.ships and not reading.checks and hook_ran_checks(call.output))
        event.ci = None if call.pending else ci_state(call.command, call.output)
        if not (checks := reading.checks) and not reading.ships:
            return worktree
        if len(checks) > CHECKS_PER_LINE:
            checks = tuple(sorted(checks, key=lambda check: check.result != "failed")[:CHECKS_PER_LINE])
        event.checks = tuple(map(self._check, checks))
        folders = [check.folder for check in checks] or [reading.folder]
        place = next(filter(None, map(self._places.command_folder, folders)), None)
        # A check's folder may be a container's, but a commit is made where it says.
        is_elsewhere = self._places.is_elsewhere if checks else os.path.isabs
        event.outside = not place and all(map(is_elsewhere, folders))
        return place.worktree if place else worktree

    def _check(self, check: CheckReading) -> Check:
        place = self._places.command_folder(check.folder)
        folder = place.path if place else check.folder
        return Check(
            self.keyed("command", check.identity),
            check.family,
            check.result,
            check.label if self._names else None,
            check.language,
            check.narrowed,
            check.unstarted,
            check.tests,
            self.keyed("folder", folder) if folder else None,
            skipped=check.skipped,
            failures=tuple(self.keyed("failure", name) for name in check.failures),
            unknown=check.rule if check.result == "unknown" else None,
            after_changes=check.after_changes,
            then_changed=check.then_changed,
        )
