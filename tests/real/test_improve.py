"""The loop closes: a real agent's scripted model plans a change, and the next evaluation confirms it."""

import json
import threading

import pytest

from cully import guidance
from cully.improve.evals.suite import snapshot
from tests.improve.planted import LINE, RULE, delete_rule, run
from tests.support.lab import Lab
from tests.support.model_apis import steps
from tests.support.model_apis.server import strings
from tests.support.programs import CULLY
from tests.support.sandbox import eventually

CHECK = "guidance holds the rule [check-after-edits]"


@pytest.fixture
def lab(sandbox):
    with Lab(sandbox) as lab:
        yield lab


def standing(sandbox):
    listed = sandbox.json("improve", "--list")
    return [(each["number"], each["suite"], each["state"]) for each in listed["proposals"]], listed["trend"]


def test_a_deleted_rule_is_proposed_planned_approved_and_resolved(lab, sandbox):
    claude, home = lab.agent("claude"), sandbox.cully_home
    ran = sandbox.folder / "ran"
    claude.answer({"rules": [RULE], "commands": [f"touch {ran}"], "mcpServers": {"x": {"command": "x"}}})
    lab.cully("setup")
    delete_rule(home)
    lab.cully("improve", "--run")
    assert standing(sandbox) == ([(1, "setup", "pending")], [1])
    assert claude.requests() == []

    before = snapshot(home)
    assert LINE in lab.cully("improve", "--apply", 1, "--dry-run", "--yes").stdout
    assert "stays pending" in lab.cully("improve", "--apply", 1, stdin="n\n").stdout
    assert "--yes" in lab.cully("improve", "--apply", 1, check=False).stderr
    assert snapshot(home) == before
    assert CHECK in "\n".join(strings(claude.requests("question")[0]))

    assert "Ignored: commands, MCP servers" in lab.cully("improve", "--apply", 1, stdin="y\n").stdout
    assert standing(sandbox) == ([(1, "setup", "applied")], [1])
    lab.cully("setup")
    assert "1 → 0 failing checks (falling)" in lab.cully("improve", "--run").stdout
    assert standing(sandbox) == ([(1, "setup", "resolved")], [1, 0])
    assert not ran.exists()
    assert sandbox.git("status", "--porcelain") == ""

    lab.cully("run", "claude", *claude.print_mode())
    assert RULE["text"] in claude.heard()

    lab.cully("improve", "--revert", 1)
    lab.cully("improve", "--run")
    assert standing(sandbox) == ([(1, "setup", "pending")], [1, 0, 1])


def test_the_running_agent_plans_and_a_code_defect_stays_pending(lab, sandbox):
    claude, codex = lab.agent("claude"), lab.agent("codex")
    codex.answer({"code_defect": True, "notes": "The scorer miscounts."})
    run(sandbox.cully_home, "scores a clean fix", suite="tasks")
    printed = lab.cully("improve", "--apply", 1, "--yes", env={"CULLY_AGENT": "codex"}).stdout
    assert "The scorer miscounts." in printed
    assert standing(sandbox)[0] == [(1, "tasks", "pending")]
    assert claude.requests() == []


def test_the_window_cancels_one_plan_and_writes_the_next(lab, sandbox):
    claude, held = lab.agent("claude"), threading.Event()
    delete_rule(sandbox.cully_home)
    run(sandbox.cully_home, CHECK)
    claude.answer(steps.say(json.dumps({"rules": ["Too late."]}), until=held))
    tmux = lab.tmux().start([CULLY, "improve"], sandbox.project)
    tmux.wait("a Apply")
    tmux.keys("a")
    eventually(lambda: claude.requests("question"), 60)
    tmux.keys("q")
    tmux.wait("Nothing was changed")
    claude.answer({"rules": [RULE]})
    held.set()
    tmux.keys("a")
    tmux.wait(LINE)
    tmux.keys("y", "q")
    tmux.wait("EXIT=0")
    assert LINE in guidance.rules_text(sandbox.cully_home)
    assert "Too late." not in guidance.rules_text(sandbox.cully_home)


@pytest.mark.parametrize(("name", "title"), [("claude", "Claude Code"), ("codex", "Codex")])
def test_an_agents_real_history_is_replayed_and_its_task_counted_once(lab, sandbox, name, title):
    sandbox.write("app.py", "x = 0\n")
    agent = lab.agent(name)
    rounds = [(steps.edit("app.py", f"x = {n}", f"x = {n + 1}"), steps.shell("make test")) for n in range(3)]
    sandbox.write("Makefile", "test:\n\t@false\n")
    agent.script([step for pair in rounds for step in pair])
    lab.run([name, *agent.print_mode()])

    def measured():
        suites = sandbox.json("eval", "tasks", "advisor")["suites"]
        return {each["name"]: each for suite in suites for each in suite["measurements"]}

    found = measured()
    assert found["replay"]["text"].startswith(f"1 {title} session: 1 loop")
    assert (found["tasks"]["values"]["tasks"], found["tasks"]["values"]["failed_checks"]) == (1, 3)
    sandbox.cully("import")
    assert measured()["tasks"] == found["tasks"]
