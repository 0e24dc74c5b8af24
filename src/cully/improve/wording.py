"""How runs and proposals are put into words, for the list and the window alike. All of it is printable."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cully.improve.history import Run
from cully.improve.proposals import Proposal
from cully.text import counted, duration, printable, printable_lines

if TYPE_CHECKING:
    from cully.improve.approval import Draft

TREND_RUNS = 10


def ago(time: float, now: float) -> str:
    return "just now" if now - time < 60 else f"{duration(now - time)} ago"


def last_run(runs: Sequence[Run], now: float) -> str:
    if not runs:
        return "none yet; `cully improve --run` evaluates now"
    run = runs[-1]
    flaky = sum(len(suite.flaky) for suite in run.suites)
    skipped = [printable(suite.name) for suite in run.suites if suite.status == "skipped"]
    text = f"{ago(run.time, now)}: {counted(run.passed, 'check')} passed, {run.failing} failing"
    return text + f" ({flaky} flaky)" * bool(flaky) + f"; skipped {', '.join(skipped)}" * bool(skipped)


def trend(runs: Sequence[Run]) -> str:
    """`0 → 1 → 0 failing checks (falling)`. The word compares the last two runs."""
    counts = [run.failing for run in runs[-TREND_RUNS:]]
    if len(counts) < 2:
        return "needs two runs"
    step = counts[-1] - counts[-2]
    direction = "falling" if step < 0 else "rising" if step else "steady"
    return f"{' → '.join(map(str, counts))} failing checks ({direction})"


def title(proposal: Proposal) -> str:
    if proposal.state == "resolved":
        what = f"{counted(len(proposal.checks), 'check')} passing again"
    elif proposal.state == "dismissed":
        what = f"{counted(len(proposal.checks), 'check')} set aside"
    else:
        what = counted(len(proposal.failing), "failing check")
    return f"{printable(proposal.suite)}: {what}"


def remark(proposal: Proposal) -> str:
    """Where a proposal stands beyond its state, or nothing."""
    if proposal.state == "applied":
        return "The next evaluation shows whether the change held."
    undo = f"`cully improve --revert {proposal.number}` takes it back."
    if proposal.state == "pending" and proposal.standing:
        return f"Reopened: its change did not hold. {undo}" if proposal.reopened else f"Part written. {undo}"
    if proposal.state == "pending" and proposal.reopened:
        return "Reopened: the failure came back."
    return f"Its change is in place. {undo}" if proposal.standing else ""


def short_path(path: Path) -> str:
    user_home = os.path.expanduser("~")
    return printable(f"~/{path.relative_to(user_home)}" if path.is_relative_to(user_home) else str(path))


def describe_draft(draft: "Draft") -> Iterator[tuple[Literal["heading", "written", "note", "caution"], str]]:
    """Paragraphs. The planner's notes are quoted, so that they cannot pass for Cully's own words."""
    plan = draft.plan
    for write in draft.writes:
        yield "heading", f"{'Write' if write.whole else 'Add to'} {short_path(write.path)}:"
        yield "written", write.text.removesuffix("\n")
    if plan.notes:
        yield "heading", "The planner's notes:"
        yield "note", printable_lines(plan.notes)
    if plan.ignored:
        yield "caution", f"Ignored: {', '.join(plan.ignored)}. A plan can only add rules and one skill."
    if "hooks" in plan.ignored:
        yield (
            "caution",
            "Hooks run in every session: only you add them, with `cully setup`.",
        )
    if plan.code_defect:
        yield "caution", "The planner puts this down to a defect in Cully's code, which a plan cannot change."
    elif not draft.writes:
        yield "caution", "The plan adds nothing to the guidance."
