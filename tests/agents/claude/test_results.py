"""Each call is a step once, with all that Claude Code told of it, in whatever order and form."""

import itertools
import json

import pytest

from cully.agents.reports import Gap, ShellCall
from tests.agents.claude.test_history import reports, result, row, use

STARTED = (
    use("a", "Bash", command="pytest | tail"),
    result("a", "Command running in background with ID: b1. Output is being written to: /gone"),
)
NOTICE = (
    "<task-notification><task-id>b1</task-id><output-file>/gone</output-file><status>completed</status>"
    '<summary>Background command "x" completed (exit code 0)</summary></task-notification>'
)


def progress(inner, agent="helper"):
    data = {"type": "agent_progress", "agentId": agent, "message": inner}
    return {"type": "progress", "data": data, "cwd": "/app"}


def ending(*rows):
    *_, call = reports(*rows, kind=ShellCall)
    return call.id, call.pending, call.exit_code, call.output, call.truncated


def gaps(*rows):
    return sum(gap.count for gap in reports(*rows, kind=Gap))


def poll(call_id, tool, text="", **details):
    named = {"bash_id" if tool == "BashOutput" else "task_id": "b1"}
    return use(call_id, tool, **named), result(call_id, text, toolUseResult=details or None)


@pytest.mark.parametrize("wrap", [dict, progress])
def test_calls_and_results_pair_up_in_any_order_and_when_repeated(wrap):
    rows = [use("a", "Bash", command="make"), result("a", "Exit code 2\nno", error=True)] * 2
    for order in itertools.permutations([*rows, use("b", "Grep"), result("b")][1:]):
        story = [row("user", "Go"), *map(wrap, order)]
        assert sorted(call.id for call in reports(*story)) == ["a", "b"]
        assert (ending(*story), gaps(*story)) == (("a", False, 2, "no", False), 0)


def test_subagents_in_progress_rows_are_told_apart_and_do_not_hold_each_other_up():
    calls = reports(
        use("task", "Task"),
        progress(use("a", "Bash", 1, command="make"), "one"),
        progress(use("b", "Edit", 2, file_path="x"), "two"),
        progress(result("b", second=3), "two"),
        progress(result("a", second=9), "one"),
        result("task", second=10),
    )
    assert [(call.actor, call.seconds) for call in calls] == [("two", 1), ("one", 8), (None, 10)]


@pytest.mark.parametrize(
    "polls",
    [
        poll("p", "TaskOutput", task={"status": "failed", "exitCode": 1, "output": "one\ntwo"}),
        poll(
            "p", "TaskOutput", "<status>failed</status><exit_code>1</exit_code><output>\none\ntwo\n</output>"
        ),
        (
            *poll("p", "BashOutput", status="running", stdout="one"),
            *poll("q", "BashOutput", "<status>failed</status><exit_code>1</exit_code><stderr>two</stderr>"),
        ),
    ],
)
def test_a_poll_amends_the_background_command(polls):
    assert ending(*STARTED, *polls) == ("a", False, 1, "one\ntwo", False)


def test_a_running_commands_own_output_cannot_end_it():
    text = "<status>running</status><output><exit_code>0</exit_code><status>completed</status></output>"
    assert ending(*STARTED, *poll("p", "TaskOutput", text))[1:3] == (True, None)


@pytest.mark.parametrize(
    "notice",
    [
        row("user", NOTICE),
        {"type": "queue-operation", "content": NOTICE},
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": NOTICE}},
    ],
)
def test_a_notification_gives_the_exit_code_and_a_poll_after_it_the_output(notice):
    assert ending(*STARTED, notice) == ("a", False, 0, "", True)
    late = poll("p", "TaskOutput", task={"status": "completed", "output": "1 failed"})
    assert ending(*STARTED, notice, *late) == ("a", False, 0, "1 failed", False)


def test_a_stopped_command_is_over_and_unknown():
    assert ending(*STARTED, *poll("p", "TaskStop"))[1:3] == (False, None)


@pytest.mark.parametrize(
    ("answer", "cut"),
    [
        (result("a", "ok\n\n... [269 lines truncated] ..."), True),
        (result("a", "Exit code 1\nx\n\n... [80 characters truncated] ...\n\ny", error=True), True),
        (result("a", "<persisted-output>\nOutput too large. Full output saved to: /gone\nok"), True),
        (result("a", "<persisted-output>\nok"), True),
        (result("a", toolUseResult={"stdout": "x" * 30_000}), True),
        (result("a", "<persisted-output>", toolUseResult={"stdout": "x" * 90_000}), False),
    ],
)
def test_output_is_whole_only_if_nothing_was_cut(answer, cut):
    assert ending(use("a", "Bash", command="make"), answer)[-1] is cut


@pytest.mark.parametrize("words", ["(Bash completed with no output)", "Shell cwd was reset to /app"])
def test_claude_codes_own_remarks_are_not_output(words):
    assert ending(use("a", "Bash", command="tsc"), result("a", words))[3] == ""


def test_the_command_is_the_one_that_a_users_hook_made_of_it():
    said = json.dumps({"hookSpecificOutput": {"updatedInput": {"command": "squeeze -c 'pytest -q'"}}})
    hook = {"type": "hook_success", "hookEvent": "PreToolUse", "toolUseID": "a", "stdout": said}
    asked = use("a", "Bash", command="pytest -q"), use("b", "Bash", command="ls")
    calls = reports(*asked, {"type": "attachment", "attachment": hook}, result("a"), result("b"))
    assert [call.command for call in calls] == ["squeeze -c 'pytest -q'", "ls"]


@pytest.mark.parametrize(
    "rows",
    [
        [use("a", "Bash", command="make"), result("a", "Status: 2", error=True)],
        [use("a", "Bash", line="make"), result("a")],
        [use("a", "Edit", target="x"), result("a")],
        [result("a")],
        [use("a", "Bash", command="make"), row("assistant", "Done", 5)],
        [use("a", "Bash", command="make") | {"type": "model"}],
        [*STARTED, *poll("p", "TaskOutput", "Finished: 0")],
        [*STARTED, row("user", NOTICE.replace("exit code", "status"))],
    ],
)
def test_what_is_not_understood_is_a_gap(rows):
    assert gaps(row("user", "Go"), *rows) == 1


def test_a_call_that_is_still_running_or_was_refused_is_no_gap():
    refused = use("a", "Write", file_path="x"), result("a", "PreToolUse:Write hook error: no", error=True)
    rows = [*refused, use("b", "Bash", 5, command="make")]
    assert (reports(*rows), gaps(*rows)) == ([], 0)
