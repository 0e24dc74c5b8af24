"""Steps and files in the words that the transcript, the player and the page share. All of it is printable."""

import time
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from cully.base.text import counted, duration, printable
from cully.describe.loops import loop_line, note_text, noted_loop
from cully.describe.steps import command_name, in_folder, tests_text
from cully.describe.tones import Tone
from cully.insight.files import Fate, FileActivity
from cully.journal.event import Event
from cully.views.replay.model import Replay

LONG_PAUSE = 5 * 60

# At speed 1 a session plays this many times faster than it ran, within these seconds a step.
_PACE, _SHORTEST, _LONGEST = 40, 0.15, 1.0

Mark = Literal["edit", "passed", "failed", "unknown", "error", "loop", "read", "other"]
"""`passed`, `failed` and `unknown` are checks; `error` is any other call that failed or saw CI fail."""
FAILURES: tuple[Mark, ...] = ("failed", "error")
MARK_TONES: dict[Mark, Tone] = {
    "passed": "good",
    "failed": "bad",
    "loop": "bad",
    "unknown": "caution",
    "error": "caution",
}
FATES: dict[Fate, str] = {
    "created": "Created",
    "edited": "Edited",
    "moved": "Moved",
    "deleted": "Deleted",
    "read": "Read only",
    "attempted": "Tried",
}

_OUTSIDE = "(outside the project)"
_OUTCOMES: dict[Mark, str] = {"passed": "✓ passed", "failed": "✕ failed", "error": "✕ failed"}
_DONE = {"read": "Read", "write": "Wrote", "create": "Created", "delete": "Deleted", "move": "Moved"}


class Line(NamedTuple):
    verb: str
    subject: str
    outcome: str
    detail: str
    mark: Mark


def clock(moment: float, pattern: str = "%H:%M") -> str:
    return time.strftime(pattern, time.localtime(moment))


def step_seconds(gap: float) -> float:
    """How long the time between two steps takes to play: long pauses are shortened."""
    return max(_SHORTEST, min(gap / _PACE, _LONGEST))


def mark_of(step: Event) -> Mark:
    if step.kind == "check":
        return step.result or "unknown"
    if step.result == "failed" or step.ci == "failed":
        return "error"
    if step.kind == "edit":
        return "edit"
    return "loop" if step.note == "loop" else "read" if step.kind == "search" else "other"


def is_failure(step: Event) -> bool:
    return "failed" in (step.result, step.ci)


def _is_failed_ci(step: Event) -> bool:
    return step.ci == "failed" and step.kind != "check"


def _file_action(step: Event) -> tuple[str, str]:
    op, named = step.op or "edit", step.path or step.to
    subject = step.path or (_OUTSIDE if step.outside or named else "a file")
    if op == "move" and named:
        subject += f" → {step.to or _OUTSIDE}"
    return op.capitalize() if step.result == "failed" else _DONE.get(op, "Edited"), subject


def _action(step: Event) -> tuple[str, str]:
    if step.kind == "edit" or step.op == "read":
        return _file_action(step)
    if step.kind == "check" or step.hash:
        return "Ran", command_name(step) or ("a check" if step.kind == "check" else "a command")
    match step.kind:
        case "search":
            return "Searched", ""
        case "memory":
            return ("Saved", "a note to memory") if step.op == "save" else ("Recalled", "from memory")
        case "note" if step.note == "loop":
            # The command comes first, since a narrow list cuts the end.
            fact = loop_line(noted_loop(step)._replace(command=None))
            return "⚠ Loop", ": ".join(filter(None, (step.command, fact)))
        case "note":
            return "Note", note_text(step)
        case "start":
            return "Started", f"on {step.branch}" if step.branch else ""
        case "end":
            return "Ended", f"exit status {step.exit_code}" if step.exit_code else ""
    return "Used", "another tool"


def _check_details(step: Event) -> Iterator[str]:
    if len(step.checks) > 1:
        yield ", ".join(f"{in_folder(check)} {check.result}" for check in step.checks)
    if tests := tests_text(step):
        yield tests
    if skipped := sum(check.skipped or 0 for check in step.checks):
        yield f"{skipped} skipped"
    if any(check.unstarted for check in step.checks):
        yield "could not run"
    if any(check.narrowed for check in step.checks):
        yield "narrowed"


def _details(replay: Replay, index: int) -> list[str]:
    step = replay.steps[index]
    details = list(_check_details(step)) if step.checks else []
    if step.ci and not _is_failed_ci(step):
        details.append(f"CI {step.ci}")
    if step.hidden:
        details.append("hidden by the exit code")
    if step.pending:
        details.append("still running" if replay.health.running else "never reported back")
    if index in replay.unchecked:
        details.append("unchecked")
    if step.actor:
        details.append("subagent")
    if step.worktree:
        details.append(f"in {PurePosixPath(step.worktree).name}")
    if index and (pause := (step.started or step.time) - replay.steps[index - 1].time) >= LONG_PAUSE:
        details.append(f"{duration(pause)} later")
    return details


def step_line(replay: Replay, index: int) -> Line:
    step = replay.steps[index]
    (verb, subject), mark = _action(step), mark_of(step)
    outcome = "? unknown" if mark == "unknown" else _OUTCOMES.get(mark, "")
    if _is_failed_ci(step):
        outcome = "✕ CI failed"
    return Line(verb, printable(subject), outcome, printable(" · ".join(_details(replay, index))), mark)


def file_name(file: FileActivity) -> str:
    return printable(f"{file.path} (in {PurePosixPath(file.worktree).name})" if file.worktree else file.path)


def file_counts(file: FileActivity) -> str:
    counts = ((file.edits, "edit"), (file.reads, "read"), (file.failures, "failed call"))
    return ", ".join(counted(number, noun) for number, noun in counts if number)


def file_origin(file: FileActivity) -> str:
    if file.gone and file.fate == "moved":
        return "out of the project"
    return f"from {printable(file.former[0])}" if file.former else ""


def session_facts(replay: Replay) -> list[str]:
    """Agent, branch, start, length and state."""
    health, tracker = replay.health, replay.tracker
    state = " (running)" if health.running else " (imported)" if health.imported else ""
    began = clock(tracker.started, "%Y-%m-%d %H:%M") if tracker.started else None
    facts = (replay.agent_title, tracker.branch, began, duration(health.seconds) + state)
    return [printable(fact) for fact in facts if fact]
