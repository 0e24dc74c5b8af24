"""Whether a run saw one content: the tree is read before it and after it, and the two are compared.

Times never give credit. They only take it away, where a file changed and changed back.
"""

import os
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from cully.tree.file_kinds import may_be_output
from cully.tree.snapshot import Snapshot, disturbed

_GENERATED = r"(?i)version|generated|_pb2|\.(?:gen|g|pb|d)\.|(?:^|/)(?:build|dist|out|gen|target)/"


class Circumstances(NamedTuple):
    """What is known of the time between the two readings."""

    watched: bool = True
    """The first was taken as the run began, and not after some earlier step."""
    disturbed: bool = False
    """Other steps of the agent's ran meanwhile."""
    edited: Collection[str] = ()
    """The files that they are known to have changed."""
    own_words: str = ""
    """The pipelines of the line that hold its checks."""
    other_words: str = ""
    """The rest of the line."""


class Observation(NamedTuple):
    moved: list[str]
    """What keeps the run from counting."""
    outputs: list[str]
    """What the run made."""
    written: list[str]
    """What may be the run's own work. One that it made, or has written before, is here twice."""


def _moved_folders(before: Snapshot, after: Snapshot, *, any_change: bool) -> set[str]:
    """A folder that was moved away and back has a new time of its own, and none from a new entry."""
    return {
        f"{folder or '.'}/"
        for folder, (entries, itself) in after.folders.items()
        if before.folders.get(folder, (0, itself))[1] != itself and (any_change or itself > entries)
    }


def _runs_needed(path: str) -> int:
    """Somebody who is at work on a new source file may well save it during two runs in a row."""
    return 1 if may_be_output(path) or re.search(_GENERATED, path) else 2


def observe(
    before: Snapshot,
    after: Snapshot,
    circumstances: Circumstances,
    *,
    edits_before: bool,
    edits_after: bool,
    reads_prose: bool,
    times_written: Callable[[str], int],
) -> Observation:
    """The flags say that other commands of the line may change files, and that the check reads documents.

    `times_written` says how often a path is in `written` of the same check's last run.
    """
    found, left = (
        tree.files | tree.outputs | (tree.prose if reads_prose else {}) for tree in (before, after)
    )
    stirred = disturbed(left, found)
    rewritten = {p for p in stirred if p in left and p in found and left[p].digest == found[p].digest}
    changed = stirred - rewritten
    # A stash and its pop leave every file as it was, and the check may have run between them.
    by_git = bool(rewritten) and before.index != after.index
    alone = not (circumstances.disturbed or by_git or (edits_before and edits_after))
    if circumstances.watched or not alone:
        rewritten |= _moved_folders(before, after, any_change=edits_before and edits_after)
    else:  # it may have been written before the run began
        rewritten = set()
    untracked = changed & (before.untracked | after.untracked)
    outputs = ((untracked | rewritten) & before.outputs.keys()).difference(circumstances.edited)
    # What another command of the line writes is an edit, if it is source or that command names it.
    shares_line = edits_before or edits_after
    own = {
        path
        for path in (untracked if alone else ())
        if not shares_line
        or (may_be_output(path) and os.path.basename(path) not in circumstances.other_words)
    }
    for path in own:
        at_once = path not in found and (not shares_line or os.path.basename(path) in circumstances.own_words)
        if (at_once and may_be_output(path)) or times_written(path) >= _runs_needed(path):
            outputs.add(path)
    repeated = set(filter(times_written, rewritten)) if alone else set()
    came_and_went = {path for path in circumstances.edited if path not in found and path not in left}
    moved = (changed | rewritten | came_and_went) - outputs - repeated
    written = [
        path
        for path in sorted(outputs | own | (rewritten if alone else set()))
        for _ in range(2 if times_written(path) or path not in found else 1)
    ]
    return Observation(sorted(moved), sorted(outputs & left.keys()), written)
