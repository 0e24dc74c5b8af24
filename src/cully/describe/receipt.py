"""The verdict with its evidence: as JSON, and as a receipt for a pull request."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from cully.base.documents import known
from cully.base.text import counted, printable
from cully.describe.checks import (
    SHORT_ID,
    check_fields,
    check_row,
    next_command,
    other_runs,
    remarks,
    some_names,
)
from cully.describe.notes import review_note_text
from cully.describe.proof import file_text, proof_document, proof_reason
from cully.describe.verdict import FAMILY_NAMES, run_text, verdict_reason
from cully.verdict.model import Run, Tree, Verdict
from cully.verdict.notes import ReviewNote
from cully.verdict.proofs import Proof

_MARKS = {"verified": "✅", "failing": "❌", "partial": "⚠️", "unverified": "⚠️"}
_STATE_MARKS = {"passed": "✅", "failed": "❌", "needed": "⚠️"}
_OWN_RECORD = "This is the author's own record, made on their machine. Nobody else has checked it."
ROWS_SHOWN = 20


class Receipt(NamedTuple):
    verdict: Verdict
    notes: Sequence[ReviewNote]
    proof: Proof | None = None
    allows_old: bool = False
    """The project's settings let failures through that the base has too."""

    def is_enough(self, allow_old: bool = False) -> bool:
        rest = self.verdict.but_for_old if allow_old or self.allows_old else None
        return (rest or self.verdict).name == "verified"


class Origin(NamedTuple):
    """What a reviewer needs to place a receipt."""

    commit: str | None
    branch: str | None
    uncommitted: Sequence[str] | None
    """The files that were judged as they are, and not as the commit has them. None if Git cannot say."""
    agents: Mapping[str, str]
    """By session."""


def _moment(run: Run) -> datetime:
    return datetime.fromtimestamp(run.time, UTC)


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
            "failures": verdict.failures._asdict() if verdict.failing else None,
            "proof": receipt.proof and proof_document(receipt.proof),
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


def _subject(tree: Tree, origin: Origin) -> str:
    if not origin.commit:
        return "These are the files of a folder that has no commit."
    branch = f" on {_as_text(origin.branch)}" if origin.branch else ""
    base = ""
    if tree.since and tree.since.commit != origin.commit:
        base = f", compared with {_as_text(tree.since.name)} at {tree.since.commit[:SHORT_ID]}"
    if origin.uncommitted:
        files = f"{counted(len(origin.uncommitted), 'file')}: {_as_text(some_names(origin.uncommitted))}"
        included = f"**Uncommitted changes were included**, in {files}."
    elif origin.uncommitted is None:
        included = "**Uncommitted changes may have been included.**"
    else:
        included = "No uncommitted changes were included."
    return f"Commit {origin.commit[:SHORT_ID]}{branch}{base}. {included}"


def _ran(run: Run | None, origin: Origin) -> tuple[str, str]:
    if run is None:
        return "", ""
    agent = origin.agents.get(run.session)
    return _as_text(agent or "the author, with cully check"), f"{_moment(run):%Y-%m-%d %H:%M}"


def _rows(verdict: Verdict, origin: Origin) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The project's checks that bear on the verdict, and then the other runs."""
    for each in verdict.checks:
        if each.state in _STATE_MARKS:
            check, run = each.known.check, None if each.state == "needed" else each.run
            cells = (check.command, check.folder or ".", FAMILY_NAMES[check.family], check_row(each).detail)
            yield _STATE_MARKS[each.state], (*map(_as_text, cells), *_ran(run, origin))
    for run in other_runs(verdict):
        ran = run.check
        cells = (ran.command or "a check", ran.path or ".", FAMILY_NAMES[ran.family], run_text(run))
        yield "❌" if run.failed else "", (*map(_as_text, cells), *_ran(run, origin))


def _not_run(verdict: Verdict) -> Iterator[str]:
    for state, lead in (("untouched", f"Untouched since {verdict.tree.base}"), ("optional", "Not required")):
        if names := [each.known.check.name for each in verdict.checks if each.state == state]:
            more = f", and {len(names) - ROWS_SHOWN:,} more" if len(names) > ROWS_SHOWN else ""
            yield f"{lead}, and not run: {', '.join(names[:ROWS_SHOWN])}{more}."


def _shareable(verdict: Verdict) -> Verdict:
    """What Git or the system said, and another checkout's name, can name folders of this machine."""

    def bare(run: Run | None) -> Run | None:
        return replace(run, culprit=None) if run and run.void == "borrowed" else run

    checks = tuple(each._replace(run=bare(each.run)) for each in verdict.checks)
    return verdict._replace(
        but_for_old=verdict.but_for_old and _shareable(verdict.but_for_old),
        tree=verdict.tree._replace(detail=""),
        checks=checks,
        last=bare(verdict.last),
    )


def receipt_markdown(receipt: Receipt, origin: Origin) -> str:
    verdict = _shareable(receipt.verdict)
    headline = f"{_MARKS[verdict.name]} **Cully: {verdict.name}** · {_as_text(verdict_reason(verdict))}"
    blocks = [headline, _subject(verdict.tree, origin)]
    rows = [f"| {mark} | {' | '.join(cells)} |" for mark, cells in _rows(verdict, origin)]
    limit = len(verdict.checks) + ROWS_SHOWN
    if rows:
        head = ["| | Check | Folder | Family | Result | Run by | When (UTC) |", "|---" * 7 + "|"]
        blocks.append("\n".join([*head, *rows[:limit]]))
    blocks += [f"And {len(rows) - limit:,} older runs."] if len(rows) > limit else []
    blocks += map(_as_text, _not_run(verdict))
    blocks += [proof_markdown(receipt.proof)] if receipt.proof else []
    notes = [*(f"Note that {remark}." for remark in remarks(verdict)), *map(review_note_text, receipt.notes)]
    if notes:
        blocks += ["**Notes**", "\n".join(f"- {_as_text(note)}" for note in notes)]
    return "\n\n".join([*blocks, _OWN_RECORD])
