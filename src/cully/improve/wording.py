"""How runs and proposals are put into words, for the list and the window alike. All of it is printable."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from cully import guidance
from cully.agents import registry
from cully.base.text import counted, duration, printable, printable_lines
from cully.improve import history
from cully.improve.history import PRESENCE_CHECKS, Count, Run
from cully.improve.plan import Draft
from cully.improve.proposals import Proposal

TREND_RUNS = 10

Paragraph = Literal["heading", "written", "stock", "note", "caution"]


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
    text = f"{' → '.join(map(str, counts))} failing checks ({direction})"
    if step < 0 and _failing_in(runs[-2]) - _failing_in(runs[-1]) <= set(PRESENCE_CHECKS):
        return f"{text}, but only because a rule's id is back: no sign that agents do better"
    return text


def _failing_in(run: Run) -> set[str]:
    return {check for suite in run.suites for check in suite.failing}


def summary(runs: Sequence[Run], now: float) -> Iterator[tuple[str, str]]:
    """A label and its line. Drills have a trend of their own, since most runs have none."""
    evaluations, drills = history.evaluations(runs), history.drill_runs(runs)
    yield "Last eval", last_run(evaluations, now)
    if evaluations:
        yield "Trend", trend(evaluations)
    if drills:
        yield "Drills", f"{printable(registry.title(drills[-1].agent))}, {last_run(drills, now)}"
    if len(drills) > 1:
        yield "", trend(drills)


def failed_check(name: str, counts: Mapping[str, Count]) -> str:
    if count := counts.get(name):
        name += f" (failed {count.runs - count.passed} of {counted(count.runs, 'run')})"
    return printable(name)


def rerun_command(agent: str = "") -> str:
    """With `agent`, for its drills."""
    return "cully improve --run" + f" --drills --agent {printable(agent)}" * bool(agent)


def _only_presence(proposal: Proposal) -> bool:
    return set(proposal.checks) <= set(PRESENCE_CHECKS)


def title(proposal: Proposal) -> str:
    if proposal.state == "resolved" and _only_presence(proposal):
        what = f"{counted(len(proposal.checks), 'rule id')} present again"
    elif proposal.state == "resolved":
        what = f"{counted(len(proposal.checks), 'check')} passing again"
    elif proposal.state == "dismissed":
        what = f"{counted(len(proposal.checks), 'check')} set aside"
    else:
        what = counted(len(proposal.failing), "failing check")
    agent = f" with {registry.title(proposal.agent)}" * bool(proposal.agent)
    return printable(f"{proposal.suite}{agent}: {what}")


def what_follows(proposal: Proposal) -> str:
    """After its change is written."""
    if proposal.agent:
        return f"Only new drills show whether the change held: `{rerun_command(proposal.agent)}`."
    if _only_presence(proposal):
        return "The next evaluation finds the rule's id. Only drills test whether its words work."
    return f"The next evaluation shows whether the change held: `{rerun_command()}`."


def remark(proposal: Proposal) -> str:
    """Where a proposal stands beyond its state, or nothing."""
    if proposal.state == "applied":
        return what_follows(proposal)
    if proposal.state == "dismissed":
        return f"`cully improve --restore {proposal.number}` brings it back."
    undo = f"`cully improve --revert {proposal.number}` takes it back."
    if proposal.state == "pending" and proposal.standing:
        return f"Reopened: its change did not hold. {undo}" if proposal.reopened else f"Part written. {undo}"
    if proposal.state == "pending" and proposal.reopened:
        return "Reopened: the failure came back."
    return f"Its change is in place. {undo}" if proposal.standing else ""


def short_path(path: Path) -> str:
    user_home = os.path.expanduser("~")
    return printable(f"~/{path.relative_to(user_home)}" if path.is_relative_to(user_home) else str(path))


def _reworded(rules: Sequence[str]) -> dict[str, str]:
    """By id, the stock rules whose ids these lines use with other words."""
    stock = guidance.rule_lines(guidance.stock_text())
    ids = [name for rule in rules if rule not in stock.values() for name in guidance.rule_ids(rule)]
    return {name: stock[name] for name in ids if name in stock}


def describe_draft(draft: Draft) -> Iterator[tuple[Paragraph, str]]:
    """Paragraphs. The planner's notes are quoted, so that they cannot pass for Cully's own words."""
    plan = draft.plan
    for write in draft.writes:
        yield "heading", f"{'Write' if write.whole else 'Add to'} {short_path(write.path)}:"
        yield "written", write.text.removesuffix("\n")
    if reworded := _reworded(plan.rules):
        yield "heading", f"Cully's stock text for {'that id' if len(reworded) == 1 else 'those ids'}:"
        yield "stock", "\n".join(reworded.values())
    if plan.notes:
        yield "heading", "The planner's notes:"
        yield "note", printable_lines(plan.notes)
    if reworded:
        names = ", ".join(f"[{name}]" for name in reworded)
        yield "caution", f"{names}: not the stock text. An id alone improves nothing, so compare the words."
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
