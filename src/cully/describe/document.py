"""A session's health as JSON. A key whose signal is missing is left out."""

from typing import Any

from cully.base.documents import known
from cully.describe.checks import missing_text, next_command
from cully.describe.health import Health
from cully.insight.loops import Loop
from cully.journal.event import UsageLimit
from cully.tree.git import GitState


def _loop(loop: Loop) -> dict[str, Any]:
    fields = {
        "rule": loop.rule,
        "count": loop.repeats,
        "command": loop.command,
        "same_failure": loop.same_failure,
    }
    return known(fields)


def _limit(limit: UsageLimit, now: float) -> dict[str, Any]:
    left = round(limit.resets - now) if limit.resets else None
    return known({"percent": limit.percent, "minutes": limit.minutes, "resets_in_seconds": left})


def status_document(health: Health, session_id: str, project: str | None) -> dict[str, Any]:
    totals, verification = health.totals, health.verification
    document = {
        "version": 1,
        "session": session_id,
        "project": project,
        "agent": health.agent,
        "branch": health.branch,
        "running": health.running,
        "imported": health.imported or None,
        "seconds": round(health.seconds),
        "state": health.activity or "ended",
        "phase": health.phase,
        "state_seconds": round(health.activity_seconds) if health.running else None,
        "recording": not health.silenced if health.running else None,
        "context_percent": health.context_percent,
        "usage_limits": [_limit(limit, health.now) for limit in health.limits] or None,
        "edits": totals.edits,
        "checks": {"passed": totals.passed, "failed": totals.failed, "unknown": totals.unknown},
        "tests": verification.tests._asdict() if verification and verification.tests else None,
        "verification": verification.status if verification else None,
        "verified": sorted(verification.passed) if verification and verification.status == "passed" else None,
        "verdict": health.verdict.name,
        "verdict_reason": health.reason,
        "missing": missing_text(health.verdict),
        "next": next_command(health.verdict) if health.verdict.tree.worktree else None,
        "unchecked_edits": verification.unchecked_edits if verification else None,
        "loops": health.loop_total,
        "active_loops": list(map(_loop, health.active_loops)),
        "ci": health.ci.state if health.ci else None,
        "uncommitted": health.uncommitted,
        "memory": {"recalls": totals.recalls, "saves": totals.saves},
        "risk": health.risk._asdict(),
        "partial": list(health.partial),
    }
    return known(document)


def ending_document(ended: Health, git: GitState | None) -> dict[str, Any]:
    """For a session that is over, whose `verdict` is about the work tree today."""
    return known(
        {"ended": ended.verdict.name, "ended_reason": ended.reason, "branch_now": git and git.position}
    )
