import pytest

from cully.agents import claude
from cully.install.wiring import locate
from tests.agents.claude.test_decoder import payload
from tests.support.story import Story


def hook(tool, arguments, response):
    return payload(
        "post-read", tool_name=tool, tool_input=arguments, tool_response=response, tool_use_id=tool
    )


def played(tmp_path, *payloads):
    return Story(*payloads, decoder=claude.make_decoder(locate(tmp_path)))


@pytest.mark.parametrize(
    ("tool", "arguments", "response"),
    [
        ("TaskOutput", {"task_id": "b1"}, {"task": {"status": "failed", "exitCode": 1, "output": ""}}),
        ("BashOutput", {"bash_id": "b1"}, {"status": "failed", "exitCode": 1, "stdout": ""}),
    ],
)
def test_a_poll_amends_the_background_check(tmp_path, tool, arguments, response):
    started = hook("Bash", {"command": "pytest"}, {"backgroundTaskId": "b1"})
    totals = played(tmp_path, started, hook(tool, arguments, response)).health().totals
    assert (totals.steps, totals.failed, totals.unknown) == (2, 1, 0)


@pytest.mark.parametrize(
    "strange",
    [
        payload("failure-bash-pytest-exit-1", error="Status: 1"),
        hook("Bash", {"command": "pytest | tail"}, {"lines": ["1 failed"]}),
        hook("Edit", {"target": "app.py"}, {}),
    ],
)
def test_a_call_in_an_unknown_form_is_a_step_and_a_gap(tmp_path, strange):
    story = played(tmp_path, strange)
    assert (story.health().totals.steps, story.events[-1].reason) == (1, "unreadable")


def test_a_shell_call_without_a_command_is_a_gap(tmp_path):
    story = played(tmp_path, hook("Bash", {"line": "pytest"}, {"stdout": ""}))
    assert story.events[-1].reason == "unreadable"
