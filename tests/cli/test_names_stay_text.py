"""Whatever a journal's names hold, no view sends it to the terminal as a control sequence."""

import re

import pytest

from tests.support.sandbox import TURN, edit, shell

VIEWS = (
    "status", "status --all", "status --line", "timeline", "timeline --all", "replay", "verify",
    "verify --markdown", "report", "watch", "suggestions", "rescue --no-ai", "handoff codex --print",
)  # fmt: skip


@pytest.mark.parametrize("field", ["command", "path", "branch", "agent"])
def test_in_every_view(sandbox, field):
    sandbox.record(*[edit(), shell("pytest | tail", 0, "1 failed in 0.1s")] * 3, TURN)
    (journal,) = sandbox.cully_home.glob("journals/*/*.jsonl")
    journal.write_text(re.sub(f'"{field}":"', r"\g<0>\\u001b]0;\\u009bMARK", journal.read_text()))
    printed = {view: sandbox.cully(*view.split(), check=False) for view in VIEWS}
    assert [view for view, done in printed.items() if done.returncode > 1] == []
    assert [
        view for view, done in printed.items() if re.search("[\x1b\x9b]", done.stdout + done.stderr)
    ] == []
    assert any("MARK" in done.stdout for done in printed.values())
