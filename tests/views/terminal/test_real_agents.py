"""The panel around the real Claude Code and Codex, in their full-screen and inline modes."""

import json
import time
from itertools import pairwise

import pytest

from tests.support.lab import Lab
from tests.support.model_apis import steps
from tests.support.sandbox import eventually
from tests.views.terminal.rig import at_a_prompt

MODES = {
    "claude full screen": ("claude", ["--settings", json.dumps({"tui": "fullscreen"})], "1"),
    "claude inline": ("claude", ["--settings", json.dumps({"tui": "default"})], "0"),
    "codex full screen": ("codex", [], "1"),
    "codex inline": ("codex", ["--no-alt-screen"], "0"),
}
REPORT = [f"finding {number:02}" for number in range(60)]


def without_hints(rows):
    """Claude Code shows passing hints on the row above its input box, and on the rows below it."""
    kept = ["" if below.startswith("─" * 50) and "❯" not in row else row for row, below in pairwise(rows)]
    above, footer, _ = "\n".join(kept).rpartition("(shift+tab")
    return above.splitlines() if footer else kept


def settled(tmux):
    """Everything above the bar, scrollback included, once it has stopped changing."""
    deadline, earlier = time.monotonic() + 30, None
    while (now := without_hints(tmux.screen(history=True).splitlines())) != earlier:
        assert time.monotonic() < deadline, "the screen never came to rest"
        earlier = now
        time.sleep(0.7)
    return now


@pytest.mark.parametrize("mode", MODES)
def test_the_panel_is_opened_used_and_closed_and_leaves_the_agent_whole(sandbox, mode):
    name, arguments, on_alternate_screen = MODES[mode]
    sandbox.write("test_app.py", "def test_total():\n    assert 1 == 2\n")
    sandbox.commit()
    with Lab(sandbox) as lab:
        agent = lab.agent(name)
        agent.script([*[steps.shell("pytest -q")] * 3, steps.say("\n\n".join(REPORT))])
        lab.cully("setup", "--agent", name)
        tmux = lab.tmux().start(["cully", "run", name, *agent.permissive, *arguments], sandbox.project)
        tmux.wait(agent.ready)
        settled(tmux)
        tmux.say("Fix the test")
        tmux.wait(REPORT[-1])
        tmux.wait("⚠ Loop 3x")
        assert tmux.show("#{alternate_on}") == on_alternate_screen
        settled(tmux)

        def open_panel():
            tmux.keys("C-]")
            return tmux.wait("Enter pastes: ")

        def comes_back():
            tmux.wait("Cully advisor", gone=True)
            assert settled(tmux) == before
            assert "⚠ Loop 3x" in tmux.last_row()

        before = settled(tmux)
        assert "failed 3 times" in open_panel()
        settled(tmux)
        assert (agent.ready in tmux.screen()) == (on_alternate_screen == "1")
        tmux.keys("Escape")
        comes_back()
        if on_alternate_screen == "0":
            assert [row.strip(" ●•") for row in before if "finding" in row] == REPORT

        prompt = open_panel().partition("Enter pastes: ")[2][:40]
        tmux.keys("Enter")
        tmux.wait("Cully advisor", gone=True)
        tmux.wait(prompt)
        settled(tmux)
        assert prompt not in agent.heard()
        tmux.keys("Enter")
        eventually(lambda: prompt in agent.heard())

        tmux.resize(100, 36)
        assert agent.ready in "\n".join(settled(tmux)[-35:])
        assert tmux.screen(history=True).count("Loop 3x") == 1


@pytest.mark.parametrize("mode", MODES)
def test_ctrl_z_suspends_a_real_agent_and_fg_brings_it_back(sandbox, mode):
    name, arguments, on_alternate_screen = MODES[mode]
    with Lab(sandbox) as lab:
        agent = lab.agent(name)
        agent.script([steps.say("Back again.")])
        lab.cully("setup", "--agent", name)
        tmux = lab.tmux()
        at_a_prompt(tmux, sandbox.project, ["cully", "run", name, *agent.permissive, *arguments])
        tmux.wait(agent.ready)
        settled(tmux)
        tmux.keys("C-z")
        assert "project:main" not in tmux.wait("Stopped")
        assert tmux.show("#{alternate_on} #{mouse_any_flag} #{scroll_region_lower}") == "0 0 29"
        tmux.keys("fg", "Enter")
        tmux.wait("project:main")
        settled(tmux)
        tmux.say("Are you there?")
        tmux.wait("Back again.")
        assert tmux.show("#{alternate_on}") == on_alternate_screen
        assert tmux.screen(history=True).count("project:main") == 1
