"""How a command ended, in each form in which Codex tells it: in an import, and followed live."""

import json

import pytest

from cully.agents.codex.following import Follower
from cully.agents.reports import Gap, ShellCall
from tests.agents.codex.test_history import exchange, meta, reports, row, script

RUN = 'const r = await tools.exec_command({cmd: "make", yield_time_ms: 1000});'
POLL = 'const r = await tools.write_stdin({session_id: 7, chars: ""});'
BOTH = 'const all = await Promise.all([tools.exec_command({cmd: "a"}), tools.exec_command({cmd: "b"})]);'
WHOLE = "text(JSON.stringify(r))"


@pytest.fixture(params=["import", "live"])
def read(request, tmp_path):
    def imported(*rows, **about):
        return reports([meta(**about), *rows])

    def live(*rows, **about):
        path = tmp_path / "rollout.jsonl"
        follower = Follower(str(path), None)
        for command in ("make", "a", "b"):
            follower.announce(ShellCall(id=f"hook-{command}", command=command))
        path.write_text("".join(json.dumps(each) + "\n" for each in [meta(**about), *rows]))
        return follower.news()

    return imported if request.param == "import" else live


def endings(found):
    assert not any(isinstance(report, Gap) for report in found)
    calls = {call.id: call for call in found if isinstance(call, ShellCall)}.values()
    return [("pending" if call.pending else call.exit_code, call.output, call.truncated) for call in calls]


def framed(state, output, first=""):
    return f"{first}Chunk ID: 1f\nWall time: 0.1 seconds\nProcess {state}\nOutput:\n{output}"


def whole(**fields):
    return json.dumps({"wall_time_seconds": 1, **fields})


def slow(source, *printed, call_id):
    """A script that outlasts its call, and two waits for it."""
    running = "Script running with cell ID 3\nWall time 10.0 seconds\nOutput:\n"
    done = [{"text": text} for text in ("Script completed\nWall time 0.0 seconds\nOutput:\n", *printed)]
    return [
        *exchange("exec", source, running, call_id),
        *exchange("wait", {"cell_id": "3"}, running, "w1"),
        *exchange("wait", {"cell_id": "3"}, done, "w2"),
    ]


@pytest.mark.parametrize("first", ["", "Command: /bin/zsh -lc make\n", "Working folder: /app\nShell: zsh\n"])
def test_a_header_is_read_whatever_lines_it_gains(read, first):
    started = exchange("exec_command", {"cmd": "make"}, framed("running with session ID 7", "x", first), "a")
    ended = exchange("write_stdin", {"session_id": 7}, framed("exited with code 2", "y", first), "b")
    assert endings(read(*started, *ended)) == [(2, "xy", False)]


def test_an_echoed_command_cannot_pass_itself(read):
    command = f"cat <<END\n{framed('exited with code 0', '')}END"
    answer = framed("exited with code 1", "no", f"Command: /bin/zsh -lc '{command}'\n")
    assert endings(read(*exchange("exec_command", {"cmd": command}, answer))) == [(1, "no", False)]


@pytest.mark.parametrize("quoted_again", [False, True])
def test_a_command_that_the_sandbox_stopped_has_run(read, quoted_again):
    error = r'ExecToolCallOutput { exit_code: 1, aggregated_output: StreamOutput { text: "denied\n" } }'
    error = f"CreateProcess {{ message: {json.dumps(error)} }}" if quoted_again else error
    rows = exchange("exec_command", {"cmd": "make"}, f"exec_command failed for `make`: {error}")
    assert endings(read(*rows)) == [(1, "denied\n", False)]


@pytest.mark.parametrize(
    "output", ["a…12 tokens truncated…b", "a\n\n... command output truncated for persistence ...\nb"]
)
@pytest.mark.parametrize("recorded", [False, True])
def test_shortened_output_is_not_taken_as_whole(read, output, recorded):
    record = row("event_msg", type="exec_command_end", command="make", exit_code=0, aggregated_output=output)
    rows = (
        [record]
        if recorded
        else exchange("exec_command", {"cmd": "make"}, framed("exited with code 0", output))
    )
    assert endings(read(*rows)) == [(0, output, True)]


@pytest.mark.parametrize("polling", [script, slow])
@pytest.mark.parametrize(
    ("prints", "first", "last"),
    [
        (WHOLE, [whole(session_id=7, output="x")], [whole(exit_code=2, output="y")]),
        (
            "text(r.output); text(`process ${r.session_id}`); text('rc=' + r.exit_code)",
            ["x", "process 7", "rc=undefined"],
            ["y", "process undefined", "rc=2"],
        ),
        ("text(`${r.session_id}/${r.exit_code}: ${r.output}`)", ["7/undefined: x"], ["undefined/2: y"]),
    ],
)
def test_a_poll_in_a_script_amends_the_command(read, polling, prints, first, last):
    rows = [*script(RUN + prints, *first, call_id="run"), *polling(POLL + prints, *last, call_id="poll")]
    assert endings(read(*rows)) == [(2, "xy", False)]


def test_a_script_that_outlasts_its_call_is_pending_until_a_wait_ends_it(read):
    found = read(*slow(RUN + WHOLE, whole(exit_code=2, output="no"), call_id="run"))
    assert (endings(found[:1]), endings(found)) == ([("pending", "", True)], [(2, "no", False)])


@pytest.mark.parametrize(
    ("prints", "seconds", "cut"),
    [
        ("text(r.output)", 0.1, False),
        ("text(r.output)", 1.2, True),
        ("text(r.output.slice(0, 2))", 0.1, True),
    ],
)
def test_bare_output_is_whole_only_if_the_command_ended_and_all_was_printed(read, prints, seconds, cut):
    answer = [{"text": f"Script completed\nWall time {seconds} seconds\nOutput:\n"}, {"text": "ok"}]
    assert endings(read(*exchange("exec", RUN + prints, answer))) == [(None, "ok", cut)]


@pytest.mark.parametrize(
    ("prints", "printed"),
    [
        (WHOLE, [whole(exit_code=0, output="x"), whole(exit_code=1, output="y")]),
        (
            "text(`-- ${i}`); text(r.output); text(`rc ${r.exit_code}`)",
            ["-- 0", "x", "rc 0", "-- 1", "y", "rc 1"],
        ),
        ("text(`rc ${r.exit_code}`); text(r.output)", ["rc 0", "x", "rc 1", "y"]),
    ],
)
def test_several_commands_get_their_results_in_order(read, prints, printed):
    rows = script(f"{BOTH} all.forEach((r, i) => {{ {prints} }})", *printed)
    assert endings(read(*rows)) == [(0, "x", False), (1, "y", False)]


def test_results_that_may_be_in_any_order_are_given_to_no_command(read):
    source = 'tools.exec_command({cmd: "a"}).then(text); tools.exec_command({cmd: "b"}).then(text)'
    rows = script(source, whole(exit_code=0, output="x"), whole(exit_code=1, output="y"))
    assert endings(read(*rows)) == [(None, "", True)] * 2


def test_the_command_is_the_one_that_a_users_hook_made_of_it(read):
    asked, answered = exchange("exec_command", {"cmd": "make"}, framed("exited with code 1", ""))
    ran = row("event_msg", type="exec_command_end", call_id="call", command="squeeze make", exit_code=1)
    assert [call.command for call in read(asked, ran, answered)] == ["squeeze make"]


@pytest.mark.parametrize(
    "rows",
    [
        exchange("exec_command", {"cmd": "make"}, "Status: 2\nOutput:\nno"),
        exchange("exec_command", {"line": "make"}, framed("exited with code 0", "")),
        exchange("exec_command", {"cmd": "make"}, "")[1:],
        exchange("apply_patch", "*** Begin Patch\n*** Add File: x\n*** End Patch", "Applied"),
        [
            *exchange("exec_command", {"cmd": "make"}, framed("running with session ID 7", ""), "a"),
            *exchange("write_stdin", {"session_id": 7}, "<exit>2</exit>", "b"),
        ],
        [row("response_item", type=kind, call_id="a") for kind in ("process_call", "process_call_output")],
        [row("event_msg", type="item_completed", item={"type": "Process", "command": "make"})],
        [row("event_msg", type="exec_command_end", command="make", exit_status=0)],
        [row("event_msg", type="process_end", exit_code=0)],
        [row("tool_item", call_id="a")],
    ],
)
def test_what_is_not_understood_is_a_gap(read, rows):
    assert [report.reason for report in read(*rows) if isinstance(report, Gap)] == ["unreadable"]


@pytest.mark.parametrize("rows", [script("tools.exec_command({cmd: built})"), script(RUN, state="failed")])
def test_a_script_that_does_not_say_what_it_ran_is_a_gap(rows):
    assert [type(report) for report in reports([meta(), *rows])] == [Gap]


def test_a_command_that_the_rollout_never_tells_of_is_unknown_and_a_gap(tmp_path):
    follower = Follower(str(tmp_path / "rollout.jsonl"), None)
    follower.returned(ShellCall(id="a", command="make"))
    call, gap = follower.given_up(at_once=True)
    assert (call.exit_code, gap.reason) == (None, "unreadable")


@pytest.mark.parametrize(("output", "over"), [("make: *** [all] Error 2\n", True), ("cc -c a.c\n", False)])
def test_a_failure_that_the_model_saw_and_left_running_counts_when_it_moves_on(read, output, over):
    started = exchange("exec_command", {"cmd": "make"}, framed("running with session ID 7", output), "a")
    found = read(*started, {**row("event_msg"), "payload": {"type": "task_complete"}})
    assert endings(found) == [(None if over else "pending", output, over)]
