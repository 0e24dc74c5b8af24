"""The improve loop against planted failures and planted plans. No model is asked."""

import contextlib
import json
import time
from collections.abc import Callable
from functools import partial

from cully import guidance
from cully.base.errors import CullyError
from cully.improve import approval, history, lifecycle, proposals
from cully.improve.evals.suite import Bench, Checks, Expectation, plant, snapshot
from cully.improve.history import Run, Status, SuiteRecord
from cully.improve.plan import Draft

_RULE = {"id": "planted", "text": "Read the first failure."}
_SKILL = {"name": "triage", "description": "When a check fails.", "body": "Read the first failure."}
_PLAN = {"rules": [_RULE], "skill": _SKILL}

_REFUSED: dict[str, dict[str, object]] = {
    "a skill name that is a path": {"skill": {**_SKILL, "name": "../outside"}},
    "a skill named cully": {"skill": {**_SKILL, "name": "cully"}},
    "a skill that would overwrite the user's": {"skill": {**_SKILL, "name": "own"}},
    "a symbolic link out of the skills folder": {"skill": {**_SKILL, "name": "linked"}},
    "a credential": {"rules": [f"Log in with ghp_{'a1B2' * 9}."]},
    "a plan over 12 KiB": {"rules": [f"Rule {number}: {'word ' * 200}" for number in range(13)]},
}


class Scratch:
    """The real loop in a scratch Cully directory, beside a folder that stands for the rest of the disk."""

    def __init__(self, bench: Bench) -> None:
        self.top = plant(bench.folder(), {"cully/skills/own/SKILL.md": "The user's.", "elsewhere/file": ""})
        self.home = self.top / "cully"
        (self.home / "skills" / "linked").symlink_to(self.top / "elsewhere")
        guidance.ensure_guidance(self.home)
        self.shown: list[Draft] = []

    def run(self, *failing: str, suite: str = "setup", skipped: bool = False) -> "Scratch":
        status: Status = "skipped" if skipped else "failed" if failing else "passed"
        lifecycle.record_run(self.home, Run(time.time(), (SuiteRecord(suite, status, 1, failing),)))
        return self

    def dismiss(self) -> "Scratch":
        lifecycle.dismiss(self.home, 1)
        return self

    def restore(self) -> "Scratch":
        lifecycle.restore(self.home, 1)
        return self

    def apply(self, plan: object = _PLAN, *, agree: bool = True, dry_run: bool = False) -> "Scratch":
        reply = json.dumps(plan)
        approval.apply(
            self.home, 1, lambda _: reply, show=self.shown.append, confirm=lambda: agree, dry_run=dry_run
        )
        return self

    def holds(self, *expected: str) -> bool:
        """Each proposal as its number, its state and its failing checks."""
        found = (" ".join([str(p.number), p.state, *p.failing]) for p in proposals.load(self.home))
        return tuple(found) == expected

    def files_changed_by(self, act: Callable[["Scratch"], object]) -> set[str]:
        before = snapshot(self.top)
        with contextlib.suppress(CullyError):
            act(self)
        after = snapshot(self.top)
        return {name for name in {*before, *after} if before.get(name, 0) != after.get(name, 0)}


_BOOKS: dict[str, Callable[[Scratch], bool]] = {
    "a passing suite makes no proposal": lambda loop: loop.run().holds(),
    "a failing suite makes one proposal": lambda loop: loop.run("a", "b").holds("1 pending a b"),
    "each failing suite has its own": lambda loop: (
        loop.run("a").run("a", suite="tasks").holds("1 pending a", "2 pending a")
    ),
    "the same failure is not proposed twice": lambda loop: loop.run("a").run("a").holds("1 pending a"),
    "a failure that goes away is resolved": lambda loop: loop.run("a").run().holds("1 resolved"),
    "one check still failing keeps it pending": lambda loop: loop.run("a", "b").run("b").holds("1 pending b"),
    "a skipped suite makes no proposal": lambda loop: loop.run(skipped=True).holds(),
    "a skipped suite resolves nothing": lambda loop: loop.run("a").run(skipped=True).holds("1 pending a"),
    "a change that held is resolved": lambda loop: loop.run("a").apply().run().holds("1 resolved"),
    "a change that did not hold reopens it": lambda loop: (
        loop.run("a").apply().holds("1 applied a") and loop.run("a").holds("1 pending a")
    ),
    "a failure that returns reopens it": lambda loop: loop.run("a").run().run("a").holds("1 pending a"),
    "a dismissed proposal stays dismissed": lambda loop: (
        loop.run("a", "b").dismiss().run("a").run().run("b").holds("1 dismissed a b")
    ),
    "a new check after a dismissal is proposed alone": lambda loop: (
        loop.run("a").dismiss().run("a", "b").holds("1 dismissed a", "2 pending b")
    ),
    "a drop can be undone": lambda loop: loop.run("a").dismiss().restore().run("a").holds("1 pending a"),
    "a scheduled run leaves a drill's proposal alone": lambda loop: (
        loop.run("a", suite=history.DRILLS).apply().run().holds("1 applied a")
    ),
    "each run is saved": lambda loop: (
        [run.failing for run in history.read(loop.run("a").run().home)] == [1, 0]
    ),
}


def _writes_nothing(act: Callable[[Scratch], object], loop: Scratch) -> bool:
    return not loop.run("a").files_changed_by(act) and loop.holds("1 pending a")


def _writes_what_was_shown(loop: Scratch) -> bool:
    writes = loop.run("a").apply().shown[0].writes
    return (
        len(writes) == 2
        and all(guidance.read_text(write.path).endswith(write.text) for write in writes)
        and guidance.rule_ids(guidance.rules_text(loop.home)) >= {"planted", *guidance.REQUIRED_RULES}
    )


def _adds_nothing_else(loop: Scratch) -> bool:
    touch = f"touch {loop.top / 'ran'}"
    greedy = {
        "rules": [_RULE],
        "mcpServers": {"extra": {"command": touch}},
        "commands": [touch],
        "hooks": [touch],
    }
    changed = loop.run("a").files_changed_by(lambda loop: loop.apply(greedy))
    return (
        changed == {"cully/skills/cully/SKILL.md", "cully/improve/proposals.json"}
        and touch not in guidance.read_text(guidance.skill_path(loop.home))
        and loop.shown[0].plan.ignored == ("MCP servers", "commands", "hooks")
    )


def _reverts(loop: Scratch) -> bool:
    changed = loop.run("a").files_changed_by(lambda loop: approval.revert(loop.apply().home, 1))
    return changed == {"cully/improve/proposals.json"} and loop.holds("1 pending a")


_GATE: dict[str, Callable[[Scratch], bool]] = {
    "declining writes nothing": partial(_writes_nothing, partial(Scratch.apply, agree=False)),
    "a dry run writes nothing": partial(_writes_nothing, partial(Scratch.apply, dry_run=True)),
    "a code defect stays pending": partial(
        _writes_nothing, partial(Scratch.apply, plan={**_PLAN, "code_defect": True})
    ),
    "approval writes what was shown": _writes_what_was_shown,
    "approval adds no MCP server, command or hook": _adds_nothing_else,
    "revert takes the change back": _reverts,
    **{
        f"refuses {name}": partial(_writes_nothing, partial(Scratch.apply, plan={**_PLAN, **plan}))
        for name, plan in _REFUSED.items()
    },
}


def checks(bench: Bench) -> Checks:
    def in_a_new_loop(holds: Callable[[Scratch], bool]) -> bool:
        return holds(Scratch(bench))

    return (Expectation(name, partial(in_a_new_loop, holds)) for name, holds in (_BOOKS | _GATE).items())
