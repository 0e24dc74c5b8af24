"""What a session did to each file, from its file tools alone: a shell command names no files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from cully.insight.tracker import Tracker
from cully.journal.event import Event

HOTSPOT_EDITS = 3

Fate = Literal["created", "edited", "moved", "deleted", "read", "attempted"]
"""`attempted` is a file on which every call failed."""


@dataclass(slots=True)
class FileActivity:
    path: str
    """Its last name."""
    worktree: str | None = None
    fate: Fate = "attempted"
    reads: int = 0
    edits: int = 0
    """Calls that wrote its content. A move or a deletion is a touch, but no edit."""
    failures: int = 0
    former: list[str] = field(default_factory=list)
    """The names that it was moved from, the oldest first."""
    new: bool = False
    """The session brought it into being."""
    gone: bool = False
    """It was deleted, or moved out of the project."""
    unchecked: bool = False
    """It changed after the last check started."""
    steps: list[int] = field(default_factory=list)
    """Where the calls on it are in the session's steps."""

    @property
    def touches(self) -> int:
        return len(self.steps) - self.failures

    @property
    def changed(self) -> bool:
        return self.fate not in ("read", "attempted")

    @property
    def hotspot(self) -> bool:
        return self.edits >= HOTSPOT_EDITS


_Files = dict[tuple[str | None, str], FileActivity]


def writes_content(step: Event) -> bool:
    """Whether it counts among a file's `edits`."""
    return step.result != "failed" and step.op not in ("read", "delete", "move")


def _apply(file: FileActivity, step: Event) -> None:
    if step.result == "failed":
        file.failures += 1
    elif step.op == "read":
        file.reads += 1
        file.fate = file.fate if file.changed else "read"
    elif step.op == "delete":
        file.fate, file.gone = "deleted", True
    elif step.op == "move":
        file.gone = not step.to
        file.fate = "created" if file.new and not file.gone else "moved"
    else:
        file.new |= step.op == "create" and file.fate == "attempted"
        file.edits += 1
        file.fate, file.gone = "created" if file.new else "moved" if file.former else "edited", False


def _rename(files: _Files, file: FileActivity, name: str) -> None:
    """A file's history follows it, and takes in that of a file that it replaces."""
    del files[file.worktree, file.path]
    if replaced := files.get((file.worktree, name)):
        file.reads += replaced.reads
        file.edits += replaced.edits
        file.failures += replaced.failures
        file.new &= replaced.new or replaced.fate == "attempted"
        file.steps = sorted(file.steps + replaced.steps)
        file.former += replaced.former
    file.former = [old for old in dict.fromkeys([*file.former, file.path]) if old != name]
    file.path = name
    files[file.worktree, name] = file


def unchecked_steps(steps: Sequence[Event], tracker: Tracker) -> set[int]:
    """The edits that the tracker counts as unchecked: in each worktree, its newest ones."""
    owed = {
        worktree: verification.unchecked_edits
        for worktree, tracked in tracker.worktrees.items()
        if (verification := tracked.verification())
    }
    found = set()
    for index in reversed(range(len(steps))):
        step = steps[index]
        if step.changed_file and not step.prose and not step.outside and owed.get(step.worktree or ""):
            owed[step.worktree or ""] -= 1
            found.add(index)
    return found


def file_activity(steps: Sequence[Event], unchecked: set[int] | None = None) -> list[FileActivity]:
    """Changed files first, the most edited on top."""
    files: _Files = {}
    for index, step in enumerate(steps):
        name = step.path or (step.to if step.result != "failed" else None)
        if not name:
            continue
        file = files.get((step.worktree, name))
        if file is None:
            file = files[step.worktree, name] = FileActivity(name, step.worktree)
        file.steps.append(index)
        if step.to and step.to != name and step.result != "failed":
            _rename(files, file, step.to)
        _apply(file, step)
        if unchecked and index in unchecked:
            file.unchecked = True
    return sorted(files.values(), key=lambda file: (not file.changed, -file.edits, -file.touches, file.path))
