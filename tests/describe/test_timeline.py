from cully.describe.timeline import summary_text, timeline
from cully.insight.habits import checked_last_edit, habit_of
from cully.insight.steps import steps_of
from tests.support.sandbox import TURN, edit, read, shell
from tests.support.story import Story, failing, passing


def lines(story):
    return [entry.text for entry in timeline(steps_of(story.events))]


def test_like_steps_are_grouped():
    story = Story(read(), shell("rg x"), edit(), *[shell("make test", 2)] * 3, TURN)
    assert lines(story) == [
        "Started",
        "Read and searched ×2",
        "Edited ×1",
        "Check failed ×3 (same command)",
        "⚠ Loop: the same command failed 3 times · make test",
    ]
    assert timeline(steps_of(story.events))[-1].detail == ""
    assert summary_text(story.health()) == "<1m, 1 edit, checks 0 passed / 3 failed, 1 loop, 0 memory saves"


def test_different_commands_are_not_called_the_same():
    assert lines(Story(failing("pytest a.py"), failing("pytest b.py")))[1] == "Check failed ×2"


def test_a_late_result_amends_its_step_in_place():
    story = Story(shell("pytest -q", None, id="a", pending=True), edit(), passing(id="a"), passing(id="a"))
    assert lines(story) == ["Started", "Check passed ×1", "Edited ×1"]


def test_a_habit_needs_three_sessions_with_edits_and_four_in_five_checked():
    sessions = {"yes": [edit(), failing()], "no": [passing(), edit()], "idle": [passing(), edit("a.md")]}
    verdicts = {name: checked_last_edit(reversed(Story(*steps).events)) for name, steps in sessions.items()}
    assert verdicts == {"yes": True, "no": False, "idle": None}
    assert habit_of([True] * 3).established
    assert habit_of([True] * 4 + [False]).established
    assert not habit_of([True, True, None]).established
    assert not habit_of([True] * 3 + [False]).established
