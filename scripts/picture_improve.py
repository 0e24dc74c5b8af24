"""Make docs/images/improve.png: `python -m scripts.picture_improve`. The model in it is scripted."""

import tempfile
import time

from scripts.screenshot import REPOSITORY, screenshot
from tests.support.drill_model import HELPFUL, follows_the_guidance
from tests.support.lab import Lab
from tests.support.sandbox import Sandbox, eventually

COLUMNS, ROWS = 92, 25
PLAN = {"rules": [HELPFUL], "notes": "The agent edited code, and then ended without running the tests."}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Lab(sandbox := Sandbox(folder)) as lab:
        claude = lab.agent("claude")
        claude.answer(PLAN)
        claude.behave(follows_the_guidance)
        lab.cully("improve", "--run", "--drills", "--yes")
        tmux = lab.tmux().start(["cully", "improve", "--repeat", "1"], sandbox.project, COLUMNS, ROWS)
        for shown, key in (("a Apply", "a"), ("Try it", "t"), ("Run them", "r")):
            tmux.wait(shown)
            tmux.keys(key)
        eventually(lambda: "Runs that passed" in tmux.screen(), 180)
        time.sleep(0.5)
        screen = tmux.screen(colour=True)
    screenshot(screen, REPOSITORY / "docs/images/improve.png", title="cully improve", columns=COLUMNS)


if __name__ == "__main__":
    main()
