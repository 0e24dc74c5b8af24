import pytest

from cully.advisor.rules import RULES
from cully.insight.habits import Habit
from cully.journal.event import Event
from cully.session.surroundings import Neighbour
from cully.tree.git import Change, GitState
from tests.support.sandbox import TURN, edit, read, shell
from tests.support.story import Story, failing, passing

UNKNOWN = shell("pytest -q | head -1", 0, "..")
COMMIT = shell("git commit -am work")
ROUND = [edit(), passing("ruff check ."), failing()]
NO_LOOP = [step for name in "abcd" for step in (*ROUND[:2], failing(f"pytest -k {name}"))]


def context(percent):
    return {"tool": "context", "percent": percent}


def dirty(files):
    return {"git": GitState("main", None, tuple(Change(str(n), "modified") for n in range(files)))}


def neighbour(path):
    return {"neighbours": [Neighbour("abc", "other", frozenset([path]))]}


# For each rule: a session where it fires, and a near miss. Each is its payloads and its surroundings.
PLANTED = {
    "loop": (([failing()] * 3, {}), ([failing()] * 2, {})),
    "shipped-unverified": (([edit(), COMMIT], {}), ([edit(), passing(), edit("notes.md"), COMMIT], {})),
    "turn-failing": (([edit(), failing(), TURN], {}), ([edit(), failing(), edit(), passing(), TURN], {})),
    "turn-unknown": (([edit(), UNKNOWN, TURN], {}), ([edit(), UNKNOWN], {})),
    "turn-unchecked": (([passing(), edit(), TURN], {}), ([passing(), edit("README.md"), TURN], {})),
    "context-full": (([context(90)], {}), ([context(89)], {})),
    "context-high": (([context(75)], {}), ([context(74)], {})),
    "file-rounds": ((NO_LOOP, {}), ([*NO_LOOP[:9], edit("other.py"), failing()], {})),
    "workflow-hint": (([edit()], {"habit": Habit(5, 4)}), ([edit()], {"habit": Habit(4, 3)})),
    "shared-files": (([edit()], neighbour("src/app.py")), ([edit(), read("b.py")], neighbour("b.py"))),
    "uncommitted": (([], dirty(15)), ([], dirty(14))),
}


@pytest.mark.parametrize("rule", [rule.name for rule in RULES])
def test_each_rule_fires_on_its_planted_session_and_not_on_a_near_miss(rule):
    (payloads, around), (near_payloads, near_around) = PLANTED[rule]
    suggestion = Story(*payloads).advice(**around)[rule]
    assert any(character.isdigit() for character in suggestion.evidence)
    assert rule not in Story(*near_payloads).advice(**near_around)


def test_a_healthy_session_gets_no_advice_at_any_point_that_the_bar_announces():
    story = Story()
    for payload in (
        read(),
        edit(),
        failing(),
        edit(),
        passing(),
        COMMIT,
        shell("git push"),
        context(40),
        TURN,
    ):
        assert story.play(payload).announced(habit=Habit(5, 5)) == 0
    assert story.advice(habit=Habit(5, 5)) == {}


def test_one_cause_makes_one_announcement():
    story = Story(*ROUND * 4, COMMIT, TURN)
    assert set(story.advice()) == {"loop", "shipped-unverified"}
    assert story.announced() == 1
    assert story.play(context(95)).announced() == 2


def test_advice_goes_away_when_its_cause_does():
    story = Story(*ROUND * 4, COMMIT, context(95), TURN)
    assert story.play(edit(), passing(), context(10), TURN).advice() == {}


def test_advice_from_a_turns_end_stays_listed_but_quiet_until_things_change():
    story = Story(edit(), failing(), TURN, read())
    assert (set(story.advice()), story.announced()) == ({"turn-failing"}, 0)
    assert story.play(edit(), failing("pytest -x")).advice() == {}


def test_a_failing_test_is_not_hidden_by_a_passing_linter():
    assert "pytest" in Story(edit(), failing(), passing("ruff check ."), TURN).advice()["turn-failing"].text


@pytest.mark.parametrize(
    ("line", "flagged"),
    [
        (shell("pytest && git commit -am x", 0, "3 passed in 0.1s"), False),
        (shell("pytest && git commit -am x", 1, "1 failed in 0.1s"), False),
        (shell("pytest | tail -1; git push", 0, "1 failed in 0.1s"), True),
        (shell("git commit -am x", 1, "nothing to commit"), False),
    ],
)
def test_a_commit_is_judged_after_the_checks_in_its_own_line(line, flagged):
    assert ("shipped-unverified" in Story(edit(), line).advice()) == flagged


def test_a_review_that_edits_nothing_and_moves_on_from_a_failure_is_no_alarm():
    assert Story(failing("pytest"), passing("pytest -k one"), TURN).advice() == {}
    assert "turn-failing" in Story(edit(), failing("pytest"), TURN).advice()


@pytest.mark.parametrize(("seconds_after_the_turn", "flagged"), [(1, True), (60, False)])
def test_a_change_through_the_shell_is_flagged_but_the_users_own_later_edit_is_not(
    seconds_after_the_turn, flagged
):
    story = Story(passing())
    story.add(Event(story.now, "tree", call=story.events[-1].call, tree="checked")).play(TURN)
    story.add(Event(story.now + seconds_after_the_turn, "tree", tree="changed"))
    assert (story.verification, "turn-unchecked" in story.advice()) == ("unchecked", flagged)


def test_a_check_that_fails_after_the_turn_has_ended_is_flagged():
    story = Story(edit(), shell("pytest -q", None, id="a", pending=True), TURN, failing(id="a"))
    assert story.announced() == 1


def test_a_chain_that_failed_without_saying_where_is_flagged_and_its_loop_can_end():
    story = Story(*[shell("mypy && pytest -q", 1)] * 3, TURN)
    assert set(story.advice()) == {"loop"}
    assert story.play(passing("pytest"), TURN).advice() == {}


def test_rounds_that_each_ended_in_a_pass_do_not_add_up_behind_another_failure():
    story = Story(shell("mypy", 127, "sh: mypy: not found"), *[edit(), failing(), edit(), passing()] * 4)
    assert "file-rounds" not in story.advice()


def test_dismissing_uncommitted_files_lasts_until_the_next_commit():
    story, git = Story(), dirty(15)["git"]
    story.add(Event(story.now, "dismissal", hash=story.advice(git=git)["uncommitted"].key))
    assert (story.advice(git=git), set(story.advice(git=git._replace(head="abc")))) == ({}, {"uncommitted"})


def test_a_check_still_running_at_the_end_of_a_turn_is_no_alarm():
    assert Story(edit(), shell("pytest", None, id="a", pending=True), TURN).advice() == {}


def test_results_that_keep_coming_out_unknown_have_a_lasting_fix():
    assert Story(edit(), UNKNOWN, TURN).advice()["turn-unknown"].fix is None
    assert Story(edit(), UNKNOWN, UNKNOWN, TURN).advice()["turn-unknown"].fix == "visible-results"


def test_a_dismissal_covers_this_loop_and_not_the_next():
    story = Story(*[failing()] * 3)
    story.add(Event(story.now, "dismissal", hash=story.advice()["loop"].key))
    assert story.play(failing()).advice() == {}
    assert "loop" in story.play(passing(), *[failing()] * 3).advice()
