"""Setup, launch and recording together, with a stand-in for the CLI."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from cully import guidance
from cully.agents import cursor
from tests.support.payloads import load

PAYLOADS = load(Path(__file__).with_name("payloads"))


@pytest.fixture
def run(sandbox):
    program = sandbox.folder / "bin/cursor-agent"
    program.parent.mkdir()
    stand_in = shlex.join([sys.executable, str(Path(__file__).with_name("stand_in.py"))])
    program.write_text(f"#!/bin/sh\nexec {stand_in}\n")
    program.chmod(0o755)
    sandbox.env["PATH"] = f"{program.parent}:{sandbox.env['PATH']}"
    sandbox.cully("setup", "--agent", "cursor")

    def session(*payloads):
        lines = "".join(json.dumps(payload) + "\n" for payload in payloads)
        return sandbox.cully("run", "cursor", stdin=lines.replace("/home/dev/project", str(sandbox.project)))

    return session


def test_edits_failures_and_the_loop_are_recorded_and_the_rules_are_given(sandbox, run):
    with guidance.skill_path(sandbox.cully_home).open("a") as skill:
        skill.write("- [marker] Greet the heron.\n")
    files = ["read", "create_step1_read_missing", "create_step2_write", "edit_step1_read", "edit_step2_write"]
    failures = [{**PAYLOADS["shell_fail"], "tool_use_id": f"try-{number}"} for number in range(3)]
    done = run(PAYLOADS["session_start"], *map(PAYLOADS.get, files), *failures, PAYLOADS["shell_denied"])
    assert done.stdout.count("Greet the heron.") == 1
    assert [(step.get("op") or step["command"], step["result"]) for step in sandbox.steps()] == [
        ("read", "passed"),
        ("create", "passed"),
        ("edit", "passed"),
        *[("pytest", "failed")] * 3,
    ]
    status = sandbox.json("status")
    assert (status["loops"], status["verification"]) == (1, "failed")
    assert PAYLOADS["read"]["user_email"] not in "".join(
        p.read_text() for p in sandbox.cully_home.rglob("*.jsonl")
    )


def test_no_event_counts_twice_when_claude_codes_hooks_report_it_too(sandbox, run):
    hooks = [{"hooks": [{"command": "cully hook claude"}, {"command": "cully hook cursor"}]}]
    (sandbox.home / ".claude").mkdir()
    (sandbox.home / ".claude/settings.json").write_text(json.dumps({"hooks": {"PostToolUse": hooks}}))
    run(
        *map(
            PAYLOADS.get,
            ["read", "edit_step1_read", "edit_step2_write", "shell_pass", "after_shell_execution"],
        )
    )
    assert [step.get("op") or step["command"] for step in sandbox.steps()] == ["read", "edit", "pytest"]


@pytest.mark.parametrize("url", ["postgresql://me:pa$$word@db/notes", "${env:CULLY_MEMORY_URL}"])
def test_the_memory_server_gets_the_url_and_never_a_placeholder(sandbox, url):
    sandbox.cully("setup", "--agent", "cursor", env={"CULLY_MEMORY_URL": url})
    (sandbox.cully_home / "bin/mcp").write_text('#!/bin/sh\necho "$CULLY_AGENT $CULLY_MEMORY_URL"')
    written = (sandbox.home / ".cursor/mcp.json").read_text()
    server = json.loads(written)["mcpServers"]["cully"]
    environment = {
        name: value.replace("${env:CULLY_MEMORY_URL}", url) for name, value in server["env"].items()
    }
    seen = subprocess.check_output([server["command"], *server["args"]], env=environment, text=True)
    assert seen.split() == ["cursor", *([] if url.startswith("$") else [url])]
    assert "postgresql" not in written


def test_a_first_prompt_is_never_a_flag_or_a_subcommand():
    assert [cursor.first_prompt(text) for text in ("logout", "-p x", "Fix it")] == [
        [" logout"],
        [" -p x"],
        ["Fix it"],
    ]
