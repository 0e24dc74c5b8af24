"""The recorder: the journal's only writer. It takes hooks, watches Git and keeps its session alive.

`main.py` is one that `cully run` started, and `conversation.py` one that a conversation's hook did.
"""

import contextlib
import gc
import math
import os
import resource
import selectors
import socket
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from cully.agents.adapter import Payload
from cully.agents.reports import Gap
from cully.base.errors import CullyError
from cully.capture.channel import remove_socket
from cully.capture.listener import Delivery, Listener
from cully.capture.pipeline import Pipeline
from cully.capture.slots import Slots
from cully.config.home import installation_key
from cully.install.wiring import locate
from cully.journal import live, store
from cully.journal.event import Event
from cully.journal.reader import read_journal
from cully.journal.retention import prune
from cully.journal.writer import JournalWriter
from cully.recorder.background import Background
from cully.recorder.clock import Clock
from cully.recorder.gate import Gate
from cully.recorder.intake import Intake
from cully.recorder.launch_state import opening_facts
from cully.recorder.notifier import Notifier
from cully.recorder.observer import Observer
from cully.recorder.place import Places
from cully.recorder.spec import SessionSpec
from cully.recorder.tree_watch import TreeWatch
from cully.recorder.upkeep import Upkeep, load_late_modules
from cully.session.checkpoints import EVENTS_BETWEEN_CHECKPOINTS, OpenJournal
from cully.session.pane import note_pane
from cully.tree.project import find_project

_DESCRIPTORS = 4096
_POLL_SECONDS = 1.0
_CLOSING_SECONDS = 2.0  # the longest that a slow Git may hold up a session's end
_QUIET_SECONDS = 0.05  # a pipe sends its next lines sooner than this


def _allow_many_connections() -> None:
    """macOS starts with 256 descriptors, which a burst of hooks can use up."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _DESCRIPTORS:
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (_DESCRIPTORS, hard))


def _tidy(home: Path) -> None:
    for dead_session in prune(home, time.time()):
        remove_socket(dead_session)


class Subscriber(Protocol):
    """What follows a session as it is recorded, as the bar does."""

    def see(self, event: Event) -> None: ...

    def changed(self) -> None: ...

    def push(self, clock: Clock, *, stopped: bool) -> float:
        """Returns when to be called again."""


class Recorder:
    def __init__(self, spec: SessionSpec) -> None:
        _allow_many_connections()
        self._spec = spec
        self._home, root, journal = Path(spec.home), Path(spec.root), Path(spec.journal)
        self._selector = selectors.DefaultSelector()
        self._background = Background(self._selector)
        key, past = installation_key(self._home), read_journal(journal).events if journal.exists() else ()
        writer = JournalWriter(journal)
        self._pipeline = Pipeline(find_project(root), spec.agent, key, writer=writer, past=past)
        self._tracker = self._pipeline.tracker
        clock = Clock(self._tracker.latest or 0, lambda: live.marked_ending(self._home, spec.session))
        self._pipeline.maker.reader.see_environment(os.environ)  # which the agent has too
        places = Places(spec, key)
        observer = Observer(spec, places, self._pipeline, self._background, self._looked)
        self._intake = Intake(
            self._pipeline, locate(self._home), clock, observer, nudging=spec.nudge, on_event=self._see
        )
        self._trees = TreeWatch(spec, places, self._pipeline, self._background, self._looked)
        self._bar: Subscriber | None = None
        self._notifier = Notifier(spec, self._tracker, self._trees, self._background, self._intake.may_go_on)
        self._intake.verdict = self._trees.verdict
        self._intake.gate = Gate(self._trees, past) if spec.gate else None
        self._listener = Listener(self._selector)
        self._slots = Slots(
            self._selector, live.run_folder(self._home, spec.session), self._handle, self._takes
        )
        self._upkeep = Upkeep(spec, self._intake, writer, self._serve_shim)
        self._worktree = self._tracker.worktree
        self._next_poll = 0.0
        self._events_since_checkpoint = 0
        self._opening = not spec.restarted
        self._closing_at = math.inf
        self._exit_code: int | None = None
        self._prompted = False

    def _begin(self) -> None:
        spec = self._spec
        if spec.restarted and not live.is_at_rest(self._home, spec.session):
            self._intake.report(Gap(reason="restarted"))
        if not spec.restarted:
            names = self._pipeline.names
            self._background.run(
                lambda: opening_facts(Path(spec.root), spec.launched, names=names), self._opened
            )
            self._background.run(lambda: _tidy(self._home))
        note_pane(self._home, spec.session, os.environ)
        if spec.silenced and not self._tracker.heard:
            self._intake.report(Gap(reason="silenced"))
        self._serve_shim(socket.socket(fileno=spec.shim_socket))
        self._background.run(load_late_modules)

    def _serve_shim(self, listener: socket.socket) -> None:
        self._listener.serve(listener, self._handle)

    def _takes(self, agent: str, payload: Payload) -> bool:
        """Whether a payload that came by a slot is this session's."""
        return True

    def _handle(self, agent: str, deliveries: Iterable[Delivery]) -> bytes:
        self._upkeep.tell_losses()
        reply = self._intake.handle(agent, deliveries)
        if self._intake.stopped:
            self._upkeep.beat()
        return reply

    def _opened(self, facts: Event | None) -> None:
        self._opening = False
        if facts:
            self._intake.note(facts)

    def _looked(self, records: list[Event]) -> None:
        for record in records:
            self._intake.note(record)
        if self._bar:
            self._bar.changed()

    def _see(self, event: Event) -> None:
        self._events_since_checkpoint += 1
        self._trees.see(event)
        self._notifier.see(event)
        if self._bar:
            self._bar.see(event)
        if event.kind == "check" and event.worktree:  # its evidence must be found from there
            with contextlib.suppress(OSError):
                store.link_into(self._home, Path(event.worktree), Path(self._spec.journal))
        if self._tracker.worktree != self._worktree:
            self._worktree = self._tracker.worktree
            folder = Path(self._worktree or self._spec.root)
            with contextlib.suppress(OSError):
                store.link_into(self._home, folder, Path(self._spec.journal))
                live.note_worktree(self._home, self._spec.session, folder)

    @property
    def _closing(self) -> bool:
        return self._closing_at < math.inf

    @property
    def _busy(self) -> bool:
        return self._listener.busy or self._slots.busy

    def _close(self) -> None:
        if not self._closing:
            self._closing_at = time.monotonic() + _CLOSING_SECONDS
            self._intake.poll(last=True)
            self._trees.hurry()

    def _save_checkpoint(self) -> None:
        self._events_since_checkpoint = 0
        if file := store.describe(Path(self._spec.journal)):
            with contextlib.suppress(OSError, CullyError):  # it is only a cache
                OpenJournal(self._home, file).save_checkpoint()

    def _catch_up(self) -> float:
        """Do what is due, and return when to wake next."""
        intake, now = self._intake, time.monotonic()
        if now >= self._next_poll:
            self._next_poll = now + _POLL_SECONDS
            if intake.polling:
                intake.poll()
        if now >= self._upkeep.due:
            self._slots.tend()
        self._upkeep.beat_if_due()
        intake.write()
        self._pipeline.ledger.keep_bound()
        self._trees.look_if_due()
        if self._events_since_checkpoint >= EVENTS_BETWEEN_CHECKPOINTS:
            self._save_checkpoint()
        return min(
            self._next_poll if intake.polling else math.inf,
            self._upkeep.due,
            self._trees.due(),
            self._bar.push(intake.clock, stopped=intake.stopped) if self._bar else math.inf,
            self._notifier.push(intake.clock, stopped=intake.stopped),
            self._closing_at,
        )

    def run(self) -> None:
        self._begin()
        gc.freeze()  # nothing made so far is garbage, so collections need not walk it
        while time.monotonic() < self._closing_at:
            wake = self._catch_up()
            done = self._closing and self._trees.settled and not self._opening
            if done and not self._busy:
                wake = self._listener.last_heard + _QUIET_SECONDS
            ready = self._selector.select(max(wake - time.monotonic(), 0))
            for key, _ in ready:
                key.data()
            quiet = time.monotonic() >= self._listener.last_heard + _QUIET_SECONDS
            if done and quiet and not ready and not self._busy:
                break
        self._end()

    def _end(self) -> None:
        intake = self._intake
        self._upkeep.tell_losses()
        if self._busy or self._listener.queued:
            intake.report(Gap(reason="undelivered"))
        if self._prompted and intake.silence.unbroken:
            intake.report(Gap(reason="silenced"))
        self._looked(self._trees.unfinished())
        self._notifier.flush(intake.clock, stopped=intake.stopped)
        place = find_project(folder := Path(self._worktree or self._spec.root))
        branch = place.branch() if place.root == folder else None
        intake.note(Event(0, "end", exit_code=self._exit_code, branch=branch))
        intake.write()
        self._slots.close()
        self._upkeep.close()
