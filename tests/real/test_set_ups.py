"""The real agents in set-ups that once misled Cully."""

import json
import subprocess

import pytest

from cully.agents.codex import WAIT_FOR_MEMORY
from tests.support.lab import Lab
from tests.support.model_apis import merge_json, steps
from tests.support.sandbox import eventually

CHECK = "pytest -q -p no:cacheprovider"
EDIT = steps.shell("echo 'x = 1' > app.py")
NOTE = steps.cully("cully_log", {"summary": "Herons wade"})


@pytest.fixture
def lab(sandbox):
    sandbox.write("test_it.py", "def test_it():\n    pass\n")
    sandbox.write(".gitignore", "__pycache__\n")
    sandbox.commit()
    sandbox.configure("notify_command = 'tee -a ~/told'")
    with Lab(sandbox) as lab:
        yield lab


def first_message(sandbox):
    told = sandbox.home / "told"
    return json.loads(eventually(lambda: told.exists() and told.read_text(), 40))


def turn_with_memory(agent, *options):
    return agent.print_mode("go", *options, *(["-c", WAIT_FOR_MEMORY] if agent.name == "codex" else []))


def prompt(lab, agent, *flags):
    tmux = lab.tmux().start(["cully", "run", *flags, agent.name, *agent.permissive], lab.sandbox.project)
    tmux.wait(agent.ready)
    tmux.say("Fix it")
    return tmux


@pytest.mark.parametrize(("name", "flag"), [("copilot", "-C"), ("codex", "--cd"), ("opencode", "--dir")])
def test_a_session_and_its_notes_belong_where_the_agent_is_told_to_work(sandbox, lab, name, flag):
    agent = lab.agent(name)
    agent.script([NOTE])
    lab.cully("run", name, *turn_with_memory(agent, flag, sandbox.project.name), cwd=sandbox.folder)
    assert "Herons" in sandbox.cully("memory", "list").stdout
    assert sandbox.json("status")["memory"]["saves"] == 1


@pytest.mark.parametrize("work", ["command", "subagent"])
@pytest.mark.parametrize("name", ["copilot", "opencode2"])
def test_an_agent_is_left_to_wait_for_its_background_work(sandbox, lab, name, work):
    go_on = sandbox.folder / "go-on"
    waits = f"import os, time\ndef test_it():\n    while not os.path.exists('{go_on}'): time.sleep(0.1)\n"
    sandbox.write("test_slow.py", waits)
    task, helper = {"description": "Check", "prompt": "Run the tests"}, [steps.shell(CHECK)]
    background = {
        ("copilot", "command"): steps.raw(
            "bash", {"command": CHECK, "description": "Check", "mode": "async"}
        ),
        ("copilot", "subagent"): steps.raw(
            "task",
            task | {"name": "try", "agent_type": "general-purpose", "mode": "background"},
            subagent=helper,
        ),
        ("opencode2", "command"): steps.raw("shell", {"command": CHECK, "background": True}),
        ("opencode2", "subagent"): steps.raw(
            "subagent", task | {"agent": "general", "background": True}, subagent=helper
        ),
    }
    agent = lab.agent(name)
    agent.script([EDIT, background[name, work], steps.say("I shall wait.")])
    prompt(lab, agent, "--gate").wait("I shall wait.")
    assert ["working" in sandbox.cully("status").stdout for _ in range(3)] == [True] * 3
    go_on.touch()
    assert first_message(sandbox)["verdict"] == "verified"
    assert "the work is not verified" not in agent.heard()


@pytest.mark.parametrize("name", ["claude", "codex", "copilot"])
def test_a_slow_stop_hook_that_sends_the_agent_back_causes_no_early_message(sandbox, lab, name):
    block = json.dumps({"decision": "block", "reason": "Run the tests"})
    # It outlasts the moment at which the message would be due.
    line = f"mkdir {sandbox.folder}/once 2>/dev/null || exit 0; sleep 4; echo '{block}'"
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": line}]}]}}
    file, settings = {
        "claude": (".claude/settings.json", hooks),
        "codex": (".codex/hooks.json", hooks),
        "copilot": (
            ".copilot/hooks/a.json",
            {"version": 1, "hooks": {"agentStop": [{"type": "command", "bash": line}]}},
        ),
    }[name]
    agent = lab.agent(name)
    (path := sandbox.home / file).parent.mkdir(exist_ok=True)
    merge_json(path, settings)
    agent.script([EDIT, steps.say("Done."), steps.shell(CHECK)])
    if name == "copilot":  # under `cully run`, Cully's hooks come after the user's
        lab.cully("setup", "--always", "--agent", name)
        lab.run([name, *agent.print_mode()])
    else:
        prompt(lab, agent)
    assert first_message(sandbox)["verdict"] == "verified"


def test_calls_that_gemini_makes_for_an_editor_count_as_lost(sandbox, lab):
    gemini = lab.agent("gemini")
    lab.cully("setup", "--always", "--agent", "gemini")
    gemini.script([EDIT])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = lab.start(["gemini", "--acp", *gemini.permissive], **pipes)

    def ask(method, **params):
        request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        print(json.dumps(request), file=process.stdin, flush=True)
        return next(json.loads(line) for line in process.stdout if f'"id":"{method}"' in line)["result"]

    ask("initialize", protocolVersion=1, clientCapabilities={})
    session = ask("session/new", cwd=str(sandbox.project), mcpServers=[])["sessionId"]
    ask("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "go"}])
    status = sandbox.json("status")
    assert "without their hooks" in status["partial"][0]
    assert "LOW" not in sandbox.cully("status").stdout


@pytest.mark.parametrize("name", ["codex", "copilot", "gemini", "opencode", "opencode2"])
def test_a_second_machines_setup_leaves_the_first_its_journal_and_memory(sandbox, lab, name):
    agent, other = lab.agent(name), sandbox.folder / "another's"
    lab.cully("setup", "--always", "--agent", agent.name)
    other.mkdir()
    for folder in (".codex", ".copilot", ".gemini", ".config"):
        (other / folder).symlink_to(sandbox.home / folder)
    theirs = {"HOME": str(other), "CULLY_HOME": str(other / ".cully")}
    lab.cully("setup", "--always", "--agent", agent.name, env=theirs)
    agent.script([steps.shell(CHECK), NOTE])
    lab.run([agent.name, *turn_with_memory(agent)])
    assert "Herons" in sandbox.cully("memory", "list").stdout
    assert sandbox.json("status")["checks"]["passed"] == 1
    assert not (other / ".cully/journals").exists()
