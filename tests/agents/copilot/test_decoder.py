"""The payloads and the log's entries are from Copilot CLI 1.0.102."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from cully.agents.adapter import TurnEnd
from cully.agents.copilot.decoder import CopilotDecoder
from tests.support.payloads import brief, load, mangled, survives_mangling

PAYLOADS = load(Path(__file__).with_name("payloads"))
LOGGED = load(Path(__file__).with_name("logged"))
CONVERSATION = PAYLOADS["session_start"]["sessionId"]
EXPECTED = {
    "create": ["create n.py"],
    "edit": ["edit a.py"],
    "edit_fail": ["edit a.py failed"],
    "grep": ["search"],
    "memory": ["recall"],
    "memory_fail": ["recall failed"],
    "patch": ["create new.txt"],
    "permission_prompt": ["permission"],
    "prompt": ["working"],
    "prompt_subagent": [],
    "read_shell": ["other"],
    "session_start": [],
    "shell_background": ["shell None"],
    "shell_detached": ["shell None"],
    "shell_fail": ["shell 3"],
    "shell_in_subagent": ["shell 0"],
    "shell_long": ["shell 1"],
    "shell_pass": ["shell 0"],
    "shell_to_stop": ["shell None"],
    "stop": ["waiting"],
    "stop_shell": ["other"],
    "stop_subagent": [],
    "task": ["other"],
    "view": ["read a.py"],
    "view_missing": ["read no.py failed"],
}


class Copilot:
    """A conversation under way, in which each thing happens a second after the last."""

    def __init__(self, folder):
        self.decoder, self._now = CopilotDecoder(folder), 1_800_000_000
        self._log = folder / "session-state" / CONVERSATION / "events.jsonl"
        self._log.parent.mkdir(parents=True)
        self.log(LOGGED["compacted"])  # before it was resumed
        assert list(map(brief, self.hook("session_start"))) == ["conversation"]

    def hook(self, name, text=None, **changes):
        self._now += 1
        if text is not None:
            changes["toolResult"] = {"resultType": "success", "textResultForLlm": text}
        return list(self.decoder.decode({**PAYLOADS[name], "timestamp": self._now * 1000, **changes}))

    def log(self, entry, late=0):
        self._now += 1
        time = datetime.fromtimestamp(self._now - late, UTC).isoformat()
        with self._log.open("a") as log:
            log.write(json.dumps({**entry, "timestamp": time}) + "\n")
        return list(self.decoder.poll())


@pytest.fixture(autouse=True)
def no_waiting_for_the_log(monkeypatch):
    """Time passes only as the decoder sleeps."""
    slept = []
    monkeypatch.setattr("cully.agents.copilot.decoder.sleep", slept.append)
    monkeypatch.setattr("cully.agents.copilot.decoder.monotonic", lambda: len(slept) / 2)


@pytest.fixture
def copilot(tmp_path):
    return Copilot(tmp_path)


@pytest.mark.parametrize("name", PAYLOADS)
def test_each_payload_gives_its_reports(copilot, name):
    assert list(map(brief, copilot.hook(name))) == EXPECTED[name]


def test_arguments_may_be_json_text_as_in_older_versions(copilot):
    [call] = copilot.hook("shell_fail", toolArgs=json.dumps(PAYLOADS["shell_fail"]["toolArgs"]))
    assert (call.command, call.exit_code) == ("echo bad >&2; exit 3", 3)


@pytest.mark.parametrize(
    ("name", "late", "expected"),
    [
        ("usage", 0, ["context 27"]),
        ("usage_subagent", 0, []),
        ("compacted", 0, ["compacted", "context None"]),
        ("answered", 0, ["working"]),
        ("abort", 0, ["waiting"]),
        ("error", 0, ["waiting"]),
        ("abort", 2, []),  # a newer hook has told the state
    ],
)
def test_the_log_tells_what_fires_no_hook(copilot, name, late, expected):
    copilot.hook("permission_prompt")
    assert list(map(brief, copilot.log(LOGGED[name], late))) == expected


@pytest.mark.parametrize(
    ("text", "exit_code"),
    [
        ("<shellId: 1 completed with exit code 0>\n<shellId: 1 completed with exit code 2>", 2),
        ("<shellId: 1 completed with exit code 0>\n<command with shellId: 1 is still running>", None),
        ("<shellId: 1 completed with exit code 0>\nwords of a newer version", None),
        ("", None),
    ],
)
def test_only_the_last_line_gives_an_exit_code(copilot, text, exit_code):
    [call] = copilot.hook("shell_pass", text)
    assert (call.exit_code, call.truncated) == (exit_code, exit_code is None)


def test_long_output_is_read_from_its_file_or_is_marked_as_cut(copilot, tmp_path):
    [lost] = copilot.hook("shell_long")
    assert (lost.output, lost.truncated) == ("", True)
    (saved := tmp_path / "output.txt").write_text("the end\n")
    text = PAYLOADS["shell_long"]["toolResult"]["textResultForLlm"].partition("\n")
    [read] = copilot.hook("shell_long", f"{text[0].partition('/')[0]}{saved}\n{text[2]}")
    assert (read.output, read.truncated) == ("the end\n", False)


def test_a_background_command_ends_when_it_is_read_or_stopped(copilot):
    [started], [other] = copilot.hook("shell_background"), copilot.hook("shell_to_stop")
    copilot.hook("read_shell", "y\n\n<command with shellId: bg is still running>")
    [_, stopped], [_, ended] = copilot.hook("stop_shell"), copilot.hook("read_shell")
    assert (started.pending, other.pending, ended.pending, stopped.pending) == (True, True, False, False)
    assert (ended.id, ended.command, ended.exit_code, ended.output) == (
        started.id,
        started.command,
        5,
        "y\nz",
    )
    assert (stopped.id, stopped.exit_code) == (other.id, None)


def test_a_background_command_ends_when_copilot_reads_it_but_not_by_an_earlier_use_of_its_id(copilot):
    [started] = copilot.hook("shell_background", "<command started in background with shellId: 0>")
    assert copilot.log(LOGGED["shell_read"], late=2) == []
    [ended] = copilot.log(LOGGED["shell_read"])
    assert (ended.id, ended.exit_code, ended.output) == (started.id, 5, "1")


def test_a_command_starts_when_the_log_says_so_unless_that_was_the_one_before(copilot):
    copilot.log(LOGGED["shell_started"])
    assert copilot.hook("shell_fail")[0].seconds == 1
    copilot.log(LOGGED["shell_started"], late=2)
    assert copilot.hook("shell_fail")[0].seconds is None


def test_a_new_conversation_clears_the_context(copilot):
    reports = copilot.hook("session_start", sessionId="next")
    assert list(map(brief, reports)) == ["conversation", "cleared", "context None"]


def test_only_the_main_agents_own_stop_can_be_sent_back(copilot):
    ends = {name: end for name, payload in PAYLOADS.items() if (end := copilot.decoder.turn_end(payload))}
    assert ends == {"stop": TurnEnd(again=False)}
    assert copilot.decoder.turn_end({**PAYLOADS["stop"], "stop_hook_active": True}) == TurnEnd(again=True)


def test_no_change_of_type_trips_the_decoder(copilot):
    for entry in LOGGED.values():
        for changed in mangled(entry):
            assert all(map(brief, copilot.log(changed)))
    assert survives_mangling(copilot.decoder, PAYLOADS.values())


def test_a_stop_waits_for_the_log_even_if_that_has_only_reached_an_earlier_stop(copilot, monkeypatch):
    stopping = {"type": "hook.start", "data": {"hookType": "agentStop"}}
    copilot.hook("shell_background", "<command started in background with shellId: 0>")
    copilot.log(stopping)
    late = [LOGGED["shell_read"], stopping]
    monkeypatch.setattr("cully.agents.copilot.decoder.sleep", lambda _: late and copilot.log(late.pop(0)))
    [change] = copilot.hook("stop")
    assert (change.state, change.woken_by) == ("waiting", None)


def test_a_stop_waits_for_the_log_to_tell_of_a_subagent_that_was_just_started(copilot, monkeypatch):
    arguments = {"mode": "background"}
    copilot.hook("task", toolArgs=arguments)
    late = [
        {
            "type": "tool.execution_start",
            "data": {"toolName": "task", "arguments": arguments, "toolCallId": "1"},
        },
        {"type": "hook.start", "data": {"hookType": "agentStop"}},
    ]
    monkeypatch.setattr("cully.agents.copilot.decoder.sleep", lambda _: late and copilot.log(late.pop(0)))
    assert copilot.hook("stop")[-1].woken_by == "subagent"


def test_a_turn_may_go_on_until_the_log_tells_that_its_stop_hooks_have_ended(copilot):
    copilot.hook("stop")
    for entry in ("hook.start", "hook.end"):
        assert copilot.decoder.may_go_on
        copilot.log({"type": entry, "data": {"hookType": "agentStop"}})
    assert not copilot.decoder.may_go_on


def test_a_log_that_never_tells_of_a_stop_is_given_up_on(copilot, monkeypatch):
    copilot.hook("stop")
    monkeypatch.setattr("cully.agents.copilot.decoder.monotonic", lambda: 11)
    assert not copilot.decoder.may_go_on
