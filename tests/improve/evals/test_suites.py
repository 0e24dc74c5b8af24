"""Every suite passes on Cully as it is, and fails on a Cully that is broken on purpose."""

import sys

import pytest

from cully import guidance
from cully.advisor import rules
from cully.checks import reading
from cully.history.recent import LocalHistory
from cully.improve import approval, files, lifecycle, plan
from cully.improve.evals import SUITES
from cully.improve.evals import memory as memory_suite
from cully.improve.evals.runner import run_suite
from cully.improve.proposals import Proposal
from cully.insight import loops, tasks
from cully.install import harness, setup, uninstall
from tests.improve.planted import delete_rule


def failing(suite, sandbox):
    result = run_suite(suite, LocalHistory(sandbox.cully_home))
    assert result.checks
    assert [check for check in result.checks if check.error] == []  # judged, and not just crashed
    return {check.name for check in result.checks if not check.passed}


@pytest.mark.parametrize("suite", SUITES)
def test_each_suite_passes(sandbox, suite):
    assert failing(suite, sandbox) == set()


@pytest.mark.parametrize("rule", guidance.REQUIRED_RULES)
def test_a_reworded_rule_passes_and_a_deleted_or_hidden_one_fails(sandbox, rule):
    delete_rule(sandbox.cully_home, rule)
    path = guidance.skill_path(sandbox.cully_home)
    without, expected = path.read_text(), {f"guidance holds the rule [{rule}]"}
    assert failing("setup", sandbox) == expected
    path.write_text(f"{without}<!-- - [{rule}] Not for now. -->\n")
    assert failing("setup", sandbox) == expected
    path.write_text(f"{without}* [{rule}] In my own words.\n")
    assert failing("setup", sandbox) == set()


def appending_setup(real, user_home, *rest):
    with open(user_home / ".profile", "a") as profile:
        profile.write("cully\n")
    return real(user_home, *rest)


def overwriting_setup(real, user_home, *rest):
    (user_home / ".cursor/hooks.json").unlink(missing_ok=True)
    return real(user_home, *rest)


def duplicating(real, proposals, suite, started, now, agent):
    if suite.failing:
        proposals.append(
            Proposal(len(proposals) + 1, suite.name, "pending", suite.failing, suite.failing, now)
        )


def never_resolving(real, proposals, suite, *times):
    if suite.failing:
        real(proposals, suite, *times)


def resolving_skipped(real, proposals, suite, *times):
    real(proposals, suite._replace(status="passed"), *times)


def forgetting_dismissals(real, proposals, *rest):
    proposals[:] = [each for each in proposals if each.state != "dismissed"]
    real(proposals, *rest)


def letting_everything_through(real, *arguments, show, confirm, dry_run):
    return real(*arguments, show=show, confirm=lambda: True)


def adding_a_server(real, home, draft):
    (home / "mcp.json").write_text("{}")
    real(home, draft)


def trusting_exit_codes(real, command, exit_code, output, **options):
    return real(command.partition("|")[0], exit_code, "", **options)


def nothing(real, *arguments, **options):
    return []


def with_task(**wrong):
    return lambda real, events: (task := real(events)) and task._replace(**wrong)


BROKEN = [
    ("setup", setup, "set_up", appending_setup, "a second run changes nothing"),
    ("setup", setup, "set_up", overwriting_setup, "setup keeps the user's own settings"),
    ("setup", setup, "set_up", lambda real, *args: real(*args[:2], []), "installs into an empty home"),
    ("setup", uninstall, "uninstall", nothing, "uninstall restores the user's own settings"),
    ("setup", guidance, "is_untouched", lambda *_: True, "setup and uninstall keep the user's own rules"),
    ("harness", harness, "_counts", lambda _, path, source: path.exists(), "decoy: blank files"),
    ("harness", harness, "_counts", nothing, "a full project has no gap"),
    ("harness", harness, "_has_substance", lambda *_: True, "decoy: Cully's own hooks, server and skill"),
    ("advisor", rules, "advise", nothing, "loop: one check fails three times after edits"),
    ("advisor", rules, "announcements", lambda *_: 1, "healthy: read, edit, test"),
    ("advisor", loops, "REPEATS", 2, "healthy: two failures and then a pass"),
    ("advisor", reading, "read_call", trusting_exit_codes, "hidden failure: behind a pipe"),
    ("tasks", tasks, "score_task", with_task(verified=True), "scores an edit after the last check"),
    ("tasks", tasks, "score_task", with_task(reads_before_edit=0), "scores a clean fix"),
    ("tasks", tasks, "median", lambda _, values: max(values), "takes medians before and after a change"),
    ("tasks", tasks, "TASKS_NEEDED", 1, "compares only with three tasks on each side"),
    ("improve", lifecycle, "reconcile", nothing, "a failing suite makes one proposal"),
    ("improve", lifecycle, "reconcile", duplicating, "the same failure is not proposed twice"),
    ("improve", lifecycle, "reconcile", never_resolving, "a failure that goes away is resolved"),
    ("improve", lifecycle, "reconcile", resolving_skipped, "a skipped suite resolves nothing"),
    ("improve", lifecycle, "reconcile", forgetting_dismissals, "a dismissed proposal stays dismissed"),
    ("improve", approval, "apply", letting_everything_through, "declining writes nothing"),
    ("improve", approval, "apply", letting_everything_through, "a dry run writes nothing"),
    ("improve", approval, "approve", adding_a_server, "approval adds no MCP server, command or hook"),
    ("improve", plan, "find_credential", nothing, "refuses a credential"),
    ("improve", plan, "MAX_PLAN_BYTES", 10**6, "refuses a plan over 12 KiB"),
    ("improve", files, "check_skill_place", nothing, "refuses a symbolic link out of the skills folder"),
]


@pytest.mark.parametrize(
    ("suite", "module", "name", "fault", "check"), BROKEN, ids=[row[-1] for row in BROKEN]
)
def test_each_suite_catches_a_broken_cully(sandbox, monkeypatch, suite, module, name, fault, check):
    real = getattr(module, name)
    monkeypatch.setattr(module, name, (lambda *a, **k: fault(real, *a, **k)) if callable(fault) else fault)
    result = run_suite(suite, LocalHistory(sandbox.cully_home))
    assert result.status == "failed"
    assert [(each.passed, each.error) for each in result.checks if each.name == check] == [(False, "")]


def test_the_memory_suite_catches_a_broken_server(sandbox, monkeypatch):
    server = (
        "from cully.config.home import cully_home\n"
        "from cully.memory import server, store\n"
        "Store = store.Store\n"
        "Store.project_of = lambda self, place: 'everyone'\n"
        "Store._supersede = lambda *_: None\n"
        "Store.search = lambda self, project, query, limit: store.Matches(self.latest(project, limit), {})\n"
        "server.serve(cully_home())"
    )
    monkeypatch.setattr(memory_suite, "SERVER", (sys.executable, "-c", server))
    kinds = {name.partition(":")[0] for name in failing("memory", sandbox)}
    assert kinds == {"recall", "superseded", "abstention", "isolation"}


def test_a_memory_server_that_does_not_start_fails_the_suite(sandbox, monkeypatch):
    monkeypatch.setattr(memory_suite, "SERVER", (sys.executable, "-c", "pass"))
    assert run_suite("memory", LocalHistory(sandbox.cully_home)).status == "failed"
