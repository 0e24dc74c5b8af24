"""Markers stand wherever users' content does. None may be in any file that Cully wrote."""

import json

import pytest

from cully.agents import registry
from tests.support.running import RunningSession
from tests.support.sandbox import edit, shell
from tests.support.story import failing

COMMANDS = [
    "pytest -k MARKER tests/MARKER.py --token=MARKER",
    "TOKEN='MARKER one' OTHER=\"two MARKER\" pytest",
    'env KEY="a MARKER" npm run MARKER',
    "make MARKER",
    "git MARKER",
    "git commit -m 'MARKER'",
    "python MARKER.py",
    "python -m MARKER",
    "cd /MARKER && go test ./MARKER/... | grep MARKER > MARKER.log",
    "cat <<EOF\nMARKER\nEOF",
    "bash -c 'echo MARKER'",
    "$MARKER run",
    "/MARKER/bin/tool",
    "curl https://user:MARKER@example.invalid/ 'MARKER",
]


def leaks(sandbox):
    files = [path for path in sandbox.folder.rglob("*") if path.is_file()]
    assert any(path.suffix == ".jsonl" for path in files)
    return [path for path in files if b"marker" in path.read_bytes().lower() or "MARKER" in str(path)]


def claude(event, **fields):
    return {"hook_event_name": event, "session_id": "MARKER", "transcript_path": "/MARKER/t.jsonl", **fields}


def test_no_prompt_content_argument_output_or_outside_path_is_kept(sandbox):
    write = {"file_path": str(sandbox.project / "a.py"), "content": "MARKER"}
    with RunningSession(
        sandbox, command=["--nudge", "sh", "-c", "echo $CULLY_SESSION; cat", "MARKER"]
    ) as session:
        session.send(*(shell(command, 1, "FAILED MARKER\n1 failed in 1s") for command in COMMANDS * 3))
        session.send(
            edit("/MARKER/outside.py", actor="MARKER", id="MARKER"),
            edit("../MARKER.py"),
            edit("inside.py", cwd="/MARKER"),
            {"tool": "file", "op": "move", "path": "a.py", "to": "/MARKER/a.py"},
            {"tool": "MARKER"},
            {"tool": "file", "op": "MARKER"},
        )
        session.send(
            claude("UserPromptSubmit", prompt="MARKER"),
            claude("PostToolUse", tool_name="Write", tool_input=write, tool_response=write),
            claude("PostToolUse", tool_name="mcp__MARKER__MARKER", tool_input={"q": "MARKER"}),
            claude("PostToolUseFailure", tool_name="Grep", tool_input={"pattern": "MARKER"}, error="MARKER"),
            claude("Stop", last_assistant_message="MARKER"),
            agent="claude",
        )
        session.send_bytes(b'{"broken": "MARKER')
        assert len(session.steps()) == 3 * len(COMMANDS) + 8
        assert leaks(sandbox) == []
    for command in (["suggestions"], ["replay", "--html"], ["handoff", "--print"]):
        assert "marker" not in sandbox.cully(*command).stdout.lower().replace(str(sandbox.folder).lower(), "")
    assert leaks(sandbox) == []


@pytest.mark.parametrize("off", ["0", "off", "False"])
def test_with_path_recording_off_there_are_no_names_and_loops_are_still_found(sandbox, off):
    sandbox.write("already_changed.py", "")
    sandbox.record(*[edit("secret_name.py"), failing()] * 3, env={"CULLY_JOURNAL_PATHS": off})
    (journal,) = sandbox.cully_home.glob("journals/*/*.jsonl")
    text = journal.read_text().replace(json.dumps(str(sandbox.project)), "")
    assert [name for name in ("secret_name", "already_changed", "pytest") if name in text] == []
    status = sandbox.json("status")
    assert status["loops"] == 1
    assert "CULLY_JOURNAL_PATHS=0" in status["partial"][0]


def test_a_busy_session_calls_no_model(sandbox):
    for agent in (program for adapter in registry.adapters() for program in adapter.EXECUTABLES):
        sandbox.write(f"bin/{agent}", f"#!/bin/sh\ntouch {sandbox.folder}/called\n").chmod(0o755)
    environment = {"PATH": f"{sandbox.project}/bin:{sandbox.env['PATH']}"}
    sandbox.record(*[edit(), failing()] * 500, {"tool": "turn"}, env=environment, flags=["--nudge"])
    for command in (["status"], ["suggestions"], ["timeline"], ["rescue", "--no-ai"], ["improve", "--run"]):
        sandbox.cully(*command, env=environment)
    assert sandbox.json("status")["checks"]["failed"] == 500
    assert not (sandbox.folder / "called").exists()
