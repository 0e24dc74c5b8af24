"""Beyond the worked examples of the tasks suite."""

from cully.improve.evals.planting import FAIL, PASS, TURN, edit, play, read, shell
from cully.insight.tasks import score_task, summarise_tasks
from cully.insight.tracker import summarise
from cully.journal.format import encode
from cully.journal.lines import HEADER
from cully.journal.reader import parse_journal


def test_time_leaves_out_every_wait_for_the_user_but_not_a_slow_check(tmp_path):
    steps = [
        TURN,
        500,
        read(),
        TURN,
        900,
        {"tool": "working"},
        edit(),
        290,
        {**PASS, "seconds": 295},
        TURN,
        900,
    ]
    assert score_task(play(tmp_path, [*steps, {"tool": "working"}, TURN])).seconds == 320


def test_a_late_result_counts_once(tmp_path):
    started = shell("pytest -q", None, id="slow", pending=True)
    task = score_task(play(tmp_path, [edit(), started, {**FAIL, "id": "slow"}]))
    assert (task.steps, task.failed_checks, task.verified) == (2, 1, False)


def test_a_failure_behind_another_familys_pass_is_not_verified(tmp_path):
    assert not score_task(play(tmp_path, [edit(), FAIL, shell("ruff check .")])).verified


def test_prose_neither_ends_the_reading_nor_undoes_a_check(tmp_path):
    task = score_task(play(tmp_path, [edit("NOTES.md"), read(), edit(), PASS, edit("README.md")]))
    assert (task.reads_before_edit, task.verified) == (1, True)


def test_an_edit_outside_the_project_makes_no_task(tmp_path):
    assert score_task(play(tmp_path, [edit("/elsewhere/app.py"), PASS])) is None


def test_a_folded_journal_keeps_its_counts_and_guesses_nothing(tmp_path):
    events = play(tmp_path, [read(), edit(), FAIL, edit(), PASS])
    whole, folded = (
        score_task(events),
        score_task([*parse_journal(HEADER + encode(summarise(events[:4]))).events, *events[4:]]),
    )
    assert folded[3:] == (True, None, 5, None, 1, 0)
    assert summarise_tasks([whole, folded]) == (2, 2, 40, 5, 1, 1, 0)


def test_no_tasks_have_no_medians():
    assert summarise_tasks([]) == (0, 0, None, None, None, None, None)
