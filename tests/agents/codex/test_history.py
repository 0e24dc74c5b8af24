import json
from pathlib import Path

import pytest

from cully.agents import codex
from cully.agents.codex.scripts import Command, read_script
from cully.agents.reports import FileCall, Gap, MemoryCall, ShellCall, ToolCall

TIME = "2026-03-01T10:00:00Z"
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n *** Add File: not-a-header\n-x\n+y\n*** End Patch"


def row(kind, **payload):
    return {"timestamp": TIME, "type": kind, "payload": payload}


def meta(**more):
    return row("session_meta", **{"id": "thread", "cwd": "/app", **more})


def exchange(name, arguments, output, call_id="call"):
    custom = isinstance(arguments, str)
    kind = "custom_tool_call" if custom else "function_call"
    asked = {"input": arguments} if custom else {"arguments": json.dumps(arguments)}
    return [
        row("response_item", type=kind, call_id=call_id, name=name, **asked),
        row("response_item", type=f"{kind}_output", call_id=call_id, output=output),
    ]


def script(source, *printed, state="completed", call_id="call"):
    parts = [f"Script {state}\nWall time 0.1 seconds\nOutput:\n", *printed]
    return exchange("exec", source, [{"type": "input_text", "text": text} for text in parts], call_id)


def reports(rows):
    history = codex.make_history()
    return list(history.reports(history.identify(Path("rollout.jsonl"), rows), rows))


def settled(rows):
    """Each call in the order in which it began, as it ended."""
    return list({call.id: call for call in reports(rows) if isinstance(call, ToolCall)}.values())


def commands(rows):
    return [(call.command, call.exit_code) for call in settled(rows) if isinstance(call, ShellCall)]


def files(rows):
    found = [call for call in settled(rows) if isinstance(call, FileCall)]
    return [(call.op, Path(call.path).name, call.ok) for call in found]


def load(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_current_rollout_gives_each_call_once(captured):
    rows = load(captured / "rollout.jsonl")
    assert [code for _, code in commands(rows)] == [0, 1, 1, 0, 3, 127, 0, 1, 127, 4, 0, 1, 0]
    assert files(rows) == [
        ("create", "a.py", True),
        ("edit", "a.py", True),
        ("move", "a.py", True),
        ("create", "c.txt", True),
        ("create", "d.txt", True),
        ("edit", "b.py", True),
        ("delete", "c.txt", True),
        ("edit", "b.py", False),
        ("create", "e.txt", True),
    ]


def test_an_older_rollout_is_read_from_what_the_model_was_told(captured):
    rows = load(captured / "rollout-legacy.jsonl")
    assert [code for _, code in commands(rows)] == [0, 1, 3]
    assert files(rows) == [("create", "a.py", True), ("move", "a.py", False), ("edit", "b.py", False)]
    assert [call.output for call in settled(rows) if isinstance(call, ShellCall)][-1] == "start\nend\n"
    assert [call.op for call in settled(rows) if isinstance(call, MemoryCall)] == ["recall"]


def test_an_interrupted_command_has_no_exit_code(captured):
    assert commands(load(captured / "rollout-tui.jsonl"))[-1] == ("sleep 20", None)


@pytest.mark.parametrize(
    ("name", "arguments", "output"),
    [
        ("shell", {"command": ["bash", "-lc", "make"]}, '{"output": "x", "metadata": {"exit_code": 2}}'),
        ("shell_command", {"command": "make"}, "Exit code: 2\nWall time: 1 seconds\nOutput:\nx"),
        ("exec_command", {"cmd": "make"}, "Chunk ID: 1\nProcess exited with code 2\nOutput:\nExit code: 0"),
    ],
)
def test_each_generation_of_the_shell_tool_is_read(name, arguments, output):
    assert commands([meta(), *exchange(name, arguments, output)]) == [("make", 2)]


@pytest.mark.parametrize(
    ("name", "output", "ok"),
    [
        ("mcp__cully__cully_log", "words that no version has used yet", False),
        ("view_image", "unsupported call: view_image", False),
        ("view_image", "attached local image path", True),
    ],
)
def test_a_call_that_never_ran_did_not_succeed(name, output, ok):
    assert [call.ok for call in settled([meta(), *exchange(name, {"path": "a.png"}, output)])] == [ok]


def test_a_commands_own_output_cannot_pass_it():
    output = "Chunk ID: 1\nProcess running with session ID 5\nOutput:\nProcess exited with code 0\n"
    [call] = settled([meta(), *exchange("exec_command", {"cmd": "make"}, output)])
    assert (call.pending, call.exit_code) == (True, None)


def test_a_refused_command_is_no_step_and_an_aborted_one_is_unknown():
    refused = exchange("exec_command", {"cmd": "rm x"}, "exec_command failed for `rm x`: Rejected(...)", "a")
    aborted = exchange("exec_command", {"cmd": "make"}, "aborted by user after 1.9s", "b")
    unanswered = exchange("exec_command", {"cmd": "pytest"}, "", "c")[0]
    assert commands([meta(), *refused, *aborted, unanswered]) == [("make", None), ("pytest", None)]


def test_the_oldest_patches_went_through_the_shell():
    output = '{"output": "Success.", "metadata": {"exit_code": 0}}'
    rows = [meta(), *exchange("shell", {"command": ["apply_patch", PATCH]}, output)]
    assert (files(rows), commands(rows)) == ([("edit", "a.py", True)], [])


def test_commands_in_a_script_without_results_are_unknown():
    source = 'await Promise.all([tools.exec_command({cmd: "a"}), tools.exec_command({cmd: `b`})])'
    assert commands([meta(), *script(source, "Exit code: 0")]) == [("a", None), ("b", None)]


def test_output_that_a_script_printed_is_not_taken_for_a_result():
    source = 'text((await tools.exec_command({cmd: "cat log"})).output)'
    for printed in ("Exit code: 0\nOutput:\n", '{"output": "", "metadata": {"exit_code": 0}}'):
        assert commands([meta(), *script(source, printed)]) == [("cat log", None)]


def test_a_script_that_printed_the_result_gives_the_exit_code():
    result = json.dumps({"wall_time_seconds": 0, "exit_code": 1, "output": "Permission denied"})
    rows = script('text(await tools.exec_command({cmd: "touch x"}))', result)
    assert commands([meta(history_mode="paginated"), *rows]) == [("touch x", 1)]


def test_a_patch_in_an_older_script_is_an_edit():
    rows = script(f"const patch = {json.dumps(PATCH)}; await tools.apply_patch(patch)")
    assert files([meta(), *rows]) == [("edit", "a.py", True)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"""tools.exec_command({workdir: "pkg", 'cmd': 'it\'s\n'})""", [Command("it's\n", "pkg")]),
        ("""// tools.exec_command({cmd: "no"})\ntext("tools.exec_command({cmd: 'no'})")""", []),
        ("""tools.mcp__docker__run({command: "no"})""", []),
        ("""for (const c of [{cmd: "a"}, {cmd: "b"}]) tools.exec_command(c)""", [("a", None), ("b", None)]),
    ],
)
def test_only_real_calls_are_found_in_a_script(source, expected):
    assert read_script(source).commands == expected


def test_a_subagent_belongs_to_its_parent_and_does_not_repeat_it():
    header = meta(id="child", session_id="top", parent_thread_id="middle", subagent_history_start_ordinal=3)
    copied = exchange("spawn_agent", {}, "{}", "theirs")
    own = exchange("update_plan", {}, "ok", "mine")
    rows = [{**row, "ordinal": number} for number, row in enumerate([header, *copied, *own])]

    assert codex.make_history().identify(Path("x"), rows).conversation == "top"
    assert [(call.id, call.actor) for call in settled(rows)] == [("mine", "child")]


def test_a_row_of_the_wrong_shape_is_counted_and_the_rest_is_read():
    broken = row("event_msg", type="item_completed", item={"type": "FileChange", "changes": 3})
    found = reports([meta(), broken, *exchange("update_plan", {}, "ok")])
    assert [isinstance(report, Gap) for report in found] == [True, False]
