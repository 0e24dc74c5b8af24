"""Health in words and as JSON, for `cully status` and the panel. Only measured values appear."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from cully.insight.health import Health
from cully.insight.loops import loop_fact
from cully.insight.risk import CONTEXT_HIGH, CONTEXT_MEDIUM, FAMILY_NAMES, standing_failure
from cully.insight.verification import Verification
from cully.text import counted, duration

Tone = Literal["good", "caution", "bad"]

ACTIVITIES = {"working": "working", "waiting": "waiting for you", "permission": "waiting for permission"}
RISK_TONES: dict[str, Tone] = {"LOW": "good", "MEDIUM": "caution", "HIGH": "bad"}


class Row(NamedTuple):
    label: str
    value: str
    tone: Tone | None = None


def what_passed(verification: Verification) -> str:
    """`tests, lint`, `some tests` or `only lint`."""
    names = [name for family, name in FAMILY_NAMES.items() if family in verification.passed]
    if "test" not in verification.passed:
        return f"only {', '.join(names)}" if names else ""
    return ("some " if verification.narrowed else "") + ", ".join(names)


def _verification_detail(verification: Verification) -> str:
    last = verification.last
    if verification.status == "passed":
        return what_passed(verification)
    if verification.unchecked_edits:
        since = "since the last check" if last else "and no check yet"
        return f"{counted(verification.unchecked_edits, 'edit')} {since}"
    if verification.stale:
        return "files changed since the last check" if last else "files changed, and no check yet"
    if last and last.pending:
        return f"{last.command or 'the check'} has not reported back"
    if verification.status == "unknown" and last:
        return f"the outcome of {last.command or 'the check'} was not visible"
    return (last and last.command) or ""


def verification_text(verification: Verification) -> str:
    detail = _verification_detail(verification)
    return f"{verification.status} · {detail}" if detail else verification.status


def _session_rows(health: Health, title: str, session_id: str) -> Iterator[Row]:
    yield Row("Agent", title)
    if health.branch:
        yield Row("Branch", health.branch)
    state = "running" if health.running else "imported" if health.imported else "ended"
    yield Row("Session", f"{duration(health.seconds)} ({state}) · {session_id}")
    if health.activity and health.heard and not health.silenced:
        waiting = health.activity != "working"
        text = f"{ACTIVITIES[health.activity]} ({duration(health.activity_seconds)})"
        yield Row("State", text, "caution" if waiting else None)
    if (percent := health.context_percent) is not None:
        filled = (percent + 5) // 10
        tone: Tone | None = (
            "bad" if percent >= CONTEXT_HIGH else "caution" if percent >= CONTEXT_MEDIUM else None
        )
        yield Row("Context", f"{'█' * filled}{'░' * (10 - filled)} {percent}%", tone)


def _check_rows(health: Health) -> Iterator[Row]:
    totals, verification = health.totals, health.verification
    if totals.passed or totals.failed or totals.unknown:
        unknown = f"  {totals.unknown} unknown" if totals.unknown else ""
        hidden = f"  ({totals.hidden} hidden by the exit code)" if totals.hidden else ""
        yield Row("Tests", f"{totals.passed} ✓  {totals.failed} ✕{hidden}{unknown}")
    if verification:
        if tests := verification.tests:
            yield Row("Last test run", f"{tests.passed} passed, {tests.failed} failed")
        tone: Tone = (
            "good" if verification.settled else "bad" if verification.status == "failed" else "caution"
        )
        yield Row("Verification", verification_text(verification), tone)
        if verification.failing and verification.status != "failed":
            yield Row("Still failing", standing_failure(verification.failing[0]), "bad")
    if health.active_loops:
        yield Row("Loops", f"{health.loop_total} ⚠ {loop_fact(health.active_loops[0])}", "bad")
    elif health.loop_total:
        yield Row("Loops", f"{health.loop_total} (over)")


def status_rows(health: Health, title: str, session_id: str) -> list[Row]:
    """Values may hold untrusted names."""
    rows = [*_session_rows(health, title, session_id), *_check_rows(health)]
    if health.uncommitted is not None:
        rows.append(Row("Uncommitted", counted(health.uncommitted, "file")))
    if health.totals.recalls or health.totals.saves:
        recalls, saves = counted(health.totals.recalls, "recall"), counted(health.totals.saves, "save")
        rows.append(Row("Memory", f"{recalls} · {saves}"))
    rows.append(Row("Risk", f"{health.risk.level} · {health.risk.reason}", RISK_TONES[health.risk.level]))
    if not health.heard and not health.silenced:
        said = "the agent has reported nothing yet" if health.running else "the agent reported nothing"
        rows.append(Row("Recording", said, "caution"))
    return rows + [Row("Partial data", reason, "caution") for reason in health.partial]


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
        "state_seconds": round(health.activity_seconds) if health.running else None,
        "recording": not health.silenced if health.running else None,
        "context_percent": health.context_percent,
        "edits": totals.edits,
        "checks": {"passed": totals.passed, "failed": totals.failed, "unknown": totals.unknown},
        "tests": verification.tests._asdict() if verification and verification.tests else None,
        "verification": verification.status if verification else None,
        "verified": sorted(verification.passed) if verification and verification.status == "passed" else None,
        "unchecked_edits": verification.unchecked_edits if verification else None,
        "loops": health.loop_total,
        "active_loops": [{"rule": loop.rule, "count": loop.repeats} for loop in health.active_loops],
        "uncommitted": health.uncommitted,
        "memory": {"recalls": totals.recalls, "saves": totals.saves},
        "risk": health.risk._asdict(),
        "partial": list(health.partial),
    }
    return {key: value for key, value in document.items() if value is not None}
