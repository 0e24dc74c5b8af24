import pytest

from cully.describe.loops import loop_message
from cully.journal.event import Event
from tests.support.sandbox import edit, read, shell
from tests.support.story import Story, failing, passing

HOUR = 3600


def notes(story):
    return [event for event in story.events if event.note == "loop"]


def test_three_failures_of_one_command_are_a_loop_and_two_are_not():
    story = Story(failing(), failing())
    assert story.loops == (0, 0)
    assert story.play(failing()).loops == (1, 1)
    assert story.health().risk == ("HIGH", "the agent may be looping")


def test_the_message_says_after_edits_only_if_there_were_some():
    run = shell("make test", 2)
    (with_edits,) = Story(run, edit(), run, edit(), run).health().active_loops
    (without,) = Story(edit(), run, run, run).health().active_loops
    assert loop_message(with_edits) == (
        "Cully noticed something: the same command failed 3 times after edits. "
        "Inspect the first failure before editing again."
    )
    assert "after edits" not in loop_message(without)


def test_the_message_shows_the_runners_counts():
    story = Story(failing(failed=9), edit(), failing(failed=4), edit(), failing(failed=1))
    assert "failing tests 9 → 4 → 1" in loop_message(story.health().active_loops[0])


@pytest.mark.parametrize(
    ("steps_between", "pause", "loops"), [(0, HOUR, 1), (30, 1, 1), (30, 20, 0), (8, HOUR, 1), (9, HOUR, 0)]
)
def test_either_window_is_enough(steps_between, pause, loops):
    between = [read()] * steps_between
    assert Story().play(failing(), *between, failing(), *between, failing(), pause=pause).loops[0] == loops


def test_both_rules_on_the_same_failures_are_one_loop_with_one_note():
    story = Story(*[edit(), failing()] * 5)
    assert story.loops == (1, 1)
    assert len(notes(story)) == 1
    assert story.health().active_loops[0].repeats == 5


def test_edit_and_fail_cycles_are_a_loop_whichever_check_fails():
    story = Story(edit(), failing("pytest a.py"), edit(), failing("pytest b.py"), edit(), shell("mypy", 1))
    assert [loop.rule for loop in story.health().active_loops] == ["edit-cycles"]
    assert story.play(passing("ruff check .")).loops == (1, 0)


def test_a_failed_edit_starts_no_cycle():
    checks = [failing(f"pytest {name}.py") for name in "abc"]
    assert Story(*(step for check in checks for step in (edit(ok=False), check))).loops == (0, 0)


def test_a_passing_linter_does_not_end_a_loop_on_the_tests():
    assert Story(*[edit(), failing()] * 3, passing("ruff check ."), edit(), failing()).loops == (1, 1)


def test_a_pass_resets_the_count_and_a_later_loop_is_a_new_one():
    assert Story(failing(), failing(), passing(), failing(), failing()).loops == (0, 0)
    assert Story(*[failing()] * 3, passing(), *[failing()] * 3).loops == (2, 1)


def test_unknown_neither_counts_nor_resets():
    unknown = shell("pytest -q", None)
    assert Story(failing(), unknown, failing(), unknown).loops == (0, 0)
    assert Story(failing(), unknown, failing(), unknown, failing()).loops == (1, 1)


def test_empty_searches_polling_and_steady_progress_leave_no_alarm():
    assert Story(*[shell("grep -r missing src", 1)] * 3).loops == (0, 0)
    poll = "curl -sf localhost:8000/health"
    polling = Story(*[shell(poll, 7)] * 4, shell(poll, 0))
    progress = Story(*(step for n in (9, 4, 1) for step in (edit(), failing(failed=n))), edit(), passing())
    for story in (polling, progress):
        assert story.health().active_loops == ()
        assert story.health().risk.level == "LOW"


def test_one_test_under_three_filters_after_three_edits_is_one_loop():
    runs = ("pytest 2>&1 | tail -20", "pytest 2>&1 | tail -40", "pytest")
    story = Story(*(step for run in runs for step in (edit(), failing(run))))
    assert story.loops == (1, 1)
    assert notes(story)[0].rule == "same-command"


def test_another_look_at_one_failure_is_not_a_new_failure():
    story = Story(edit(), failing("pytest | tail -5"), failing("pytest | tail -50"), failing("pytest"))
    assert story.loops == (0, 0)
    assert story.health().totals.failed == 3


def test_a_change_made_through_the_shell_makes_the_next_look_a_new_failure():
    story = Story()
    for number, lines in enumerate((5, 10, 20)):
        story.add(Event(story.now, "tree", tree=str(number))).play(failing(f"pytest | tail -{lines}"))
    assert story.loops == (1, 1)


def test_what_a_check_itself_writes_is_no_change_between_two_looks():
    story = Story()
    for lines in (5, 10, 20, 40):
        story.play(failing(f"pytest | tail -{lines}"))
        story.add(Event(story.now, "tree", call=story.events[-1].call, tree=f"report-{lines}"))
    assert story.loops == (0, 0)


def test_a_slow_pass_does_not_end_a_loop_that_began_after_it_started():
    story = Story(shell("pytest -q", None, id="a", pending=True), *[edit(), failing()] * 3, passing(id="a"))
    assert story.loops == (1, 1)
    assert story.play(passing()).loops == (1, 0)


def test_subagents_are_counted_apart_but_anyones_pass_resets():
    assert Story(*(step for a in "abc" for step in (edit(actor=a), failing(actor=a)))).loops == (0, 0)
    assert Story(*[failing(actor="a")] * 3, passing(actor="b")).loops == (1, 0)


def test_the_whole_suite_passing_ends_a_loop_on_one_test():
    story = Story(*[failing("pytest -k one")] * 3, passing("pytest"))
    assert story.loops == (1, 0)
    assert story.health().risk.level == "LOW"


def test_a_runner_of_another_language_ends_nothing():
    assert Story(*[failing()] * 3, shell("go test ./...", 0, "ok  \tapp\t0.1s")).loops == (1, 1)


def test_a_loop_on_another_command_ends_once_it_has_left_both_windows():
    story = Story(*[shell("./deploy", 1)] * 3).play(read(), pause=HOUR)
    assert story.loops == (1, 1)
    assert story.play(*[read()] * 20).loops == (1, 0)
    assert story.play(shell("./deploy", 1)).loops == (1, 0)


def test_a_loop_on_a_check_does_not_fade():
    assert Story(*[failing()] * 3).play(*[read()] * 30, pause=HOUR).loops == (1, 1)


def test_loops_are_found_with_path_recording_off():
    assert Story(*[failing()] * 3, names=False).loops == (1, 1)
