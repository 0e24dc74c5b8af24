"""When to look at the work tree, which of the looks are news, and the verdict as of the last one."""

import contextlib
import math
import time
from collections.abc import Callable
from pathlib import Path

from cully.capture.pipeline import Pipeline
from cully.insight.ending import evidence_of
from cully.insight.evidence import Loss, Observed
from cully.insight.verdict import Verdict, judge
from cully.journal import store
from cully.journal.event import Event
from cully.recorder.background import Background
from cully.recorder.looks import (
    tree_record,
    unmatched,
)
from cully.recorder.spec import SessionSpec
from cully.recorder.watched_tree import Look, WatchedTree
from cully.session.evidence import stored_evidence
from cully.session.work_tree import tree_of
from cully.tree.clock import file_moment
from cully.tree.git import GitState
from cully.tree.listing import Incomparable
from cully.tree.snapshot import Snapshot

# Pauses between looks: the least, and a multiple of what the last look took, for large repositories.
_BUSY_PAUSE = (1.0, 5)
_IDLE_PAUSE = (30.0, 2000)
_LONGEST_PAUSE = 300.0
_CHECK_WAIT = 0.5


class GitWatch:
    def __init__(
        self,
        spec: SessionSpec,
        key: bytes,
        pipeline: Pipeline,
        background: Background,
        on_look: Callable[[list[Event]], None],
    ) -> None:
        self._spec, self._key, self._background, self._on_look = spec, key, background, on_look
        self._maker, self._tracker = pipeline.maker, pipeline.tracker
        self._watched: dict[str, WatchedTree] = {}
        self._wanted: set[str] = {self._tracker.worktree, self._tracker.verifying}
        self._judging = spec.drawing or spec.gate
        self._urgent, self._closing = True, False
        self._looking: str | None = None
        self._check_waits = False
        self._next_glance, self._checks_stamp = 0.0, 0
        self._last_end = self._last_seconds = 0.0
        for worktree, verifier in self._tracker.verifiers.items():  # what an earlier recorder left undone
            self._of(worktree).commanded = True
            if (last := verifier.last) and not last.tree:
                checks = [run.check for run in self._observed(worktree).runs if run.call == last.call]
                event = Event(
                    last.recorded, "check", call=last.call, started=last.started, checks=tuple(checks)
                )
                self._of(worktree).unmatched.append(unmatched(event, None))

    def _of(self, worktree: str) -> WatchedTree:
        if worktree not in self._watched:
            home, folder = Path(self._spec.home), Path(worktree or self._spec.root)
            self._watched[worktree] = WatchedTree(
                home, folder, self._key, self._spec.launched, self._maker.keyed
            )
        return self._watched[worktree]

    def _observed(self, worktree: str) -> Observed:
        return self._tracker.observed.get(worktree) or Observed()

    def state(self, worktree: str) -> GitState | None:
        return look.state if (look := self._of(worktree).look) else None

    def see(self, event: Event) -> None:
        worktree = event.worktree or ""
        # What passes for a search may change files too, as `find -exec` can.
        acts = event.kind in ("edit", "check", "other") or (event.kind == "search" and event.op is None)
        if acts and not event.outside:
            self._wanted.add(worktree)
            self._urgent |= event.kind == "check" or event.ships is not None
            if event.kind == "check":
                self._of(worktree).see_check(event)
                self._check_waits = True
            else:
                self._of(worktree).see_step(event)
        elif event.state == "waiting":
            self._want_all()
        if self._tracker.worktree not in self._watched:
            self._wanted.add(self._tracker.worktree)

    def _want_all(self) -> None:
        self._wanted |= {self._tracker.worktree, self._tracker.verifying}
        self._urgent = True

    def hurry(self) -> None:
        """The session is ending: the tree as it leaves it is what later sessions compare with."""
        self._closing = True
        self._want_all()

    def unfinished(self) -> list[Event]:
        """Records that say where the last look did not come in time."""
        worktrees = self._wanted | ({self._looking} if self._looking is not None else set())
        return [Event(0, "tree", worktree=worktree or None, blind="slow") for worktree in sorted(worktrees)]

    @property
    def settled(self) -> bool:
        return self._looking is None and not self._wanted

    def _wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not self.settled and (left := deadline - time.monotonic()) > 0:
            self._urgent = True
            self.look_if_due()
            self._background.wait(left)
        return self.settled

    def match_checks(self) -> None:
        """Hold a check's hook for its fingerprint, where that is quick, so that no step comes first."""
        if self._check_waits and self._last_seconds < _CHECK_WAIT:
            self._wait(_CHECK_WAIT)
        self._check_waits = False

    def keep_verdict(self) -> None:
        self._judging = True

    def settle(self, seconds: float) -> bool:
        """Look now, for a verdict that is up to date. False if that takes longer."""
        self.keep_verdict()
        self._want_all()
        return self._wait(seconds)

    def verdict(self, loss: Loss | None = None) -> Verdict | None:
        """As of the last look, and None before the first. `loss` is one that the journal does not tell."""
        worktree = self._tracker.verifying
        look = self._of(worktree).look
        if look is None or look.others is None:
            return None
        own = evidence_of(self._tracker, worktree, self._spec.session, running=True, loss=loss)
        sessions = [*look.others, own]
        return judge(sessions, tree_of(look.snapshot, look.config, sessions))

    def changed_since(self, moment: float) -> bool:
        """Whether code changed after this time of the journal, by whichever tool."""
        worktree = self._tracker.verifying
        observed, look = self._observed(worktree), self._of(worktree).look
        if observed.edited >= moment:
            return True
        touched = (
            look and isinstance(look.snapshot, Snapshot) and look.snapshot.changed >= file_moment(moment)
        )
        differs = observed.changed >= moment or not self._of(worktree).opening
        return bool(touched and differs and self._tracker.verifier.verification())

    def due(self) -> float:
        """When to look next, by the monotonic clock. People edit too, so there is always a next time."""
        if self._looking is not None:
            return math.inf
        if self._wanted and (self._urgent or self._closing):
            return 0.0
        least, multiple = _BUSY_PAUSE if self._wanted else _IDLE_PAUSE
        return self._last_end + min(max(least, multiple * self._last_seconds), _LONGEST_PAUSE)

    def _work(self, worktree: str) -> Callable[[], Look]:
        spec, watched, verifier = self._spec, self._of(worktree), self._tracker.verifiers.get(worktree)
        may_hold_work = not (verifier and verifier.last) and (watched.commanded or not self._tracker.heard)
        look = watched.prepare(
            list(self._observed(worktree).runs), may_hold_work=may_hold_work, with_git=spec.drawing
        )
        if not self._judging:
            return look
        return lambda: look()._replace(
            others=stored_evidence(Path(spec.home), watched.folder, without=[spec.session])
        )

    def _glance(self, now: float) -> None:
        """A `cully check` from another terminal shows as a new file."""
        self._next_glance, worktree = now + 1, self._tracker.verifying
        checks = store.checks_folder(Path(self._spec.home), self._of(worktree).folder)
        with contextlib.suppress(OSError):
            if (stamp := checks.stat().st_mtime_ns) != self._checks_stamp:
                self._checks_stamp = stamp
                self._wanted.add(worktree)

    def look_if_due(self) -> None:
        began = time.monotonic()
        if self._judging and began >= self._next_glance:
            self._glance(began)
        if began < self.due():
            return
        stepped = bool(self._wanted)
        worktree = self._wanted.pop() if stepped else self._tracker.verifying
        self._urgent, self._looking = self._urgent and bool(self._wanted), worktree
        watched = self._of(worktree)
        checks = list(watched.unmatched)

        def done(look: Look | None) -> None:
            self._looking, self._last_end = None, time.monotonic()
            self._last_seconds = self._last_end - began
            if look is None:
                config, fault = self._maker.config, Incomparable("fault")
                look = Look(config, fault, [tree_record(fault, config)], others=[])
            watched.keep(look, checks, stepped=stepped)
            self._maker.config = look.config
            self._on_look([record for record in look.records if self._is_news(record, worktree)])

        self._background.run(self._work(worktree), done)

    def _is_news(self, record: Event, worktree: str) -> bool:
        record.worktree = worktree or None
        verifier, observed = self._tracker.verifiers.get(worktree), self._observed(worktree)
        if record.call or record.blind != observed.blind:
            return True
        if record.blind or verifier is None:
            return not record.blind
        if record.lines == 0 and verifier.blame.by_command:  # the edit's own event has come since
            return True
        if verifier.shipping:  # a commit is judged by a look that began after it
            return worktree not in self._wanted
        return (record.tree, record.content or record.tree) != (verifier.tree, observed.tree)
