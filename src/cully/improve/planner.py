"""Ask a coding agent's model for a plan. It is told check names, counts and rule ids: no user's text."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cully import guidance
from cully.ask.question import ask, choose_agent
from cully.guidance import delivered_rule_ids
from cully.improve import history, wording
from cully.improve.plan import MAX_PLAN_BYTES
from cully.improve.proposals import Proposal

TIME_LIMIT = 180

_PROMPT = """\
Cully is a tool that gives coding agents a short list of working rules, in a file called SKILL.md.
Its self-evaluation has failing checks. Plan the smallest change to its guidance that makes them pass.

Suite: {suite}
Failing checks:
{checks}

A rule is one line with a stable id. These ids are required, shown with their original wording:
{required}
Required ids that SKILL.md lacks now: {missing}.
{meaning}{earlier}

You may add rules, and at most one small skill. You cannot change code, run commands, or add hooks or MCP
servers. If guidance can mend none of the failing checks, set "code_defect" to true and explain in "notes".

Reply with one JSON object of at most {limit} KiB, and nothing else:
{{"rules": [{{"id": "rule-id", "text": "One or two sentences."}}],
 "skill": null,
 "code_defect": false,
 "notes": "Why this should help, in a sentence or two."}}
A skill, if one is needed, is {{"name": "plain-folder-name", "description": "When to use it.",
"body": "Markdown."}}
"""
_OF_OTHER_SUITES = """\
The check "guidance holds the rule [ID]" passes when SKILL.md has a rule with exactly that id. Bring it back
in its original wording. Every other check tests Cully's code, which guidance cannot mend."""
_OF_DRILLS = """\
In a drill, a coding agent does a small task under this guidance, and what it did is judged. Each check names
the rule that it tests, and the behaviour that was missing. Write guidance that brings that behaviour about in
any project, and do not weaken the other rules."""


class Planner(NamedTuple):
    title: str
    ask: Callable[[str], str]


def choose_planner(cancel: threading.Event | None = None) -> Planner:
    agent = choose_agent(follow_session=True)
    return Planner(agent.TITLE, lambda text: ask(agent, text, time_limit=TIME_LIMIT, cancel=cancel))


def prompt_for(home: Path, proposal: Proposal) -> str:
    required = set(guidance.REQUIRED_RULES)
    counts = history.last_counts(history.read(home), proposal.agent)
    tried = [rule for change in proposal.standing for rule in change.rules]
    earlier = "\n".join(["\n\nThese rules were added before, and the checks failed again:", *tried])
    return _PROMPT.format(
        suite=proposal.suite,
        checks="\n".join(f"- {wording.failed_check(check, counts)}" for check in proposal.failing),
        required="\n".join(guidance.rule_lines(guidance.stock_text()).values()),
        meaning=_OF_DRILLS if proposal.agent else _OF_OTHER_SUITES,
        missing=", ".join(sorted(required - delivered_rule_ids(home))) or "none",
        earlier=earlier if tried else "",
        limit=MAX_PLAN_BYTES // 1024,
    )
