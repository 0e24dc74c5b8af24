"""What the window shows. Everything is `Text`, so that no name or plan is ever read as markup."""

from collections.abc import Sequence

from rich.text import Text

from cully.errors import CullyError
from cully.improve import wording
from cully.improve.approval import Draft
from cully.improve.history import Run
from cully.improve.proposals import Proposal
from cully.text import printable, printable_lines, width

NOTHING_PROPOSED = Text("No proposals. When one of Cully's own checks fails, a proposal appears here.")

_STATE_STYLES = {"pending": "yellow", "applied": "green", "resolved": "green", "dismissed": "dim"}
_DRAFT_STYLES = {"heading": "bold", "written": "green", "note": "italic", "caution": "yellow"}


def heading(runs: Sequence[Run], now: float) -> Text:
    text = Text.assemble(("Cully improve", "bold"), ("\nLast eval  ", "dim"), wording.last_run(runs, now))
    return Text.assemble(text, ("\nTrend      ", "dim"), wording.trend(runs)) if runs else text


def _lead(proposal: Proposal) -> Text:
    return Text.assemble(
        f"{proposal.number:>2}  ", (f"{proposal.state:<9}", _STATE_STYLES[proposal.state]), "  "
    )


def row(proposal: Proposal, *, selected: bool) -> Text:
    title = (wording.title(proposal), "underline")
    return Text.assemble("›" if selected else " ", _lead(proposal), title, style="bold" if selected else "")


def title_columns(proposal: Proposal) -> range:
    start = 1 + len(_lead(proposal))
    return range(start, start + width(wording.title(proposal)))


def button(key: str, label: str) -> Text:
    return Text.assemble((f" {key}", "bold"), f" {label} ", style="reverse")


def _title(proposal: Proposal) -> Text:
    state = (proposal.state, _STATE_STYLES[proposal.state])
    return Text.assemble(
        (f"Proposal {proposal.number} · {wording.title(proposal)}", "bold"), " · ", state, "\n"
    )


def details(proposal: Proposal, runs: Sequence[Run]) -> Text:
    suites = [suite for run in runs[-1:] for suite in run.suites if suite.name == proposal.suite]
    text = _title(proposal)
    for check in proposal.checks:
        text.append(*(("\n  ✕ ", "red") if check in proposal.failing else ("\n  ✓ ", "green")))
        text.append(printable(check) + " (flaky)" * any(check in suite.flaky for suite in suites))
    if remark := wording.remark(proposal):
        text.append(f"\n\n{remark}")
    for change in proposal.standing:
        for line in (*change.rules, *([f"the skill {change.skill}"] if change.skill else [])):
            text.append(f"\n  {printable(line)}", "green")
    if proposal.state == "pending":
        text.append("\n\nApply asks your model for a plan, and shows it before anything is written.", "dim")
    return text


def planning(proposal: Proposal, planner: str) -> Text:
    return _title(proposal).append(f"\nAsking {planner} for a plan…")


def plan(proposal: Proposal, draft: Draft) -> Text:
    text = _title(proposal)
    for kind, paragraph in wording.describe_draft(draft):
        lead = {"written": "+ ", "note": "│ "}.get(kind, "")
        lines = "".join(f"\n{lead}{line}" for line in paragraph.split("\n"))
        text.append(lines + "\n" * (kind != "heading"), _DRAFT_STYLES[kind])
    return text


def problem(error: Exception) -> Text:
    if isinstance(error, CullyError):
        return Text(printable_lines(f"{error.message} {error.next_step}".strip()), "red")
    if isinstance(error, OSError):
        return Text(printable(f"{error.strerror}: {error.filename or 'the Cully directory'}"), "red")
    return Text(f"Internal error ({type(error).__name__}). This is a defect in Cully.", "red")
