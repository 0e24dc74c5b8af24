"""When to look at the work tree, which of the looks are news, and the verdict as of the last one."""

import contextlib
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cully.capture.pipeline import Pipeline
from cully.insight.ending import facts_of
from cully.insight.worktree import Worktree
from cully.journal import live
from cully.journal.event import TREE_MOVED, Event
from cully.recorder.background import Background
from cully.recorder.launch_state import holds_work
from cully.recorder.place import Place, Places, tree_record
from cully.recorder.spec import SessionSpec
from cully.session.surroundings import edited_by_others
from cully.session.work_tree import Evidence, gather, git_state
from cully.tree.clock import file_moment
from cully.tree.git import GitState
from cully.tree.listing import Incomparable
from cully.tree.snapshot import Snapshot
from cully.verdict.model import Loss, SessionFacts, Verdict
from cully.verdict.outputs import read_content
from cully.verdict.store import FILE_NAME, folder_of

# Pauses between looks: the least, and a multiple of what the last look took, for large repositories.
_BUSY_PAUSE = (1.0, 5)
_IDLE_PAUSE = (30.0, 2000)
_LONGEST_PAUSE = 300.0


class Look(NamedTuple):
    content: Snapshot | Incomparable
    record: Event
    evidence: Evidence | None = None
    state: GitState | None = None


class TreeWatch:
    """Worktrees go by the tracker's names for them."""

    def __init__(
        self,
        spec: SessionSpec,
        places: Places,
        pipeline: Pipeline,
        background: Background,
        on_look: Callable[[list[Event]], None],
    ) -> None:
        self._spec, self._places, self._background, self._on_look = spec, places, background, on_look
        self._reader, self._tracker, self._home = pipeline.maker.reader, pipeline.tracker, Path(spec.home)
        self._looks: dict[str, Look] = {}
        self._wanted: set[str] = {self._tracker.worktree, self._tracker.verifying}
        self._commanded = set(self._tracker.worktrees)
        """Where the agent has used a tool that could have changed files without saying so."""
        self._urgent, self._closing = True, False
        self._looking: str | None = None
        self._up_to_date: set[str] = set()
        """Where no step came between the last look and the session's end."""
        self._next_glance, self._runs_stamp = 0.0, 0
        self._last_end = self._last_seconds = 0.0

    def _place(self, worktree: str) -> Place:
        return self._places.at(Path(worktree or self._spec.root))

    def _tracked(self, worktree: str) -> Worktree:
        return self._tracker.worktrees.get(worktree) or Worktree()

    def state(self, worktree: str) -> GitState | None:
        return look.state if (look := self._looks.get(worktree)) else None

    def see(self, event: Event) -> None:
        worktree = event.worktree or ""
        if event.may_write and not event.outside:
            self._wanted.add(worktree)
            self._urgent |= event.ships is not None
            self._commanded.update([] if event.kind == "edit" else [worktree])
        elif event.kind == "tree" and event.call:  # a run has been filed
            self._wanted.add(worktree)
            self._urgent = True
        elif event.state == "waiting":
            self._want_all()
        if self._tracker.worktree not in self._looks and self._looking != self._tracker.worktree:
            self._wanted.add(self._tracker.worktree)

    def _want_all(self) -> None:
        self._wanted |= {self._tracker.worktree, self._tracker.verifying}
        self._urgent = True

    def hurry(self) -> None:
        """The session is ending: the tree as it leaves it is what later sessions compare with."""
        self._closing = True
        self._up_to_date = (
            self._looks.keys() - self._wanted - {self._looking} if self._tracker.heard else set()
        )
        self._want_all()

    def _came_too_late(self, look: Look) -> bool:
        """The user has the prompt back, and their next command has changed the tree already."""
        left = live.marked_ending(self._home, self._spec.session) if self._closing else None
        return bool(left and isinstance(look.content, Snapshot) and look.content.changed >= file_moment(left))

    def unfinished(self) -> list[Event]:
        """Records that say where the last look did not come in time."""
        worktrees = self._wanted | ({self._looking} if self._looking is not None else set())
        return [Event(0, "tree", worktree=worktree or None, blind="slow") for worktree in sorted(worktrees)]

    @property
    def settled(self) -> bool:
        return self._looking is None and not self._wanted and not self._places.filing

    def settle(self, seconds: float) -> bool:
        """Look now, for a verdict that is up to date. False if that takes longer."""
        self._want_all()
        deadline = time.monotonic() + seconds
        while not self.settled and (left := deadline - time.monotonic()) > 0:
            self._urgent = True
            self.look_if_due()
            self._background.wait(left)
        return self.settled

    def _own_facts(self, worktree: str, loss: Loss | None = None) -> SessionFacts:
        return facts_of(self._tracker, worktree, self._spec.session, running=True, loss=loss)

    def verdict(self, loss: Loss | None = None) -> Verdict | None:
        """As of the last look, and None before the first. `loss` is one that the journal does not tell."""
        look = self._looks.get(worktree := self._tracker.verifying)
        return look.evidence.verdict([self._own_facts(worktree, loss)]) if look and look.evidence else None

    def changed_since(self, moment: float) -> bool:
        """Whether code changed after this time of the journal, unless other sessions own up to all of it."""
        worktree = self._tracker.verifying
        work, place = self._tracked(worktree).work, self._place(worktree)
        if work.edited >= moment:
            return True
        touched = place.latest and place.latest.changed >= file_moment(moment)
        differs = work.changed >= moment or not place.opening
        if not (place.latest and touched and differs and self._tracked(worktree).verification()):
            return False
        paths = {path for path, file in place.latest.files.items() if file.changed >= file_moment(moment)}
        return not paths or not paths <= edited_by_others(self._home, place.root, self._spec.session, moment)

    def due(self) -> float:
        """When to look next, by the monotonic clock. People edit too, so there is always a next time."""
        if self._looking is not None or self._places.filing:
            return math.inf
        if self._wanted and (self._urgent or self._closing):
            return 0.0
        least, multiple = _BUSY_PAUSE if self._wanted else _IDLE_PAUSE
        return self._last_end + min(max(least, multiple * self._last_seconds), _LONGEST_PAUSE)

    def _work(self, worktree: str) -> Callable[[], Look]:
        """For a thread. It takes what it needs now, since the session moves on meanwhile."""
        place, own, spec = self._place(worktree), self._own_facts(worktree), self._spec
        unchecked = not self._tracked(worktree).work.lines
        may_hold_work = unchecked and (worktree in self._commanded or not self._tracker.heard)

        def look() -> Look:
            content = read_content(self._home, place.root, key=self._places.key)
            state = git_state(place.root) if spec.drawing or may_hold_work else None
            record = tree_record(content)
            opening = place.opening
            if (
                may_hold_work
                and isinstance(content, Snapshot)
                and holds_work(content, state, spec.launched, opening)
            ):
                record.tree, record.content = TREE_MOVED, content.fingerprint
            return Look(content, record, gather(self._home, place.root, content=content, own=[own]), state)

        return look

    def _glance(self, now: float) -> None:
        """A `cully check` from another terminal shows in the store."""
        self._next_glance, worktree = now + 1, self._tracker.verifying
        with contextlib.suppress(OSError):
            stamp = (folder_of(self._home, self._place(worktree).root) / FILE_NAME).stat().st_mtime_ns
            if stamp != self._runs_stamp:
                self._runs_stamp = stamp
                self._wanted.add(worktree)

    def look_if_due(self) -> None:
        began = time.monotonic()
        if began >= self._next_glance:
            self._glance(began)
        if began < self.due():
            return
        worktree = self._wanted.pop() if self._wanted else self._tracker.verifying
        self._urgent, self._looking = self._urgent and bool(self._wanted), worktree
        place = self._place(worktree)
        edited, place.edited_since_look = place.edited_since_look, set()

        def done(look: Look | None) -> None:
            self._looking, self._last_end = None, time.monotonic()
            self._last_seconds = self._last_end - began
            if look and self._came_too_late(look):
                unknown = Event(0, "tree", worktree=worktree or None, blind="slow")
                self._on_look([] if worktree in self._up_to_date else [unknown])
                return
            look = self._looks[worktree] = look or Look(fault := Incomparable("fault"), tree_record(fault))
            look.record.worktree = worktree or None
            if isinstance(look.content, Snapshot):
                self._reader.config = look.content.config
                place.keep(look.content)
                place.describe(look.record, look.content, edited)
            self._on_look([look.record] if self._is_news(look, worktree) else [])

        self._background.run(self._work(worktree), done)

    def _is_news(self, look: Look, worktree: str) -> bool:
        record, tracked = look.record, self._tracked(worktree)
        work = tracked.work
        if record.blind or work.blind:
            return record.blind != work.blind
        # With later steps to look at, this look's verdict is out of date already.
        if look.evidence and work.lines and worktree not in self._wanted and not record.unseen:
            verdict = look.evidence.verdict([self._own_facts(worktree)])
            record.verdict, record.tally = verdict.name, verdict.tally if verdict.tally[1] else ()
            record.rule = verdict.cause if verdict.cause == "weakened" else None
        if record.unseen or (record.verdict and (record.verdict, record.tally, record.rule) != work.recorded):
            return True
        if record.lines == 0 and tracked.blame.by_command:  # the edit's own event has come since
            return True
        if tracked.shipping:  # a commit is judged by a look that began after it
            return worktree not in self._wanted
        return (record.content or record.tree, record.tree == TREE_MOVED) != (work.tree, work.moved)
