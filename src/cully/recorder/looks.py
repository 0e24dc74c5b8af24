"""One look at a work tree, and what it says of the checks that ran since the last. It runs on a thread."""

from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import NamedTuple

from cully.config.project import DEFAULT_REQUIRED, ProjectConfig
from cully.insight.evidence import Run
from cully.journal.event import TREE_MOVED, Check, Event
from cully.session.evidence import stored_evidence
from cully.tree.clock import file_moment, touched_since
from cully.tree.file_kinds import is_configuration
from cully.tree.git import GitState, read_state, run_git
from cully.tree.listing import Incomparable
from cully.tree.project import find_project
from cully.tree.snapshot import Snapshot

CHANGED_NAMES_LIMIT = 1000
_CHANGED_BYTES_LIMIT = 100_000


class Unmatched(NamedTuple):
    """A check that still lacks its fingerprint."""

    call: str | None
    checks: Sequence[Check]
    ended: int
    """By the clock that stamps files, as `started` is."""
    started: int | None = None
    before: Snapshot | None = None
    undisturbed: bool = True
    fresh: bool = False
    """`before` was taken as this check began, and not after some earlier step."""

    def changed_files(self, snapshot: Snapshot) -> list[str]:
        # Files are stamped a little early, so one from the check's last moment may really be from after it.
        since = self.started or file_moment(self.ended / 1e9)
        return snapshot.changed_during(since, self.before, undisturbed=self.undisturbed, fresh=self.fresh)


def opening_facts(root: Path, launched: int, *, names: bool) -> Event | None:
    """What completes a session's start. The agent is already running, so its own work is left out."""
    state = read_state(root) if find_project(root).git_dir else None
    if state is None:
        return None
    paths = [change.path for change in state.changes if not touched_since(root / change.path, launched)]
    kept = paths[:CHANGED_NAMES_LIMIT]
    while sum(map(len, kept)) > _CHANGED_BYTES_LIMIT:
        del kept[len(kept) // 2 :]
    changed = tuple(kept) if names else None
    return Event(
        0, "start", amends=True, branch=state.position, head=state.head, changed=changed, count=len(paths)
    )


def unmatched(
    event: Event, before: Snapshot | None, *, undisturbed: bool = True, fresh: bool = False
) -> Unmatched:
    # A line that changes files itself, as `sed ... && pytest` does, says nothing of when its checks began.
    timed = not event.pending and not any(check.after_changes for check in event.checks)
    started = file_moment(event.started) if timed and event.started else None
    ended = round((event.time + 0.001) * 1e9)
    return Unmatched(event.call, event.checks, ended, started, before, undisturbed, fresh and timed)


def _saw(check: Unmatched, snapshot: Snapshot) -> bool:
    # Codex's sandbox makes and removes empty folders around each command, so a folder's time alone is no
    # change to a tree that is as the check found it.
    as_found = check.before is not None and check.before.fingerprint == snapshot.fingerprint
    if (snapshot.written if as_found else snapshot.changed) >= check.ended:
        return False
    return not (snapshot.removed_since(check.ended, check.before) or check.changed_files(snapshot))


def _untouched(check: Unmatched, snapshot: Snapshot) -> bool:
    """Where a later command of the line may have changed files, only this shows that it did not."""
    before = check.before
    if before and before.fingerprint != snapshot.fingerprint:
        return False
    return (
        snapshot.changed < check.started
        if check.started
        else bool(before and snapshot.changed <= before.changed)
    )


def _partly(
    check: Unmatched, snapshot: Snapshot, passes: Sequence[Check], keyed: Callable[[str, str], str]
) -> bool:
    """Passes in several subfolders add up."""

    def falls_short(own: Check) -> bool:
        folders = {other.folder for other in passes if other.family == own.family}
        return None not in folders and not snapshot.lies_within(
            own.family, lambda path: keyed("folder", path) in folders
        )

    return any(falls_short(own) for own in check.checks if own.folder and own.result == "passed")


def runs_in_subfolders(home: Path, root: Path, checks: Sequence[Unmatched]) -> list[Run]:
    """What other sessions ran, if a pass in a subfolder may need it to add up."""
    if not any(own.folder and own.result == "passed" for check in checks for own in check.checks):
        return []
    return [run for session in stored_evidence(home, root) for run in session.runs]


def tree_record(snapshot: Snapshot | Incomparable, config: ProjectConfig, *, moved: bool = False) -> Event:
    record = Event(0, "tree", required=() if config.require == DEFAULT_REQUIRED else config.require)
    if isinstance(snapshot, Incomparable):
        record.blind = snapshot.why
    elif moved:
        record.tree, record.content = TREE_MOVED, snapshot.fingerprint
    else:
        record.tree = snapshot.fingerprint
    return record


def check_records(
    checks: Sequence[Unmatched],
    snapshot: Snapshot,
    config: ProjectConfig,
    runs: Sequence[Run],
    keyed: Callable[[str, str], str],
) -> list[Event]:
    """`runs` are earlier ones, with which a pass in a subfolder may add up."""
    seen = [run.check for run in runs if run.tree == snapshot.fingerprint]
    records = []
    for check in checks:
        untouched = _untouched(check, snapshot)
        saw = _saw(check, snapshot) and (untouched or not any(own.then_changed for own in check.checks[-1:]))
        record = tree_record(snapshot, config, moved=not saw)
        record.call = check.call
        if saw:
            seen += (own for own in check.checks if untouched or not own.then_changed)
            record.untouched = untouched
            passes = [own for own in seen if own.result == "passed" and not own.narrowed]
            record.code, record.suppressions = snapshot.without_tests, snapshot.suppressions
            record.partly = _partly(check, snapshot, passes, keyed)
        records.append(record)
    return records


def changed_by_other_means(snapshot: Snapshot, earlier: Snapshot, edited: Container[str | None]) -> bool:
    """Whether source code differs in a file that no file tool is known to have changed."""
    return any(path not in edited and not is_configuration(path) for path in snapshot.differences(earlier))


def _committed_since(root: Path, repository: Path, head: str, moment: int) -> bool:
    """A commit's own date has only seconds, so the time of its file settles a tie."""
    date = run_git(root, "log", "-1", "--no-show-signature", "--format=%ct", head)
    if date is None or not date.strip().isdigit():
        return True
    stored = repository / "objects" / head[:2] / head[2:]
    return int(date) >= moment // 10**9 and (not stored.exists() or touched_since(stored, moment))


def holds_work(snapshot: Snapshot, state: GitState | None, launched: int, opening: Snapshot | None) -> bool:
    """Whether the tree changed since the launch, otherwise than by going to an older commit."""
    root = snapshot.root
    if opening.fingerprint == snapshot.fingerprint if opening else snapshot.changed < launched:
        return False
    _, git_dir, repository = find_project(root)
    if not (state and state.head and git_dir and repository):
        return True
    marks = (git_dir / "HEAD", git_dir / "logs" / "HEAD")
    if not any(mark.exists() and touched_since(mark, launched) for mark in marks):
        return True
    counted = snapshot.files.keys() | (opening.files.keys() if opening else ())
    uncommitted = (change for change in state.changes if change.path in counted or change.kind == "deleted")
    return any(touched_since(root / change.path, launched) for change in uncommitted) or _committed_since(
        root, repository, state.head, launched
    )
