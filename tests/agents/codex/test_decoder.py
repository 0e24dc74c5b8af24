import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cully.agents import codex
from cully.agents.codex import approval, following
from cully.agents.reports import (
    ContextUse,
    Conversation,
    FileCall,
    Gap,
    MemoryCall,
    Milestone,
    OtherCall,
    ShellCall,
    StateChange,
    ToolCall,
)

CAPTURED = Path(__file__).with_name("captured")
ROLLOUT = (CAPTURED / "rollout.jsonl").read_text().splitlines(keepends=True)
WORKING = [("state", "working")]

# What each payload means by itself, with no rollout to read.
ALONE = {
    "direct_patch_add.post": [("create", "src/a.py", True)],
    "direct_shell_fail.post": [("shell", None)],
    "interrupt": [("state", "waiting")],
    "mcp_ok.post": [("recall", True)],
    "notify": [],
    "patch_add.post": [("create", "src/a.py", True)],
    "patch_delete.post": [("delete", "c.txt", True)],
    "patch_heredoc_compound.post": [("shell", None)],
    "patch_heredoc_inner.post": [("create", "e.txt", True)],
    "patch_move.post": [("move", "src/a.py", "src/b.py", True)],
    "patch_multi.post": [("create", "c.txt", True), ("create", "d.txt", True), ("edit", "src/b.py", True)],
    "patch_update.post": [("edit", "src/a.py", True)],
    "permission_request_patch": [("state", "permission")],
    "permission_request_shell": [("state", "permission")],
    "post_compact_auto": [("note", "compacted")],
    "post_model_request": [],
    "pre_compact_auto": [],
    "pre_compact_manual": [],
    "pre_model_request": [],
    "session_end": [],
    "session_start": [],
    "session_start_compact": [],
    "session_start_fork": [],
    "session_start_resume": [],
    "spawn_agent.post": [("other", True)],
    "stop": [("state", "waiting")],
    "subagent_shell.post": [("shell", None)],
    "subagent_shell.pre": [],
    "subagent_start": [],
    "subagent_stop": [],
    "user_prompt_submit": WORKING,
}


def brief(reports):
    return [line for report in reports if (line := describe(report))]


def describe(report):
    match report:
        case ShellCall():
            return "shell", "pending" if report.pending else report.exit_code
        case FileCall():
            paths = [path.removeprefix("/home/dev/project/") for path in (report.path, report.to) if path]
            return report.op, *paths, report.ok
        case MemoryCall():
            return report.op, report.ok
        case OtherCall():
            return report.kind, report.ok
        case StateChange():
            return "state", report.state
        case Milestone():
            return "note", report.note


def calls(reports):
    return brief(report for report in reports if isinstance(report, ToolCall))


class Session:
    """A decoder, and a rollout that grows as the captured one did."""

    def __init__(self, wiring):
        self.wiring = wiring
        self.decoder = codex.make_decoder(wiring)
        self.rollout = wiring.home / "rollout.jsonl"
        self.rollout.touch()
        self._rows = iter(ROLLOUT)

    def hook(self, name, **changes):
        payload = json.loads((CAPTURED / f"payloads/{name}.json").read_text())
        session = {"session_id": "thread", "transcript_path": str(self.rollout)}
        return self.decoder.decode({**payload, **session, **changes})

    def write(self, text):
        with self.rollout.open("a") as file:
            file.write(text if isinstance(text, str) else json.dumps(text) + "\n")

    def write_until(self, *marks):
        for row in self._rows:
            self.write(row)
            if all(mark in row for mark in marks):
                return
        raise LookupError(marks)

    def begin(self, case):
        """Join the captured run at the start of a case."""
        self.write_until('"custom_tool_call"', f'"{case}"')
        self.hook("user_prompt_submit")
        self.hook(f"{case}.pre")


@pytest.fixture
def session(wiring):
    return Session(wiring)


@pytest.mark.parametrize("name", sorted(path.stem for path in CAPTURED.glob("payloads/*.json")))
def test_each_captured_payload_decodes_to_its_report_or_to_none(session, name):
    usual = WORKING if name.endswith(".pre") else [("shell", None)] if name.startswith("shell_") else None
    assert brief(session.hook(name, transcript_path=None)) == ALONE.get(name, usual)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("shell_pass", [("shell", 0)]),
        ("shell_fail", [("shell", 1)]),
        ("shell_pytest_fail", [("shell", 1)]),
        ("shell_pipe_tail", [("shell", 0)]),
        ("shell_not_found", [("shell", 127)]),
        ("shell_search_nomatch", [("shell", 1)]),
        ("patch_heredoc_compound", [("shell", 127)]),
        ("patch_move", [("move", "src/a.py", "src/b.py", True)]),
        ("patch_multi", ALONE["patch_multi.post"]),
        ("mcp_ok", [("recall", True)]),
    ],
)
def test_the_result_comes_from_the_rollout_and_only_once(session, case, expected):
    session.begin(case)
    session.write_until("item_completed")
    assert calls(session.hook(f"{case}.post")) == expected
    session.write_until("custom_tool_call_output")
    assert calls(session.decoder.flush()) == []


@pytest.mark.parametrize(
    ("case", "expected"), [("patch_failed", ("edit", "src/b.py", False)), ("mcp_error", ("other", False))]
)
def test_a_failure_that_fires_no_hook_is_found_by_polling(session, case, expected):
    session.begin(case)
    session.write_until("custom_tool_call_output")
    assert session.decoder.polling
    assert calls(session.decoder.poll()) == [expected]


def test_a_declined_patch_is_no_step(session):
    session.write_until('"patch_write_error"')
    session.hook("patch_declined.pre")
    session.write_until("custom_tool_call_output")
    assert calls(session.decoder.flush()) == []


def test_a_patch_sent_through_the_shell_is_an_edit_and_no_command(session):
    session.write_until('"patch_heredoc"')
    session.hook("patch_heredoc_outer.pre")
    session.hook("patch_heredoc_inner.pre")
    session.write_until("item_completed")
    reports = session.hook("patch_heredoc_inner.post")
    session.write_until("custom_tool_call_output")
    assert calls(reports + session.decoder.flush()) == [("create", "e.txt", True)]


def test_a_command_runs_in_its_own_folder(session):
    session.begin("shell_read_workdir")
    session.write_until("item_completed")
    assert session.hook("shell_read_workdir.post")[-1].cwd == "/home/dev/project/src"


def test_a_long_command_is_pending_and_then_settled_with_its_whole_output(session):
    session.begin("shell_long")
    session.write_until("custom_tool_call_output")
    [pending] = session.decoder.poll()
    session.write_until("item_completed")
    settled = session.hook("shell_long.post")[-1]

    assert (pending.pending, pending.id, pending.command) == (True, settled.id, settled.command)
    assert (settled.pending, settled.exit_code, settled.output) == (False, 3, "start\nend\n")


def test_a_result_after_the_turn_is_awaited_and_does_not_reopen_the_turn(session, monkeypatch):
    monkeypatch.setattr("cully.agents.codex.decoder._LINGER_SECONDS", 0)
    session.begin("shell_never_polled")
    session.write_until("custom_tool_call_output")
    session.hook("stop")
    assert session.decoder.polling

    session.write_until("item_completed")

    assert brief(session.decoder.poll()) == [("shell", 4), ("state", "waiting")]
    assert session.decoder.polling  # another Stop hook may yet send it back
    session.write_until("task_complete")
    session.decoder.poll()
    assert not session.decoder.polling


def test_a_command_without_a_record_is_never_passed(session, monkeypatch):
    session.hook("shell_sandbox_denied.pre")
    assert calls(session.hook("shell_sandbox_denied.post")) == [("shell", "pending")]
    monkeypatch.setattr(following, "_PATIENCE_SECONDS", 0)
    assert calls(session.decoder.poll()) == [("shell", None)]


def test_a_record_that_comes_after_its_hook_settles_the_call(session):
    session.begin("shell_fail")
    assert calls(session.hook("shell_fail.post")) == [("shell", "pending")]
    session.write_until("item_completed")
    assert calls(session.decoder.poll()) == [("shell", 1)]


def test_half_a_row_waits_for_its_other_half(session):
    session.begin("shell_fail")
    row = next(row for row in ROLLOUT if "item_completed" in row and "boom" in row)
    session.write(row[:200])
    assert session.decoder.poll() == []
    session.write(row[200:])
    assert calls(session.decoder.poll()) == [("shell", 1)]


def test_a_resumed_thread_gives_its_context_but_not_its_past(session):
    session.write_until("task_complete")
    reports = session.hook("session_start_resume")
    assert [type(report) for report in reports] == [Conversation, ContextUse]
    assert round(reports[1].percent) == 56  # as Codex showed it


def test_a_fresh_decoder_finds_the_result_of_a_call_that_was_under_way(session):
    session.begin("shell_pytest_fail")
    session.write_until("item_completed")
    session.decoder = codex.make_decoder(session.wiring)
    assert calls(session.hook("shell_pytest_fail.post")) == [("shell", 1)]


@pytest.mark.parametrize(("used", "window"), [(50_000, None), (300_000, 258_400), (5, 0)])
def test_context_is_unknown_without_a_believable_window(session, used, window):
    session.hook("session_start")
    info = {"last_token_usage": {"total_tokens": used}, "model_context_window": window}
    session.write({"type": "event_msg", "payload": {"type": "token_count", "info": info}})
    assert session.decoder.poll() == [ContextUse(percent=None)]


def test_a_new_thread_clears_the_context(session):
    session.hook("session_start")
    assert session.hook("session_start", session_id="next") == [
        Conversation(id="next"),
        Milestone(note="cleared"),
        ContextUse(percent=None),
    ]


def test_a_subagent_is_an_actor_and_its_turns_are_not_the_sessions(session):
    session.hook("subagent_shell.pre")
    session.write_until("task_complete")
    reports = session.decoder.poll()
    assert {report.actor for report in reports} == {"01a2ac62-04e5-7970-9aa9-92c982b0ebc6"}


def test_a_tool_from_a_newer_codex_is_other(session):
    reports = session.hook("shell_pass.post", tool_name="teleport", tool_input=[1], novelty={})
    assert calls(reports) == [("other", True)]


def test_rules_are_given_at_session_start_and_nudges_after_a_call(session):
    session.wiring.rules.write_text("- [recall] Look first.\n")

    def said(event, nudge=None):
        reply = session.decoder.reply({"hook_event_name": event}, nudge)
        return reply and reply["hookSpecificOutput"]

    assert said("SessionStart") == {
        "hookEventName": "SessionStart",
        "additionalContext": "- [recall] Look first.",
    }
    assert said("PostToolUse", "Stop.") == {"hookEventName": "PostToolUse", "additionalContext": "Stop."}
    assert said("PostToolUse") is said("UserPromptSubmit") is said("Stop", "Stop.") is None
    assert not session.decoder.can_nudge({"hook_event_name": "PermissionRequest"})


def test_hooks_that_stay_unapproved_are_reported_until_they_are_approved(wiring, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(wiring.home))
    assert codex.make_decoder(wiring).poll() == []  # the user is still reading the dialog

    monkeypatch.setattr(approval, "DIALOG_SECONDS", 0)
    decoder = codex.make_decoder(wiring)
    assert decoder.poll() + decoder.poll() == [Gap(reason="silenced")]

    (wiring.home / "config.toml").write_text('[hooks.state."/<session-flags>/config.toml:post_tool_use:0:0"]')
    assert decoder.poll() == [StateChange(state="waiting")]
    assert not decoder.polling


JUNK = st.sampled_from([None, 7, -1.5, True, "", "x\0", [], [{}], {}, {"command": 3}, {"type": []}])


@given(st.sampled_from(sorted(CAPTURED.glob("payloads/*.json"))), st.data())
def test_a_field_of_the_wrong_type_never_crashes_or_passes_a_command(path, data):
    payload = json.loads(path.read_text())
    payload[data.draw(st.sampled_from(sorted(payload)))] = data.draw(JUNK)
    decoder = codex.make_decoder(type("Wiring", (), {"rules": CAPTURED / "absent"}))

    reports = decoder.decode(payload) + decoder.flush()
    decoder.reply(payload, "nudge")

    assert all(report.exit_code is None for report in reports if isinstance(report, ShellCall))
