import asyncio
import io
import json
import threading

import pytest
from rich.console import Console

from cully import guidance
from cully.agents.headless import HeadlessError
from cully.improve import lifecycle, proposals, window
from cully.improve.evals.suite import snapshot
from cully.improve.planner import Planner
from cully.improve.trial import Pair, Trial
from cully.improve.window import Window
from tests.improve.planted import LINE, PLAN, run
from tests.support.programs import CULLY
from tests.support.tmux import Tmux

TITLE = "setup: 1 failing check"


class User:
    """Reads the screen, presses keys, and clicks on words."""

    def __init__(self, pilot):
        self.pilot, self.press = pilot, pilot.press

    def rows(self):
        app = self.pilot.app
        console = Console(width=app.size.width, height=app.size.height, file=io.StringIO())
        console.print(app.screen._compositor.render_update(full=True, simplify=True))
        return console.file.getvalue().splitlines()

    async def sees(self, text):
        async with asyncio.timeout(20):
            while text not in "\n".join(self.rows()):
                await self.pilot.pause(0.02)

    async def click(self, text, times=1):
        await self.sees(text)
        y, row = next((y, row) for y, row in reversed(list(enumerate(self.rows()))) if text in row)
        await self.pilot.click(offset=(row.index(text), y), times=times)


def use(home, steps, ask=lambda prompt, cancel: json.dumps(PLAN), size=(90, 30), drills=None):
    async def session():
        app = Window(home, lambda cancel: Planner("The model", lambda prompt: ask(prompt, cancel)), drills)
        async with app.run_test(size=size) as pilot:
            await steps(User(pilot))
            app.exit()  # or a timer may fire while `run_test` takes the widgets away
        return app

    return asyncio.run(session())


def states(home):
    return [each.state for each in proposals.load(home)]


@pytest.fixture(autouse=True)
def second_proposal(home):
    run(home, "scores [bold]markup[/] as text", suite="tasks")


def test_arrows_select_and_enter_or_b_opens_and_closes_the_details(home):
    async def steps(user):
        await user.press("down", "down")
        await user.sees("› 2")
        for opening, closing in (("enter", "enter"), ("b", "b"), ("enter", "q"), ("enter", "escape")):
            await user.press(opening)
            await user.sees("✕ scores [bold]markup[/] as text")
            await user.press(closing)
            await user.sees("› 2")
        await user.press("up")
        await user.sees("› 1")

    use(home, steps)


def test_a_click_selects_and_a_click_on_the_title_opens(home):
    async def steps(user):
        await user.click("2  pending")
        await user.sees("› 2")
        await user.click(TITLE)
        await user.sees("✕ guidance holds the rule [check-after-edits]")
        await user.click("Back")
        await user.sees("› 1")
        await user.click("Details")
        await user.sees("Proposal 1")

    use(home, steps)


@pytest.mark.parametrize("key", ["q", "escape"])
def test_q_or_escape_goes_back_and_then_quits(home, key):
    async def steps(user):
        await user.press("enter", key)
        assert user.pilot.app.return_code is None
        await user.press(key)
        assert user.pilot.app.return_code == 0

    use(home, steps)


@pytest.mark.parametrize("by", ["keys", "clicks"])
def test_apply_shows_the_plan_and_writes_it_when_confirmed(home, by):
    async def steps(user):
        await (user.press("a") if by == "keys" else user.click("a Apply"))
        await user.sees(LINE)
        assert LINE not in guidance.rules_text(home)
        await (user.press("y") if by == "keys" else user.click("Write it"))
        await user.sees("Applied proposal 1")

    use(home, steps)
    assert states(home) == ["applied", "pending"]
    assert LINE in guidance.rules_text(home)


@pytest.mark.parametrize("by", ["keys", "clicks"])
def test_a_confirmed_drop_drops_the_selected_proposal(home, by):
    async def steps(user):
        await user.press("down")
        await (user.press("d") if by == "keys" else user.click("d Drop"))
        await user.sees("Drop proposal 2?")
        await (user.press("y") if by == "keys" else user.click("Drop it"))
        await user.sees("2  dismissed")
        await user.press("a")
        await user.sees("is dismissed, not pending")

    use(home, steps)
    assert states(home) == ["pending", "dismissed"]


def test_nothing_else_drops_or_writes(home):
    async def steps(user):
        await user.press("y", "enter", "y", "enter")
        for start, question in (("d", "Drop proposal 1?"), ("a", "Write this?")):
            for answer in ("n", "q", "escape", "b"):
                await user.press(start)
                await user.sees(question)
                await user.press("enter", "space", "d", "a", "down", "x", answer, "y")
                await user.sees("Nothing was changed")
        await user.click("d Drop", times=2)
        await user.click("Keep it")
        await user.click("a Apply", times=2)
        await user.click("Keep pending")
        await user.press("d", "ctrl+c")

    before = snapshot(home)
    use(home, steps)
    assert snapshot(home) == before


def failing(prompt, cancel):
    raise HeadlessError("not logged in", "The model is not logged in.")


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (failing, "not logged in"),
        (lambda *_: "I would rather not.", "The plan was refused"),
        (lambda *_: json.dumps({"code_defect": True, "notes": "A bug."}), "a defect in Cully's code"),
    ],
)
def test_a_failed_plan_is_explained_and_changes_nothing(home, ask, words):
    async def steps(user):
        await user.press("a")
        await user.sees(words)
        await user.press("y")

    before = snapshot(home)
    use(home, steps, ask)
    assert snapshot(home) == before


@pytest.mark.parametrize("key", ["escape", "ctrl+c"])
def test_planning_leaves_the_window_alive_and_can_be_cancelled(home, key):
    cancelled = threading.Event()

    def slow(prompt, cancel):
        if cancel.wait(30):
            cancelled.set()
        return json.dumps(PLAN)  # too late

    async def steps(user):
        await user.press("a", "y")
        await user.sees("Asking The model")
        await user.press(key)
        if key == "escape":
            await asyncio.to_thread(cancelled.wait, 30)
            await user.press("y", "down")
            await user.sees("› 2")

    use(home, steps, slow)
    assert cancelled.wait(30)
    assert states(home) == ["pending", "pending"]


def test_a_long_plan_says_that_it_scrolls_and_keeps_its_cautions_in_view(home):
    plan = {"rules": [f"Rule number {number}." for number in range(30)], "commands": ["ls"]}

    async def steps(user):
        await user.press("a")
        await user.sees("show the rest")
        await user.sees("Ignored: commands")
        await user.press(*["pagedown"] * 4)
        await user.sees("Rule number 29.")

    use(home, steps, lambda *_: json.dumps(plan), size=(40, 14))


def test_what_the_daemon_writes_meanwhile_appears_and_is_respected(home, monkeypatch):
    monkeypatch.setattr(window, "REFRESH_SECONDS", 0.05)

    async def steps(user):
        run(home, "x", suite="advisor")
        await user.sees("3  pending")
        await user.press("a")
        await user.sees("Write this?")
        lifecycle.dismiss(home, 1)
        await user.press("y")
        await user.sees("is dismissed, not pending")

    use(home, steps)
    assert LINE not in guidance.rules_text(home)


def test_without_proposals_every_key_is_harmless(tmp_path):
    async def steps(user):
        await user.press("a", "d", "y", "enter", "b", "down")
        await user.sees("No proposals")

    use(tmp_path / "absent", steps)
    assert not (tmp_path / "absent").exists()


def test_the_window_opens_in_a_real_terminal_and_takes_a_click(home, sandbox):
    with Tmux(sandbox.env) as tmux:
        tmux.start([CULLY, "improve"], sandbox.project, 40, 12).wait("q Quit")
        rows = tmux.wait(TITLE).splitlines()  # a frame after the buttons
        y = next(y for y, row in enumerate(rows, 1) if TITLE in row)
        x = rows[y - 1].index(TITLE) + 1
        tmux.keys("-l", f"\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m")
        tmux.wait("guidance holds the rule")
        tmux.keys("d", "y", "q")
        tmux.wait("EXIT=0")
    assert states(home) == ["dismissed", "pending"]


def test_u_undoes_a_drop(home):
    async def steps(user):
        await user.press("d", "y")
        await user.click("Undo drop")
        await user.sees("Proposal 1 is pending again")

    use(home, steps)
    assert states(home) == ["pending", "pending"]


def test_a_trial_runs_only_when_agreed_to_can_be_cancelled_and_writes_nothing(home):
    started, finish = [], threading.Event()

    class Drills:
        def cost(self, trial):
            return "It makes 12 runs."

        def trial(self, draft, progress, cancel):
            started.append(cancel)
            progress(f"Trial {len(started)}")
            while not (cancel.is_set() or finish.wait(0.01)):
                pass
            return Trial((Pair({"[save] saves": True}, {"[save] saves": False}),))

    async def steps(user):
        await user.press("a")
        await user.click("Try it")
        await user.sees("It makes 12 runs.")
        await user.press("y", "enter", "n")
        await user.sees("Write this?")
        assert started == []
        await user.press("t", "r")
        await user.sees("Trial 1")
        await user.press("escape", "t", "r")
        await user.sees("Trial 2")
        assert [cancel.is_set() for cancel in started] == [True, False]
        finish.set()
        await user.sees("0/1 worse")
        await user.sees("So few runs prove nothing")

    before = snapshot(home)
    use(home, steps, drills=lambda agent: Drills())
    assert snapshot(home) == before
