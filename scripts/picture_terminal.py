"""Make docs/images/bar.png and panel.png, under the real Claude Code with a scripted model.

Run it as `python -m scripts.picture_terminal`. It needs what the tests need, and Chromium.
"""

import json
import tempfile
import time

from scripts.screenshot import REPOSITORY, screenshot
from tests.support.lab import Lab
from tests.support.model_apis import steps
from tests.support.sandbox import Sandbox

COLUMNS, BAR_ROWS, PANEL_ROWS = 112, 30, 44
CART = "def total(prices, discount):\n    return sum(prices) - discount\n"
TEST = "from cart import total\n\n\ndef test_discount():\n    assert total([40, 40], discount=10) == 72\n"
CHECK = steps.shell("pytest -q 2>&1 | tail -3")
SCRIPT = [
    steps.read("cart.py"),
    # A check before the first edit would make the failure an old one, which raises no alarm.
    steps.edit("cart.py", "- discount", "- discount / 10"),
    CHECK,
    steps.edit("cart.py", "- discount / 10", "- discount / 100"),
    CHECK,
    steps.edit("cart.py", "- discount / 100", "* discount / 100"),
    CHECK,
    steps.say("That should be closer. I could try rounding next.", tokens=156_000),
]


def capture(sandbox: Sandbox) -> dict[str, str]:
    sandbox.project = sandbox.home / "shop"  # shown as ~/shop
    sandbox.write("cart.py", CART)
    sandbox.write("test_cart.py", TEST)
    sandbox.write(".gitignore", "__pycache__\n")
    sandbox.git("init", "-qb", "main")
    sandbox.commit()
    with Lab(sandbox) as lab:
        claude = lab.agent("claude")
        claude.script(SCRIPT)
        command = [
            "cully",
            "run",
            "claude",
            *claude.permissive,
            "--settings",
            json.dumps({"tui": "fullscreen"}),
        ]
        # Claude Code gives tips on tmux when it sees that variable.
        tmux = lab.tmux().start(["env", "-u", "TMUX", *command], sandbox.project, COLUMNS, BAR_ROWS)
        tmux.wait(claude.ready)
        tmux.say("Make the discount test pass")
        tmux.wait("rounding next")
        tmux.wait("Loop 3x")
        time.sleep(2)
        bar = tmux("capture-pane", "-p", "-e", "-N")
        tmux.resize(COLUMNS, PANEL_ROWS)
        time.sleep(1)
        tmux.keys("C-]")
        tmux.wait("Cully advisor")
        time.sleep(2)
        return {"bar": bar, "panel": tmux("capture-pane", "-p", "-e", "-N")}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        screens = capture(Sandbox(folder))
    for name, screen in screens.items():
        screenshot(screen, REPOSITORY / f"docs/images/{name}.png", title="cully run claude", columns=COLUMNS)


if __name__ == "__main__":
    main()
