"""A journal's files set against Git: what each of the two knows that the other does not."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from cully.insight.files import FileActivity
from cully.journal.event import Event
from cully.tree.git import ChangeKind, GitState

When = Literal["before", "during", "waiting", "after"]
Span = tuple[float, float]


class GitFacts(NamedTuple):
    """What is true of one worktree now, and what its history says of the session's time."""

    state: GitState
    modified: Mapping[str, float]
    """When each file was last written. A deleted one has no time."""
    gone_by_the_end: frozenset[str] = frozenset()
    """Deleted files whose folders have not changed since the session."""
    existing: frozenset[str] = frozenset()
    """The recorded deletions that are on disk."""
    commits: int = 0
    """Made during the session."""
    committed: tuple[str, ...] = ()
    """The files in those commits."""
    head_at_end: str | None = None
    moved_on: bool = False
    """HEAD is no longer where the session left it."""
    later_commits: int = 0


class Difference(NamedTuple):
    path: str
    git: ChangeKind | Literal["committed"]
    when: When | None
    """When it was last written, relative to the session."""


class Reconciliation(NamedTuple):
    facts: GitFacts
    unseen: list[Difference]
    """Git shows a change that no file tool made."""
    already_changed: list[Difference]
    """Uncommitted when the session began, whether or not the agent then edited them."""
    still_exist: list[str]
    """Recorded as deleted."""
    no_trace: list[str]
    """Recorded as changed, while Git shows neither a change nor a commit."""
    committed: list[str]
    """Recorded as changed, and in a commit made during the session."""

    @property
    def unseen_in_session(self) -> list[Difference]:
        """Those that were made while the agent was at work, as far as their dates tell."""
        return [difference for difference in self.unseen if difference.when == "during"]


def _key(path: str) -> str:
    """Git on macOS composes accents that a tool may not; it ends a nested repository with a slash."""
    return unicodedata.normalize("NFC", path.rstrip("/"))


def _folders(key: str) -> Iterator[str]:
    while key := key.rpartition("/")[0]:
        yield key


class _Paths:
    """A folder stands for what is in it: tools move whole folders, and Git names only a submodule."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._keys = set(map(_key, paths))
        self._folders = {folder for key in self._keys for folder in _folders(key)}

    def __contains__(self, path: str) -> bool:
        key = _key(path)
        return key in self._keys or key in self._folders or not self._keys.isdisjoint(_folders(key))


def waits_in(events: Iterable[Event]) -> Iterator[Span]:
    """From a turn's end to the next prompt. Where no prompt is reported, the wait has no known end."""
    since = None
    for event in events:
        if event.state == "waiting":
            since = since or event.time
        elif since and event.state == "working":
            yield since, event.time
            since = None
        elif event.may_write:
            since = None
    if since:
        yield since, math.inf


def _differences(
    facts: GitFacts, start: float, end: float | None, waits: Sequence[Span]
) -> Iterator[Difference]:
    def when(path: str) -> When | None:
        if (moment := facts.modified.get(path)) is None:
            return "during" if path in facts.gone_by_the_end else None
        if moment < start or (end is not None and moment > end):
            return "before" if moment < start else "after"
        return "waiting" if any(since < moment < until for since, until in waits) else "during"

    for change in facts.state.changes:
        yield Difference(change.path, change.kind, when(change.path))
    for path in set(facts.committed) - {change.path for change in facts.state.changes}:
        yield Difference(path, "committed", "waiting" if when(path) == "waiting" else "during")


def names_all_changes(opening: Event | None) -> bool:
    """Whether a session's start lists every file that was already changed."""
    return opening is not None and opening.count == len(opening.changed or ())


def reconcile(
    files: Sequence[FileActivity],
    facts: GitFacts,
    *,
    opening: Event | None,
    start: float,
    end: float | None,
    also_seen: Iterable[str] = (),
    waits: Sequence[Span] = (),
) -> Reconciliation:
    """`files` and `opening` are those of the worktree in `facts`. `end` is None while the session runs.

    `also_seen` are edited files whose steps were folded away.
    """
    changed = [file for file in files if file.changed]
    seen = _Paths([*also_seen, *(name for file in changed for name in (file.path, *file.former))])
    named = set(map(_key, (opening and opening.changed) or ()))
    by_age = not names_all_changes(opening)
    undated: When | None = "during" if end is None else None
    unseen, already = [], []
    for difference in sorted(_differences(facts, start, end, waits), key=lambda difference: difference.path):
        if _key(difference.path) in named or (by_age and difference.when == "before"):
            already.append(difference)
        elif difference.path not in seen:
            # A file that was clean at the start did not change before it, whatever its date says.
            unseen.append(
                difference._replace(when=undated) if difference.when in (None, "before") else difference
            )

    committed = _Paths(facts.committed)
    shown = _Paths(name for change in facts.state.changes for name in (change.path, change.origin) if name)
    still_exist = sorted(file.path for file in changed if file.gone and file.path in facts.existing)
    # Once Git has moved on, a change that it no longer shows may simply have been committed.
    expected = [] if facts.moved_on else [file.path for file in changed if not file.gone]
    return Reconciliation(
        facts,
        unseen,
        already,
        still_exist,
        no_trace=sorted(path for path in expected if path not in shown and path not in committed),
        committed=sorted(file.path for file in changed if file.path in committed),
    )
