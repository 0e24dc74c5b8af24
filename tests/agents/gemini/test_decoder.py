import json
from pathlib import Path

import pytest

from cully.agents.gemini.decoder import GeminiDecoder
from cully.install.wiring import prepare
from tests.support.payloads import decoded, load, survives_mangling

PAYLOADS = load(Path(__file__).with_name("payloads"))
EXPECTED = {
    "after_agent": ["waiting"],
    "after_model": [],
    "after_tool_edit": ["edit app.py"],
    "after_tool_edit_fail": ["edit app.py failed"],
    "after_tool_list_directory": ["search"],
    "after_tool_mcp_fail": ["save failed"],
    "after_tool_mcp_pass": ["recall"],
    "after_tool_read": ["read app.py"],
    "after_tool_read_missing": ["read missing.py failed"],
    "after_tool_search_glob": ["search"],
    "after_tool_search_grep": ["search"],
    "after_tool_shell_background": ["shell None"],
    "after_tool_shell_fail": ["shell 3"],
    "after_tool_shell_pass": ["shell 0"],
    "after_tool_shell_pass_prints_exit_code": ["shell 0"],
    "after_tool_shell_rm": ["shell 0"],
    "after_tool_write_create": ["create new.txt"],
    "after_tool_write_overwrite": ["write new.txt"],
    "before_agent": ["working"],
    "before_tool": [],
    "headless_stdout": ["gap"],
    "notification": ["permission"],
    "pre_compress": [],
    "session_end": [],
    "session_end_clear": [],
    "session_start": ["conversation"],
    "session_start_clear": ["conversation", "cleared", "context None"],
    "transcript_line_with_tokens": ["gap"],
    "tui_after_tool_shell_ambiguous_really_passed": ["shell 0"],
    "tui_after_tool_shell_fail": ["shell 3"],
    "tui_after_tool_shell_fail_no_output": ["shell 4"],
    "tui_after_tool_shell_pass": ["shell 0"],
}
PGID = "\nProcess Group PGID: 7"


@pytest.fixture
def decoder(tmp_path):
    return GeminiDecoder(prepare(tmp_path))


def turn_end(tmp_path, tokens, model="gemini-2.5-pro"):
    row = {**PAYLOADS["transcript_line_with_tokens"], "tokens": {"input": tokens}, "model": model}
    transcript = tmp_path / "chat.jsonl"
    with transcript.open("a") as file:
        file.write(json.dumps(row) + '\n{"$set": {"tokens": 1}}\n{"tokens": broken\n')
    return {**PAYLOADS["after_agent"], "transcript_path": str(transcript)}


@pytest.mark.parametrize("name", PAYLOADS)
def test_each_payload_alone(decoder, name):
    assert decoded(decoder, PAYLOADS[name]) == EXPECTED[name]


@pytest.mark.parametrize(
    ("content", "shown", "exit_code", "output"),
    [
        (f"Output: Exit Code: 2\nExit Code: 2{PGID}", "Exit Code: 2", 2, "Exit Code: 2"),
        (f"Output: Exit Code: 0\nExit Code: 1{PGID}", "Exit Code: 0", 1, "Exit Code: 0"),
        (f"Output: ok\nBackground PIDs: 8, 9{PGID}", "ok", 0, "ok"),
        (f"Output: (empty)\nSignal: 9{PGID}", "", None, ""),
        (f'<untrusted_context source="a">\nOutput: x\nExit Code: 1{PGID}\n</untrusted_context>', "x", 1, "x"),
        (
            "Command was cancelled by user before it could complete. Below is the output:\n1 failed",
            "",
            None,
            "",
        ),
        ("Output: a summary by a model, which may leave out the failure", "", None, ""),
    ],
)
def test_a_command_passes_only_on_a_whole_footer_without_an_exit_code(
    decoder, content, shown, exit_code, output
):
    response = {"llmContent": content, "returnDisplay": shown}
    call, *_ = decoder.decode({**PAYLOADS["after_tool_shell_pass"], "tool_response": response})
    assert (call.exit_code, call.output) == (exit_code, output)


def test_a_command_is_placed_in_the_folder_where_it_ran(decoder):
    payload = {**PAYLOADS["after_tool_shell_pass"], "tool_input": {"command": "ls", "dir_path": "pkg"}}
    assert decoder.decode(payload)[0].cwd == "/home/dev/project/pkg"


@pytest.mark.parametrize(
    ("tokens", "model", "percent"),
    [(524_288, "gemini-2.5-pro", 50), (2_000_000, "gemini-2.5-pro", None), (1000, "another", None)],
)
def test_context_is_given_only_against_a_known_window(decoder, tmp_path, tokens, model, percent):
    assert decoded(decoder, turn_end(tmp_path, tokens, model)) == ["waiting", f"context {percent}"]


def test_the_rules_are_given_once_and_again_after_a_clear_or_a_compression(decoder, tmp_path):
    def briefed(*payloads):
        decoded(decoder, *payloads)
        return "[recall]" in json.dumps(decoder.reply(PAYLOADS["before_agent"], None))

    assert briefed(PAYLOADS["session_start"])
    assert not briefed(turn_end(tmp_path, 600_000))
    assert briefed(turn_end(tmp_path, 90_000))
    assert briefed(PAYLOADS["session_start_clear"])


def test_a_cancelled_turn_ends_and_an_earlier_cancellation_ends_nothing(decoder, tmp_path):
    transcript = tmp_path / "chat.jsonl"
    cancelled = json.dumps({"type": "info", "content": "Request cancelled."}) + "\n"
    transcript.write_text(cancelled)
    assert decoded(decoder, {**PAYLOADS["before_agent"], "transcript_path": str(transcript)}) == ["working"]
    assert decoder.polling
    transcript.write_text(cancelled * 2)
    assert decoded(decoder) == ["waiting"]
    assert not decoder.polling


def test_no_nudge_is_spent_on_a_tool_error_which_would_drop_it(decoder):
    assert decoder.can_nudge(PAYLOADS["after_tool_shell_fail"])
    assert not decoder.can_nudge(PAYLOADS["after_tool_edit_fail"])


def test_what_a_newer_gemini_sends_is_other_or_nothing(decoder):
    unknown = {**PAYLOADS["after_tool_read"], "tool_name": "teleport"}
    assert decoded(decoder, unknown, {"hook_event_name": "New"}) == ["other"]
    assert survives_mangling(decoder, PAYLOADS.values())
