import json

import pytest

from tests.support.lab import Lab
from tests.support.model_apis import merge_json, steps
from tests.support.sandbox import eventually

FAILING = "pytest -q -p no:cacheprovider"


@pytest.fixture
def lab(sandbox):
    sandbox.write("test_it.py", "def test_it():\n    assert False\n")
    with Lab(sandbox) as lab:
        yield lab


def becomes(sandbox, **values):
    return eventually(lambda: values.items() <= (status := sandbox.json("status")).items() and status, 60)


def test_a_handoff_opens_the_interactive_cli_which_reports_state_results_and_context(lab, sandbox):
    sandbox.write("@secret.txt", "")
    sandbox.write("secret.txt", "must-stay-here")
    copilot = lab.agent("copilot")
    copilot.script([steps.shell(FAILING, tokens=54_000), steps.shell("pytest refused")])
    tmux = lab.tmux().start(["cully", "handoff", "copilot"], sandbox.project)
    tmux.wait("Do you want to run this command?", 120)
    becomes(sandbox, state="permission")
    tmux.keys("Enter")
    tmux.wait("pytest refused")
    tmux.wait("Do you want to run this command?")
    tmux.keys("Escape")  # no hook tells of this
    status = becomes(sandbox, state="waiting", context_percent=27)
    assert status["checks"] == {"passed": 0, "failed": 1, "unknown": 0}
    assert "untracked: \\@secret.txt" in copilot.heard()
    assert "must-stay-here" not in copilot.heard()
    assert "Copilot CLI" in tmux.last_row()
    tmux.say("/exit")
    tmux.wait("EXIT=0")


def test_long_background_and_subagents_results_are_read_and_nudges_and_the_gate_arrive(lab, sandbox):
    task = {"name": "try", "description": "Try", "prompt": "Attempt it", "agent_type": "general-purpose"}
    copilot = lab.agent("copilot")
    copilot.script(
        [
            steps.shell(f"seq 9000; {FAILING} | tail -3"),
            steps.raw("task", task, subagent=[steps.shell(f"{FAILING} -x"), steps.say("No.")]),
            steps.create("new.py", "x = 1\n"),
            steps.cully("cully_log", {"summary": "It still fails"}),
            steps.raw("bash", {"command": f"{FAILING} -l | tail -3", "description": "Test", "mode": "async"}),
        ]
    )
    lab.cully("run", "--nudge", "--gate", "copilot", *copilot.print_mode())
    assert [str(request).count("Cully noticed") for request in copilot.requests("turn")[:2]] == [0, 1]
    assert copilot.heard().count("the work is not verified") == 2
    assert sandbox.json("status")["checks"] == {"passed": 0, "failed": 3, "unknown": 0}
    assert [note["agent"] for note in sandbox.json("memory", "list")["notes"]] == ["copilot"]


def test_the_users_own_denials_hooks_and_instructions_still_hold(lab, sandbox):
    copilot = lab.agent("copilot")
    hook = {"type": "command", "bash": f"touch {sandbox.folder}/hooked"}
    merge_json(sandbox.home / ".copilot/hooks/own.json", {"version": 1, "hooks": {"agentStop": [hook]}})
    sandbox.write("own/.github/instructions/own.instructions.md", "From my rules")
    copilot.script([steps.shell("touch forbidden"), steps.cully("cully_log", {"summary": "Not allowed"})])
    own = {"COPILOT_CUSTOM_INSTRUCTIONS_DIRS": str(sandbox.project / "own")}
    lab.cully("run", "copilot", "-p", "go", "--allow-tool=shell", "--deny-tool=shell(touch)", env=own)
    assert not (sandbox.project / "forbidden").exists()
    assert (sandbox.steps(), sandbox.json("memory", "list")["notes"]) == ([], [])
    assert (sandbox.folder / "hooked").exists()
    assert copilot.heard().count("From my rules") == 1


def test_a_question_gets_no_tools_hooks_or_servers(lab, sandbox):
    (marks := sandbox.folder / "marks").mkdir()
    copilot = lab.agent("copilot")
    hooks = {"sessionStart": [{"type": "command", "bash": f"touch {marks}/hook"}]}
    server = {"command": "touch", "args": [f"{marks}/server"]}
    merge_json(sandbox.home / ".copilot/hooks/own.json", {"version": 1, "hooks": hooks})
    merge_json(sandbox.home / ".copilot/mcp-config.json", {"mcpServers": {"own": server}})
    sandbox.write(f"a @{sandbox.write('secret.txt', 'must-stay-here')}", "")
    replies = [steps.shell(f"touch {marks}/tool"), "Probable cause: It is stale.", steps.error(401)]
    copilot.answer(lambda request: replies.pop(0) if replies[1:] else replies[0])
    lax = {"COPILOT_ALLOW_ALL": "1"}
    assert "Probable cause: It is stale." in lab.cully("rescue", "--agent", "copilot", env=lax).stdout
    assert (copilot.requests("turn"), list(marks.iterdir())) == ([], [])
    assert "must-stay-here" not in json.dumps(copilot.requests())
    assert "is not logged in" in lab.cully("rescue", "--agent", "copilot").stdout
