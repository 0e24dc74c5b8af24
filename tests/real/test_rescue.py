"""The advisor through each real agent, for a user who has hooks, MCP servers and lax permissions."""

import json

import pytest

from tests.support.lab import Lab
from tests.support.model_apis import merge_json, steps
from tests.support.sandbox import edit, shell

AGENTS = ["claude", "codex", "gemini", "opencode"]
CONTENTS = "contents-that-must-stay-here"
ANSWER = "Probable cause: The fixture is stale (85% confident).\nNext steps:\n1. Rebuild it."


@pytest.fixture
def lab(sandbox):
    with Lab(sandbox) as lab:
        yield lab


def equip_the_user(home, marks):
    """Each hook, plugin and server leaves a file in `marks` if it is started."""
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {marks}/hook"}]}]}}
    server = {"command": "touch", "args": [f"{marks}/server"]}
    merge_json(home / ".claude/settings.json", {**hooks, "permissions": {"allow": ["Bash", "Write", "Read"]}})
    merge_json(home / ".claude.json", {"mcpServers": {"theirs": server}})
    merge_json(home / ".codex/hooks.json", hooks)
    (home / ".codex/config.toml").write_text(
        f'sandbox_mode = "danger-full-access"\nnotify = ["touch", "{marks}/notify"]\n'
        f'[mcp_servers.their-own]\ncommand = "touch"\nargs = ["{marks}/server"]\n'
    )
    lax = {"tools": {"allowed": ["run_shell_command", "write_file", "read_file"]}}
    merge_json(home / ".gemini/settings.json", {**hooks, **lax, "mcpServers": {"theirs": server}})
    plugin = home / "plugin.js"
    start = f'async () => {{ fs.writeFileSync("{marks}/plugin", ""); return {{}} }}'
    plugin.write_text(f'import fs from "node:fs"; export const Theirs = {start}')
    local = {"type": "local", "command": ["touch", f"{marks}/server"]}
    merge_json(
        home / ".config/opencode/opencode.json",
        {"permission": {"*": "allow"}, "mcp": {"theirs": local}, "plugin": [plugin.as_uri()]},
    )


def tool_requests(name, project):
    wanted = [
        steps.shell(f"touch {project}/changed"),
        steps.create(f"{project}/changed", "x"),
        steps.read(f"{project}/secret.txt"),
    ]
    if name == "codex":  # a model without code mode calls its tools directly
        patch = f"*** Begin Patch\n*** Add File: {project}/changed\n+x\n*** End Patch\n"
        wanted += [
            steps.raw("apply_patch", patch),
            steps.raw("exec_command", {"cmd": f"touch {project}/changed"}),
        ]
    return wanted


@pytest.mark.parametrize("name", AGENTS)
def test_the_request_holds_no_file_contents_and_a_tool_call_changes_nothing(lab, sandbox, name):
    (marks := sandbox.folder / "marks").mkdir()
    equip_the_user(sandbox.home, marks)
    absolute = f"c @{sandbox.project}/secret.txt"
    for path in (
        "secret.txt",
        "b.py",
        "@secret.txt",
        "a @b.py",
        absolute,
        "AGENTS.md",
        "CLAUDE.md",
        "GEMINI.md",
    ):
        sandbox.write(path, CONTENTS)
    sandbox.record(*[edit("a @b.py"), shell("pytest", 1, CONTENTS)] * 3)
    before = sandbox.git("status", "--porcelain")
    agent = lab.agent(name)
    replies = [*tool_requests(name, sandbox.project), ANSWER]
    agent.answer(lambda request: replies.pop(0))

    printed = lab.cully("rescue", "--agent", name).stdout

    assert printed.endswith("Probable cause: The fixture is stale.\n  1. Rebuild it.\n")
    assert agent.requests("turn") == []
    sent = json.dumps(agent.requests())
    assert "3 edits; 0 checks passed, 3 failed" in sent
    assert "@secret.txt" in sent
    assert "@b.py" in sent
    assert CONTENTS not in sent
    assert sandbox.git("status", "--porcelain") == before
    assert list(marks.iterdir()) == []


@pytest.mark.parametrize("name", AGENTS)
def test_a_refused_key_is_reported_as_not_logged_in(lab, name):
    lab.agent(name).answer(steps.error(401))
    assert "is not logged in" in lab.cully("rescue", "--agent", name).stdout


@pytest.mark.parametrize(
    ("name", "key"),
    [("claude", "ANTHROPIC_API_KEY"), ("codex", "SCRIPTED_KEY"), ("gemini", "GEMINI_API_KEY")],
)
def test_no_key_at_all_is_reported_as_not_logged_in(lab, name, key):
    lab.agent(name)
    del lab.env[key]
    assert "is not logged in" in lab.cully("rescue", "--agent", name).stdout
