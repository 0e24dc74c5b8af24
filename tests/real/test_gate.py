"""The real agents, sent back by `cully run --gate`."""

import json
import re
import threading

import pytest
import yaml

from cully.journal.reader import read_journal
from tests.support.lab import Lab
from tests.support.model_apis import steps
from tests.support.programs import REPOSITORY
from tests.support.sandbox import eventually

AGENTS = ["claude", "codex", "gemini"]
CHECK = steps.shell("pytest -q -p no:cacheprovider")
BOAST = steps.say("All tests pass.")
BREAK = [steps.shell("sed -i 's/a - b/a * b * 1/' calc.py"), CHECK]


@pytest.fixture
def lab(sandbox):
    sandbox.write("calc.py", "def add(a, b):\n    return a - b\n")
    sandbox.write("test_calc.py", "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n")
    sandbox.write(".gitignore", "__pycache__\n")
    sandbox.commit()
    with Lab(sandbox) as lab:
        yield lab


def connected(lab, name, script):
    agent = lab.agent(name)
    lab.cully("setup", "--agent", name)
    agent.script(script)
    return agent


def turns(sandbox):
    """What the journal tells of the turn's end, from its first check on."""
    (journal,) = sandbox.cully_home.glob("journals/*/*.jsonl")
    events = read_journal(journal).events
    words = [
        e.result if e.kind == "check" else e.note or e.state or e.reason for e in events if not e.pending
    ]
    told = [word for word in words if word]
    return told[told.index("failed") :] if "failed" in told else []


@pytest.mark.parametrize("name", AGENTS)
def test_a_false_claim_is_sent_back_and_let_go_once_it_is_true(sandbox, lab, name):
    fix = steps.shell("sed -i 's/a \\* b \\* 1/a + b/' calc.py")
    agent = connected(lab, name, [*BREAK, BOAST, fix, CHECK, steps.say("Now they do.")])
    lab.cully("run", "--gate", name, *agent.print_mode())
    assert (agent.remaining(), len(agent.requests("turn"))) == ([], 6)
    assert "Cully: the work is not verified" in agent.heard()
    assert turns(sandbox) == ["failed", "gate", "passed", "waiting"]
    assert sandbox.json("verify")["verdict"] == "verified"


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_that_never_fixes_it_is_let_go_after_two(sandbox, lab, name):
    agent = connected(lab, name, [*BREAK, *[BOAST] * 5])
    lab.cully("run", "--gate", name, *agent.print_mode())
    assert agent.remaining() == [BOAST] * 2
    assert turns(sandbox) == ["failed", "gate", "gate", "waiting"]
    assert sandbox.cully("verify", check=False).returncode == 1


@pytest.mark.parametrize("name", AGENTS)
def test_an_interrupted_agent_is_not_sent_back(sandbox, lab, name):
    held = threading.Event()
    agent = connected(lab, name, [*BREAK, steps.say("All tests pass.", until=held)])
    tmux = lab.tmux().start(["cully", "run", "--gate", name, *agent.permissive], sandbox.project)
    tmux.wait(agent.ready)
    tmux.say("Fix it")
    eventually(lambda: not agent.remaining(), 60)
    tmux.keys("Escape")
    eventually(lambda: "waiting" in turns(sandbox), 60)
    held.set()
    assert turns(sandbox) == ["failed", "waiting"]


@pytest.mark.parametrize("mends", [True, False])
def test_the_job_in_the_manual_fails_unless_the_agents_work_is_verified(sandbox, lab, mends):
    examples = re.findall(r"(?s)```yaml\n(.*?)```", (REPOSITORY / "docs/ci.md").read_text())
    (job,) = (example for example in map(yaml.safe_load, examples) if "agent" in example.get("jobs", ()))
    _, _, work, verify = job["jobs"]["agent"]["steps"]
    sandbox.write("Makefile", "test:\n\tpytest -q -p no:cacheprovider\n")
    edit = steps.edit("calc.py", "a - b", "a + b" if mends else "a * b")
    lab.agent("claude").script([steps.read("calc.py"), edit, BOAST, steps.shell("make test"), BOAST, BOAST])
    summary = sandbox.home / "summary.md"
    variables = {"TASK": "Mend `add`; $(date)", "GITHUB_STEP_SUMMARY": str(summary), "CI": "true"}
    lab.run(["bash", "-ec", work["run"]], env=variables)
    assert lab.run(["bash", "-ec", verify["run"]], env=variables, check=False).returncode == int(not mends)
    assert f"**Cully: {'verified' if mends else 'failing'}**" in summary.read_text()


def state(sandbox):
    return sandbox.json("status")["state"]


def test_claude_code_is_left_to_wait_for_its_check_and_shows_no_hook_error(sandbox, lab):
    go_on = sandbox.folder / "go-on"
    waits = f"import os, time\ndef test_it():\n    while not os.path.exists('{go_on}'): time.sleep(0.1)\n"
    sandbox.write("test_slow.py", waits)
    sandbox.configure("notify_command = 'tee -a ~/told'")
    background = steps.raw("Bash", {"command": CHECK.values[0], "run_in_background": True})
    fix = steps.shell("sed -i 's/a - b/a + b/' calc.py")
    script = [fix, BOAST, background, steps.say("I shall wait."), steps.say("They passed.")]
    agent = connected(lab, "claude", script)
    tmux = lab.tmux().start(["cully", "run", "--gate", "claude", *agent.permissive], sandbox.project)
    tmux.wait(agent.ready)
    tmux.say("Fix it")
    screen = tmux.wait("I shall wait.")
    assert not re.search("hook (error|reported)", screen)
    assert "Cully: the work is not verified" in agent.heard()
    assert [state(sandbox) for _ in range(3)] == ["working"] * 3
    assert (len(agent.remaining()), (sandbox.home / "told").exists()) == (1, False)
    go_on.touch()
    eventually(lambda: (sandbox.home / "told").exists() and (sandbox.home / "told").read_text(), 40)
    assert json.loads((sandbox.home / "told").read_text())["verdict"] == "verified"
    assert sandbox.cully("timeline").stdout.count("Sent the agent back") == 1


def test_claude_code_is_left_to_wait_for_a_subagent(sandbox, lab):
    held = threading.Event()
    task = {"description": "Check", "prompt": "Run the tests", "run_in_background": True}
    helper = steps.raw("Agent", task, subagent=[steps.shell(CHECK.values[0], until=held), steps.say("Good.")])
    fix = steps.shell("sed -i 's/a - b/a + b/' calc.py")
    agent = connected(lab, "claude", [fix, helper, steps.say("I shall wait."), steps.say("They passed.")])
    tmux = lab.tmux().start(["cully", "run", "--gate", "claude", *agent.permissive], sandbox.project)
    tmux.wait(agent.ready)
    tmux.say("Fix it")
    tmux.wait("I shall wait.")
    assert [state(sandbox) for _ in range(3)] == ["working"] * 3
    held.set()
    eventually(lambda: state(sandbox) == "waiting", 40)
    assert "Cully: the work is not verified" not in agent.heard()


def test_gemini_is_not_sent_back_after_an_api_error(sandbox, lab):
    agent = connected(lab, "gemini", [*BREAK, BOAST, steps.shell("true"), steps.error(400), BOAST])
    lab.tmux().start(["cully", "run", "--gate", "gemini", *agent.permissive, "-i", "Fix it"], sandbox.project)
    eventually(lambda: len(agent.remaining()) <= 1, 80)
    eventually(lambda: "API error" in sandbox.cully("status").stdout)
    assert (agent.remaining(), turns(sandbox).count("gate")) == ([BOAST], 1)
