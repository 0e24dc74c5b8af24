"""Make docs/images/improve.png: `python -m scripts.picture_improve`. The plan comes from a scripted model."""

import tempfile
import time

from cully import guidance
from scripts.screenshot import REPOSITORY, screenshot
from tests.support.lab import Lab
from tests.support.sandbox import Sandbox

COLUMNS, ROWS = 92, 15
PLAN = {
    "rules": [
        {
            "id": "check-after-edits",
            "text": "After editing code, run the project's checks before you call the work done. "
            "If one fails twice, read the first failure before editing again.",
        }
    ],
    "notes": "SKILL.md no longer tells agents to check their edits. This puts the rule back.",
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Lab(sandbox := Sandbox(folder)) as lab:
        lab.agent("claude").answer(PLAN)
        lab.cully("setup")
        path = guidance.skill_path(sandbox.cully_home)
        kept = (line for line in path.read_text().splitlines(True) if "[check-after-edits]" not in line)
        path.write_text("".join(kept))
        lab.cully("improve", "--run")
        tmux = lab.tmux().start(["cully", "improve"], sandbox.project, COLUMNS, ROWS)
        tmux.wait("a Apply")
        tmux.keys("a")
        tmux.wait("Write it")
        time.sleep(0.5)
        screen = tmux.screen(colour=True)
    screenshot(screen, REPOSITORY / "docs/images/improve.png", title="cully improve", columns=COLUMNS)


if __name__ == "__main__":
    main()
