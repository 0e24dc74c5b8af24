"""The verdict with its evidence: as JSON, and as a receipt for a pull request."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from cully.base.documents import known
from cully.base.text import printable
from cully.describe.checks import next_command
from cully.describe.proof import file_text, proof_reason
from cully.describe.verdict import FAMILY_NAMES, review_note_text, run_text, verdict_reason
from cully.verdict.model import CheckState, Run, Verdict
from cully.verdict.notes import ReviewNote
from cully.verdict.proofs import Proof

_MARKS = {"verified": "✅", "failing": "❌", "partial": "⚠️", "unverified": "⚠️"}
ROWS_SHOWN = 20


class Receipt(NamedTuple):
    verdict: Verdict
    notes: Sequence[ReviewNote]


def _moment(run: Run) -> datetime:
    return datetime.fromtimestamp(run.time, UTC)


def check_fields(each: CheckState) -> dict[str, Any]:
    check = each.known.check
    fields = {
        "name": check.name,
        "command": check.command,
        "folder": check.folder or ".",
        "family": check.family,
    }
    stale = each.state == "needed" or not each.current
    return fields | {"state": each.state, "changed": list(each.known.changed) if stale else []}


def _evidence(run: Run) -> dict[str, Any]:
    check = run.check
    return known(
        {
            "command": check.command,
            "family": check.family,
            "folder": check.path,
            "result": check.result,
            "narrowed": run.narrowed,
            "time": _moment(run).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "session": run.session,
            "tests": check.tests and check.tests._asdict(),
            "skipped": check.skipped,
            "unstarted": check.unstarted or None,
        }
    )


def receipt_document(receipt: Receipt) -> dict[str, Any]:
    verdict = receipt.verdict
    return known(
        {
            "version": 1,
            "verdict": verdict.name,
            "reason": verdict_reason(verdict),
            "cause": verdict.cause,
            "required": list(verdict.tree.required),
            "commit": verdict.tree.commit,
            "base": verdict.tree.base_commit,
            "checks": list(map(check_fields, verdict.checks)),
            "evidence": list(map(_evidence, verdict.evidence)),
            "notes": [{"kind": note.kind, "text": review_note_text(note)} for note in receipt.notes],
            "next": next_command(verdict),
        }
    )


def _as_text(words: str) -> str:
    """Nothing in it is markup, a link or a mention. A site finds those again behind backslashes and entities,
    so a word that could be one gets an invisible joiner."""
    escaped = re.sub(r"[\\`*_\[\]|~$!]", r"\\\g<0>", printable(words))
    escaped = escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"(?i)[@#:](?=[\w/+-])|www(?=\.)|gh(?=-\d)", r"\g<0>&#8288;", escaped)


def proof_markdown(proof: Proof) -> str:
    mark = {"proven": "✅", "unproven": "➖", "unknown": "⚠️"}[proof.whole.result]
    reason = f"{_as_text(proof_reason(proof))} (against {proof.base[:7]})"
    rows = [f"| {_as_text(path)} | {_as_text(file_text(each))} |" for path, each in proof.files.items()]
    table = ["", "| Put back | Result |", "|---|---|", *rows] if rows else []
    return "\n".join([f"{mark} **Cully: {proof.whole.result}** · {reason}", *table])


def receipt_markdown(receipt: Receipt) -> str:
    verdict = receipt.verdict
    # What Git or the system said can name folders of this machine, and a receipt is made to be shared.
    reason = verdict_reason(verdict._replace(tree=verdict.tree._replace(detail="")))
    blocks = [f"{_MARKS[verdict.name]} **Cully: {verdict.name}** · {_as_text(reason)}"]
    if verdict.evidence:
        rows = ["| Check | Family | Result | When (UTC) |", "|---|---|---|---|"]
        for run in verdict.evidence[:ROWS_SHOWN]:
            check = run.check
            cells = (_as_text(check.command or "a check"), FAMILY_NAMES[check.family], run_text(run))
            rows.append(f"| {' | '.join(cells)} | {_moment(run):%Y-%m-%d %H:%M} |")
        blocks.append("\n".join(rows))
    if len(verdict.evidence) > ROWS_SHOWN:
        blocks.append(f"And {len(verdict.evidence) - ROWS_SHOWN:,} older checks.")
    if receipt.notes:
        blocks.append(
            "\n".join(["Notes:", *(f"- {_as_text(review_note_text(note))}" for note in receipt.notes)])
        )
    return "\n\n".join(blocks)
