"""`cully check` and `cully verify`, run by a real agent whose sandbox cannot write the Cully directory."""

import json
import re

import pytest

from tests.checks.projects import python_package
from tests.support.lab import Lab
from tests.support.model_apis import steps
from tests.support.programs import require

PROBE = steps.shell('touch "$CULLY_HOME/probe"')
CHECK, VERIFY, DONE = steps.shell("cully check"), steps.shell("cully verify"), steps.say("Done.")


@pytest.fixture(params=["claude", "codex"])
def work(request, sandbox):
    """Runs a script in the agent's sandbox, behind the gate, and returns all that the model was told."""
    require("bwrap"), require("socat")
    for path, text in (
        python_package("core") | python_package("till", ["core"]) | python_package("web")
    ).items():
        sandbox.write(path, "def test_it():\n    assert 1\n" if "test_" in path else text)
    sandbox.commit()
    sandbox.git("checkout", "-qb", "work")
    with Lab(sandbox) as lab:
        agent = lab.agent(request.param)
        lab.cully("setup", "--agent", agent.name)
        arguments = agent.print_mode()
        if agent.name == "codex":
            arguments = [word.replace("danger-full-access", "workspace-write") for word in arguments]
            # The test's folders lie under /tmp, which that mode would otherwise leave open.
            arguments[1:1] = ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"]
        else:
            arguments[1:1] = [
                "--settings",
                json.dumps({"sandbox": {"enabled": True, "failIfUnavailable": True}}),
            ]

        def work(*script):
            agent.script([PROBE, *script])
            lab.cully("run", "--gate", agent.name, *arguments)
            assert (agent.remaining(), (sandbox.cully_home / "probe").exists()) == ([], False)
            assert len(agent.requests("turn")) == len(script) + 1
            return agent.heard()

        yield work


def test_one_return_is_enough_and_the_agent_sees_its_work_verified(sandbox, work):
    heard = work(steps.shell("printf 'a = 1\\n' > core/core.py"), DONE, CHECK, VERIFY, DONE)
    assert "`pytest` in core and `pytest` in till" in heard
    assert heard.count("VERIFIED · ") - heard.count("UNVERIFIED · ") == 2
    assert [each["state"] for each in sandbox.json("verify")["checks"]] == ["passed", "passed", "untouched"]


def test_a_failure_in_there_counts_too(sandbox, work):
    def put(value):
        return steps.shell(f"printf 'def test_it():\\n    assert {value}\\n' > web/tests/test_web.py")

    heard = work(put("False"), CHECK, DONE, put("True"), steps.shell("cully check 2>&1 | tail -1"), DONE)
    assert "Fix it and run `cully check`" in heard
    assert sandbox.json("verify")["verdict"] == "verified"


@pytest.mark.parametrize("line", ["cully check", "cd core && pytest; cd ../till && pytest"])
def test_checks_count_however_much_they_print(sandbox, work, line):
    sandbox.write("conftest.py", "def pytest_unconfigure():\n    print('a line of some log\\n' * 9000)\n")
    sandbox.git("branch", "-qf", "main", sandbox.commit() or "HEAD")
    heard = work(steps.shell("printf 'a = 1\\n' > core/core.py"), steps.shell(line), VERIFY, DONE)
    assert sandbox.json("verify")["verdict"] == "verified", heard[-2000:]


def test_a_scratch_copy_works_in_there_and_its_results_are_kept(sandbox, work):
    sandbox.write("web/tests/test_old.py", "def test_old():\n    assert 0\n")
    sandbox.git("branch", "-qf", "main", sandbox.commit() or "HEAD")
    sandbox.write("web/value.txt", "new")
    sandbox.write("web/tests/test_web.py", "def test_it():\n    assert open('value.txt').read()\n")
    heard = work(CHECK, steps.shell("cully check --baseline"), steps.shell("cully prove"), DONE)
    assert "PROVEN · 1 test" in heard, re.findall("UNKNOWN.{300}", heard, re.DOTALL)
    verdict = sandbox.json("verify", "--allow-old-failures")
    assert (verdict["failures"]["old"], verdict["proof"]["result"]) == (1, "proven")
