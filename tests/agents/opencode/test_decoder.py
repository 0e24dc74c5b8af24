import copy
from pathlib import Path

import pytest

from cully.agents.opencode.decoder import OpenCodeDecoder
from tests.support.payloads import decoded, load, survives_mangling

PAYLOADS = load(Path(__file__).with_name("payloads"))
EXPECTED = {
    # `tool.execute.after` repeats the bus events and misses failures, so it is not used.
    **{name: [] for name in PAYLOADS if name.startswith("after_")},
    "chat_params": [],
    "event_message_tokens": ["context None"],
    "event_session_created": ["conversation"],
    "event_session_created_subagent": [],
    "event_session_idle": ["waiting"],
    "event_tool_edit": ["edit app.py"],
    "event_tool_edit_fail": ["edit app.py failed"],
    "event_tool_mcp_fail": ["save failed"],
    "event_tool_mcp_pass": ["recall"],
    "event_tool_patch_add_update": ["create a.txt", "create b.txt", "edit app.py"],
    "event_tool_patch_delete_move": ["delete a.txt", "move b.txt c.txt"],
    "event_tool_read": ["read app.py"],
    "event_tool_read_in_subagent": ["read app.py"],
    "event_tool_read_missing": ["read missing.py failed"],
    "event_tool_search_glob": ["search"],
    "event_tool_search_grep": ["search"],
    "event_tool_shell_fail": ["shell 3"],
    "event_tool_shell_pass": ["shell 0"],
    "event_tool_shell_timeout": ["shell None"],
    "event_tool_task": ["other"],
    "event_tool_write_create": ["create new.txt"],
    "event_tool_write_overwrite": ["write new.txt"],
}
SUBAGENT = PAYLOADS["event_session_created_subagent"]["properties"]["sessionID"]


@pytest.fixture
def decoder():
    return OpenCodeDecoder()


def with_state(name, **changes):
    payload = copy.deepcopy(PAYLOADS[name])
    payload["properties"]["part"]["state"].update(changes)
    return payload


@pytest.mark.parametrize("name", PAYLOADS)
def test_each_payload_alone(decoder, name):
    assert decoded(decoder, PAYLOADS[name]) == EXPECTED[name]


def test_context_is_measured_against_the_models_window(decoder):
    assert decoded(decoder, PAYLOADS["chat_params"], PAYLOADS["event_message_tokens"]) == ["context 34"]


def test_a_subagent_is_an_actor_whose_turns_and_context_are_not_the_users(decoder):
    tokens = copy.deepcopy(PAYLOADS["event_message_tokens"])
    tokens["properties"]["info"]["sessionID"] = SUBAGENT
    idle = {"type": "session.idle", "properties": {"sessionID": SUBAGENT}}
    assert decoded(decoder, PAYLOADS["event_session_created_subagent"], tokens, idle) == []
    assert decoder.decode(PAYLOADS["event_tool_read_in_subagent"])[0].actor == SUBAGENT
    assert decoder.decode(PAYLOADS["event_tool_read"])[0].actor is None


def test_a_new_conversation_forgets_the_old_context(decoder):
    created = PAYLOADS["event_session_created"]
    assert decoded(decoder, created, created) == ["conversation", "conversation", "cleared", "context None"]


def test_a_call_that_is_running_or_was_refused_is_no_step(decoder):
    refused = "The user rejected permission to use this specific tool call."
    calls = [
        with_state("event_tool_shell_pass", status="running"),
        with_state("event_tool_edit_fail", error=refused),
    ]
    assert decoded(decoder, *calls) == []


def test_a_failed_patch_names_its_files(decoder):
    failed = with_state("event_tool_patch_delete_move", status="error", error="No match", metadata=None)
    assert decoded(decoder, failed) == ["delete a.txt failed", "move b.txt c.txt failed"]


def test_each_file_of_a_patch_and_each_reuse_of_a_call_id_has_an_id_of_its_own(decoder):
    later = with_state("event_tool_patch_add_update", time={"start": 1798188119000, "end": 1798188119001})
    calls = [*decoder.decode(PAYLOADS["event_tool_patch_add_update"]), *decoder.decode(later)]
    assert len({call.id for call in calls}) == 6


def test_what_a_newer_opencode_sends_is_other_or_nothing(decoder):
    unknown = copy.deepcopy(PAYLOADS["event_tool_read"])
    unknown["properties"]["part"]["tool"] = "teleport"
    assert decoded(decoder, unknown, {"type": "new.event"}) == ["other"]
    assert survives_mangling(decoder, [PAYLOADS[name] for name in PAYLOADS if not name.startswith("after_")])


@pytest.mark.parametrize(("output", "missing"), [("(no output)", False), (None, True)])
def test_output_that_was_not_reported_is_not_taken_for_silence(decoder, output, missing):
    [call] = decoder.decode(with_state("event_tool_shell_pass", output=output))
    assert (call.output, call.truncated) == ("", missing)
