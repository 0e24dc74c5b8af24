"""Whether a failure turned to a pass because its test was skipped or removed, or its check was dropped.

A failure keeps hashes of the tests that failed. Each later pass is asked what became of them, until one finds
them whole. After that they may be removed like any other.
"""

import contextlib
import functools
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from cully.base.hashing import keyed_hash
from cully.config.home import locked, write_private
from cully.config.project import FILE_NAME
from cully.journal.schema import DAMAGE
from cully.tree.base import changed_since, find_base
from cully.tree.cases import Case, can_read, cases_in
from cully.tree.file_kinds import is_source, is_test
from cully.tree.git import run_git, split_names
from cully.tree.objects import changed_between, commit_of
from cully.tree.project import find_project
from cully.tree.snapshot import Snapshot
from cully.verdict import store
from cully.verdict.failures import alike, clears
from cully.verdict.manifests import UNNAMED, changed_files, hidden_name, load_manifest
from cully.verdict.model import FailedTest, How, Run, Tree, Watch, Weakening
from cully.verdict.old_failures import as_a_pass

_FILES_SEARCHED = 3000
_TESTS_KEPT = 16
_FAILURES_FOLLOWED = 20
_RUNNER_SETTINGS = (
    r"(?:^|/)(?:conftest\.py|pytest\.(?:ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|package\.json|\.mocharc.*"
    r"|(?:jest|vitest|vite|playwright)\.config\.\w+|\.rspec|phpunit\.xml.*|Makefile)$"
)
_ACCEPTED = "accepted.json"
_ACCEPTED_KEPT = 1000


def _hash(content: Snapshot, text: str) -> str:
    return keyed_hash(content.key, "test", text)


def _plain(text: str) -> str:
    """As the names of failures are written."""
    return " ".join(re.sub(r"\d+", "", text).split())


def _mentions(failure: str, name: str) -> bool:
    return bool(name) and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", failure) is not None


def _failed_cases(
    content: Snapshot, failure: str, paths: Sequence[str]
) -> Iterator[tuple[str, Case, list[Case]]]:
    """Each with its file, and that file's other tests. A file that would not load stands for all of them."""
    if not (words := re.findall(r"[A-Za-z_]+", failure)):
        return
    named = [
        path
        for path in paths
        if (name := _plain(path.rpartition("/")[2])) in failure and _mentions(failure, name)
    ]
    named = [path for path in named if _plain(path) in failure] or named
    cue = next((word for word in reversed(words) if word.lower().startswith("test")), words[-1]).encode()
    found = []
    for path in named or paths[:_FILES_SEARCHED]:
        data = content.read(path) or b""
        bare = data.translate(None, b"0123456789")
        cases = list(cases_in(path, data)) if named or cue in bare or words[-1].encode() in bare else []
        whole = bool(named) and failure.endswith(_plain(path.rpartition("/")[2]))
        found += [(path, case, cases) for case in cases if whole or _mentions(failure, _plain(case.name))]
    # A short title may be a part of a longer one.
    longest = max((len(_plain(case.name)) for _, case, _ in found), default=0)
    yield from (each for each in found if " " not in failure or len(_plain(each[1].name)) == longest)


def _branch(content: Snapshot) -> str:
    return _hash(content, find_project(content.root).branch() or "")


def watch_of(failed: Run, failures: Iterable[str], content: Snapshot, *, names: bool) -> Watch | None:
    """`failures` are the names in its output."""
    if failed.check.unstarted or failed.check.family not in content.config.require:
        return None
    paths = sorted(filter(can_read, content.files)) if failed.check.family == "test" else []
    tests = (
        FailedTest(
            path if names else hidden_name(content.key, path),
            _hash(content, case.name),
            _hash(content, case.body),
            _hash(content, case.shape),
            case.skips,
            sum(other.name == case.name and other.skips <= case.skips for other in cases),
            sum(other.shape == case.shape for other in cases),
        )
        for failure in failures
        for path, case, cases in _failed_cases(content, failure, paths)
    )
    head = commit_of(content.root, "HEAD") if find_project(content.root).git_dir else None
    mark = _hash(content, f"{failed.time} {failed.check.hash}")
    return Watch(mark, _branch(content), head, tuple(dict.fromkeys(tests))[:_TESTS_KEPT])


class _Inquiry:
    """Into one failure, from the content of a later pass."""

    def __init__(self, failed: Run, watch: Watch, content: Snapshot, folder: Path) -> None:
        self._failed, self._watch, self._content, self._folder = failed, watch, content, folder

    def _leads_to(self, earlier: str, later: str) -> bool:
        return run_git(self._content.root, "merge-base", "--is-ancestor", earlier, later) is not None

    def _is_stashed(self, then: int) -> bool:
        """A stash since the failure has taken files that it saw, and they have not come back."""
        root = self._content.root
        if not run_git(root, "rev-list", "-1", f"--max-age={then}", "--ignore-missing", "refs/stash"):
            return False
        untracked = split_names(run_git(root, "ls-tree", "-rz", "--name-only", "refs/stash^3") or b"")
        taken = {*(changed_between(root, "refs/stash^1", "refs/stash") or ()), *untracked}
        uncommitted = changed_since(self._content, "HEAD") or ()
        return bool(taken.intersection([*self._changed, *untracked])) and taken.isdisjoint(uncommitted)

    def is_the_same_work(self) -> bool:
        """On the same branch, or on one that was begun from it since, and not put aside in a stash."""
        root, head, then = self._content.root, self._watch.head, int(self._failed.time)
        if not head:
            return True
        if self._is_stashed(then):
            return False
        if self._watch.branch == _branch(self._content):
            return True
        older = run_git(root, "rev-list", "-1", f"--min-age={then - 1}", f"{head}..HEAD")
        return not older and self._leads_to(head, "HEAD")

    @functools.cached_property
    def _is_given_up(self) -> bool:
        """The files are back at a commit from before the failure."""
        head = self._watch.head
        return bool(head and self._leads_to("HEAD", head)) and changed_since(self._content, "HEAD") == set()

    def _came_from_the_base(self, path: str | None) -> bool:
        content, head, base = self._content, self._watch.head, find_base(self._content.root)
        if not (head and base and base.excuses) or self._leads_to(base.commit, head):
            return False
        ours = changed_since(content, base.commit)
        return (
            ours is not None
            and path not in ours
            and path in (changed_between(content.root, head, base.commit) or ())
        )

    @functools.cached_property
    def _changed(self) -> Collection[str]:
        changed = changed_files(self._folder, self._failed.content or "", self._content)
        return self._content.files.keys() if changed is None else changed

    @functools.cached_property
    def _cases(self) -> dict[str, list[Case]]:
        """Of the files that have changed, by their names as the failure has them. A moved test is in one."""
        content, paths = self._content, list(filter(can_read, self._changed))[:_FILES_SEARCHED]
        hidden = any(test.path.startswith("/") for test in self._watch.tests)
        return {
            hidden_name(content.key, path) if hidden else path: list(cases_in(path, content.read(path)))
            for path in paths
        }

    def _is_untouched(self, path: str) -> bool:
        if path in self._cases:
            return False
        content = self._content
        return path in content.files or (
            path.startswith("/") and any(hidden_name(content.key, name) == path for name in content.files)
        )

    def _fate(self, test: FailedTest, none_skipped: bool) -> Weakening | None:
        """`none_skipped` says that the runner counted no new skip, so a new mark's condition did not hold."""

        def runs(case: Case) -> bool:
            return case.skips <= test.skips or (none_skipped and not case.may_fail)

        if self._is_untouched(test.path):
            return None
        content, then = self._content, load_manifest(self._folder, self._failed.content or "") or {}
        near = [
            case
            for path, cases in self._cases.items()
            if path == test.path or path not in then
            for case in cases
        ]
        everywhere = [case for cases in self._cases.values() for case in cases]
        named = [case for case in near if _hash(content, case.name) == test.name]
        named += [
            case
            for case in everywhere
            if case not in near and _hash(content, case.name) == test.name and not named
        ]
        if sum(map(runs, named)) >= test.namesakes:
            return None
        if not all(map(runs, named)):
            return self._found("skipped", test.path)
        alike_in_shape = [case for case in near if _hash(content, case.shape) == test.shape]
        renamed = sum(map(runs, alike_in_shape)) >= test.lookalikes
        moved = any(
            case not in near and runs(case) and _hash(content, case.body) == test.body for case in everywhere
        )
        return None if renamed or moved else self._found("removed", test.path)

    def _found(self, how: How, path: str | None = None) -> Weakening:
        key = next(iter(self._failed.inputs), None) if len(self._failed.inputs) == 1 else None
        shown = None if not path or path.startswith("/") else path
        return Weakening(self._watch.mark, how, shown, key)

    def _by_counts(self, passed: Run) -> Iterator[Weakening]:
        """For what the tests' text does not show, such as a removed parameter or a runner's settings."""
        then, now = self._failed.check, passed.check
        if not (then.tests and then.tests.failed and now.tests) or now.unproven:
            return
        source = [path for path in self._changed if path != UNNAMED and is_source(path) and not is_test(path)]
        more_skips = (now.skipped or 0) > (then.skipped or 0)
        if self._watch.tests:
            left_out = sum(now.tests) < sum(then.tests) and any(
                re.search(_RUNNER_SETTINGS, p) for p in self._changed
            )
            fewer = left_out or (now.tests.passed <= then.tests.passed and not source)
        else:
            fewer = now.tests.passed < sum(then.tests) or (more_skips and now.hash == then.hash)
        if fewer and len(source) < len(self._changed):
            yield self._found("skipped" if more_skips else "removed")

    def _all_ran(self, passed: Run) -> bool:
        then, now = self._failed.check, passed.check
        enough = then.tests and now.tests and now.tests.passed >= sum(then.tests)
        return bool(enough) and (now.skipped or 0) <= (then.skipped or 0)

    def _covered_by(self, passed: Run) -> bool:
        failed = self._failed
        if failed.inputs and passed.inputs and failed.check.hash != passed.check.hash:
            return not failed.inputs.keys().isdisjoint(passed.covers)
        return clears(passed.check, failed.check)

    def _weakenings(self, passed: Run, required: Collection[str]) -> list[Weakening]:
        failed, all_ran = self._failed, self._all_ran(passed)
        none_skipped = all_ran and passed.check.hash == failed.check.hash
        found = [each for test in self._watch.tests if (each := self._fate(test, none_skipped))]
        if _is_gone(failed, required) and FILE_NAME in self._changed:
            found += (
                [] if all_ran and alike(passed.check, failed.check) else [self._found("dropped", FILE_NAME)]
            )
        return list(dict.fromkeys(found or (self._by_counts(passed) if self._covered_by(passed) else ())))

    def outcome(self, passed: Run, required: Collection[str]) -> tuple[list[Weakening], bool]:
        """What was weakened, and whether the failure is over. `required` holds checks' keys."""
        if found := self._weakenings(passed, required):
            left = (
                []
                if self._is_given_up
                else [each for each in found if not self._came_from_the_base(each.path)]
            )
            return left, not left
        in_its_place = _is_gone(self._failed, required) and self._all_ran(passed)
        return [], in_its_place or self._covered_by(passed)


def _is_gone(failed: Run, required: Collection[str]) -> bool:
    return bool(failed.inputs) and failed.inputs.keys().isdisjoint(required)


def _open_failures(runs: Sequence[Run], worktree: str, closed: Collection[str]) -> list[tuple[Run, Watch]]:
    """The newest first."""
    closed = {*closed, *(mark for run in runs for mark in run.mends)}
    own = (run for run in reversed(runs) if run.worktree in (worktree, f"{worktree}/(copy)"))
    return [(run, run.watch) for run in own if run.watch and run.watch.mark not in closed]


def follow_up(folder: Path, passes: Sequence[Run], content: Snapshot, required: Collection[str]) -> None:
    """Note on each pass what it did to the failures before it."""
    alike_ones: dict[object, list[tuple[Run, Watch]]] = {}
    for failed, watch in _open_failures(
        store.runs_with(folder, "watch", "mends"), str(content.root), accepted_in(folder)
    ):
        counts = failed.check.tests, failed.check.skipped
        same = (failed.check.hash, *failed.inputs, *(watch.tests or (*counts, watch.branch)))
        alike_ones.setdefault(same, []).append((failed, watch))
    for failures in list(alike_ones.values())[:_FAILURES_FOLLOWED]:
        inquiry = _Inquiry(*failures[0], content, folder)
        marks = tuple(watch.mark for _, watch in failures)
        for passed in passes if inquiry.is_the_same_work() else ():
            found, over = inquiry.outcome(as_a_pass(passed) if passed.failed else passed, required)
            passed.weakened += tuple(found)
            passed.mends += marks if over and not passed.void else ()


def accepted_in(folder: Path) -> list[str]:
    with contextlib.suppress(OSError, *DAMAGE):
        return list(map(str, json.loads((folder / _ACCEPTED).read_bytes())["failures"]))
    return []


def accept(folder: Path, weakened: Iterable[Weakening]) -> None:
    """Raises OSError."""
    with locked(folder / "lock"):
        runs, marks = store.read_runs(folder).runs, {each.failure for each in weakened}
        watches = [(run, run.watch) for run in runs if run.watch]
        meant = {(run.check.hash, watch.tests) for run, watch in watches if watch.mark in marks}
        marks |= {watch.mark for run, watch in watches if (run.check.hash, watch.tests) in meant}
        failures = list(dict.fromkeys([*accepted_in(folder), *sorted(marks)]))[-_ACCEPTED_KEPT:]
        write_private(folder / _ACCEPTED, json.dumps({"version": 1, "failures": failures}).encode())
        (folder / store.FILE_NAME).touch()  # a running session watches this file


def _vanished(
    runs: Sequence[Run], passes: Sequence[Run], tree: Tree, required: Collection[str]
) -> Iterator[Weakening]:
    """A failing check has gone, and the passes from before that would be enough without it."""
    if any(run.content == tree.fingerprint for run in passes):
        return
    for worktree in {run.worktree for run in passes}:
        own = [run for run in runs if run.worktree == worktree and run.content]
        for failed, watch in _open_failures(
            [run for run in own if run.content == own[-1].content], worktree, ()
        ):
            if _is_gone(failed, required):
                yield Weakening(watch.mark, "dropped")


def with_weakenings(tree: Tree, folder: Path, runs: Sequence[Run], families: Collection[str]) -> Tree:
    """`families` are those that the project itself requires."""
    required = {known.key for known in tree.checks if known.check.family in families}
    digests = {known.key: known.inputs for known in tree.checks}
    runs = sorted(runs, key=lambda run: run.time)
    passes = [
        run
        for run in runs
        if (run.passed or run.all_named)
        and (run.content == tree.fingerprint or not digests.items().isdisjoint(run.inputs.items()))
    ]

    def holds(each: Weakening, run: Run) -> bool:
        """A pass of one check may outlive what it saw of another."""
        if each.check is None or each.check not in required:
            return True
        return each.how != "dropped" and run.inputs.get(each.check) == digests[each.check]

    mended = {mark for run in passes for mark in run.mends}
    found = [
        each for run in passes for each in run.weakened if holds(each, run) and each.failure not in mended
    ]
    found = list(dict.fromkeys([*found, *_vanished(runs, passes, tree, required)]))
    accepted = set(accepted_in(folder)) if found else set()
    return tree._replace(
        weakened=tuple(each for each in found if each.failure not in accepted),
        accepted=tuple(each for each in found if each.failure in accepted),
    )
