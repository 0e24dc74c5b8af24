"""Ask a coding agent's model for a plan. It is told check names and rule ids, and nothing of the user's."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cully import guidance
from cully.ask.question import ask, choose_agent
from cully.improve.plan import MAX_PLAN_BYTES
from cully.improve.proposals import Proposal

TIME_LIMIT = 180

_PROMPT = """\
Cully is a tool that gives coding agents a short list of working rules, in a file called SKILL.md.
Its self-evaluation has failing checks. Plan the smallest change to its guidance that makes them pass.

Suite: {suite}
Failing checks:
{checks}

A rule is one line with a stable id. The check "guidance holds the rule [ID]" passes when SKILL.md has a
rule with exactly that id, in any wording. These ids are required, shown with their original wording:
{required}
Required ids that SKILL.md lacks now: {missing}.
Every other check tests Cully's code, which guidance cannot mend.{earlier}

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


class Planner(NamedTuple):
    title: str
    ask: Callable[[str], str]


def choose_planner(cancel: threading.Event | None = None) -> Planner:
    agent = choose_agent(follow_session=True)
    return Planner(agent.TITLE, lambda text: ask(agent, text, time_limit=TIME_LIMIT, cancel=cancel))


def prompt_for(home: Path, proposal: Proposal) -> str:
    required = set(guidance.REQUIRED_RULES)
    stock = [line for line in guidance.stock_text().splitlines() if guidance.rule_ids(line) & required]
    tried = [rule for change in proposal.standing for rule in change.rules]
    earlier = "\n".join(["\n\nThese rules were added before, and the checks failed again:", *tried])
    return _PROMPT.format(
        suite=proposal.suite,
        checks="\n".join(f"- {check}" for check in proposal.failing),
        required="\n".join(stock),
        missing=", ".join(sorted(required - delivered_rule_ids(home))) or "none",
        earlier=earlier if tried else "",
        limit=MAX_PLAN_BYTES // 1024,
    )


def delivered_rule_ids(home: Path) -> set[str]:
    """The rules that the next launch would give an agent. Without a SKILL.md, it writes the stock one."""
    path = guidance.skill_path(home)
    present = path.is_symlink() or path.exists()
    return guidance.rule_ids(guidance.rules_text(home) if present else guidance.stock_text())
