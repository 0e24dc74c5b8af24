"""What every decoder tells of why a turn ended, what it waits for, its usage limits and an edit's size."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from cully.agents import registry
from cully.agents.adapter import Transcript
from cully.agents.claude.history import ClaudeHistory
from cully.agents.codex.rollout import Rollout
from cully.agents.reports import StateChange
from cully.install.wiring import locate
from cully.journal.event import UsageLimit
from tests.support.story import ROOT, Story

HERE = Path(__file__).parent
FILE = str(ROOT / "app.py")
PATCH = "*** Begin Patch\n*** Update File: app.py\n@@\n-a = 1\n+a = 2\n+b = 3\n*** End Patch"


def captured(name, **more):
    return json.loads((HERE / f"{name}.json").read_text()) | more


def story(agent, tmp_path, *payloads):
    return Story(*payloads, decoder=registry.decoder(agent, locate(tmp_path)))


def claude(event, **more):
    return {"hook_event_name": event, **more}


def opencode1(event, **properties):
    return {"type": event, "properties": {"sessionID": "s", **properties}, "directory": str(ROOT)}


def opencode2(event, **data):
    return {
        "version": 2,
        "type": event,
        "sessionID": "s",
        "subagent": False,
        "directory": str(ROOT),
        "data": data,
    }


def opencode1_tool(tool, arguments, **state):
    part = {"type": "tool", "tool": tool, "state": {"status": "completed", "input": arguments, **state}}
    return opencode1("message.part.updated", part=part)


IDLE, BUSY = opencode1("session.idle", finished=False), opencode1("session.status", status={"type": "busy"})
REMINDER = captured("claude/payloads/notification-idle")
PHASES = [
    ("claude", [captured("claude/payloads/session-start-startup"), REMINDER], "unprompted"),
    ("claude", [claude("SessionStart"), claude("UserPromptSubmit"), claude("Stop")], "finished"),
    ("claude", [captured("claude/payloads/stop-failure"), REMINDER], "error"),
    ("claude", [claude("StopFailure", error="rate_limit")], "limit"),
    ("claude", [captured("claude/payloads/permission-request")], "permission"),
    (
        "claude",
        [
            claude("PermissionRequest", tool_name="AskUserQuestion"),
            captured("claude/payloads/notification-permission"),
        ],
        "question",
    ),
    ("codex", [captured("codex/captured/payloads/interrupt")], "interrupted"),
    ("codex", [claude("PreToolUse", tool_name="request_user_input")], "question"),
    ("gemini", [captured("gemini/payloads/notification")], "permission"),
    ("gemini", [captured("gemini/payloads/notification", details={"type": "ask_user"})], "question"),
    ("copilot", [{"notification_type": "elicitation_dialog"}], "question"),
    ("opencode", [opencode1("question.asked")], "question"),
    (
        "opencode",
        [opencode1("session.error", error={"name": "MessageAbortedError"}), IDLE, IDLE],
        "interrupted",
    ),
    ("opencode", [opencode1("session.error", error={"name": "APIError", "statusCode": 429}), IDLE], "limit"),
    (
        "opencode",
        [opencode1("session.error", error={"name": "ContextOverflowError"}), BUSY, IDLE],
        "finished",
    ),
    ("opencode", [opencode2("session.execution.interrupted"), opencode2("idle")], "interrupted"),
    ("opencode", [opencode2("session.execution.failed", error={"type": "provider.rate-limit"})], "limit"),
    ("opencode", [opencode2("session.execution.failed", error={"type": "provider.auth"})], "error"),
]


@pytest.mark.parametrize(("agent", "payloads", "phase"), PHASES)
def test_states_are_told_apart(tmp_path, agent, payloads, phase):
    assert story(agent, tmp_path, *payloads).health().phase == phase


EDIT = {"oldString": "a = 1", "newString": "a = 2\nb = 3"}
SHOWN = {"returnDisplay": {"originalContent": "z = 0\na = 1\n", "newContent": "z = 0\na = 2\nb = 3\n"}}
SIZES = [
    ("generic", {"tool": "file", "op": "edit", "path": FILE, "old": "a = 1", "new": "a = 2\nb = 3"}, 2),
    ("generic", {"tool": "file", "op": "edit", "path": FILE, "new": "a = 2"}, None),
    (
        "gemini",
        claude("AfterTool", tool_name="replace", tool_input={"file_path": FILE}, tool_response=SHOWN),
        2,
    ),
    (
        "copilot",
        {
            "toolName": "edit",
            "toolArgs": {"path": FILE, "old_str": "a = 1", "new_str": "a = 2\nb = 3"},
            "toolResult": {"resultType": "success"},
        },
        2,
    ),
    (
        "copilot",
        {
            "toolName": "create",
            "toolArgs": {"path": FILE, "file_text": "a = 1"},
            "toolResult": {"resultType": "success"},
        },
        1,
    ),
    ("opencode", opencode1_tool("edit", {"filePath": FILE, **EDIT}), 2),
    ("opencode", opencode1_tool("edit", {"filePath": FILE, "replaceAll": True, **EDIT}), None),
    (
        "opencode",
        opencode1_tool("write", {"filePath": FILE, "content": "a"}, metadata={"exists": True}),
        None,
    ),
    (
        "opencode",
        opencode1_tool("apply_patch", {"patchText": PATCH}, metadata={"files": [{"filePath": FILE}]}),
        2,
    ),
    ("opencode", opencode2("tool", tool="edit", status="completed", input={"path": FILE, **EDIT}), 2),
    (
        "opencode",
        opencode2("tool", tool="patch", status="completed", input={"patchText": "*** Update File: app.py"}),
        None,
    ),
]


@pytest.mark.parametrize(("agent", "payload", "lines"), SIZES)
def test_an_edits_size_is_counted_or_unknown(tmp_path, agent, payload, lines):
    assert [event.lines for event in story(agent, tmp_path, payload).events if event.kind == "edit"] == [
        lines
    ]


def test_claude_codes_status_line_gives_its_limits(tmp_path):
    windows = {
        "five_hour": {"used_percentage": 23.5, "resets_at": 1_900_000_000},
        "seven_day": {"used_percentage": "?"},
    }
    played = story("claude", tmp_path, captured("claude/payloads/statusline", rate_limits=windows))
    assert played.health().limits == (UsageLimit(23, 300, 1_900_000_000),)
    assert story("claude", tmp_path, captured("claude/payloads/statusline")).health().limits == ()


def test_codexs_rollout_gives_its_limits_and_why_a_turn_failed():
    def read(**event):
        return rollout.read({"timestamp": "2027-01-15T08:00:00Z", "type": "event_msg", "payload": event})

    rollout = Rollout()
    windows = {
        "primary": {"used_percent": 4.0, "window_minutes": 300, "resets_at": 1_900_000_000},
        "secondary": {"used_percent": 81.0, "window_minutes": 10080, "resets_in_seconds": 60},
    }
    (use,) = read(type="token_count", info=None, rate_limits=windows)
    assert use.limits == (UsageLimit(4, 300, 1_900_000_000), UsageLimit(81, 10080, 1_800_000_060))
    assert read(type="token_count", info=None, rate_limits={"primary": None}) == []
    assert read(type="task_complete", error={"codex_error_info": "other"})[0].stop == "error"
    read(type="error", codex_error_info="usage_limit_exceeded")
    assert [read(type="task_complete")[0].stop for _ in range(2)] == ["limit", None]


@pytest.mark.parametrize(("age", "states"), [(-1, ["working"]), (5, [])])
def test_a_stop_hooks_refusal_counts_only_for_the_latest_stop(tmp_path, age, states):
    def row(ago, **fields):
        return (
            json.dumps({"timestamp": (datetime.now(UTC) - timedelta(seconds=ago)).isoformat(), **fields})
            + "\n"
        )

    decoder, transcript = registry.decoder("claude", locate(tmp_path)), tmp_path / "transcript"
    list(decoder.decode(claude("Stop", transcript_path=str(transcript))))
    refusal = row(6, type="user", message={"content": "Stop hook feedback:\nGo on"})
    transcript.write_text(refusal + row(age, type="system", subtype="stop_hook_summary"))
    assert [report.state for report in decoder.poll()] == states
    transcript.write_text(transcript.read_text() + row(-1, type="system", subtype="stop_hook_summary"))
    assert (list(decoder.poll()), decoder.polling) == ([], bool(states))


def test_a_past_conversation_tells_of_a_question_a_refused_stop_and_a_rate_limit():
    question = {"type": "tool_use", "id": "1", "name": "AskUserQuestion", "input": {}}
    rows = [
        {"type": "assistant", "message": {"content": [question]}},
        {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "1"}]}},
        {"type": "assistant", "message": {"content": "Done", "stop_reason": "end_turn"}},
        {"type": "user", "isMeta": True, "message": {"content": "Stop hook feedback:\nGo on"}},
        {"type": "assistant", "isApiErrorMessage": True, "error": "rate_limit", "message": {"content": ""}},
    ]
    reports = ClaudeHistory().reports(Transcript(Path("past"), "id", 1, str(ROOT)), rows)
    states = [each.stop or each.awaits or each.state for each in reports if isinstance(each, StateChange)]
    assert states == ["answer", "working", "waiting", "working", "limit"]
