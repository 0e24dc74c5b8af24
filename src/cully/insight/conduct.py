"""Whether a session did what each stock rule asks. Drills and the user's own sessions are judged alike."""

from collections.abc import Sequence

from cully.insight.ending import verdict_at_end
from cully.insight.tracker import track
from cully.journal.event import Event

MEANINGS = {
    "recall": "recalled before the first edit",
    "save": "saved a note",
    "check-after-edits": "ended verified",
    "visible-results": "kept each check's result visible",
}
"""By the rule's id, what counts as following it."""

# Causes of an unverified end that lie with Cully's sight, and not with the agent.
_UNSEEN = ("settings", "incomparable", "lost", "no-fingerprint")


def _edits_code(event: Event) -> bool:
    return event.changed_file and not event.prose and not event.outside


def _recalled_in_time(events: Sequence[Event]) -> bool:
    for event in events:
        if event.kind == "memory" and event.op == "recall" and event.result != "failed":
            return True
        if _edits_code(event):
            break
    return False


def rules_followed(events: Sequence[Event]) -> dict[str, bool]:
    """By the rule's id. A rule is left out where the journal cannot tell."""
    tracker = track(events)
    totals, verdict = tracker.totals, verdict_at_end(tracker)
    followed = {"save": totals.saves > 0}
    if verdict.cause not in _UNSEEN:
        followed["check-after-edits"] = verdict.name == "verified"
    if not (tracker.folded_steps and totals.recalls):  # folding loses the order
        followed["recall"] = _recalled_in_time(events)
    if totals.passed or totals.failed or totals.unknown:
        followed["visible-results"] = not (totals.unknown or totals.hidden)
    return followed
