"""Keep each work tree's verdict up to date. A tree is read again only when something in it changed.

Its folders are listed, then listened to, and only then is it read, so no change can slip in unheard.
"""

import contextlib
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from cully.config.home import private_folder
from cully.journal import live, store
from cully.session.work_tree import Evidence, gather
from cully.tree.file_kinds import is_litter
from cully.tree.project import VERSION_CONTROL
from cully.verdict.model import SessionFacts, Verdict
from cully.verdict.store import folder_of
from cully.views.watch.changes import Changes
from cully.views.watch.folders import Survey, ignored, survey_folders
from cully.views.watch.rows import Freshness

Followed = Mapping[Path, Sequence[SessionFacts]]
"""For each work tree, what the sessions that the caller follows say of it."""

_PAUSE = (0.2, 5)  # between looks: the least, and a multiple of what the last one took
_QUICK_LOOK_SECONDS = 0.15
_IGNORED_LIMIT = 10_000
_POLL_SECONDS = 5.0  # for what cannot be heard


class _Look(NamedTuple):
    judged: Evidence | None
    """None if all that changed is ignored."""
    ignored: set[str]


@dataclass
class _Tree:
    root: Path
    journals: tuple[str, ...]
    """The folders of the Cully directory from which its evidence comes."""
    survey: Survey | None = None
    judged: Evidence | None = None
    resurvey: bool = True
    outdated: bool = True
    changed: set[str] = field(default_factory=set)
    """Files that make it outdated, unless Git ignores them."""
    ignored: set[str] = field(default_factory=set)
    watched: bool = False
    job: Future[Any] | None = None
    next_look: float = 0.0

    @property
    def behind(self) -> bool:
        return self.resurvey or self.outdated or bool(self.changed)

    @property
    def freshness(self) -> Freshness:
        return "checking" if self.job or self.behind else "current" if self.watched else "unwatched"

    def folders(self) -> set[str]:
        if not self.survey or not self.survey.complete:
            return set(self.journals)
        files = self.survey.linked | self.survey.git_lists
        return {*self.journals, *self.survey.folders, *map(os.path.dirname, files)}

    def hear(self, path: str, followed: Sequence[SessionFacts]) -> None:
        folder, name = os.path.split(path)
        known = self.survey or Survey({}, set(), set(), {})
        if path in self.journals or path in known.folders or path in known.git_lists:
            self.resurvey = True
        elif folder in self.journals:
            self.outdated |= not any(f"-{session.session}." in name for session in followed)
        elif path in known.linked or name == ".cully.toml":
            self.outdated = True
        elif folder in known.folders and path not in self.ignored:
            self._hear_file(path, name)

    def _hear_file(self, path: str, name: str) -> None:
        inside, is_folder = os.path.relpath(path, self.root), os.path.isdir(path)
        if name in VERSION_CONTROL or is_litter(f"{inside}/" if is_folder else inside, tracked=True):
            return
        if is_folder or name == ".gitignore" or os.path.islink(path):
            self.resurvey = True
        elif (
            not self.judged
            or not self.judged.config.is_prose(inside)
            or any(r.prose for r in self.judged.runs)
        ):
            self.changed.add(path)


def _look(
    home: Path, root: Path, own: Sequence[SessionFacts], changed: Mapping[str, list[str]], sure: bool
) -> _Look:
    """`changed` holds paths by repository. Unless the tree is `sure` to be outdated, they decide."""
    left_out = set() if sure else {path for place, paths in changed.items() for path in ignored(place, paths)}
    matters = sure or any(not left_out.issuperset(paths) for paths in changed.values())
    return _Look(gather(home, root, own=own) if matters else None, left_out)


class Trees:
    def __init__(self, home: Path) -> None:
        self._home = Path(os.path.realpath(home))  # as macOS names it in its events
        self._trees: dict[Path, _Tree] = {}
        self._owners: dict[str, list[_Tree]] = {}
        self._changes, self._next_poll = Changes(), 0.0
        self._pool = ThreadPoolExecutor(4)  # a slow tree must not hold up the others

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._changes.close()

    def verdict(self, root: Path, own: Sequence[SessionFacts]) -> tuple[Verdict | None, Freshness]:
        tree = self._trees[root]
        if tree.judged is None:
            return None, "checking"
        return tree.judged.verdict(own), tree.freshness

    def keep(self, roots: Iterable[Path]) -> None:
        def new(root: Path) -> _Tree:
            folders = (store.project_folder(self._home, root), store.checks_folder(self._home, root))
            return _Tree(
                root,
                tuple(
                    map(
                        str, (*folders, folder_of(self._home, root), live.lost_mark(self._home, "any").parent)
                    )
                ),
            )

        self._trees = {root: self._trees.get(root) or new(root) for root in roots}

    def forget(self, root: Path | None = None) -> None:
        """Read this tree again, or all of them."""
        for tree in self._trees.values():
            tree.resurvey |= root in (None, tree.root)

    def step(self, followed: Followed) -> set[Path]:
        """Returns the trees whose verdict, or its freshness, may have changed."""
        heard = self._changes.take()
        if heard is None:
            self.forget()
        for path in heard or ():
            for tree in (*self._owners.get(os.path.dirname(path), ()), *self._owners.get(path, ())):
                tree.hear(path, followed.get(tree.root, ()))
        if time.monotonic() >= self._next_poll:
            self._next_poll = time.monotonic() + _POLL_SECONDS
            for tree in self._trees.values():
                if tree.survey and not tree.job and time.monotonic() >= tree.next_look:
                    tree.resurvey |= tree.survey.settings_changed
                    tree.outdated |= tree.survey.remote
        busy = [tree for tree in self._trees.values() if tree.job or tree.behind]
        for _ in range(2 if busy else 0):  # a survey, and the look after it
            for tree in busy:
                self._begin(tree, followed[tree.root])
            wait([tree.job for tree in busy if tree.job], _QUICK_LOOK_SECONDS / 2)
            if [tree for tree in busy if self._collect(tree)]:
                self._listen()
        return {tree.root for tree in busy}

    def _begin(self, tree: _Tree, own: Sequence[SessionFacts]) -> None:
        if tree.job or not tree.behind or time.monotonic() < tree.next_look:
            return
        if tree.resurvey or not tree.survey:
            tree.resurvey, tree.outdated = False, True
            tree.job = self._pool.submit(survey_folders, tree.root)
            return
        changed = defaultdict(list)
        for path in tree.changed:
            changed[tree.survey.folders.get(os.path.dirname(path), "")].append(path)
        sure, tree.outdated, tree.changed = tree.outdated, False, set()
        tree.job = self._pool.submit(_timed, tree, lambda: _look(self._home, tree.root, own, changed, sure))

    def _collect(self, tree: _Tree) -> bool:
        """Whether its folders are new."""
        if not tree.job or not tree.job.done():
            return False
        found, tree.job = tree.job.result(), None
        if isinstance(found, Survey):
            tree.survey, tree.ignored = found, set()
            return True
        tree.judged = found.judged or tree.judged
        tree.ignored = found.ignored | (tree.ignored if len(tree.ignored) < _IGNORED_LIMIT else set())
        return False

    def _listen(self) -> None:
        surveyed = [tree for tree in self._trees.values() if tree.survey]
        folders = {tree.root: tree.folders() for tree in surveyed}
        self._owners = defaultdict(list)
        for tree in surveyed:
            for journals in tree.journals:  # a first `cully check` would make its folder unheard
                with contextlib.suppress(OSError):
                    private_folder(Path(journals))
            for folder in folders[tree.root]:
                self._owners[folder].append(tree)
        refused = self._changes.listen(folders)
        for tree in surveyed:
            was, tree.watched = (
                tree.watched,
                bool(tree.survey and tree.survey.complete) and tree.root not in refused,
            )
            tree.outdated |= was != tree.watched


def _timed(tree: _Tree, look: Callable[[], _Look]) -> _Look:
    began, (least, multiple) = time.monotonic(), _PAUSE
    found = look()
    tree.next_look = time.monotonic() + max(least, multiple * (time.monotonic() - began))
    return found
