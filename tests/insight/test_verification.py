import pytest

from cully.describe.document import status_document
from cully.describe.status import status_rows, what_passed
from cully.journal.event import Event
from cully.tree.git import Change, GitState
from tests.support.sandbox import TURN, edit, read, shell
from tests.support.story import Story, failing, passing

UNKNOWN = shell("pytest -q | head -1", 0, "..")
PYTEST = {"output": "===== 3 passed in 0.12s ====="}
LINT = passing("ruff check .")


@pytest.mark.parametrize(
    ("payloads", "verification", "level"),
    [
        ([read()], None, "LOW"),
        ([edit()], "unchecked", "MEDIUM"),
        ([edit(ok=False)], None, "LOW"),
        ([edit(), passing()], "passed", "LOW"),
        ([passing(), edit()], "unchecked", "MEDIUM"),
        ([passing(), edit("README.md")], "passed", "LOW"),
        ([passing(), edit("/etc/hosts")], "passed", "LOW"),
        ([passing(), {"tool": "file", "op": "move", "path": "a.py", "to": "a.md"}], "unchecked", "MEDIUM"),
        ([edit(), failing()], "failed", "HIGH"),
        ([failing(), edit()], "failed", "HIGH"),
        ([edit(), UNKNOWN], "unknown", "MEDIUM"),
        ([failing(), UNKNOWN], "unknown", "MEDIUM"),
        ([failing(), LINT], "passed", "MEDIUM"),
        ([failing("pytest"), passing("pytest -k one")], "passed", "MEDIUM"),
        ([failing("pytest -k one"), passing("pytest -k two")], "passed", "MEDIUM"),
        ([failing("pytest t/test_a.py::one"), passing("pytest t/test_a.py")], "passed", "LOW"),
        ([failing("pytest t/test_a.py -k one"), passing("pytest t/test_b.py")], "passed", "MEDIUM"),
        ([failing("go test -run One ./a"), passing("go test ./a")], "passed", "LOW"),
        ([failing("go test ./a/b"), passing("go test ./a")], "passed", "MEDIUM"),
        ([failing("go test ./a/b"), passing("go test ./a/...")], "passed", "LOW"),
        ([failing("cd api && pytest"), passing("cd web && pytest")], "passed", "MEDIUM"),
        ([failing("cd api && pytest -x"), passing("cd api && pytest")], "passed", "LOW"),
        ([failing("cd api && pytest"), passing("pytest")], "passed", "LOW"),
        (
            [shell("pytest", 127, "sh: 1: pytest: not found"), passing("uv run pytest -k one")],
            "passed",
            "LOW",
        ),
    ],
)
def test_verification_follows_the_last_check(payloads, verification, level):
    story = Story(*payloads)
    assert (story.verification, story.health().risk.level) == (verification, level)


def test_a_failure_behind_another_familys_pass_is_named():
    assert Story(failing(), LINT).health().risk.reason == "tests (pytest) failed, with no pass since"


@pytest.mark.parametrize(
    ("payloads", "words"),
    [
        ([LINT], "only lint"),
        ([passing(), LINT], "tests, lint"),
        ([passing(), edit(), LINT], "only lint"),
        ([passing("pytest -k one")], "some tests"),
    ],
)
def test_status_says_what_passed_since_the_last_edit(payloads, words):
    assert what_passed(Story(*payloads).health().verification) == words


def test_a_background_check_covers_only_edits_made_before_it_started():
    story = Story(shell("pytest -q", None, id="a", pending=True))
    assert story.verification == "unknown"
    story.play(edit(), passing(id="a"))
    totals = story.health().totals
    assert (totals.passed, totals.unknown, story.verification) == (1, 0, "unchecked")


def test_a_task_that_turns_out_to_be_a_check_takes_no_other_unknown_away():
    story = Story(
        UNKNOWN, shell("make quick", None, id="a", pending=True), passing("make quick", id="a") | PYTEST
    )
    totals = story.health().totals
    assert (totals.steps, totals.passed, totals.unknown) == (2, 1, 1)


def test_output_that_was_not_sent_is_not_taken_for_silence():
    assert (
        Story({"tool": "shell", "command": "pytest || echo FAILED", "exit_code": 0}).verification == "unknown"
    )


def test_a_check_reported_late_covers_no_edit_made_while_it_ran():
    assert Story(edit(), edit(), passing(seconds=1.5)).health().verification.unchecked_edits == 1


def test_a_slow_check_of_older_code_does_not_overrule_a_newer_one():
    started = shell("pytest -q", None, id="a", pending=True)
    assert Story(started, edit(), failing("pytest"), passing(id="a")).verification == "failed"
    assert Story(started, edit(), passing("pytest"), failing(id="a")).health().verification.settled


def with_tree(story, tree):
    return story.add(Event(story.now, "tree", call=story.events[-1].call, tree=tree))


def test_passes_of_code_that_has_since_changed_through_the_shell_are_not_claimed():
    for tree, words in (("one", "tests, lint"), ("two", "only lint")):
        story = with_tree(with_tree(Story(passing()), "one").play(LINT), tree)
        assert what_passed(story.health().verification) == words


def test_a_slow_pass_of_an_older_work_tree_clears_no_newer_failure():
    story = with_tree(Story(shell("pytest -q", None, id="a", pending=True)), "old")
    assert with_tree(story.play(failing()), "new").play(passing(id="a")).verification == "failed"


def test_a_wait_for_permission_ends_only_with_a_step_of_whoever_asked():
    for asker, other in (({}, {"actor": "a"}), ({"actor": "a"}, {})):
        story = Story({"tool": "permission", **asker}, read(**other))
        assert story.health().activity == "permission"
        assert story.play(read(**asker)).health().activity == "working"


def test_a_work_tree_that_no_longer_matches_the_check_is_unchecked():
    story = Story(passing())
    story.add(Event(story.now, "tree", call=story.events[-1].call, tree="one"))
    assert story.health(live_tree="one").verification.status == "passed"
    assert story.health(live_tree="two").verification.status == "unchecked"
    assert story.add(Event(story.now, "tree", tree="two")).verification == "unchecked"


@pytest.mark.parametrize(
    ("percent", "shown", "level"),
    [(74, 74, "LOW"), (75, 75, "MEDIUM"), (90, 90, "HIGH"), (140, None, "LOW"), (None, None, "LOW")],
)
def test_context_counts_only_when_it_was_measured(percent, shown, level):
    health = Story({"tool": "context", "percent": 95}, {"tool": "context", "percent": percent}).health()
    assert (status_document(health, "id", None).get("context_percent"), health.risk.level) == (shown, level)
    assert ("Context" in {row.label for row in status_rows(health, "Agent", "id")}) == (shown is not None)


@pytest.mark.parametrize(("files", "level"), [(14, "LOW"), (15, "MEDIUM")])
def test_fifteen_uncommitted_files_are_a_risk(files, level):
    git = GitState("main", None, tuple(Change(str(n), "modified") for n in range(files)))
    assert Story().health(git=git).risk.level == level


def test_the_agent_waits_after_a_turn_even_while_a_subagent_works():
    story = Story(read(), TURN, read(actor="helper"))
    assert story.health().activity == "waiting"
    assert story.play(read()).health().activity == "working"
    assert story.play({"tool": "permission"}).health().activity == "permission"
    assert story.health().totals.steps == 3
