"""What the window shows. Everything is `Text`, so that no name or plan is ever read as markup."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from cully.base.errors import CullyError
from cully.base.text import printable, printable_lines, width
from cully.improve import history, wording
from cully.improve.adherence import Adherence
from cully.improve.history import Run
from cully.improve.plan import Draft
from cully.improve.proposals import Proposal
from cully.improve.trial import HEADINGS, Trial

NOTHING_PROPOSED = Text("No proposals. When one of Cully's own checks fails, a proposal appears here.")

_STATE_STYLES = {"pending": "yellow", "applied": "green", "resolved": "green", "dismissed": "dim"}
_MARKS = {"written": ("+", "green"), "stock": ("", "none"), "note": ("│", "italic")}
_DIFFERENCE_STYLES = {"better": "green", "worse": "red"}


def _labelled(rows: Iterable[tuple[str, str]], label_style: str = "") -> Table:
    grid = Table.grid(Column(style=label_style, overflow="fold"), Column(overflow="fold"), padding=(0, 2))
    for label, text in rows:
        grid.add_row(Text(label), Text(text))
    return grid


def heading(runs: Sequence[Run], now: float) -> RenderableType:
    return Group(Text("Cully improve", "bold"), _labelled(wording.summary(runs, now), "dim"))


def under_the_list(adherence: Adherence | None, *, empty: bool) -> RenderableType:
    parts: list[RenderableType] = [NOTHING_PROPOSED] if empty else []
    if adherence:
        parts.append(Text.assemble(("\nRules followed", "bold"), (f" ({adherence.heading})", "dim")))
        parts.append(_labelled(adherence.rows()))
    return Group(*parts)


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


def details(proposal: Proposal, runs: Sequence[Run]) -> RenderableType:
    last = [run for run in runs if run.agent == proposal.agent][-1:]
    suites = [suite for run in last for suite in run.suites if suite.name == proposal.suite]
    counts = history.last_counts(runs, proposal.agent)
    checks, text = Table.grid(Column(width=4), Column(overflow="fold", ratio=1), expand=True), Text()
    for check in proposal.checks:
        failing, flaky = check in proposal.failing, any(check in suite.flaky for suite in suites)
        mark = Text("  ✕", "red") if failing else Text("  ✓", "green")
        checks.add_row(
            mark, Text(wording.failed_check(check, counts if failing else {}) + " (flaky)" * flaky)
        )
    if remark := wording.remark(proposal):
        text.append(f"\n\n{remark}")
    for change in proposal.standing:
        for line in (*change.rules, *([f"the skill {change.skill}"] if change.skill else [])):
            text.append(f"\n  {printable(line)}", "green")
    if proposal.state == "pending":
        text.append("\n\nApply asks your model for a plan, and shows it before anything is written.", "dim")
    return Group(_title(proposal).append("\n"), checks, text[1:])


def message(proposal: Proposal, text: str) -> Text:
    return _title(proposal).append(f"\n\n{text}")


def _trial(trial: Trial) -> Iterator[RenderableType]:
    yield Text()
    if trial.differences:
        table = Table(*HEADINGS, box=None, header_style="dim", pad_edge=False)
        for row in trial.differences:
            table.add_row(*map(Text, row.cells), style=_DIFFERENCE_STYLES.get(row.word))
        yield table
    yield from map(Text, trial.conclusion)


def plan(proposal: Proposal, draft: Draft, trial: Trial | None) -> RenderableType:
    """The planner's lines wrap under their mark, so that none can pass for Cully's own."""
    parts: list[RenderableType] = [_title(proposal), *(_trial(trial) if trial else ())]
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
