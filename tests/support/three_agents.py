"""Three real agents in three worktrees: Claude Code asks for permission, Codex loops, Gemini CLI is done."""

import json
import threading

from cully.journal.reader import read_journal
from tests.support.model_apis import steps

CHECK = steps.shell("pytest -q -p no:cacheprovider")
BRANCHES = {"claude": "main", "codex": "fix-tax", "gemini": "new-cart"}


def row_of(screen, branch):
    """The line of `cully watch` for this branch's session."""
    return next((line for line in screen.splitlines() if f" {branch}  " in line), "")


class ThreeAgents:
    def __init__(self, lab):
        self._lab, box = lab, lab.sandbox
        box.write("prices.py", "RATE = 1\n")
        box.write("test_prices.py", "from prices import RATE\n\ndef test_rate():\n    assert RATE == 20\n")
        box.write(".gitignore", "__pycache__\n")
        box.commit()
        self.folders = {"main": box.project}
        for branch in ("fix-tax", "new-cart"):
            self.folders[branch] = box.project.with_name(f"{box.project.name}-{branch}")
            box.git("worktree", "add", "-qb", branch, self.folders[branch])
        self._agents = {name: lab.agent(name) for name in BRANCHES}
        trusted = {str(self.folders["new-cart"]): "TRUST_FOLDER"}
        (box.home / ".gemini/trustedFolders.json").write_text(json.dumps(trusted))
        lab.cully("setup", *(f"--agent={name}" for name in BRANCHES))
        self._held = threading.Event()
        self._agents["claude"].script(
            [steps.read("prices.py", tokens=310_000), steps.shell("touch deploy.sh")]
        )
        attempts = [
            (
                steps.edit(
                    self.folders["fix-tax"] / "prices.py", f"RATE = {'1' * n}", f"RATE = {'1' * (n + 1)}"
                ),
                CHECK,
            )
            for n in (1, 2, 3)
        ]
        looping = [step for attempt in attempts for step in attempt]
        self._agents["codex"].script([*looping, steps.say("Still failing.", until=self._held)])
        fix = steps.edit("prices.py", "RATE = 1", "RATE = 20", tokens=120_000)
        # A check before the fix would show the failure on the base, and an old one calls nobody.
        self._agents["gemini"].script([fix, CHECK, steps.say("Fixed.")])

    def start(self):
        for name, agent in self._agents.items():
            options = ["--permission-mode=default"] if name == "claude" else agent.permissive
            self._lab.tmux().start(
                ["cully", "run", name, *options, "Mend the rate"], self.folders[BRANCHES[name]]
            )

    def happened(self, branch):
        """When this one's agent came to ask, to loop or to finish."""
        for journal in self._lab.sandbox.cully_home.glob("journals/*/*.jsonl"):
            events = read_journal(journal).events
            if events[0].branch == branch:
                return [e for e in events if e.note == "loop" or e.state in ("permission", "waiting")][
                    -1
                ].time
        raise LookupError(branch)

    def finish(self):
        self._held.set()
