from pathlib import Path

import pytest

from cully.agents.claude.history import ClaudeHistory
from cully.agents.reports import Milestone, StateChange, ToolCall

ORIGINAL = "11111111-2222-4333-8444-555555555555"


def row(kind, content, second=0, **more):
    common = {"sessionId": "one", "cwd": "/app", "timestamp": f"2026-03-01T10:00:{second:02}Z"}
    return {"type": kind, "message": {"content": content}, **common, **more}


def use(call_id, tool, second=0, **arguments):
    return row("assistant", [{"type": "tool_use", "id": call_id, "name": tool, "input": arguments}], second)


def result(call_id, content="", second=0, *, error=False, **more):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": error}
    return row("user", [block], second, **more)


def reports(*rows, kind=ToolCall):
    history = ClaudeHistory()
    found = history.reports(history.identify(Path("one.jsonl"), rows), rows)
    return [report for report in found if isinstance(report, kind)]


@pytest.mark.parametrize("tool", ["Bash", "Write"])
@pytest.mark.parametrize(
    ("words", "more"),
    [
        ("No.", {"toolDenialKind": "permission-rule"}),
        ("The user doesn't want to proceed with this tool use.", {}),
        ("[Request interrupted by user for tool use]", {}),
        ("<tool_use_error>Cancelled: parallel tool call errored</tool_use_error>", {}),
    ],
)
def test_a_call_that_never_ran_is_no_step(tool, words, more):
    assert reports(use("a", tool, command="ls", file_path="x"), result("a", words, error=True, **more)) == []


def test_a_background_command_is_pending_until_its_notification():
    notice = (
        "<task-notification><tool-use-id>a</tool-use-id><status>failed</status>"
        "<summary>Background command failed with exit code 2</summary></task-notification>"
    )
    pending, ended = reports(
        use("a", "Bash", command="make"),
        result("a", toolUseResult={"backgroundTaskId": "b1"}),
        {"type": "queue-operation", "content": notice, "timestamp": "2026-03-01T10:00:30Z"},
        row("user", notice, 31),
    )
    assert (pending.pending, ended.id, ended.exit_code, ended.time - pending.time) == (True, "a", 2, 30)


@pytest.mark.parametrize(
    "words",
    [
        "Command running in background with ID: b1. Output is being written to: /x",
        "Command did not complete within its 1s timeout and was moved to the background (ID: b1).",
    ],
)
def test_a_subagents_background_command_is_not_taken_for_a_pass(words):
    [call] = reports(use("a", "Bash", command="make"), result("a", [{"type": "text", "text": words}]))
    assert (call.pending, call.exit_code) == (True, None)


def test_a_check_asked_for_together_with_an_edit_starts_after_it():
    asked = use("a", "Edit", file_path="x"), use("b", "Bash", command="make")
    edit, check = reports(*asked, result("a", second=5), result("b", second=9))
    assert check.time - check.seconds == edit.time


def test_a_command_that_changes_folder_started_in_the_old_one():
    first, second = reports(
        use("a", "Bash", command="cd pkg && make"),
        result("a", cwd="/app/pkg"),
        use("b", "Bash", command="make"),
        result("b", cwd="/app/pkg"),
    )
    assert (first.cwd, second.cwd) == ("/app", "/app/pkg")


def test_the_oldest_subagents_are_in_the_main_file():
    side = {"isSidechain": True}
    calls = reports(use("a", "Task"), use("b", "Read") | side, result("b") | side, result("a"))
    assert [call.actor for call in calls] == ["sidechain", None]


def test_turns_end_at_the_last_word_even_where_nothing_marks_it():
    found = reports(
        row("user", "Do it", 1),
        row("assistant", [{"type": "text", "text": "Done"}], 5),
        row("user", "<command-name>/compact</command-name>", 20),
        row("system", "", 21, subtype="compact_boundary"),
        row("user", "Summary", 22, isCompactSummary=True),
        row("user", "More", 30),
        row("user", [{"type": "text", "text": "[Request interrupted by user]"}], 33),
        kind=StateChange | Milestone,
    )
    assert [(getattr(report, "state", "compacted"), report.time % 60) for report in found] == [
        ("working", 1),
        ("waiting", 5),
        ("compacted", 21),
        ("working", 30),
        ("waiting", 33),
    ]


def test_a_file_is_known_by_its_name_if_that_is_an_id():
    history, rows = ClaudeHistory(), [{"type": "summary"}, row("user", "Hello")]
    assert history.identify(Path(f"{ORIGINAL}.jsonl"), rows).conversation == ORIGINAL
    assert history.identify(Path("export.jsonl"), rows).conversation == "one"


@pytest.mark.parametrize(
    ("root", "folder"),
    [("/my app/café_🙂", "-my-app-caf----"), ("/" + "a" * 250, "-" + "a" * 199 + "-1x2y3z")],
    ids=["symbols", "long"],
)
def test_a_projects_folder_is_found_whatever_its_path(tmp_path, root, folder):
    file = tmp_path / "elsewhere/projects" / folder / "one.jsonl"
    file.parent.mkdir(parents=True)
    file.touch()
    environment = {"CLAUDE_CONFIG_DIR": str(tmp_path / "elsewhere")}
    assert list(ClaudeHistory().candidates(Path(root), tmp_path, environment)) == [file]
