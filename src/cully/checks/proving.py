"""`cully prove`: the changed tests must pass with the change, and fail without its source."""

import os
import re
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from cully.base.text import counted
from cully.checks.change import Change
from cully.checks.finding import find_checks
from cully.checks.scratch import Unknown
from cully.checks.scratch.copy import ScratchCopy, scratch_copy
from cully.checks.trial import Trial, try_check
from cully.config.checks import ProjectCheck
from cully.tree.base import Base, changed_since
from cully.tree.file_kinds import language_of
from cully.tree.snapshot import Snapshot
from cully.verdict.proofs import Finding, Proof

# Without the source, a run has hung once it takes so many times as long as with it, and these seconds more.
_HUNG_TIMES, _HUNG_SECONDS = 5, 15
_LINES_SHOWN = 30
_ONLY_COVERAGE = r"(?i)coverage.*(?:threshold|not reached|fail.under)"


def _checks_for(checks: Sequence[ProjectCheck], change: Change) -> dict[ProjectCheck, list[str]]:
    """Those that run the changed tests, each with its own. Where no test changed, those that are needed."""

    def own(check: ProjectCheck) -> list[str]:
        tests = (
            p for p in change.tests if check.covers(p, language_of(p) or min(check.languages, default=None))
        )
        return [
            path for path in (os.path.relpath(p, check.folder or ".") for p in tests) if path[:3] != "../"
        ]

    chosen = {check: tests for check in checks if (tests := own(check))}
    return chosen or {check: [] for check in checks if any(map(check.inputs.holds, change.now))}


class _Prover:
    def __init__(
        self, copy: ScratchCopy, content: Snapshot, change: Change, limit: float, say: Callable[[str], None]
    ) -> None:
        self._copy, self._content, self._change, self._limit, self._say = copy, content, change, limit, say
        self._passed: dict[ProjectCheck, tuple[list[str], float]] = {}

    def _try(self, check: ProjectCheck, tests: list[str], limit: float) -> Trial:
        return try_check(self._copy, check, self._content.key, self._content.config, limit, tests=tests)

    def with_the_change(self, checks: dict[ProjectCheck, list[str]]) -> None:
        self._copy.fill(self._change.now, ())
        for check, tests in checks.items():
            self._say(f"With the change: {check.command}{f' in {check.folder}' if check.folder else ''}")
            trial = self._try(check, tests, self._limit)
            if tests and not (trial.passed or trial.hung or trial.failures.names or trial.failures.unloaded):
                tests, trial = [], self._try(check, [], self._limit)  # as where coverage is asked of a part
            if trial.hung:
                raise Unknown(f"`{check.command}` did not end in {self._limit:g} seconds with the change")
            if trial.failed:
                for line in trial.ended.output.splitlines()[-_LINES_SHOWN:]:
                    self._say(f"  {line}")
                raise Unknown(f"`{check.command}` fails with the change too, in a scratch copy")
            if not trial.passed:
                raise Unknown(f"`{check.command}` was not seen to run a test")
            self._passed[check] = tests, trial.ended.seconds

    def without(self, paths: Collection[str]) -> Finding:
        findings, change = [], self._change
        try:
            self._copy.fill(change.now | {path: change.without[path] for path in paths}, paths)
            for check in (check for check in self._passed if any(map(check.inputs.holds, paths))):
                findings.append(self._notices(check))
        except Unknown as unknown:
            findings.append(Finding("unknown", why=str(unknown)))
        if proven := [each for each in findings if each.result == "proven"]:
            best = next((each for each in proven if each.how == "failed"), proven[0])
            return replace(best, tests=sum(each.tests for each in proven))
        if mixed := sorted(change.lose_tests.intersection(paths)):
            findings.append(
                Finding("unknown", why=f"the tests in {mixed[0]} cannot be parted from its source")
            )
        return next((each for each in findings if each.result == "unknown"), Finding("unproven"))

    def _notices(self, check: ProjectCheck) -> Finding:
        tests, seconds = self._passed[check]
        limit = min(self._limit, seconds * _HUNG_TIMES + _HUNG_SECONDS)
        trial = self._try(check, tests, limit)
        if trial.hung:
            if limit < 2 * seconds:
                raise Unknown(f"`{check.command}` ran out of time without the change, and nearly so with it")
            return Finding("proven", "hung")
        if not trial.failed:
            if not trial.passed:
                raise Unknown(f"`{check.command}` ran no test without the change")
            return Finding("unproven")
        counts = next((each.tests for each in trial.reading.checks if each.tests), None)
        if trial.failures.names:
            more = not (trial.failures.unloaded or trial.failures.complete)
            return Finding(
                "proven", "failed", max(len(trial.failures.names), counts.failed if counts and more else 0)
            )
        if trial.failures.unloaded:
            return Finding("proven", "unloaded")
        if (counts and not counts.failed) or re.search(_ONLY_COVERAGE, trial.ended.output):
            raise Unknown(f"`{check.command}` fails without the change, but none of its tests does")
        if any(each.unstarted for each in trial.reading.checks) and not re.search(
            "Error", trial.ended.output
        ):
            raise Unknown(f"`{check.command}` could not start without the change")
        if any(each.result == "failed" and each.family != "test" for each in trial.reading.checks):
            raise Unknown(f"`{check.command}` fails without the change, but not in its tests")
        return Finding("proven", "failed", counts.failed if counts else 0)

    def file_by_file(self, whole: Finding, seconds: float) -> dict[str, Finding]:
        """`seconds` is what one round took."""
        paths, found = list(self._change.without), dict[str, Finding]()
        if len(paths) == 1:
            return {paths[0]: whole}
        began = time.monotonic()
        for done, path in enumerate(paths):
            left = (len(paths) - done) * ((time.monotonic() - began) / done if done else seconds)
            estimate = (
                counted(round(left / 60), "minute") if left > 90 else counted(max(round(left), 1), "second")
            )
            self._say(f"[{done + 1}/{len(paths)}] Without {path} (about {estimate} left)")
            found[path] = self.without([path])
        return found


def _prove(
    home: Path, content: Snapshot, base: Base, by_file: bool, limit: float, say: Callable[[str], None]
) -> tuple[Finding, dict[str, Finding]]:
    if content.config.problem:
        raise Unknown(f"the project's checks are not known: {content.config.problem}".rstrip("."))
    if (changed := changed_since(content, base.commit)) is None:
        raise Unknown(f"Git cannot say what has changed since {base.name}")
    if not changed:
        raise Unknown(f"no code has changed since {base.name}; name an earlier commit with --base")
    found = find_checks(content.files.keys(), content.read, content.config)
    if not (checks := [check for check in found.checks if check.family == "test"]):
        raise Unknown("Cully found no tests to run; name their command in .cully.toml")
    with scratch_copy(home, content, found, base.commit) as copy:
        change = Change(content, changed, base.commit, copy, " ".join(check.command for check in checks))
        if not change.without:
            if change.settings:
                raise Unknown("no source has changed, and settings and dependencies are not put back")
            return Finding("unproven", "no-source"), {}
        prover = _Prover(copy, content, change, limit, say)
        prover.with_the_change(_checks_for(checks, change))
        say(f"Without its source: {counted(len(change.without), 'file')} put back as on {base.name}")
        began = time.monotonic()
        whole = prover.without(change.without)
        return whole, prover.file_by_file(whole, time.monotonic() - began) if by_file else {}


def prove(
    home: Path, content: Snapshot, base: Base, *, by_file: bool, limit: float, say: Callable[[str], None]
) -> Proof:
    """`say` gets lines of progress, which may hold untrusted text."""
    try:
        whole, files = _prove(home, content, base, by_file, limit, say)
    except Unknown as unknown:
        whole, files = Finding("unknown", why=str(unknown)), {}
    return Proof(content.fingerprint, base.commit, round(time.time(), 3), whole, files)
