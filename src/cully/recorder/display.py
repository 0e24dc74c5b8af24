"""What the bar and the panel show, and what is worth a bell."""

import contextlib

from cully.advisor import rules
from cully.advisor.rules import Facts, Suggestion, advise, announcements
from cully.describe.health import Health
from cully.describe.status import status_rows, verification_text, what_passed
from cully.recorder.spec import SILENCED, STOPPED, SessionSpec
from cully.terminal.view import Advice, View


def _advice(facts: Facts) -> list[Suggestion]:
    suggestions = []
    for rule in rules.RULES:
        with contextlib.suppress(Exception):  # a fault in one rule costs that rule's advice alone
            suggestions += advise(facts, [rule])
    return suggestions


def view_of(spec: SessionSpec, project_name: str, facts: Facts, *, stopped: bool) -> View:
    health, verification = facts.health, facts.health.verification
    last = verification.last if verification else None
    suggestions = _advice(facts)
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
    )


def stop_alert(title: str, project_name: str, health: Health) -> str:
    """For someone who looked away: the agent has stopped, and whether its work is verified."""
    waits = "needs your permission" if health.activity == "permission" else "is waiting for you"
    verification = health.verification
    if verification is None:
        work = "No edit or check was seen."
    elif verification.settled:
        work = f"Its work is verified ({what_passed(verification) or 'a check'} passed)."
    elif verification.status == "passed":
        work = "Its work is not verified (an earlier failure still stands)."
    else:
        work = f"Its work is not verified ({verification_text(verification)})."
    return f"{title} {waits} in {project_name}. {work}"
