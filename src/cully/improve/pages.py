"""What the window shows. Everything is `Text`, so that no name or plan is ever read as markup."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from cully.errors import CullyError
from cully.improve import wording
from cully.improve.approval import Draft
from cully.improve.history import Run
from cully.improve.proposals import Proposal
from cully.text import printable, printable_lines, width

NOTHING_PROPOSED = Text("No proposals. When one of Cully's own checks fails, a proposal appears here.")

_STATE_STYLES = {"pending": "yellow", "applied": "green", "resolved": "green", "dismissed": "dim"}
_MARKS = {"written": ("+", "green"), "note": ("│", "italic")}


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
    return Text.assemble((f"Proposal {proposal.number} · {wording.title(proposal)}", "bold"), " · ", state)


def details(proposal: Proposal, runs: Sequence[Run]) -> Text:
    suites = [suite for run in runs[-1:] for suite in run.suites if suite.name == proposal.suite]
    text = _title(proposal).append("\n")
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
    return _title(proposal).append(f"\n\nAsking {planner} for a plan…")


def plan(proposal: Proposal, draft: Draft) -> RenderableType:
    """The planner's lines wrap under their mark, so that none can pass for Cully's own."""
    parts: list[RenderableType] = [_title(proposal)]
    for kind, paragraph in wording.describe_draft(draft):
        if kind == "heading":
            parts.append(Text(f"\n{paragraph}", "bold"))
        elif kind in _MARKS:
            mark, style = _MARKS[kind]
            parts.append(grid := Table.grid(Column(width=2), Column(overflow="fold", ratio=1), expand=True))
            for line in paragraph.split("\n"):
                grid.add_row(mark, Text(line), style=style)
    return Group(*parts)


def plan_question(draft: Draft, *, scrolls: bool) -> Text:
    """It stays in view, however long the plan."""
    cautions = "".join(f"{text}\n" for kind, text in wording.describe_draft(draft) if kind == "caution")
    question = "Write this?" if draft.writes else f"Proposal {draft.number} stays pending."
    return Text.assemble((cautions, "yellow"), (question, "bold yellow"), " ↑↓ show the rest." * scrolls)


def problem(error: Exception) -> Text:
    if isinstance(error, CullyError):
        return Text(printable_lines(f"{error.message} {error.next_step}".strip()), "red")
    if isinstance(error, OSError):
        return Text(printable(f"{error.strerror}: {error.filename or 'the Cully directory'}"), "red")
    return Text(f"Internal error ({type(error).__name__}). This is a defect in Cully.", "red")
