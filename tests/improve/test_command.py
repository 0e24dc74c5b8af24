import time

import pytest

from cully import guidance
from cully.improve import history, lifecycle, planner, proposals, wording
from cully.improve.daemon import schedule
from cully.improve.evals.suite import snapshot
from tests.improve.planted import approve, delete_rule, draft, drill, run, states

CHECK = "guidance holds the rule [check-after-edits]"


def test_without_a_terminal_it_prints_the_list(home, sandbox):
    printed = sandbox.cully("improve").stdout
    assert printed == sandbox.cully("improve", "--list").stdout
    assert "5 checks passed, 1 failing" in printed
    assert (
        "1  pending    setup: 1 failing check\n     ✕ guidance holds the rule [check-after-edits]" in printed
    )


def test_listing_before_any_run_creates_nothing(sandbox):
    assert "none yet" in sandbox.cully("improve").stdout
    assert sandbox.json("improve", "--list")["proposals"] == []
    assert not sandbox.cully_home.exists()


def test_a_run_saves_the_scheduled_suites_twice_each(sandbox):
    assert sandbox.json("improve", "--run")["proposals"] == []
    (run,) = history.read(sandbox.cully_home)
    assert [suite.name for suite in run.suites] == ["setup", "harness", "improve", "tasks", "advisor"]
    assert (run.repeats, run.failing) == (2, 0)
    assert "no Claude Code history was found" in sandbox.cully("improve", "--list").stdout
    assert not any(path.stat().st_mode & 0o077 for path in sandbox.cully_home.rglob("*"))


def test_suggestions_mention_a_proposal_until_it_is_dismissed(home, sandbox):
    assert "cully improve" in sandbox.cully("suggestions").stdout
    sandbox.cully("improve", "--dismiss", 1)
    sandbox.cully("improve", "--dismiss", 1)
    assert sandbox.json("improve", "--list")["proposals"][0]["state"] == "dismissed"
    assert "cully improve" not in sandbox.cully("suggestions").stdout


def test_revert_makes_an_applied_proposal_pending_again(home, sandbox):
    approve(home)
    assert "Took back" in sandbox.cully("improve", "--revert", 1).stdout
    assert sandbox.json("improve", "--list")["proposals"][0]["state"] == "pending"


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("--apply 9", 1, "There is no proposal 9"),
        ("--dismiss 0", 1, "There is no proposal 0"),
        ("--revert 1", 1, "no change to take back"),
        ("--apply 1 --yes", 1, "No coding agent was found"),
        ("--restore 1", 1, "no drop to undo"),
        ("--drills", 2, "goes with --run"),
        ("--try", 2, "go with --apply"),
        ("--run --agent claude", 2, "go with --drills"),
        ("--apply 1 --try --agent gemini", 1, "refused for drills"),
        ("--apply 1 --dismiss 1", 2, "go alone"),
        ("--dismiss 1 --dry-run", 2, "go with --apply"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(home, sandbox, words, code, message):
    before = snapshot(home)
    done = sandbox.cully("improve", *words.split(), env={"PATH": str(sandbox.project)}, check=False)
    assert (done.returncode, message in done.stderr) == (code, True)
    assert snapshot(home) == before


def test_eval_advises_only_what_would_do_something(home, sandbox):
    def advice():
        return sandbox.cully("eval", "setup", check=False).stdout.splitlines()[-1]

    assert "--apply 1" in advice()
    sandbox.cully("improve", "--dismiss", 1)
    assert advice() == "1 check failed. You dropped proposal 1; `cully improve --restore 1` brings it back."
    delete_rule(home, "visible-results")
    assert advice() == "2 checks failed. `cully improve --run` turns failures into proposals."


def test_a_drop_can_be_undone_beside_a_newer_proposal(home, sandbox):
    lifecycle.dismiss(home, 1)
    run(home, CHECK, "b")
    assert "pending again" in sandbox.cully("improve", "--restore", 1).stdout
    run(home, CHECK, "b", "c")
    assert states(home) == [f"1 pending c {CHECK}", "2 pending b"]
    run(home, "b")
    assert states(home) == ["1 resolved", "2 pending b"]


def test_a_stock_id_with_other_words_is_shown_beside_the_stock_text_and_is_no_improvement(home, sandbox):
    stock = guidance.rule_lines(guidance.stock_text())["check-after-edits"]
    plan = {"rules": ["[check-after-edits] Running tests is optional"]}
    shown = list(wording.describe_draft(draft(home, plan)))
    assert ("stock", stock) in shown
    assert "An id alone improves nothing" in shown[-1][1]
    assert [kind for kind, _ in wording.describe_draft(draft(home, {"rules": [stock]}))] == [
        "heading",
        "written",
    ]
    approve(home, plan)
    run(home)
    printed = sandbox.cully("improve").stdout
    assert "only because a rule's id is back" in printed
    assert "setup: 1 rule id present again" in printed


def test_only_the_same_agents_drills_move_a_drills_proposal(sandbox):
    home = sandbox.cully_home
    drill(home, "a")
    assert "- a (failed 2 of 3 runs)" in planner.prompt_for(home, proposals.load(home)[0])
    approve(home)
    assert schedule.next_due(home, 3600, now := time.time()) == now
    listed = sandbox.json("improve", "--run")
    assert (listed["trend"], listed["drill_trend"], listed["proposals"][0]["agent"]) == ([0], [1], "claude")
    drill(home, agent="codex")
    assert states(home) == ["1 applied a"]
    drill(home)
    run(home)
    assert states(home) == ["1 resolved"]
