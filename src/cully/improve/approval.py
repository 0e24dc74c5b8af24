"""From a pending proposal to written guidance and back. Nothing is written before `approve`."""

import time
from collections.abc import Callable
from pathlib import Path

from cully import guidance
from cully.base.errors import CullyError
from cully.improve import files
from cully.improve.lifecycle import require_pending
from cully.improve.plan import Draft, Plan, Write, parse_plan
from cully.improve.planner import prompt_for
from cully.improve.proposals import Change, Proposal, editing, find, load, put, save


def _skill_texts(proposal: Proposal, name: str) -> list[str]:
    return [change.skill_text for change in proposal.standing if change.skill == name]


def _check_places(home: Path, proposal: Proposal, plan: Plan) -> None:
    if plan.rules:
        files.check_rules_file(home)
    if plan.skill:
        files.check_skill_place(home, plan.skill.name, _skill_texts(proposal, plan.skill.name))


def draft_change(home: Path, number: int, ask: Callable[[str], str]) -> Draft:
    proposal = require_pending(find(load(home), number))
    plan = parse_plan(ask(prompt_for(home, proposal)))
    _check_places(home, proposal, plan)
    present = guidance.body(guidance.read_text(guidance.skill_path(home))).splitlines()
    plan = plan._replace(rules=tuple(rule for rule in plan.rules if rule not in present))
    writes = []
    if plan.rules:
        writes.append(Write(guidance.skill_path(home), files.block(number, plan.rules), False))
    if plan.skill:
        writes.append(Write(files.skill_file(home, plan.skill.name), plan.skill.text, True))
    return Draft(number, plan, tuple(writes))


def write_plan(home: Path, draft: Draft) -> None:
    """The files alone, with no record: a trial does this to a copy of the guidance."""
    if draft.plan.skill:
        files.add_skill(home, draft.plan.skill)
    if draft.plan.rules:
        files.add_rules(home, draft.number, draft.plan.rules)


def approve(home: Path, draft: Draft) -> None:
    """The change is recorded before it is written, so whatever a kill leaves can be reverted."""
    plan = draft.plan
    with editing(home) as proposals:
        # Minutes may have passed since the plan was drafted.
        proposal = require_pending(find(proposals, draft.number))
        _check_places(home, proposal, plan)
        change = Change(time.time(), plan.rules, *(plan.skill or ("", "")))
        put(proposals, proposal._replace(changes=(*proposal.changes, change)))
        save(home, proposals)
        write_plan(home, draft)
        done = change._replace(time=time.time(), written=True)
        put(proposals, proposal._replace(state="applied", changes=(*proposal.changes, done)))
    files.refresh_delivered_rules(home)


def apply(
    home: Path,
    number: int,
    ask: Callable[[str], str],
    *,
    show: Callable[[Draft], None],
    confirm: Callable[[], bool],
    dry_run: bool = False,
) -> bool:
    """The approval gate. Returns whether anything was written."""
    draft = draft_change(home, number, ask)
    show(draft)
    if not draft.writes or dry_run or not confirm():
        return False
    approve(home, draft)
    return True


def revert(home: Path, number: int) -> list[str]:
    """Take back all that a proposal wrote. Returns what was kept because the user has changed it."""
    if not find(load(home), number).standing:
        raise CullyError(f"Proposal {number} has no change to take back.", "Only an applied one has.")
    with editing(home) as proposals:
        proposal = find(proposals, number)
        rules = {rule for change in proposal.standing for rule in change.rules}
        kept = files.remove_rules(home, number, rules) if rules else []
        for name in sorted({change.skill for change in proposal.standing if change.skill}):
            if not files.remove_skill(home, name, _skill_texts(proposal, name)):
                kept.append(str(files.skill_file(home, name)))
        now = time.time()
        changes = tuple(change._replace(reverted=change.reverted or now) for change in proposal.changes)
        state = "pending" if proposal.state == "applied" else proposal.state
        put(proposals, proposal._replace(state=state, changes=changes))
    files.refresh_delivered_rules(home)
    return kept
