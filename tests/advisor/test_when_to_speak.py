"""Each reason to speak or to keep quiet, with a near miss."""

import json

import pytest

from cully.agents.patches import from_text
from cully.agents.reports import FileCall, StateChange
from cully.capture.edit_size import changed_lines
from cully.describe.document import status_document
from cully.describe.status import status_rows
from cully.journal.event import Event
from tests.support.programs import CULLY
from tests.support.running import RunningSession
from tests.support.sandbox import TURN, edit, shell
from tests.support.story import Story, failing, passing
from tests.support.tmux import Tmux

PROMPT = {"tool": "working"}
COMMIT = shell("git commit -am work", 0, "[main 1a2b3c4] work\n 1 file changed")
UNSEEN = shell("pytest -q | head -1", 0, "..")


def fails(*tests, command="pytest -q", line=1):
    lines = [f"FAILED test_app.py::test_{name} - assert {line} == 0" for name in tests]
    return shell(command, 1, "\n".join([*lines, f"{len(tests)} failed, 2 passed in 0.1s"]))


def rounds(*runs):
    return [step for number, tests in enumerate(runs) for step in (edit(), fails(*tests, line=number))]


def sized(story, lines, path="src/app.py"):
    return story.take(
        FileCall(op="edit", path=path, change=("", "".join(f"x{n} = 1\n" for n in range(lines))))
    )


def alarms(story):
    return {rule for rule, suggestion in story.advice().items() if not suggestion.calm}


def rows(story):
    return {row.label: row.value for row in status_rows(story.health(), "Agent", "id")}


@pytest.mark.parametrize(
    ("payloads", "same", "announced"),
    [
        (rounds("ab", "ac", "a"), True, 0),
        (rounds("a", "b", "c"), False, 0),
        (rounds("a", "a", "b"), False, 0),
        (rounds("a", "b", "b", "b"), True, 1),
        (rounds("abcdefghi", "jklmnopqr", "stuvwxyz_"), None, 0),
        ([failing()] * 3, None, 1),
        ([fails("a"), *rounds("a", "a")], True, 0),
    ],
)
def test_a_loop_says_whether_one_failure_survives_and_names_its_command(payloads, same, announced):
    story = Story(*payloads)
    (loop,) = status_document(story.health(), "id", None)["active_loops"]
    assert (loop.get("same_failure"), "same_failure" in loop, loop["command"]) == (
        same,
        same is not None,
        "pytest",
    )
    assert (story.health().risk.level, story.announced()) == ("HIGH", announced)
    assert "pytest" in rows(story)["Loops"]


def test_a_loop_that_moves_on_sends_no_nudge_until_it_sticks(sandbox):
    with RunningSession(sandbox, command=("--nudge", "sh", "-c", 'echo "$CULLY_SESSION"; cat')) as session:
        replies = [b"nudge" in session.send(edit(), fails(name)) for name in "abcccc"]
    assert replies == [False, False, False, False, True, False]


@pytest.mark.parametrize(("runs", "rings"), [("abc", "0"), ("aaa", "1")])
def test_only_a_stuck_loop_rings(sandbox, runs, rings):
    (sandbox.home / "steps").write_text("".join(json.dumps(step) + "\n" for step in rounds(*runs)))
    with Tmux({**sandbox.env, "CULLY_NOTIFY": "bell"}) as tmux:
        agent = "cully hook generic < ~/steps; read line"
        tmux.start([CULLY, "run", "sh", "-c", agent], sandbox.project).wait("⚠ Loop 3x")
        assert tmux.show("#{window_bell_flag}") == rings


def test_one_cause_makes_one_suggestion_and_dismissing_it_brings_up_no_other():
    story = Story(*rounds(*"aaaa"), TURN)
    assert set(story.advice()) == {"loop"}
    assert story.add(Event(story.now, "dismissal", hash=story.advice()["loop"].key)).advice() == {}
    assert set(Story(*rounds(*"abcd"), TURN).advice()) == {"turn-failing"}


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("a\nb\nc", "a\nB\nc", 1),
        ("", "a\nb\nc\nd\ne\nf\ng", 5),
        ("a\nb\nc", "", 3),
        ("a", "  a\r\n\n# note\n// note\n/* one\n two */\n", 0),
        ("", '"""One.\n\nTwo.\n"""', 0),
        ("", "#include <a.h>\n#[test]\n*p = 1;\n--n;", 4),
    ],
)
def test_an_edits_size_leaves_out_blanks_and_comments(old, new, lines):
    assert changed_lines("a.c", (old, new)) == lines


def test_a_patch_has_a_size_for_each_file():
    patch = (
        "*** Update File: a.py\n@@\n-one\n+two\n same\n*** Add File: b.py\n+1\n+2\n*** Delete File: c.py\n"
    )
    assert [changed_lines(file.path, file.change) for file in from_text(patch)] == [1, 2, None]


@pytest.mark.parametrize(("ending", "rule"), [(TURN, "turn-unchecked"), (COMMIT, "shipped-unverified")])
def test_unchecked_work_must_be_a_real_change_to_source_code(ending, rule):
    assert alarms(sized(Story(), 4).play(ending)) == set()
    assert alarms(sized(sized(Story(), 4), 1).play(ending)) == {rule}
    assert alarms(sized(sized(Story(), 4).play(passing()), 1).play(ending)) == set()
    assert alarms(Story(edit(), ending)) == {rule}
    configured = Story(edit("package.json"), edit(".github/workflows/ci.yml"), ending)
    assert (alarms(configured), configured.health().verdict.name) == (set(), "unverified")


@pytest.mark.parametrize(("path", "rules"), [("app.py", {"turn-unchecked"}), ("uv.lock", set())])
def test_a_commands_change_counts_unless_it_is_configuration(sandbox, path, rules):
    with RunningSession(sandbox) as session:
        session.send(passing())
        session.wait_for_fingerprint()
        sandbox.write(path, "new")
        session.send(shell("./generate"), TURN)
    found = sandbox.json("suggestions")["suggestions"]
    assert {item["rule"] for item in found if item["source"] == "session"} == rules


def test_a_small_edit_is_not_made_large_by_the_fingerprint_that_it_changes(sandbox):
    file = sandbox.write("app.py", "one")
    call = {"file_path": str(file), "old_string": "one", "new_string": "two"}
    with RunningSession(sandbox) as session:
        session.send(passing())
        session.wait_for_fingerprint()
        file.write_text("two")
        session.send(
            {"hook_event_name": "PostToolUse", "tool_name": "Edit", "tool_input": call}, agent="claude"
        )
        session.send(shell("./look"), TURN)
    assert sandbox.json("status")["verification"] == "unchecked"
    assert "Nothing to suggest" in sandbox.cully("suggestions").stdout


def test_an_interrupted_turn_and_a_later_one_that_changed_nothing_raise_nothing():
    assert alarms(Story(edit(), fails("a")).take(StateChange(state="waiting", stop="interrupted"))) == set()
    assert alarms(Story(edit(), TURN, PROMPT, TURN)) == set()
    assert alarms(Story(edit(), fails("a"), TURN, PROMPT, TURN)) == set()
    stopped = Story(edit(), fails("a")).take(StateChange(state="waiting", stop="interrupted"))
    assert alarms(stopped.play(PROMPT, TURN)) == set()
    assert alarms(stopped.play(PROMPT, COMMIT)) == {"shipped-unverified"}


@pytest.mark.parametrize(
    ("next_turn", "rules"),
    [
        ([edit(), TURN], set()),
        ([COMMIT], set()),
        ([edit(), COMMIT], {"shipped-unverified"}),
        ([passing(), edit(), TURN], {"turn-unchecked"}),
    ],
)
def test_a_missing_check_is_told_once(next_turn, rules):
    assert alarms(Story(edit(), TURN).play(PROMPT, *next_turn, pause=5)) == rules


def test_a_turn_that_a_hook_sent_back_has_told_nothing():
    assert alarms(Story(edit(), TURN, PROMPT, edit(), TURN)) == {"turn-unchecked"}


@pytest.mark.parametrize(
    ("next_turn", "rules"),
    [
        ([edit(), fails("a"), TURN], set()),
        ([COMMIT], set()),
        ([edit(), passing(), edit(), fails("a"), TURN], {"turn-failing"}),
    ],
)
def test_a_failure_is_told_once(next_turn, rules):
    assert alarms(Story(edit(), fails("a"), TURN).play(PROMPT, *next_turn, pause=5)) == rules


@pytest.mark.parametrize("path", ["install.sh", "mock-up.html", ".notes/PLAN.md", "examples/demo.py"])
def test_a_file_that_asks_for_no_check_raises_nothing(path):
    assert Story(edit(path), TURN, PROMPT, edit(path), COMMIT).advice() == {}


@pytest.mark.parametrize(("path", "rules"), [("app.py", {"turn-unchecked"}), ("main.go", set())])
def test_only_source_that_one_of_the_projects_checks_covers_is_an_alarm(sandbox, path, rules):
    sandbox.write("pyproject.toml", "[tool.pytest.ini_options]\n")
    sandbox.write("test_app.py", "def test_it(): pass\n")
    with RunningSession(sandbox) as session:
        sandbox.write(path, "new")
        session.send(edit(path), TURN)
    found = sandbox.json("suggestions")["suggestions"]
    assert {item["rule"] for item in found if item["source"] == "session"} == rules


def test_a_run_on_stashed_code_raises_nothing_and_is_called_what_it_is():
    stashed = fails("a", command="git stash && pytest -q; git stash pop")
    story = Story(edit(), passing(), stashed, COMMIT, TURN)
    assert alarms(story) == set()
    assert all("showed none" not in each.text for each in story.advice().values())
    assert "shipped-unverified" not in Story(edit(), fails("a"), stashed, COMMIT).advice()


@pytest.mark.parametrize(
    ("commit", "rules"),
    [
        (shell("git commit -am x", 0, "pytest......Passed\n[main 1a2b3c4] x"), set()),
        (shell("git commit -am x", 0, "9 passed in 0.1s\n[main 1a2b3c4] x"), set()),
        (shell("git commit -am x", 0, "[main 1a2b3c4] 9 passed at last"), {"shipped-unverified"}),
        (shell("git add -A && git commit -m x", 1, "nothing to commit"), set()),
    ],
)
def test_a_commit_that_did_not_happen_or_whose_hook_checked_raises_nothing(commit, rules):
    assert alarms(Story(edit(), commit)) == rules


@pytest.mark.parametrize(
    ("payloads", "rules", "shown"),
    [
        ([fails("a")], set(), "before any edit"),
        ([fails("a"), edit(), fails("a")], set(), "as it did before the first edit"),
        ([fails("a"), edit(), fails("a", "b")], {"turn-failing"}, "failed · pytest"),
        ([fails("a"), edit(), passing(), edit(), fails("a")], {"turn-failing"}, "failed · pytest"),
        ([edit(), shell("pytest", 127, "sh: 1: pytest: not found")], set(), "could not run"),
        ([edit(), fails("a", command="pytest -k a")], set(), "failed · pytest"),
        ([edit(), fails("a"), edit(), passing("pytest -k a")], set(), "some tests"),
        ([edit(), fails("a"), passing("pytest -k b")], set(), "some tests"),
        ([passing(), edit(), fails("a"), passing("pytest -k b")], {"turn-failing"}, "some tests"),
    ],
)
def test_only_a_failure_of_the_sessions_own_is_advice(payloads, rules, shown):
    story = Story(*payloads, TURN)
    assert (alarms(story), story.health().verdict.name) == (rules, "failing")
    assert shown in rows(story)["Verification"]


def test_a_failure_is_not_asserted_after_its_check_ran_again_unseen():
    story = Story(edit(), fails("a"), edit(), UNSEEN, TURN)
    assert (alarms(story), "Still failing" in rows(story)) == (set(), False)
    assert all("failed earlier" in rows(story)[label] for label in ("Verdict", "Risk"))
    assert "Still failing" in rows(Story(edit(), fails("a"), shell("mypy | head -1", 0, ".."), TURN))


RED = shell(
    "gh pr checks 7", 1, "test\tfail\t1m\thttps://ci.invalid/1\nlint\tpass\t9s\thttps://ci.invalid/2\n"
)
GREEN = shell("gh pr checks 7", 0, "test\tpass\t1m\thttps://ci.invalid/1\n")


@pytest.mark.parametrize(
    ("call", "state"),
    [
        (RED, "failed"),
        (GREEN, "passed"),
        (GREEN | {"command": "gh pr checks 7 | grep pass"}, None),
        (shell("gh pr checks 7", 8, "test\tpending\t0\thttps://ci.invalid/1\n"), "pending"),
        (shell("gh pr checks 7", 1, "error connecting to api.github.com"), None),
        (shell("gh pr checks --json bucket", 0, '[{"bucket":"pass"},{"bucket":"fail"}]'), "failed"),
        (shell("sleep 9; gh run watch 12", 0, "* main CI · 12\n\nX main CI · 12\nJOBS"), "failed"),
        (shell("gh run view 12", 0, "\n✓ main CI · 12\nJOBS"), "passed"),
        (shell("gh run view 12 --log-failed", 0, "test\tRun\t2026 FAIL"), "failed"),
        (shell("gh run view 12 --json conclusion -q .conclusion", 0, "failure\n"), "failed"),
        (shell("gh run list", 0, "completed\tsuccess\tMend\tCI\ncompleted\tfailure\tBreak\tCI\n"), "passed"),
        (shell("gh run list", 0, "completed\tsuccess\tMend\tCI\ncompleted\tfailure\tMend\tLint\n"), "failed"),
        (shell("gh run list --status failure", 0, "completed\tfailure\tOld\tCI\n"), None),
        (shell("echo 'run gh pr checks'", 0, "test\tfail\t1m\n"), None),
    ],
)
def test_ci_is_what_the_agent_saw_of_it(call, state):
    health = Story(call).health()
    assert status_document(health, "id", None).get("ci") == state
    assert health.risk.level == ("MEDIUM" if state == "failed" else "LOW")


def test_red_ci_shows_in_every_view_and_changes_no_verdict(sandbox):
    sandbox.record(passing(), RED, shell("git push"))
    verdict, words = (
        sandbox.json("verify"),
        "CI was failing when the agent last looked, before its latest push",
    )
    assert (verdict["verdict"], verdict["notes"]) == ("verified", [{"kind": "ci", "text": f"{words}."}])
    assert all(words in sandbox.cully(view).stdout for view in ("status", "replay", "handoff"))
    sandbox.record(GREEN)
    assert sandbox.json("status")["risk"]["level"] == "LOW"


def test_the_harness_gaps_are_one_line_unless_asked_for_and_can_be_dismissed(sandbox):
    def gaps():
        return [item for item in sandbox.json("suggestions")["suggestions"] if item["source"] == "harness"]

    count = len(gaps())
    assert (
        sandbox.cully("suggestions")
        .stdout.splitlines()[-1]
        .startswith(f"This project's harness has {count} gaps")
    )
    assert "harness" not in sandbox.cully("suggestions", "--dismiss-gaps").stdout
    assert "harness" not in sandbox.cully("suggestions").stdout
    assert [item["dismissed"] for item in gaps()] == [True] * count
    assert f"{count}. " in sandbox.cully("suggestions", "--all").stdout


def test_an_older_failure_does_not_hide_unchecked_work():
    assert alarms(Story(fails("a"), edit(), TURN)) == {"turn-unchecked"}
    assert alarms(Story(edit(), fails("a"), edit(), TURN)) == {"turn-failing"}


def test_a_failure_between_a_stash_and_its_pop_is_not_the_works(sandbox):
    sandbox.write("app.py", "one")
    sandbox.commit()
    with RunningSession(sandbox) as session:
        sandbox.write("app.py", "two")
        session.send(edit("app.py"))
        sandbox.git("stash")
        session.send(shell("git stash"), failing())
        session.wait_until_filed()
        sandbox.git("stash", "pop")
        session.send(shell("git stash pop"), TURN)
    found = sandbox.json("suggestions")["suggestions"]
    assert {item["rule"] for item in found if item["source"] == "session"} == {"turn-unchecked"}
