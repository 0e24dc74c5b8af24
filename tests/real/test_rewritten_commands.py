import json

import pytest

from tests.support.lab import Lab
from tests.support.model_apis import steps


@pytest.mark.parametrize(
    ("name", "file"), [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")]
)
def test_the_step_is_the_command_that_a_users_hook_made_live_and_imported(sandbox, name, file):
    sandbox.write("test_app.py", "def test_x():\n    assert False\n")
    change = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "allow",
        "updatedInput": {"command": "pytest -q"},
    }
    hook = {"type": "command", "command": f"echo '{json.dumps({'hookSpecificOutput': change})}'"}
    with Lab(sandbox) as lab:
        agent = lab.agent(name)
        (sandbox.home / file).parent.mkdir(exist_ok=True)
        (sandbox.home / file).write_text(
            json.dumps({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}})
        )
        agent.script([steps.shell("echo hello")])
        lab.cully("run", name, *agent.print_mode())
    live = sandbox.steps()
    sandbox.env["CULLY_HOME"] += "-imported"
    sandbox.cully("import")
    for found in (live, sandbox.steps()):
        assert [(step["kind"], step["result"]) for step in found] == [("check", "failed")]
