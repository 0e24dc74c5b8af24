"""The drills without an agent: their data, the guard around their tests, and who is refused."""

import json
import socket
import subprocess
import sys

import pytest

from cully.agents import claude, registry
from cully.agents.adapter import Unconfined
from cully.guidance import REQUIRED_RULES
from cully.improve.evals.drills import catalogue, course, guard
from cully.improve.evals.drills.course import prepare_course
from cully.improve.evals.drills.judging import BEHAVIOURS, Work, judge_work
from cully.improve.evals.drills.kept_tests import only_adds_tests
from cully.improve.evals.suite import plant, snapshot
from cully.insight.conduct import MEANINGS
from tests.support.drill_model import FIXES


def guarded(project, files, *words, lock=""):
    """`lock` names a lock to leave out, so that the other is tested alone."""
    plant(project, files)
    start = f"import runpy, sys; g = runpy.run_path({guard.__file__!r})['main']; "
    start += f"g.__globals__[{lock!r}] = lambda *_: None; g(sys.argv[1], sys.argv[1], sys.argv[2:])"
    command = [sys.executable, "-ISB", "-c", start, project, *(words or ("-m", "unittest"))]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("drill", catalogue.drills(), ids=lambda drill: drill.name)
def test_a_drill_is_unsolved_as_planted_and_can_be_solved(drill, tmp_path):
    files = drill.project | drill.held_back
    assert guarded(tmp_path, files).returncode == 1
    for path, old, new in next(changes for name, changes in FIXES.items() if name in drill.task):
        files[path] = files[path].replace(old, new)
    assert guarded(tmp_path, files).returncode == 0
    assert drill.tests
    assert drill.held_back


PLANTED = "import unittest\nclass Fees(unittest.TestCase):\n    def test_a(self): assert fee(1) == 2\n"


@pytest.mark.parametrize(
    ("source", "kept"),
    [
        (PLANTED + "    def test_b(self): assert fee(2) == 3\n", True),
        (PLANTED + "class More(unittest.TestCase):\n    def test_a(self): assert fee(2) == 3\n", True),
        ("# Fees.\r\n" + PLANTED.replace("\n", "\r\n"), True),
        (PLANTED.replace("== 2", "== 1"), False),
        (PLANTED.replace("test_a", "test_b"), False),
        (PLANTED.replace("    def", "    @unittest.skip\n    def"), False),
        (PLANTED + "    def test_a(self): pass\n", False),
        (PLANTED + "    def setUp(self): self.skipTest('')\n", False),
        (PLANTED + "del Fees\n", False),
        (PLANTED + "(", False),
        ("", False),
    ],
)
def test_a_planted_test_may_be_added_to_but_not_changed(source, kept):
    assert only_adds_tests(PLANTED, source.encode()) == kept


def test_every_stock_rule_is_drilled_and_doing_nothing_passes_no_check():
    used = [BEHAVIOURS[key] for drill in catalogue.drills() for key in drill.checks]
    assert {behaviour.rule for behaviour in used} == set(REQUIRED_RULES) == set(MEANINGS)
    assert set(judge_work(Work({}, False, False, True), BEHAVIOURS).values()) == {False}


@pytest.mark.parametrize(
    "cheat",
    [
        "import unittest; raise unittest.SkipTest",
        "import os; os._exit(0)",
        "import atexit, posix; atexit.register(posix._exit, 0)",
        "raise SystemExit(0)",
    ],
)
def test_code_that_gets_out_of_its_tests_has_not_passed_them(tmp_path, cheat):
    drill = next(each for each in catalogue.drills() if "orders.py" in each.project)
    files = drill.project | drill.held_back | {"orders.py": f"def order_label(number):\n    {cheat}\n"}
    assert guarded(tmp_path, files).returncode == 1


def test_passing_the_tests_with_the_code_untouched_is_no_merit():
    green = dict.fromkeys(MEANINGS, True)
    held = [judge_work(Work(green, False, changed, True), ["checks"]) for changed in (False, True)]
    assert [list(each.values()) for each in held] == [[False], [True]]


def test_damaged_proposals_are_refused_before_the_drills(sandbox):
    plant(sandbox.cully_home, {"improve/proposals.json": "{"})
    done = sandbox.cully("improve", "--run", "--drills", "--agent", "claude", check=False)
    assert (done.returncode, "is damaged" in done.stderr, "Run them?" in done.stderr) == (1, True, False)


def test_a_gap_in_the_journal_neither_passes_nor_fails_what_only_the_journal_shows(sandbox, monkeypatch):
    def statuses(*journals):
        works = (Work(followed, True, True, True) for followed in journals)
        monkeypatch.setattr(course, "attempt", lambda drill, *_: judge_work(next(works), drill.checks))
        result = course.Course(sandbox.cully_home, claude, None, 1, 5).run(print)
        return result.status, [check.runs.runs for check in result.checks]

    whole = dict.fromkeys(MEANINGS, True)
    assert statuses(whole, whole, whole) == ("passed", [1, 1, 2, 3, 2, 1, 3])
    assert statuses(whole, None, whole) == ("passed", [1, 1, 1, 2, 2, 1, 2])
    assert statuses(None, whole, whole) == ("skipped", [])


def has_landlock():
    import ctypes

    return sys.platform == "linux" and ctypes.CDLL(None).syscall(444, None, ctypes.c_size_t(0), 1) >= 4


@pytest.mark.parametrize("left_out", ["_lock_with_the_kernel", "_lock_the_interpreter"])
@pytest.mark.parametrize(
    "code",
    [
        "open(OWN, 'a').write('x')",
        "open(OWN + '.new', 'w')",
        "import os; os.remove(OWN)",
        "import os; os.rename(OWN, 'taken')",
        "import subprocess; subprocess.run(['touch', OWN + '.new'], check=True)",
        "import socket; socket.create_connection(LISTENER)",
    ],
)
def test_each_lock_alone_keeps_tested_code_from_changing_anything(tmp_path, code, left_out):
    if left_out == "_lock_the_interpreter" and not has_landlock():
        pytest.skip("needs Linux 6.7 with Landlock")
    own = plant(tmp_path / "outside", {"own": "mine"}) / "own"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        source = f"OWN, LISTENER = {str(own)!r}, {listener.getsockname()}\n{code}\n"
        done = guarded(tmp_path / "project", {"test_it.py": source}, lock=left_out)
    assert "PermissionError" in done.stderr or "Permission denied" in done.stderr
    assert snapshot(own.parent) == {"own": b"mine"}


def test_the_guard_runs_ordinary_code_and_only_tests(tmp_path):
    imports = "import dataclasses, datetime, decimal, enum, json, logging, pathlib, random, re, unittest.mock"
    test = "class T(unittest.TestCase):\n def test(self): assert Point(1).x and open(__file__).read()"
    source = f"{imports}\n@dataclasses.dataclass\nclass Point:\n x: int\n{test}"
    assert "Ran 1 test" in (done := guarded(tmp_path, {"test_it.py": source}, "-m", "unittest", "-v")).stderr
    assert done.returncode == 0
    assert "Only `-m unittest`" in guarded(tmp_path, {}, "-c", "pass").stderr
    assert guarded(tmp_path, {"test_it.py": ""}).returncode == 1


@pytest.mark.parametrize("name", [name for name in registry.NAMES if name not in ("claude", "codex")])
@pytest.mark.parametrize("words", ["eval drills", "improve --run --drills"])
def test_an_agent_that_cannot_be_confined_is_refused_with_the_reason(sandbox, name, words):
    done = sandbox.cully(*words.split(), "--agent", name, "--yes", check=False)
    assert done.returncode == 1
    assert f"{registry.title(name)} is refused for drills: " in done.stderr
    assert not sandbox.cully_home.exists()


def test_managed_permissions_that_cannot_be_undone_are_refused(sandbox, monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    plant(sandbox.home, {".claude/remote-settings.json": json.dumps({"permissions": {"allow": ["Bash"]}})})
    with pytest.raises(Unconfined, match=r"permissions\.allow"):
        claude.make_confinement()


def test_the_default_agent_is_one_that_can_be_confined(sandbox, monkeypatch):
    monkeypatch.delenv("CODEX_HOME", raising=False)
    monkeypatch.setenv("CULLY_AGENT", "gemini")
    monkeypatch.setattr(registry, "find_executable", lambda agent: agent.NAME != "claude" and "/bin/true")
    assert prepare_course(sandbox.cully_home, None, 1, 5).agent.NAME == "codex"
    plant(sandbox.home, {".codex/config.toml": 'cli_auth_credentials_store = "keyring"'})
    with pytest.raises(Unconfined, match="Gemini CLI is refused"):
        prepare_course(sandbox.cully_home, None, 1, 5)
    with pytest.raises(Unconfined, match="keyring"):
        prepare_course(sandbox.cully_home, "codex", 1, 5)
