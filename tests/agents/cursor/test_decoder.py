"""The payloads are composed from Cursor's documentation and public recordings. None is a capture."""

import json
from pathlib import Path

import pytest

from cully.agents.cursor.decoder import READ_HOLD_SECONDS, CursorDecoder
from cully.install.wiring import prepare
from tests.support.payloads import brief, decoded, load, survives_mangling

PAYLOADS = load(Path(__file__).with_name("payloads"))
EXPECTED = {
    "after_file_edit": [],
    "after_shell_execution": [],
    "create_step1_read_missing": ["read new.txt failed"],
    "create_step2_write": ["edit new.txt"],
    "delete": ["delete new.txt"],
    "edit_step1_read": ["read app.py"],
    "edit_step2_write": ["edit app.py"],
    "mcp_fail": ["save failed"],
    "mcp_pass": ["recall"],
    "pre_compact": ["compacted", "context None"],
    "read": ["read app.py"],
    "search_grep": ["search"],
    "session_end": [],
    "session_start": ["conversation"],
    "shell_background": ["shell None"],
    "shell_denied": [],
    "shell_fail": ["shell 1"],
    "shell_fail_no_output": ["shell 1"],
    "shell_interrupted": ["shell None"],
    "shell_pass": ["shell 0"],
    "status_line": ["context 25"],
    "stop": ["waiting"],
}


@pytest.fixture
def decoder(tmp_path):
    return CursorDecoder(prepare(tmp_path))


def named(*names):
    return [PAYLOADS[name] for name in names]


@pytest.mark.parametrize("name", PAYLOADS)
def test_each_payload_alone(decoder, name):
    assert decoded(decoder, PAYLOADS[name]) == EXPECTED[name]


def test_the_hidden_read_is_no_step_and_tells_a_new_file_from_an_old_one(decoder):
    calls = named(
        "read", "create_step1_read_missing", "create_step2_write", "edit_step1_read", "edit_step2_write"
    )
    assert decoded(decoder, *calls) == ["read app.py", "create new.txt", "edit app.py"]


def test_parallel_writes_hide_both_reads(decoder):
    calls = named("create_step1_read_missing", "edit_step1_read", "create_step2_write", "edit_step2_write")
    assert decoded(decoder, *calls) == ["create new.txt", "edit app.py"]


def test_a_refused_write_leaves_no_step(decoder):
    refusal = {"hook_event_name": "postToolUseFailure", "failure_type": "permission_denied"}
    assert decoded(decoder, PAYLOADS["edit_step1_read"], {**PAYLOADS["edit_step2_write"], **refusal}) == []


def test_a_real_read_comes_out_after_a_while_with_its_own_time(tmp_path):
    now = [100.0]
    decoder = CursorDecoder(prepare(tmp_path), clock=lambda: now[0])
    assert not decoder.decode(PAYLOADS["read"])
    assert decoder.polling
    assert not decoder.poll()
    now[0] += READ_HOLD_SECONDS
    assert [(brief(report), report.time) for report in decoder.poll()] == [("read app.py", 100.0)]
    assert not decoder.polling


def test_a_failures_output_and_stated_exit_code_are_passed_on(decoder):
    assert decoder.decode(PAYLOADS["shell_fail"])[0].output == "1 failed, 2 passed"
    stated = {**PAYLOADS["shell_fail"], "error_message": "Command failed with exit code 127"}
    assert decoded(decoder, stated) == ["shell 127"]


def test_silent_success_may_be_a_rejection_even_of_a_command_that_ran_before(decoder):
    silent = {**PAYLOADS["shell_pass"], "tool_output": json.dumps({"output": "", "exitCode": 0})}
    calls = [silent, PAYLOADS["shell_fail"], silent, PAYLOADS["shell_pass"], silent]
    assert decoded(decoder, *calls) == ["shell None", "shell 1", "shell None", "shell 0", "shell None"]


@pytest.mark.parametrize("first", ["session_start", "shell_pass"], ids=["new chat", "resumed chat"])
def test_the_rules_are_given_once_and_again_after_compaction(decoder, first):
    assert "[check-after-edits]" in decoder.reply(PAYLOADS[first], None)["additional_context"]
    assert decoder.reply(PAYLOADS["shell_fail"], None) is None
    assert decoder.reply(PAYLOADS["shell_fail"], "Look again.") == {"additional_context": "Look again."}
    decoder.decode(PAYLOADS["pre_compact"])
    assert decoder.reply(PAYLOADS["stop"], None) is None
    assert "[recall]" in decoder.reply(PAYLOADS["shell_fail"], None)["additional_context"]


def test_what_a_newer_cursor_sends_is_other_or_nothing(decoder):
    assert decoded(decoder, {**PAYLOADS["read"], "tool_name": "Teleport"}, {"hook_event_name": "new"}) == [
        "other"
    ]
    assert survives_mangling(decoder, PAYLOADS.values())


def test_output_that_was_not_reported_is_not_taken_for_silence(decoder):
    [seen] = decoder.decode(PAYLOADS["shell_pass"])
    [unseen] = decoder.decode({**PAYLOADS["shell_pass"], "tool_output": '{"exitCode": 0}'})
    assert (seen.truncated, unseen.truncated) == (False, True)


def test_a_call_from_another_conversation_is_a_subagents_until_that_one_ends_a_turn(decoder):
    def actor(conversation):
        [call] = decoder.decode({**PAYLOADS["shell_pass"], "conversation_id": conversation})
        return call.actor

    assert [actor("resumed"), actor("helper"), actor("resumed")] == [None, "helper", None]
    decoder.decode({**PAYLOADS["stop"], "conversation_id": "helper"})
    assert actor("helper") is None


def test_the_documented_field_names_read_like_the_recorded_ones(decoder):
    documented = {
        "tool_input": {"command": "pytest", "working_directory": "/work/api"},
        "tool_output": json.dumps({"exitCode": 0, "stdout": "3 passed"}),
    }
    [call] = decoder.decode(PAYLOADS["shell_pass"] | documented)
    assert (call.exit_code, call.output, call.truncated, call.cwd) == (0, "3 passed", False, "/work/api")


def test_a_prompt_begins_a_turn_also_in_an_older_chat(decoder):
    older = {"conversation_id": "older"}
    decoder.decode(PAYLOADS["session_start"])
    (change,) = decoder.decode({**older, "hook_event_name": "beforeSubmitPrompt"})
    (call,) = decoder.decode(PAYLOADS["shell_pass"] | older)
    assert (change.state, call.actor) == ("working", None)
