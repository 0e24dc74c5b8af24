"""Health in words, for `cully status` and the panel. Only measured values appear."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cully.base.text import counted, duration
from cully.describe.checks import missing_text, next_command
from cully.describe.health import Health
from cully.describe.loops import loop_line
from cully.describe.phase import PHASE_WORDS
from cully.describe.tones import VERDICT_TONES, Tone
from cully.describe.usage import NEARLY_OUT, RUNNING_LOW, limit_text
from cully.describe.verdict import FAMILY_NAMES, ci_text, open_failure
from cully.insight.risk import CONTEXT_HIGH, CONTEXT_MEDIUM
from cully.verdict.verification import Verification

RISK_TONES: dict[str, Tone] = {"LOW": "good", "MEDIUM": "caution", "HIGH": "bad"}


class StatusRow(NamedTuple):
    label: str
    value: str
    tone: Tone | None = None


def what_passed(verification: Verification) -> str:
    """`tests, lint`, `some tests, part of lint` or `only lint`."""
    names = ", ".join(
        f"{'some' if family == 'test' else 'part of'} {name}" if family in verification.in_part else name
        for family, name in FAMILY_NAMES.items()
        if family in verification.passed
    )
    return f"only {names}" if names and "test" not in verification.passed else names


def verification_detail(verification: Verification) -> str:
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
    name, failed = (last and last.command) or "", verification.failing[0] if verification.failing else None
    if failed and failed.unstarted:
        return f"{name or 'the check'} could not run"
    if failed and failed.hash in verification.inherited:
        when = "as it did before the first edit" if verification.worked else "before any edit"
        return f"{name or 'the check'}, {when}"
    return name


def verification_text(verification: Verification) -> str:
    detail = verification_detail(verification)
    return f"{verification.status} · {detail}" if detail else verification.status


def state_text(health: Health) -> str:
    """For a session that runs."""
    words = PHASE_WORDS[health.phase]
    return words if health.silenced else f"{words} {duration(health.activity_seconds)}"


def context_tone(percent: int) -> Tone | None:
    return "bad" if percent >= CONTEXT_HIGH else "caution" if percent >= CONTEXT_MEDIUM else None


def limit_tone(percent: int) -> Tone | None:
    return "bad" if percent >= NEARLY_OUT else "caution" if percent >= RUNNING_LOW else None


def _session_rows(health: Health, title: str, session_id: str) -> Iterator[StatusRow]:
    yield StatusRow("Agent", title)
    if health.branch:
        yield StatusRow("Branch", health.branch)
    state = "running" if health.running else "imported" if health.imported else "ended"
    yield StatusRow("Session", f"{duration(health.seconds)} ({state}) · {session_id}")
    if health.running and not health.silenced:
        waiting = health.phase not in ("working", "unprompted")
        text = f"{PHASE_WORDS[health.phase]} ({duration(health.activity_seconds)})"
        yield StatusRow("State", text, "caution" if waiting else None)
    if (percent := health.context_percent) is not None:
        filled = (percent + 5) // 10
        yield StatusRow("Context", f"{'█' * filled}{'░' * (10 - filled)} {percent}%", context_tone(percent))
    for limit in health.limits:
        yield StatusRow("Usage", limit_text(limit, health.now), limit_tone(limit.percent))


def _check_rows(health: Health) -> Iterator[StatusRow]:
    totals, verification = health.totals, health.verification
    if totals.passed or totals.failed or totals.unknown:
        unknown = f"  {totals.unknown} unknown" if totals.unknown else ""
        hidden = f"  ({totals.hidden} hidden by the exit code)" if totals.hidden else ""
        yield StatusRow("Check runs", f"{totals.passed} ✓  {totals.failed} ✕{hidden}{unknown}")
    if verification:
        if tests := verification.tests:
            yield StatusRow("Last test run", f"{tests.passed} passed, {tests.failed} failed")
        verified = verification.settled and health.verdict.name == "verified"
        tone: Tone = "good" if verified else "bad" if verification.status == "failed" else "caution"
        yield StatusRow("Verification", verification_text(verification), tone)
        if verification.failing and verification.status != "failed":
            rerun = verification.failing[0].hash in verification.rerun
            label, tone = ("Failed earlier", "caution") if rerun else ("Still failing", "bad")
            yield StatusRow(label, open_failure(verification), tone)
    if health.ci:
        yield StatusRow("CI", ci_text(health.ci), "bad" if health.ci.state == "failed" else None)
    if health.active_loops:
        loop = health.active_loops[0]
        yield StatusRow(
            "Loops", f"{health.loop_total} ⚠ {loop_line(loop)}", "caution" if loop.moving_on else "bad"
        )
    elif health.loop_total:
        yield StatusRow("Loops", f"{health.loop_total} (over)")


def _verdict_row(label: str, health: Health, place: str = "") -> StatusRow:
    name = health.verdict.name
    return StatusRow(label, f"{name} · {health.reason}{place}", VERDICT_TONES[name])


def _missing_rows(health: Health) -> list[StatusRow]:
    if not (missing := missing_text(health.verdict)):
        return []
    command = next_command(health.verdict) or ""
    return [StatusRow("Missing", missing, "caution"), StatusRow("Run", command, "caution")]


def ended_rows(ended: Health, today: Health, other_branch: str | None) -> list[StatusRow]:
    """How a session ended, and then the verdict on its work tree as that is now."""
    place = f" · on {other_branch}" if other_branch else ""
    return [_verdict_row("Ended", ended), _verdict_row("Verdict now", today, place), *_missing_rows(today)]


def status_rows(
    health: Health, title: str, session_id: str, verdicts: Sequence[StatusRow] = ()
) -> list[StatusRow]:
    """Values may hold untrusted names. `verdicts` take the place of this health's own."""
    rows = [*_session_rows(health, title, session_id), *_check_rows(health)]
    if health.uncommitted is not None:
        rows.append(StatusRow("Uncommitted", counted(health.uncommitted, "file")))
    if health.totals.recalls or health.totals.saves:
        recalls, saves = counted(health.totals.recalls, "recall"), counted(health.totals.saves, "save")
        rows.append(StatusRow("Memory", f"{recalls} · {saves}"))
    rows += verdicts or [_verdict_row("Verdict", health), *_missing_rows(health)]
    rows.append(
        StatusRow("Risk", f"{health.risk.level} · {health.risk.reason}", RISK_TONES[health.risk.level])
    )
    if not health.heard and not health.silenced:
        said = "the agent has reported nothing yet" if health.running else "the agent reported nothing"
        rows.append(StatusRow("Recording", said, "caution"))
    return rows + [StatusRow("Partial data", reason, "caution") for reason in health.partial]
