"""Planted runs and plans, for the tests of the improve loop."""

import json
import time

from cully import guidance
from cully.improve import approval, lifecycle, proposals
from cully.improve.history import Count, Run, SuiteRecord

RULE = {"id": "check-after-edits", "text": "Run the checks after every edit."}
LINE = "- [check-after-edits] Run the checks after every edit."
SKILL = {"name": "triage", "description": "When a check fails.", "body": "Read the first failure."}
PLAN = {"rules": [RULE], "skill": SKILL, "notes": "The rule was gone."}


def run(home, *failing, suite="setup", started=None, **more):
    record = SuiteRecord(suite, "failed" if failing else "passed", 5, failing, **more)
    lifecycle.record_run(home, Run(started or time.time(), (record,)))


def states(home):
    return [" ".join([str(each.number), each.state, *each.failing]) for each in proposals.load(home)]


def draft(home, plan=PLAN, number=1):
    return approval.draft_change(home, number, lambda _: json.dumps(plan))


def approve(home, plan=PLAN, number=1):
    approval.approve(home, draft(home, plan, number))


def delete_rule(home, rule="check-after-edits"):
    guidance.ensure_guidance(home)
    path = guidance.skill_path(home)
    path.write_text("".join(line for line in path.read_text().splitlines(True) if f"[{rule}]" not in line))


def drill(home, *failing, agent="claude"):
    """A saved run of the drills, whose checks are `a` and `b`."""
    counts = {name: Count(1 if name in failing else 3, 3) for name in "ab"}
    record = SuiteRecord("drills", "failed" if failing else "passed", 2 - len(failing), failing)
    lifecycle.record_run(home, Run(time.time(), (record,), 1, agent, counts))
