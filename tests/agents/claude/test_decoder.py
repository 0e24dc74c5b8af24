import json
from pathlib import Path

import pytest

from cully.agents import claude
from cully.agents.reports import Conversation, OtherCall
from cully.install.wiring import locate
from tests.support.story import Story

PAYLOADS = Path(__file__).with_name("payloads")

# For each captured payload: its events, as the kind and what else matters.
EXPECTED = {
    "failure-bash-exit-1-no-output": "other failed",
    "failure-bash-exit-127": "other failed",
    "failure-bash-grep-exit-2": "search failed",
    "failure-bash-in-subagent": "other failed",
    "failure-bash-pytest-exit-1": "check failed",
    "failure-bash-signal-134": "other failed",
    "failure-bash-timeout-background-disabled": "other unknown",
    "failure-mcp": "other failed",
    "failure-read-missing": "search failed read",
    "notification-idle": "state waiting",
    "notification-permission": "state permission",
    "permission-request": "state permission",
    "post-agent-background": "other passed",
    "post-agent-foreground": "other passed",
    "post-bash-cd": "other passed",
    "post-bash-changed-files-auto-mode": "other passed",
    "post-bash-diff-differs": "other passed",
    "post-bash-git-commit": "other passed",
    "post-bash-grep-no-match": "search passed",
    "post-bash-make-tail-masked": "check failed",
    "post-bash-pass": "other passed",
    "post-bash-pytest-and-grep-masked-unflagged": "check failed",
    "post-bash-pytest-grep-masked-unflagged": "check unknown",
    "post-bash-pytest-pass": "check passed",
    "post-bash-pytest-tail-masked": "check failed",
    "post-bash-rm": "other passed",
    "post-bash-run-in-background": "other unknown",
    "post-bash-timeout-backgrounded": "other unknown",
    "post-edit-creates-file": "edit passed create",
    "post-edit": "edit passed edit",
    "post-glob": "search passed",
    "post-grep": "search passed",
    "post-mcp-plugin": "memory passed save",
    "post-mcp": "memory passed save",
    "post-notebookedit": "edit passed edit",
    "post-read-in-subagent": "search passed read",
    "post-read": "search passed read",
    "post-skill": "other passed",
    "post-toolsearch": "other passed",
    "post-write-create": "edit passed create",
    "post-write-overwrite": "edit passed write",
    "session-start-clear": "note cleared, state waiting",
    "session-start-compact": "note compacted",
    "session-start-fork": "gap late, state waiting",
    "session-start-resume": "gap late, state waiting",
    "session-start-startup": "state waiting",
    "statusline-after-compact": "context 0",
    "statusline": "context 36",
    "stop-failure": "state waiting",
    "stop": "state waiting",
    "user-prompt-submit-background-completed": "state working",
    "user-prompt-submit-background-failed": "state working",
    "user-prompt-submit": "state working",
}


def payload(name, **changes):
    return {**json.loads((PAYLOADS / f"{name}.json").read_text()), **changes}


@pytest.fixture
def decoder(tmp_path):
    return claude.make_decoder(locate(tmp_path))


def brief(event):
    parts = (event.kind, event.result, event.op, event.state, event.note, event.reason, event.percent)
    return " ".join(str(part) for part in parts if part is not None)


@pytest.mark.parametrize("name", sorted(path.stem for path in PAYLOADS.iterdir()))
def test_each_captured_payload_gives_the_right_events_or_none(name, decoder):
    events = Story(payload(name), decoder=decoder).events[1:]
    assert ", ".join(brief(e) for e in events if e.kind != "conversation") == EXPECTED.get(name, "")


def test_three_failure_events_are_three_failed_checks_and_one_loop(decoder):
    story = Story(*(payload("failure-bash-pytest-exit-1", tool_use_id=n) for n in "abc"), decoder=decoder)
    assert (story.health().totals.failed, story.loops) == (3, (1, 1))


def test_a_refused_or_interrupted_call_is_no_failure(decoder):
    interrupted = payload("failure-bash-pytest-exit-1", is_interrupt=True)
    refused = payload(
        "failure-bash-pytest-exit-1", error="The user doesn't want to proceed.", tool_use_id="b"
    )
    totals = Story(interrupted, refused, decoder=decoder).health().totals
    assert (totals.steps, totals.failed, totals.unknown) == (1, 0, 1)


def test_a_check_covers_its_own_actors_last_edit_but_not_anothers_made_while_it_ran(decoder):
    check = payload("post-bash-pytest-pass", duration_ms=60_000)
    assert Story(payload("post-edit"), check, decoder=decoder).verification == "passed"
    edit = payload("post-edit", agent_id="helper")
    assert Story(edit, {**check, "agent_id": "other"}, decoder=decoder).verification == "unchecked"


def test_a_tool_from_a_newer_version_is_other(decoder):
    _, call = decoder.decode(payload("post-read", tool_name="Teleport", tool_input=[1], duration_ms="soon"))
    assert isinstance(call, OtherCall)


def test_cursors_copy_of_a_hook_is_dropped(decoder):
    assert list(decoder.decode(payload("post-edit", cursor_version="1"))) == []


def test_clearing_forgets_the_context_and_links_the_new_conversation(decoder):
    story = Story(payload("session-start-startup"), payload("statusline"), decoder=decoder)
    assert story.health().context_percent == 36
    assert story.play(payload("session-start-clear")).health().context_percent is None
    assert [event.kind for event in story.events].count("conversation") == 2


def test_a_command_is_placed_in_the_folder_where_it_started(decoder):
    moved = {"cwd": "/home/dev/project/src"}
    first = payload(
        "post-bash-pytest-tail-masked", tool_input={"command": "cd src && pytest | tail"}, **moved
    )
    second = payload("failure-bash-pytest-exit-1", tool_input={"command": "pytest"}, **moved)
    story = Story(payload("session-start-startup"), first, second, decoder=decoder)
    assert len({event.checks[0].hash for event in story.events if event.checks}) == 1


def test_a_background_check_is_settled_by_its_notification_and_its_output(decoder, tmp_path):
    (tmp_path / "output").write_text("1 failed, 2 passed in 0.1s\n")
    started = payload("post-bash-run-in-background", tool_input={"command": "pytest | tail"})
    prompt = (
        f"<task-notification><tool-use-id>{started['tool_use_id']}</tool-use-id><status>completed</status>"
        f"<output-file>{tmp_path}/output</output-file><summary>completed (exit code 0)</summary>"
    )
    story = Story(started, decoder=decoder)
    assert story.verification == "unknown"
    totals = story.play(payload("user-prompt-submit", prompt=prompt)).health().totals
    assert (totals.steps, totals.failed, totals.unknown) == (1, 1, 0)


def test_the_end_of_long_output_is_read_from_where_it_was_saved(decoder, tmp_path):
    (tmp_path / "saved").write_text("." * 2_000_000 + "\n4 failed, 1 passed in 9.0s\n")
    response = {"stdout": "." * 30_000, "persistedOutputPath": str(tmp_path / "saved")}
    story = Story(payload("post-bash-pytest-tail-masked", tool_response=response), decoder=decoder)
    assert story.events[-1].tests == (1, 4)


def test_a_model_reply_that_no_hook_announced_means_that_hooks_are_silenced(decoder):
    before = payload("statusline", cost={"total_api_duration_ms": 0})
    story = Story(payload("session-start-startup"), before, payload("statusline"), decoder=decoder)
    assert story.health().silenced
    assert not story.play(payload("post-read")).health().silenced


def test_an_interruption_in_the_transcript_ends_the_turn(decoder, tmp_path):
    transcript = tmp_path / "transcript.jsonl"
    row = {
        "type": "user",
        "message": {"content": [{"type": "text", "text": "[Request interrupted by user]"}]},
    }
    transcript.write_text(json.dumps(row) + "\n")
    conversation, _ = decoder.decode(payload("user-prompt-submit", transcript_path=str(transcript)))
    assert isinstance(conversation, Conversation)
    assert (decoder.polling, list(decoder.poll())) == (True, [])
    transcript.write_text((json.dumps(row) + "\n") * 2)
    assert ([report.state for report in decoder.poll()], decoder.polling) == (["waiting"], False)
