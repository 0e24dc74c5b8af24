"""The payloads are what plugin2.mjs sent from OpenCode 2.2.5."""

from pathlib import Path

import pytest

from cully.agents.adapter import TurnEnd
from cully.agents.opencode.decoder import OpenCodeDecoder
from tests.support.payloads import decoded, load, survives_mangling

PAYLOADS = load(Path(__file__).with_name("payloads2"))
EXPECTED = {
    "edit_fail": ["edit a.py failed"],
    "grep": ["search"],
    "idle": ["waiting"],
    "idle_subagent": [],
    "memory": ["recall"],
    "patch": ["create new.txt", "move b.txt d.txt", "delete c.txt"],
    "permission_asked": ["permission"],
    "permission_replied": ["working"],
    "read": ["read a.py"],
    "shell_background": ["shell None"],
    "shell_denied": [],
    "shell_fail": ["shell 3"],
    "shell_finished": [],
    "shell_in_subagent": ["shell 0"],
    "shell_rejected": [],
    "shell_silent_workdir": ["shell 0"],
    "shell_timeout": ["shell None"],
    "started": ["conversation", "working"],
    "step_ended": ["context 27"],
    "succeeded": ["waiting"],
    "write_create": ["create n.py"],
    "write_overwrite": ["write n.py"],
}


def reports(*names):
    decoder = OpenCodeDecoder()
    return [report for name in names for report in decoder.decode(PAYLOADS[name])]


@pytest.mark.parametrize("name", PAYLOADS)
def test_each_payload_gives_its_reports(name):
    assert decoded(OpenCodeDecoder(), PAYLOADS[name]) == EXPECTED[name]


def test_a_command_has_its_folder_its_actor_and_only_its_own_output():
    silent, late, subagents = reports("shell_silent_workdir", "shell_timeout", "shell_in_subagent")
    assert (silent.cwd, silent.output, silent.truncated, silent.actor) == ("/project/.git", "", False, None)
    assert (late.output, late.truncated) == ("", True)
    assert subagents.actor == PAYLOADS["shell_in_subagent"]["sessionID"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_background_command_is_settled_by_its_notice_in_either_order(step):
    started, ended = reports(*["shell_background", "shell_finished"][::step])
    assert (started.pending, ended.pending, ended.id) == (True, False, started.id)
    assert (ended.command, ended.exit_code, ended.output.strip()) == (started.command, 4, "b")


def test_only_the_main_agents_own_stop_can_be_sent_back():
    ends = {name: end for name, payload in PAYLOADS.items() if (end := OpenCodeDecoder().turn_end(payload))}
    assert ends == {"idle": TurnEnd(again=False)}


def test_no_change_of_type_trips_the_decoder():
    assert survives_mangling(OpenCodeDecoder(), PAYLOADS.values())
