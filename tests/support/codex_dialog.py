"""The question that Codex asks before it runs new hooks."""

import time

from tests.support.sandbox import eventually

DIALOG = "Hooks need review"


def review_hooks(tmux, answer):
    """Codex ignores keys for a moment after a dialog opens."""

    def highlighted():
        if any("›" in line and answer in line for line in tmux.screen().splitlines()):
            return True
        before = tmux.screen()
        tmux.keys("Down")
        deadline = time.monotonic() + 2
        eventually(lambda: tmux.screen() != before or time.monotonic() > deadline)
        return False

    tmux.wait(DIALOG, 120)
    eventually(highlighted, 60)
    tmux.keys("Enter")
    tmux.wait(DIALOG, gone=True)
