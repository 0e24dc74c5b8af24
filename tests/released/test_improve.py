"""The proposals, history and approved guidance of each release. The files under <version>/ never change."""

import shutil
from pathlib import Path

import pytest

from cully import guidance
from cully.improve import history
from tests.improve.planted import run, states
from tests.released import kept


@pytest.fixture
def home(sandbox):
    return shutil.copytree(Path(__file__).with_name("0.1.0") / "improve", sandbox.cully_home)


def test_its_proposals_and_trend_are_listed(home, sandbox):
    listed = sandbox.json("improve", "--list")
    assert [(each["number"], each["suite"], each["state"]) for each in listed["proposals"]] == [
        (1, "setup", "applied"),
        (2, "harness", "dismissed"),
        (3, "tasks", "resolved"),
        (4, "advisor", "pending"),
    ]
    assert listed["trend"] == [4, 3]
    printed = sandbox.cully("improve", "--list").stdout
    assert "50 checks passed, 3 failing (1 flaky); skipped improve" in printed
    assert "no Claude Code history was found" in printed


def test_a_new_run_carries_on_from_it(home, sandbox):
    sandbox.cully("improve", "--run")
    assert [state.split()[1] for state in states(home)] == ["resolved", "dismissed", "resolved", "resolved"]
    assert [each.failing for each in history.read(home)] == [4, 3, 0]


def test_its_dismissal_holds_and_its_numbers_are_not_reused(home):
    run(home, "decoy: blank files", "new", suite="harness")
    assert states(home)[1] == "2 dismissed decoy: blank files"
    assert states(home)[4:] == ["5 pending new"]


def test_the_checks_that_it_names_still_exist(home, sandbox):
    named = {check for each in sandbox.json("improve", "--list")["proposals"] for check in each["checks"]}
    suites = sandbox.json("eval", "setup", "harness", "tasks", "advisor")["suites"]
    assert named <= {check["name"] for suite in suites for check in suite["checks"]}


def test_its_approved_change_survives_setup_and_can_be_taken_back(home, sandbox):
    sandbox.cully("setup")
    assert "check-after-edits" in guidance.rule_ids(guidance.rules_text(home))
    sandbox.cully("improve", "--revert", 1)
    assert "check-after-edits" not in guidance.rule_ids(guidance.rules_text(home))
    assert not (home / "skills" / "triage").exists()


@pytest.mark.parametrize("path", kept.each("improve.json"), ids=kept.label)
def test_its_drills_and_dropped_proposals_open(sandbox, path):
    then = kept.load(path, sandbox)
    kept.plant(sandbox.cully_home, then["files"])
    assert kept.holds(sandbox.json("improve", "--list"), then["printed"])
    sandbox.cully("improve", "--restore", 2)
    sandbox.cully("improve", "--revert", 1)
    assert states(sandbox.cully_home)[1] == "2 pending a"
    assert not (sandbox.cully_home / "skills" / "triage").exists()
