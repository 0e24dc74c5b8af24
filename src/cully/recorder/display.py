"""What the bar and the panel show."""

from cully.advisor.rules import Facts, advise, announcements
from cully.describe.health import Health
from cully.describe.status import status_rows
from cully.describe.usage import NEARLY_OUT, RUNNING_LOW, window_name
from cully.recorder.spec import SILENCED, STOPPED, SessionSpec
from cully.views.terminal.view import Advice, View

_BLIND_SPOTS = {"lost": "events lost", "incomparable": "cannot compare", "settings": "bad .cully.toml"}


def _doubt(health: Health) -> str | None:
    verdict, verification = health.verdict, health.verification
    if verdict.failing:
        return None if verification and verification.status == "failed" else "a failure stands"
    if verdict.name == "partial":
        return "tests weakened" if verdict.cause == "weakened" else "partly checked"
    said_already = verification and verification.status != "passed"
    if health.silenced or not verdict.doubtful or (said_already and verdict.cause not in _BLIND_SPOTS):
        return None
    return _BLIND_SPOTS.get(verdict.cause or "", "see `cully verify`")


def view_of(spec: SessionSpec, project_name: str, facts: Facts, *, stopped: bool) -> View:
    health, verification = facts.health, facts.health.verification
    last = verification.last if verification else None
    low = next((limit for limit in health.limits if limit.percent >= RUNNING_LOW), None)
    suggestions = advise(facts, despite_faults=True)
    return View(
        agent=spec.title,
        project=project_name,
        started=spec.started,
        branch=health.branch,
        context_percent=health.context_percent,
        loop_count=health.active_loops[0].repeats if health.active_loops else 0,
        unchecked_edits=verification.unchecked_edits if verification else 0,
        stale=verification.stale if verification else False,
        last_check=last.result if last else None,
        last_check_label=last.command if last else None,
        problem=STOPPED if stopped else SILENCED if health.silenced else None,
        announced=announcements(suggestions, facts),
        advice=tuple(Advice(s.key, s.severity, s.text, s.evidence, s.prompt) for s in suggestions),
        status=tuple((row.label, row.value) for row in status_rows(health, spec.title, spec.session)),
        verified=health.verdict.name == "verified",
        doubt=_doubt(health),
        loop_moving_on=all(loop.moving_on for loop in health.active_loops),
        low_limit=f"{window_name(low)} {low.percent}%" if low else None,
        nearly_out=bool(low and low.percent >= NEARLY_OUT),
    )
