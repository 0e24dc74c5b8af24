"""Steps grouped into a short history."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from cully.base.text import counted, duration
from cully.describe.health import Health
from cully.describe.loops import note_text
from cully.describe.steps import command_name, tests_text
from cully.describe.tones import Tone
from cully.journal.event import Event

_NAMES_SHOWN = 3
_TONES: dict[str, Tone] = {
    "Check passed": "good",
    "Check failed": "bad",
    "Check result unknown": "caution",
    "Command failed": "caution",
    "Edit failed": "caution",
    "Saw CI failing": "bad",
}
_EXPLORING = ("Read", "Searched")


class Entry(NamedTuple):
    time: float
    text: str
    detail: str = ""
    """File and command names. These and the text are untrusted."""
    tone: Tone | None = None


def _activity(step: Event) -> str:
    failed = step.result == "failed"
    match step.kind:
        case "check":
            return f"Check {step.result}" if step.result in ("passed", "failed") else "Check result unknown"
        case "edit":
            return "Edit failed" if failed else "Edited"
        case "search":
            return "Read" if step.op == "read" else "Searched"
        case "memory":
            return "Memory call failed" if failed else "Saved to memory" if step.op == "save" else "Recalled"
        case "other" if step.ci == "failed":
            return "Saw CI failing"
        case "other" if step.hash:
            return "Command failed" if failed else "Ran"
        case "other":
            return "Used other tools"
    return step.kind


def _group_key(step: Event) -> str:
    activity = _activity(step)
    return "Read and searched" if activity in _EXPLORING else activity


def _command_of(step: Event) -> tuple[str | None, ...]:
    return tuple(check.hash for check in step.checks if check.result == step.result) or (step.hash,)


def _name(step: Event) -> str | None:
    return step.to or step.path or command_name(step)


def _grouped(key: str, steps: list[Event]) -> Entry:
    activities = set(map(_activity, steps))
    text = f"{activities.pop() if len(activities) == 1 else key} ×{len(steps)}"
    failed_calls = steps[0].result == "failed" and steps[0].hash and steps[0].kind != "search"
    if failed_calls and len(steps) > 1 and len(set(map(_command_of, steps))) == 1:
        text += " (same command)"
    # A commit or push must not be among those that are only counted.
    names = list(dict.fromkeys(filter(None, map(_name, sorted(steps, key=lambda step: not step.ships)))))
    detail = ", ".join(names[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        detail += f" and {len(names) - _NAMES_SHOWN} more"
    if tests := tests_text(steps[-1]):
        detail = f"{detail} ({tests})".lstrip()
    if any(check.unstarted for check in steps[-1].checks):
        detail = f"{detail} (could not run)".lstrip()
    return Entry(steps[0].time, text, detail, _TONES.get(key))


def _single(step: Event) -> Entry:
    if step.kind == "note":
        loop = step.note == "loop"
        text = note_text(step)
        return Entry(step.time, f"⚠ {text}", tone="bad") if loop else Entry(step.time, text)
    if step.kind == "start":
        return Entry(step.time, "Started", step.branch or "")
    return Entry(step.time, "Ended", f"exit status {step.exit_code}" if step.exit_code else "")


def timeline(steps: Iterable[Event]) -> list[Entry]:
    entries: list[Entry] = []
    for key, group in groupby(steps, _group_key):
        if key in ("start", "end", "note"):
            entries.extend(map(_single, group))
        else:
            entries.append(_grouped(key, list(group)))
    return entries


def summary_text(health: Health) -> str:
    totals = health.totals
    unknown = f" / {totals.unknown} unknown" if totals.unknown else ""
    return (
        f"{duration(health.seconds)}, {counted(totals.edits, 'edit')}, "
        f"checks {totals.passed} passed / {totals.failed} failed{unknown}, "
        f"{counted(health.loop_total, 'loop')}, {counted(totals.saves, 'memory save')}"
    )
