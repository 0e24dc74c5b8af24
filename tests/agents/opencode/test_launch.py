import json

import pytest

from cully.agents import opencode
from cully.agents.adapter import LaunchContext
from cully.agents.opencode.injection import CONFIG_VARIABLE
from cully.install.wiring import locate


def launch(folder, *arguments, **environment):
    headers = {"X-Secret": "hush"}
    context = LaunchContext(locate(folder), "s", folder, environment, folder, "http://127.0.0.1:1/", headers)
    return opencode.launch(list(arguments), context)


@pytest.mark.parametrize(
    ("arguments", "interactive", "silenced"),
    [
        ([], True, False),
        (["--prompt", "run"], True, False),
        (opencode.first_prompt("--pure"), True, False),
        (["-m", "a/b", "run", "go"], False, False),
        (["--version"], False, False),
        (["--pure"], True, True),
        (["attach", "address"], True, True),
        (["run", "--attach=address"], False, True),
    ],
)
def test_arguments_pass_unchanged_and_tell_the_mode(tmp_path, arguments, interactive, silenced):
    planned = launch(tmp_path, *arguments)
    assert (planned.arguments, planned.interactive, planned.silenced) == (arguments, interactive, silenced)


def test_the_users_own_configuration_is_added_to_and_the_secret_stays_out_of_it(tmp_path):
    own = '{"model": "a/b", /* mine */ "plugin": ["mine"], "mcp": {"other": {}}, "instructions": ["a.md"],}'
    merged = launch(tmp_path, **{CONFIG_VARIABLE: own}).environment[CONFIG_VARIABLE]
    config = json.loads(merged)
    assert config["model"] == "a/b"
    assert config["plugin"] == ["mine", (tmp_path / "cully.mjs").as_uri()]
    assert config["instructions"] == ["a.md", str(tmp_path / "rules.md")]
    assert config["mcp"].keys() == {"other", "cully"}
    assert "hush" not in merged


@pytest.mark.parametrize("own", ["{broken", "[]", '{"plugin": "one"}'])
def test_a_configuration_that_cannot_be_added_to_is_left_for_opencode_to_judge(tmp_path, own):
    planned = launch(tmp_path, **{CONFIG_VARIABLE: own})
    assert (planned.environment, planned.silenced) == ({}, True)
