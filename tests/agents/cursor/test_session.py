"""Setup, launch and recording together, with a stand-in for the CLI."""

import json
import os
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


PASSED = f"{'...':<73}[100%]\n3 passed in 0.12s\n"


def ran(command, output=PASSED, milliseconds=900, **given):
    call = {**PAYLOADS["shell_pass"], "tool_use_id": os.urandom(4).hex(), "duration": milliseconds}
    call["tool_input"] = {"command": command, "cwd": "", "timeout": 30000, **given}
    before = {**call, "hook_event_name": "preToolUse"}
    return [before, {**call, "tool_output": json.dumps({"output": output, "exitCode": 0})}]


@pytest.mark.parametrize(
    ("calls", "verified"),
    [
        (ran("pytest -q"), True),
        (ran("pytest -q", milliseconds=45_000), True),
        (ran("pytest -q", "..  [  2%]\n", 30_010), False),
        (ran("pytest -q", "..  [  2%]\n"), False),
        (ran("pytest -q && ./slow.sh && pytest -q", milliseconds=30_010), False),
        (ran("make test", milliseconds=30_010), False),
        (ran("make test"), True),
        (ran("cd pkg", "") + ran("pytest -q"), False),
        (ran("ls", "a", cwd="pkg") + ran("pytest -q"), False),
        (ran('cd "$WHERE" && ls', "a") + ran("pytest -q"), False),
        (ran("cd pkg && ls", "a") + ran("cd .. && pytest -q"), True),
        (ran("cd pkg && ls", "a") + ran("cd ..", "") + ran("pytest -q"), False),  # perhaps rejected
        (ran("cd pkg", "") + ran("cd /home/dev/project && pytest -q"), True),
        (ran("(cd pkg && ls)", "a") + ran("pytest -q"), True),
        (ran('cd "$WHERE"', "") + ran("pytest -q", cwd="/home/dev/project"), True),
    ],
)
def test_a_pass_counts_if_it_was_seen_to_end_and_ran_where_the_check_does(sandbox, run, calls, verified):
    for name in ("pkg/test_one.py", "test_two.py"):
        sandbox.write(name, "def test_it():\n    pass\n")
    sandbox.write("pyproject.toml", "[tool.pytest.ini_options]\n")
    sandbox.write("Makefile", "test:\n\tpytest -q\n")
    sandbox.commit()
    run(PAYLOADS["session_start"], *calls)
    assert (sandbox.json("verify", check=False)["verdict"] == "verified") == verified


def test_long_guidance_arrives_whole_in_replies_that_cursor_takes(sandbox, run):
    rules = [f"- [rule-{number}] {'Greet the heron. ' * 5}{number}." for number in range(150)]
    with guidance.skill_path(sandbox.cully_home).open("a") as skill:
        skill.write("\n".join(rules) + "\n")
    replies = run(PAYLOADS["session_start"], *ran("ls", "a"), *ran("ls", "a")).stdout.splitlines()
    parts = [json.loads(reply).get("additional_context", "") for reply in replies if reply]
    assert max(map(len, parts)) <= 10_000
    assert all("".join(parts).count(rule) == 1 for rule in rules)
