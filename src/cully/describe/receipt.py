"""The verdict with its evidence: as JSON, and as a receipt for a pull request."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from cully.base.text import printable
from cully.describe.verdict import FAMILY_NAMES, review_note_text, run_text, verdict_reason
from cully.insight.review_notes import ReviewNote
from cully.insight.verdict import Sighting, Verdict

_MARKS = {"verified": "✅", "failing": "❌", "partial": "⚠️", "unverified": "⚠️"}
ROWS_SHOWN = 20


class Receipt(NamedTuple):
    verdict: Verdict
    notes: Sequence[ReviewNote]
    settle: str | None
    """The one command that would settle it."""


def _moment(sighting: Sighting) -> datetime:
    return datetime.fromtimestamp(sighting.run.time, UTC)


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def _evidence(sighting: Sighting) -> dict[str, Any]:
    check = sighting.run.check
    return _present(
        {
            "command": check.command,
            "family": check.family,
            "result": check.result,
            "narrowed": sighting.run.narrowed,
            "time": _moment(sighting).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "session": sighting.session,
            "tests": check.tests and check.tests._asdict(),
            "skipped": check.skipped,
            "unstarted": check.unstarted or None,
        }
    )


def receipt_document(receipt: Receipt) -> dict[str, Any]:
    verdict = receipt.verdict
    return _present(
        {
            "version": 1,
            "verdict": verdict.name,
            "reason": verdict_reason(verdict),
            "cause": verdict.cause,
            "required": list(verdict.tree.required),
            "evidence": list(map(_evidence, verdict.evidence)),
            "notes": [{"kind": note.kind, "text": review_note_text(note)} for note in receipt.notes],
            "next": receipt.settle,
        }
    )


def _as_text(words: str) -> str:
    """Nothing in it is markup, a link or a mention. A site finds those again behind backslashes and entities,
    so a word that could be one gets an invisible joiner."""
    escaped = re.sub(r"[\\`*_\[\]|~$!]", r"\\\g<0>", printable(words))
    escaped = escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"(?i)[@#:](?=[\w/+-])|www(?=\.)|gh(?=-\d)", r"\g<0>&#8288;", escaped)


def receipt_markdown(receipt: Receipt) -> str:
    verdict = receipt.verdict
    # What Git or the system said can name folders of this machine, and a receipt is made to be shared.
    reason = verdict_reason(verdict._replace(tree=verdict.tree._replace(detail="")))
    blocks = [f"{_MARKS[verdict.name]} **Cully: {verdict.name}** · {_as_text(reason)}"]
    if verdict.evidence:
        rows = ["| Check | Family | Result | When (UTC) |", "|---|---|---|---|"]
        for sighting in verdict.evidence[:ROWS_SHOWN]:
            check = sighting.run.check
            cells = (_as_text(check.command or "a check"), FAMILY_NAMES[check.family], run_text(sighting.run))
            rows.append(f"| {' | '.join(cells)} | {_moment(sighting):%Y-%m-%d %H:%M} |")
        blocks.append("\n".join(rows))
    if len(verdict.evidence) > ROWS_SHOWN:
        blocks.append(f"And {len(verdict.evidence) - ROWS_SHOWN:,} older checks.")
    if receipt.notes:
        blocks.append(
            "\n".join(["Notes:", *(f"- {_as_text(review_note_text(note))}" for note in receipt.notes)])
        )
    return "\n\n".join(blocks)
