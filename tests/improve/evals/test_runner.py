import errno
import itertools

import pytest

from cully.history.recent import LocalHistory
from cully.improve import history, proposals
from cully.improve.evals import SUITES, harness, runner
from cully.improve.evals.runner import BROKE_OFF, CheckResult, run_suite
from cully.improve.evals.suite import Expectation, plant, snapshot
from tests.improve.planted import delete_rule
from tests.support.sandbox import edit


@pytest.fixture
def suite_of(sandbox, monkeypatch):
    def run(checks, repeats=1):
        monkeypatch.setattr(harness, "checks", lambda bench: checks())
        return run_suite("harness", LocalHistory(sandbox.cully_home), repeats)

    return run


def raising(error):
    def holds():
        raise error

    return holds


def test_a_check_that_differs_between_repeats_is_flaky_and_fails(suite_of):
    turns = itertools.cycle([True, False])
    checks = [
        Expectation("steady", lambda: True),
        Expectation("broken", lambda: False),
        Expectation("flaky", turns.__next__),
    ]
    record = suite_of(lambda: checks, repeats=2).record()
    assert record == ("harness", "failed", 1, ("broken", "flaky"), ("flaky",), True)


def test_a_check_that_raises_fails_alone_and_its_words_are_not_kept(suite_of):
    result = suite_of(
        lambda: [Expectation("a", raising(KeyError("private"))), Expectation("b", lambda: True)]
    )
    assert result.checks == (CheckResult("a", False, error="KeyError"), CheckResult("b", True))


def test_a_suite_that_breaks_off_fails_as_incomplete(suite_of):
    record = suite_of(raising(ImportError())).record()
    assert (record.failing, record.complete) == ((BROKE_OFF,), False)


def test_a_full_disk_skips_the_suite(suite_of):
    result = suite_of(lambda: [Expectation("a", raising(OSError(errno.ENOSPC, "")))])
    assert (result.status, result.skipped) == ("skipped", "no scratch space: No space left on device")


def test_a_measurement_that_raises_fails_nothing_and_proposes_nothing(sandbox, monkeypatch):
    monkeypatch.setattr(runner, "SCHEDULED", ("tasks", "advisor"))
    monkeypatch.setattr(LocalHistory, "journals", property(lambda _: 1 / 0))
    results = runner.run_scheduled(sandbox.cully_home)
    assert [(each.status, each.measurements[0].name) for each in results] == [("passed", "not measured")] * 2
    assert proposals.load(sandbox.cully_home) == []
    assert len(history.read(sandbox.cully_home)) == 1


def test_eval_touches_nothing_of_the_users(sandbox):
    sandbox.record(edit())
    plant(sandbox.home, {".cursor/hooks.json": "{}", "moved/settings.json": "{}"})
    (scratch := sandbox.project / "tmp").mkdir()  # inside a repository, too
    moved = dict.fromkeys(["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"])
    env = {name: str(sandbox.home / "moved") for name in moved}
    env |= {"CULLY_MEMORY_URL": "unusable", "CULLY_JOURNAL_PATHS": "0", "TMPDIR": str(scratch)}
    before = snapshot(sandbox.folder)
    report = sandbox.json("eval", env=env)
    assert [(suite["name"], suite["status"]) for suite in report["suites"]] == [(s, "passed") for s in SUITES]
    assert snapshot(sandbox.folder) == before


def test_eval_names_a_failing_check_and_exits_with_one(sandbox):
    delete_rule(sandbox.cully_home, "recall")
    done = sandbox.cully("eval", "setup", "--repeat", 2, check=False)
    assert done.returncode == 1
    assert "✕ guidance holds the rule [recall]\n" in done.stdout
    assert sandbox.json("eval", "setup", check=False)["suites"][0]["status"] == "failed"


@pytest.mark.parametrize("words", [["nonsense"], ["--repeat", "0"]])
def test_eval_refuses_what_it_does_not_know(sandbox, words):
    assert sandbox.cully("eval", *words, check=False).returncode == 2
