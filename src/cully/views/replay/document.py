"""The JSON document. schema.json is its published contract: a key added here is added there."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cully.base.documents import known
from cully.describe.loops import note_text
from cully.describe.steps import commands_of
from cully.insight.files import FileActivity
from cully.insight.reconcile import Difference
from cully.journal.event import Check, Event
from cully.views.replay.model import GitComparison, Replay
from cully.views.replay.overview import overview_of

VERSION = 1

Document = dict[str, Any]


def _iso(moment: float | None) -> str | None:
    if moment is None:
        return None
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _check(check: Check) -> Document:
    return known(
        {
            "family": check.family,
            "result": check.result,
            "command": check.command,
            "folder": check.path,
            "narrowed": check.narrowed or None,
            "unstarted": check.unstarted or None,
            "skipped": check.skipped,
            "tests": check.tests and check.tests._asdict(),
        }
    )


def _step(step: Event) -> Document:
    tests = step.tests
    return known(
        {
            "time": _iso(step.time),
            "kind": step.kind,
            "result": step.result,
            "op": step.op,
            "path": step.path,
            "to": step.to,
            "command": next(iter(commands_of(step)), None),
            "tests": tests and tests._asdict(),
            "checks": [_check(check) for check in step.checks] or None,
            "started": _iso(step.started),
            "actor": step.actor,
            "worktree": step.worktree,
            "outside": step.outside or None,
            "pending": step.pending or None,
            "hidden": step.hidden or None,
            "ships": step.ships,
            "ci": step.ci,
            "same_failure": step.same_failure,
            "note": step.note,
            "text": note_text(step) if step.kind == "note" else None,
            "exit_code": step.exit_code,
        }
    )


def _file(file: FileActivity) -> Document:
    return known(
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


def _difference(difference: Difference) -> Document:
    return known(difference._asdict())


def _reconcile(comparison: GitComparison) -> Document:
    result, caveats = comparison
    if result is None:
        return {"compared": False, "caveats": caveats}
    return {
        "compared": True,
        "unseen": list(map(_difference, result.unseen)),
        "deleted_but_present": result.still_exist,
        "already_changed": list(map(_difference, result.already_changed)),
        "no_trace": result.no_trace,
        "committed": result.committed,
        "commits": result.facts.commits,
        "moved_on": result.facts.moved_on,
        "later_commits": result.facts.later_commits,
        "caveats": caveats,
    }


def _summary(replay: Replay) -> Document:
    health, overview = replay.health, overview_of(replay)
    totals = health.totals
    return known(
        {
            "headline": overview.headline.text,
            **{title.lower(): [fact.text for fact in facts] for title, facts in overview.sections.items()},
            "verification": health.verification and health.verification.status,
            "verdict": (replay.today or health).verdict.name,
            "ended": replay.ended and replay.ended.verdict.name,
            "risk": health.risk._asdict(),
            "edits": totals.edits,
            "checks": {"passed": totals.passed, "failed": totals.failed, "unknown": totals.unknown},
            "loops": health.loop_total,
        }
    )


def replay_document(replay: Replay) -> Document:
    health, tracker = replay.health, replay.tracker
    session = {
        "id": replay.id,
        "agent": health.agent,
        "branch": tracker.branch,
        "start": _iso(tracker.started),
        "end": _iso(tracker.latest) if tracker.ended else None,
        "running": health.running,
        "imported": health.imported or None,
    }
    return {
        "version": VERSION,
        "session": known(session),
        "summary": _summary(replay),
        "steps": [_step(step) for step in replay.steps],
        "files": [_file(file) for file in replay.files],
        "reconcile": _reconcile(replay.comparison),
        "partial": replay.partial,
    }


def schema_text() -> str:
    return Path(__file__).with_name("schema.json").read_text("utf-8")
