"""Runs, sessions and content, sorted into what the verdict's rules ask about."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from cully.journal.event import Family
from cully.verdict.failures import completing, is_cleared, latest_of_each, uncleared
from cully.verdict.model import CheckState, Known, Loss, Run, SessionFacts, Source, Tree


def _stands_in(run: Run, source: Source) -> bool:
    check = run.check
    in_folder = source.folders is None or not check.folder or {check.folder, check.path} & source.folders
    return bool(in_folder) and (not (check.language and source.language) or check.language == source.language)


def all_runs(runs: Sequence[Run], sessions: Sequence[SessionFacts]) -> list[Run]:
    """The store's, and those that only a journal has. The newest first."""
    filed = {(run.session, run.call) for run in runs}
    unfiled = (
        run
        for session in sessions
        for run in session.runs
        if not run.call or (run.session, run.call) not in filed
    )
    return sorted((*runs, *unfiled), key=lambda run: -run.time)


class Case:
    """Lists of runs have the newest first."""

    def __init__(self, runs: Sequence[Run], sessions: Sequence[SessionFacts], tree: Tree) -> None:
        self.tree, self.sessions = tree, sessions
        self._digests = {known.key: known.inputs for known in tree.checks}
        self.runs = all_runs(runs, sessions)
        self.own = [run for run in self.runs if run.worktree in ("", tree.worktree)]
        """Other worktrees' runs speak only of the content that they saw."""
        self.last = next((run for run in self.own if not run.formatter), None)
        self.here = [run for run in self.runs if self._saw_this(run)]
        self.sound = [run for run in self.here if run.passed and not run.void]
        """The passes on this content, before any doubt about what came after them."""
        self.loss_of = max(sessions, key=lambda session: session.loss or Loss(0, ""), default=None)
        self.lost = self.loss_of.loss.time if self.loss_of and self.loss_of.loss else 0
        self.edited = max((session.edited for session in sessions), default=0)
        self._unseen_edit = max((session.unseen_edit for session in sessions), default=0)
        self.passed = [run for run in self.sound if run.time > self.lost and not self.before_unseen_edit(run)]

    def _saw_this(self, run: Run) -> bool:
        if not self.tree.fingerprint or run.prose not in (None, self.tree.prose):
            return False
        if run.found and (self.tree.fingerprint in run.found or set(run.found) & set(self._digests.values())):
            return True
        return run.content == self.tree.fingerprint or any(
            self._digests.get(key) == digest for key, digest in run.inputs.items()
        )

    def before_unseen_edit(self, run: Run) -> bool:
        """An edit that left no trace in the files is one that the content does not cover."""
        return run.time < self._unseen_edit or self.tree.changed < run.time < self.edited

    @cached_property
    def standing(self) -> list[SessionFacts]:
        """Those that run, those that left the tree as it is, and those whose conversations these resumed."""
        tree, newest = self.tree, max((session.ended or 0 for session in self.sessions), default=0)

        def as_left(session: SessionFacts) -> bool:
            if session.ended is None:
                return True
            if tree.fingerprint is None:
                return session.ended == newest
            return session.left == tree.fingerprint if session.left else tree.changed <= session.ended

        resumed = {name for session in self.sessions if as_left(session) for name in session.conversations}
        return [s for s in self.sessions if as_left(s) or not resumed.isdisjoint(s.conversations)]

    @cached_property
    def _standing_ids(self) -> set[str]:
        return {session.session for session in self.standing}

    def speaks(self, run: Run) -> bool:
        """Whether a run of this worktree is about the work as it is, whatever content it saw."""
        if run.session in self._standing_ids or self._saw_this(run):
            return True
        return not (run.content and self.tree.fingerprint) and 0 < run.filed >= self.tree.changed

    def _left_behind(self, failed: Run) -> bool:
        """It saw other content, and the tree has gone back to one on which such a check passed."""
        elsewhere = failed.content and not self._saw_this(failed)
        return bool(elsewhere) and is_cleared(failed, self._proven(self.sound), self.tree.checks)

    @staticmethod
    def _proven(runs: Sequence[Run]) -> list[Run]:
        return [run for run in runs if not run.check.unproven]

    @cached_property
    def open_failures(self) -> list[Run]:
        """This worktree's, on any content."""
        return uncleared(self.own, [run for run in self.own if run.passed], self.tree.checks)

    def _is_required(self, run: Run) -> bool:
        """And not known to pass in some other way. Where no check is known, any of the family may be it."""
        own = [known for known in self.tree.checks if known.check.family == run.check.family]
        lacking = any(known.key in run.inputs and not self._pass_of(known) for known in own)
        return run.check.family in self.tree.required and (
            lacking if own else run.check.family in self.uncovered
        )

    @cached_property
    def failing(self) -> list[Run]:
        """A failure on this very content is cleared only by a pass on it."""
        started = [run for run in self.here if not run.check.unstarted]
        found = [
            *(run for run in self.open_failures if self.speaks(run) and not self._left_behind(run)),
            *uncleared(started, self._proven(self.sound), self.tree.checks),
        ]
        return latest_of_each(run for run in found if not run.check.unstarted or self._is_required(run))

    @cached_property
    def _passes_by_check(self) -> dict[str, list[Run]]:
        passes = defaultdict(list)
        for run in self.passed:
            for key in run.inputs:
                passes[key].append(run)
        return passes

    @cached_property
    def _latest_by_check(self) -> dict[str, Run]:
        return {key: run for run in reversed(self.own) for key in run.inputs}

    def _pass_of(self, known: Known, passes: Sequence[Run] | None = None) -> Run | None:
        runs = self._passes_by_check[known.key] if passes is None else passes
        return completing(
            known, (run for run in self._proven(runs) if run.inputs.get(known.key) == known.inputs)
        )

    def _state_of(self, known: Known) -> CheckState:
        def on_it(run: Run | None) -> bool:
            return run is not None and run.inputs.get(known.key) == known.inputs

        failed = next((run for run in self.failing if known.key in run.inputs), None)
        # Of several checks that failed in one run, some may have passed since.
        if failed and not self._pass_of(known, [run for run in self.passed if run.time > failed.time]):
            return CheckState(known, "failed", failed, on_it(failed))
        if passed := self._pass_of(known):
            return CheckState(known, "passed", passed, True)
        latest = self._latest_by_check.get(known.key)
        if known.check.family not in self.tree.required:
            return CheckState(known, "optional", latest, on_it(latest))
        return CheckState(known, "untouched" if known.untouched else "needed", latest, on_it(latest))

    @cached_property
    def checks(self) -> tuple[CheckState, ...]:
        return tuple(map(self._state_of, self.tree.checks))

    @cached_property
    def needed(self) -> list[CheckState]:
        """Whether or not they have passed."""
        required = (each for each in self.checks if each.known.check.family in self.tree.required)
        return [each for each in required if not each.known.untouched]

    def _uncovered(self, passes: Sequence[Run]) -> dict[Family, tuple[Source, ...]]:
        known, left = {known.check.family for known in self.tree.checks}, {}
        for family in self.tree.required:
            full = [
                run
                for run in self._proven(passes)
                if run.check.family == family and not run.check.narrowed and not run.inputs
            ]
            wanted = self.tree.uncovered.get(family, ())
            sources = tuple(source for source in wanted if not any(_stands_in(run, source) for run in full))
            if sources or not (full or family in known):
                left[family] = sources
        return left

    @cached_property
    def uncovered(self) -> dict[Family, tuple[Source, ...]]:
        return self._uncovered(self.passed)

    @cached_property
    def missing(self) -> tuple[Family, ...]:
        open_families = {each.known.check.family for each in self.needed if each.state != "passed"}
        return tuple(f for f in self.tree.required if f in open_families or f in self.uncovered)

    @cached_property
    def voided(self) -> list[Run]:
        """The passes on this content that a later doubt has taken away, if the verdict lacks them."""
        if len(self.sound) == len(self.passed):
            return []
        lacking = [each.known for each in self.needed if each.state != "passed"]
        helps = self._uncovered(self.sound) != self.uncovered or any(
            self._pass_of(known, self.sound) for known in lacking
        )
        return [run for run in self.sound if run not in self.passed] if helps or not self.passed else []
