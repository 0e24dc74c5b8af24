"""A report as JSON. A key whose signal is missing is left out."""

from typing import Any

from cully.base.documents import known
from cully.insight.digest import Digest
from cully.insight.sums import Sums
from cully.session.period import utc_time
from cully.views.report.model import Review
from cully.views.report.trends import trend_of
from cully.views.report.wording import caveats, lessons_of


def _counts(of: Sums | Digest) -> dict[str, Any]:
    return {
        "steps": of.steps,
        "edits": of.edits,
        "checks": {"passed": of.passed, "failed": of.failed, "unknown": of.unknown, "hidden": of.hidden},
        "loops": of.loops,
        "seconds": {
            "working": of.working_seconds,
            "looping": of.looping_seconds,
            "asking": of.asking_seconds,
            "idle": of.idle_seconds,
        },
    }


def _totals(sums: Sums) -> dict[str, Any]:
    return {"sessions": sums.sessions, "verdicts": sums.verdicts, **_counts(sums)}


def _session(digest: Digest) -> dict[str, Any]:
    facts = {
        "session": digest.session,
        "agent": digest.agent,
        "project": digest.project,
        "branch": digest.branch,
        "started": utc_time(digest.started),
        "running": digest.running,
        "imported": digest.imported or None,
        "changed_code": digest.changed_code,
        "verdict": None if digest.running else digest.verdict,
    }
    return known(facts) | _counts(digest)


def report_document(review: Review) -> dict[str, Any]:
    findings = [
        {
            "kind": lesson.pattern.kind,
            "text": f"{lesson.text} {lesson.detail}".rstrip(),
            "next": lesson.next_step,
            "sessions": [digest.session for digest, _ in lesson.pattern.sessions],
            "names": {name: count for name, count in lesson.pattern.names if name} or None,
            "seconds": lesson.pattern.seconds or None,
            "repositories": dict(lesson.pattern.repositories) or None,
        }
        for lesson in lessons_of(review)
    ]
    repositories = [{"repository": name, **_totals(sums)} for name, sums in review.by_repository().items()]
    document = {
        "version": 1,
        "repository": review.root and str(review.root),
        "since": utc_time(review.period.start) if review.period.start else None,
        "totals": _totals(review.sums),
        "findings": list(map(known, findings)),
        "trend": trend_of(review)._asdict(),
        "weeks": [{"week": str(day), **_totals(sums)} for day, sums in review.weeks().items()],
        "agents": [{"agent": name, **_totals(sums)} for name, sums in review.agents().items()],
        "repositories": None if review.root else repositories,
        "sessions": list(map(_session, review.sessions)),
        "partial": list(caveats(review)),
        "unreadable": [{"session": name, "problem": why} for name, why in review.unreadable.items()] or None,
    }
    return known(document)
