import pytest

from cully.evals.suite import snapshot
from cully.improve import history
from tests.improve.planted import approve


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
        ("--apply 1 --yes", 1, "not installed"),
        ("--apply 1 --dismiss 1", 2, "go alone"),
        ("--dismiss 1 --dry-run", 2, "go with --apply"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(home, sandbox, words, code, message):
    before = snapshot(home)
    done = sandbox.cully("improve", *words.split(), env={"PATH": str(sandbox.project)}, check=False)
    assert (done.returncode, message in done.stderr) == (code, True)
    assert snapshot(home) == before
