"""The window, in a real terminal."""

import re

from cully.session.pane import note_pane
from tests.support.programs import CULLY
from tests.support.sandbox import TURN, edit, eventually, read
from tests.support.staged import Stage
from tests.support.story import failing
from tests.support.tmux import Tmux


def test_keys_open_status_advice_replay_and_the_pane(sandbox):
    sandbox.commit()
    with Stage(sandbox) as stage, Tmux(sandbox.env) as tmux:
        stage.session(read(), {"tool": "permission"})
        stuck = stage.session(*[edit(), failing()] * 3, root=stage.worktree("stuck"))
        tmux.start([CULLY, "watch"], sandbox.home, 80, 24).wait("› ! main")
        tmux.keys("t")
        tmux.wait("not in a tmux pane")
        tmux.keys("Down")
        tmux.wait("Loop: the same command failed 3 times")
        for key, words, back in (
            ("s", "HIGH", "Escape"),
            ("a", "Inspect the first", "q"),
            ("r", "Broke", "q"),
        ):
            tmux.keys(key)
            assert stuck.id[:8] in tmux.wait(words)
            tmux.keys(back)
            tmux.wait("› ! stuck")

        pane = tmux("new-window", "-dPF", "#{pane_id}", "sleep 600").strip()
        note_pane(
            sandbox.cully_home, stuck.id, {"TMUX": f"{tmux.show('#{socket_path}')},1,0", "TMUX_PANE": pane}
        )
        tmux.keys("t")
        eventually(lambda: tmux.show("#{pane_id}") == pane)
        tmux("kill-pane", "-t", pane)
        tmux.keys("t")
        tmux.wait("could not find")
        tmux.keys("q")
        tmux.wait("EXIT=0")


def test_from_outside_its_tmux_the_key_attaches_until_the_user_detaches(sandbox):
    with Stage(sandbox) as stage, Tmux(sandbox.env) as theirs, Tmux(sandbox.env) as tmux:
        theirs.start("echo the agent", sandbox.home)
        place = {"TMUX": theirs.show("#{socket_path},1,0"), "TMUX_PANE": theirs.show("#{pane_id}")}
        note_pane(sandbox.cully_home, stage.session(read(), TURN).id, place)
        tmux.start([CULLY, "watch"], sandbox.home).wait("finished")
        tmux.keys("t")
        tmux.wait("the agent")
        theirs("detach-client", "-s", "0")
        tmux.wait("finished")


def test_a_long_list_scrolls_in_a_small_window_with_no_colour_at_all(sandbox):
    with Stage(sandbox) as stage, Tmux({**sandbox.env, "NO_COLOR": "1"}) as tmux:
        for number in range(20):
            stage.session(read(), TURN, ago=60 * number + 5)
        tmux.start([CULLY, "watch"], sandbox.home, 60, 12).wait("↓ 13 more")
        assert not re.search(r"\x1b\[(?:[34]8;|[349][0-7]m)", tmux.screen(colour=True))
        tmux.keys("End")
        assert re.search("›.* finished <1m", tmux.wait("↑ 12 more"))
        tmux.resize(20, 3)
        tmux.keys("Home", "q")
        tmux.wait("EXIT=0")
