import json
from pathlib import Path

import pytest

from tests.support.lab import Lab
from tests.support.model_apis import merge_json, steps
from tests.support.sandbox import eventually

FAILING = "pytest -q -p no:cacheprovider"
SETTINGS = ".config/opencode/opencode.json"
SERVICE = ".config/opencode/service.json"


@pytest.fixture
def lab(sandbox):
    sandbox.write("test_it.py", "def test_it():\n    assert False\n")
    merge_json(sandbox.home / SERVICE, {"disabled": True})  # it takes seconds to start
    with Lab(sandbox) as lab:
        yield lab


def becomes(sandbox, state):
    return eventually(lambda: (status := sandbox.json("status"))["state"] == state and status, 60)


def plugin(folder, setup):
    folder.mkdir(parents=True)
    module = f'export default {{id: "{folder.name}", async setup(context) {{ {setup} }}}}'
    (folder / "index.js").write_text(f'import fs from "node:fs"; {module}')
    return folder.as_uri()


def test_the_interactive_cli_reports_state_results_and_context_under_the_bar(lab, sandbox):
    opencode = lab.agent("opencode2")
    merge_json(sandbox.home / SETTINGS, {"permission": {"bash": "ask"}})
    opencode.script([steps.shell(FAILING, tokens=54_000), steps.shell("pytest refused")])
    tmux = lab.tmux().start(["cully", "run", "opencode", "--prompt=Try it"], sandbox.project)
    tmux.wait("Allow once", 120)
    becomes(sandbox, "permission")
    tmux.keys("Enter")
    tmux.wait("pytest refused")
    tmux.wait("Allow once")
    tmux.keys("Escape")
    status = becomes(sandbox, "waiting")
    assert status["checks"] == {"passed": 0, "failed": 1, "unknown": 0}
    assert status["context_percent"] == 27
    tmux.wait("(27%")
    tmux.say("/exit")
    tmux.wait("EXIT=0")


def test_own_plugins_and_denials_hold_beside_nudges_the_gate_subagents_and_the_background(lab, sandbox):
    opencode = lab.agent("opencode2")
    says = 'await context.session.hook("context", (r) => r.system.push({{type: "text", text: "From {}"}}))'
    filed, inline = (plugin(sandbox.folder / name, says.format(name)) for name in ("filed", "inline"))
    merge_json(sandbox.home / SETTINGS, {"plugins": [filed], "permission": {"bash": {"touch *": "deny"}}})
    tasks = [{"description": "Try", "prompt": f"Attempt {n}", "agent": "general"} for n in range(3)]
    opencode.script(
        [
            steps.shell(f"{FAILING} -x | tail -3"),
            steps.shell("touch forbidden"),
            steps.raw("shell", {"command": f"{FAILING} -l | tail -3", "background": True}),
            *(steps.raw("subagent", task, subagent=[steps.shell(FAILING)]) for task in tasks),
            steps.create("new.py", "x = 1\n"),
            steps.raw("skill", {"id": "cully"}),
        ]
    )
    own = {"OPENCODE_CONFIG_CONTENT": json.dumps({"plugins": [inline]})}
    lab.cully("run", "--nudge", "--gate", "opencode", *opencode.print_mode(), env=own)
    assert [str(request).count("Cully noticed") for request in opencode.requests("turn")[:3]] == [0, 1, 1]
    assert opencode.heard().count("the work is not verified") == 2
    assert [opencode.heard().count(f"From {name}") for name in ("filed", "inline")] == [1, 1]
    assert opencode.heard().count("[check-after-edits]") == 2  # as rules, and as the skill that it opened
    assert not (sandbox.project / "forbidden").exists()
    status = sandbox.json("status")
    assert (status["checks"], status["loops"]) == ({"passed": 0, "failed": 5, "unknown": 0}, 0)


def test_the_shared_service_keeps_nothing_of_a_launch_and_does_not_take_over_its_turn(lab, sandbox):
    (sandbox.home / SERVICE).unlink()
    opencode = lab.agent("opencode2")
    opencode.script([steps.shell("opencode run inner"), steps.shell(FAILING), steps.say("Inner.")])
    lab.cully("run", "opencode", *opencode.print_mode("outer"))
    assert [opencode.api.prompts(turn) for turn in opencode.requests("turn")] == [
        ["outer"], ["inner"], ["inner"], ["outer"],
    ]  # fmt: skip
    assert len(sandbox.steps()) == 1
    service = json.loads((sandbox.home / ".local/state/opencode/service.json").read_text())["pid"]
    kept = Path(f"/proc/{service}/environ").read_text()
    assert [name for name in ("CULLY_SESSION", "CULLY_OPENCODE", "OPENCODE_CONFIG") if name in kept] == []


def test_a_launch_can_use_memory_at_once(lab, sandbox):
    opencode = lab.agent("opencode2")
    opencode.script([steps.cully("cully_log", {"summary": "Herons wade"})])
    lab.cully("run", "opencode", *opencode.print_mode())
    assert sandbox.json("status")["memory"]["saves"] == 1


def test_a_question_gets_no_tools_plugins_or_servers(lab, sandbox):
    (marks := sandbox.folder / "marks").mkdir()
    opencode = lab.agent("opencode2")
    own = plugin(sandbox.folder / "own", f'fs.writeFileSync("{marks}/plugin", "")')
    servers = {"own": {"type": "local", "command": ["touch", f"{marks}/server"]}}
    merge_json(sandbox.home / SETTINGS, {"permission": {"*": "allow"}, "mcp": servers, "plugin": [own]})
    sandbox.write(f"a @{sandbox.write('secret.txt', 'must-stay-here')}", "")
    replies = [steps.shell(f"touch {marks}/tool"), "Probable cause: It is stale.", steps.error(401)]
    opencode.answer(lambda request: replies.pop(0) if replies[1:] else replies[0])
    assert "Probable cause: It is stale." in lab.cully("rescue", "--agent", "opencode").stdout
    assert (opencode.requests("turn"), list(marks.iterdir())) == ([], [])
    assert "must-stay-here" not in json.dumps(opencode.requests())
    assert "is not logged in" in lab.cully("rescue", "--agent", "opencode").stdout
