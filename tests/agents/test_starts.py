"""The hook before a shell call. tests/real/test_before_call.py shows that it decides nothing."""

import json
import subprocess

import pytest

from cully.agents import registry
from cully.agents.reports import ShellCall, ShellStart
from cully.install.setup import set_up
from cully.install.wiring import locate
from tests.support.payloads import survives_mangling

LINE, FOLDER = "pytest -q", "/shop"
INPUT = {"command": LINE}
NAMED = {"tool_input": INPUT, "tool_use_id": "7", "cwd": FOLDER}
CLAUDE = {"hook_event_name": "PreToolUse", "tool_name": "Bash", **NAMED}
CURSOR = {"hook_event_name": "preToolUse", "tool_name": "Shell", **NAMED}
GEMINI = {"hook_event_name": "BeforeTool", "tool_name": "run_shell_command", **NAMED}
COPILOT = {"toolName": "bash", "toolArgs": INPUT, "cwd": FOLDER}
GENERIC = {"tool": "shell", "command": LINE, "id": 7, "actor": "tester", "cwd": FOLDER}
FIRST = {"sessionID": "s", "callID": "call_0", "time": 5, "input": INPUT}
STATE = {"status": "completed", "input": INPUT, "time": {"start": 9}}
PART = {**FIRST, "type": "tool", "tool": "bash", "state": STATE}
SECOND = {"version": 2, "directory": FOLDER, "data": {"id": "7", "tool": "shell", "input": INPUT}}
PAIRS = {
    "claude": (CLAUDE, CLAUDE | {"hook_event_name": "PostToolUse", "tool_response": {"stdout": ""}}),
    "codex": (CLAUDE, CLAUDE | {"hook_event_name": "PostToolUse", "tool_response": ""}),
    "cursor": (CURSOR, CURSOR | {"hook_event_name": "postToolUse"}),
    "gemini": (GEMINI, GEMINI | {"hook_event_name": "AfterTool"}),
    "copilot": (COPILOT, COPILOT | {"toolResult": {}}),
    "generic": (GENERIC | {"starting": True}, GENERIC),
    "opencode 1": (
        {"type": "shell.starting", "properties": FIRST, "directory": FOLDER},
        {"type": "message.part.updated", "properties": {"part": PART}, "directory": FOLDER},
    ),
    "opencode 2": (SECOND | {"type": "shell.starting"}, SECOND | {"type": "tool"}),
}


@pytest.fixture
def decoder_for(tmp_path):
    return lambda agent: registry.decoder(agent.split()[0], locate(tmp_path))


def shell_reports(decoder, *payloads):
    reports = (report for payload in payloads for report in decoder.decode(payload))
    return [report for report in reports if isinstance(report, ShellStart | ShellCall)]


@pytest.mark.parametrize("agent", PAIRS)
def test_a_start_names_the_call_that_follows_and_gets_no_reply(decoder_for, agent):
    decoder, (before, after) = decoder_for(agent), PAIRS[agent]
    (start,) = shell_reports(decoder, before)
    assert decoder.reply(before, None) is None
    assert decoder.can_nudge(before) == (agent == "codex")
    (call,) = shell_reports(decoder, after)
    assert start == ShellStart(command=LINE, id=call.id, cwd=FOLDER)
    assert (start.id is None) == (agent in ("gemini", "copilot"))
    assert survives_mangling(decoder_for(agent), [before])


@pytest.mark.parametrize("field", ["review_only", "tool_target_is_remote"])
def test_a_command_that_codex_will_not_run_here_has_no_start(decoder_for, field):
    assert shell_reports(decoder_for("codex"), CLAUDE | {field: True}) == []


def test_a_line_that_a_codex_script_leaves_running_twice_keeps_each_runs_own_id(decoder_for, tmp_path):
    decoder, rollout = decoder_for("codex"), tmp_path / "rollout.jsonl"
    starts = shell_reports(
        decoder, *(CLAUDE | {"tool_use_id": name, "transcript_path": str(rollout)} for name in "ab")
    )
    script = f"text(await tools.exec_command({json.dumps({'cmd': LINE})}));" * 2
    running = (json.dumps({"wall_time_seconds": 1, "session_id": number, "output": ""}) for number in (1, 2))
    texts = ["Script completed\nWall time 2 seconds\nOutput:\n", *running]
    items = [
        {"type": "custom_tool_call", "name": "exec", "input": script},
        {"type": "custom_tool_call_output", "output": [{"type": "input_text", "text": t} for t in texts]},
    ]
    rows = ({"type": "response_item", "payload": item | {"call_id": "script"}} for item in items)
    rollout.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert [call.id for call in decoder.poll()] == [start.id for start in starts] == ["a", "b"]


def test_opencode_1_may_use_an_id_again_and_announce_a_call_again(decoder_for):
    before, after = PAIRS["opencode 1"]
    later = before | {"properties": FIRST | {"time": 15}}
    ended = after | {"properties": {"part": PART | {"state": STATE | {"time": {"start": 19}}}}}
    ids = [report.id for report in shell_reports(decoder_for("opencode"), before, after, later, after, ended)]
    assert ids == ["call_0@5", "call_0@5", "call_0@15", "call_0@5", "call_0@15"]


@pytest.mark.parametrize("always", [False, True])
@pytest.mark.parametrize("shim", [None, "echo no JSON; exit 2"], ids=["gone", "broken"])
def test_cursor_is_always_told_that_there_is_no_decision(sandbox, always, shim):
    set_up(sandbox.home, sandbox.cully_home, [registry.adapter("cursor")], always=always)
    for path in (sandbox.cully_home / "bin").iterdir():
        path.write_text(f"#!/bin/sh\n{shim}\n") if shim else path.unlink()
    (hook,) = json.loads((sandbox.home / ".cursor/hooks.json").read_text())["hooks"]["preToolUse"]
    done = subprocess.run(hook["command"], shell=True, env={"CULLY_SESSION": "1"}, capture_output=True)
    assert (hook["matcher"], done.returncode, done.stdout, done.stderr) == ("Shell", 0, b"{}\n", b"")
