"""Make docs/images/watch.png: `python -m scripts.picture_watch`. Real agents, with scripted models."""

import tempfile
import time

from scripts.screenshot import REPOSITORY, screenshot
from tests.support.lab import Lab
from tests.support.sandbox import Sandbox
from tests.support.three_agents import ThreeAgents

COLUMNS, ROWS = 116, 16


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(folder)
        sandbox.project = sandbox.project.rename(sandbox.home / "shop")
        with Lab(sandbox) as lab:
            agents = ThreeAgents(lab)
            agents.start()
            tmux = lab.tmux().start(["cully", "watch"], sandbox.home, COLUMNS, ROWS)
            for words in ("permission", "⚠ 3x", "finished", " verified "):
                tmux.wait(words, 120)
            tmux.keys("Down")
            tmux.wait("Loop: ")
            time.sleep(0.5)
            screen = tmux.screen(colour=True)
            agents.finish()
    screenshot(screen, REPOSITORY / "docs/images/watch.png", title="cully watch", columns=COLUMNS)


if __name__ == "__main__":
    main()
