"""The JSON document. schema.json is its published contract: a key added here is added there."""

from datetime import UTC, datetime
from typing import Any

from cully.insight.files import FileActivity
from cully.insight.steps import note_text
from cully.journal.event import Check, Event
from cully.replay.model import Replay

VERSION = 1

Document = dict[str, Any]


def _present(fields: Document) -> Document:
    return {key: value for key, value in fields.items() if value is not None}


def _iso(moment: float | None) -> str | None:
    if moment is None:
        return None
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _check(check: Check) -> Document:
    return _present(
        {
            "family": check.family,
            "result": check.result,
            "command": check.command,
            "narrowed": check.narrowed or None,
            "tests": check.tests and check.tests._asdict(),
        }
    )


def _step(step: Event) -> Document:
    tests = step.tests
    return _present(
        {
            "time": _iso(step.time),
            "kind": step.kind,
            "result": step.result,
            "op": step.op,
            "path": step.path,
            "to": step.to,
            "command": step.command,
            "tests": tests and tests._asdict(),
            "checks": [_check(check) for check in step.checks] or None,
            "started": _iso(step.started),
            "actor": step.actor,
            "worktree": step.worktree,
            "outside": step.outside or None,
            "pending": step.pending or None,
            "hidden": step.hidden or None,
            "ships": step.ships,
            "note": step.note,
            "text": note_text(step) if step.kind == "note" else None,
            "exit_code": step.exit_code,
        }
    )


def _file(file: FileActivity) -> Document:
    return _present(
        {
            "path": file.path,
            "status": file.fate,
            "from": file.former[0] if file.former else None,
            "worktree": file.worktree,
            "touches": file.touches,
            "reads": file.reads,
            "edits": file.edits,
            "failures": file.failures,
            "hotspot": file.hotspot,
            "unchecked": file.unchecked,
        }
    )


def replay_document(replay: Replay) -> Document:
    health = replay.health
    session = {
        "id": replay.id,
        "agent": health.agent,
        "branch": replay.branch,
        "start": _iso(replay.start),
        "end": _iso(replay.end),
        "running": health.running,
        "imported": health.imported or None,
    }
    return {
        "version": VERSION,
        "session": _present(session),
        "steps": [_step(step) for step in replay.steps],
        "files": [_file(file) for file in replay.files],
        "reconcile": {},
        "partial": list(health.partial),
    }
