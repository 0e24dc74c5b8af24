import json
import os

import pytest

from cully.agents import opencode
from cully.agents.adapter import LaunchContext
from cully.agents.opencode.injection import CONFIG_VARIABLE
from cully.install.wiring import locate
from tests.support.model_apis import merge_json


def launch(folder, *arguments, version="1.19.5", **environment):
    program = folder / "opencode"
    program.write_text(f'#!/bin/sh\necho "$*" >> {folder}/calls; echo "{version}"\n')
    program.chmod(0o755)
    context = LaunchContext(locate(folder), "s", folder, {"HOME": str(folder), **environment}, folder)
    return opencode.launch(list(arguments), context._replace(executable=str(program)))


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


def test_the_users_own_configuration_is_added_to(tmp_path):
    own = '{"model": "a/b", /* mine */ "plugin": ["mine"], "mcp": {"other": {}}, "instructions": ["a.md"],}'
    merged = launch(tmp_path, **{CONFIG_VARIABLE: own}).environment[CONFIG_VARIABLE]
    config = json.loads(merged)
    assert config["model"] == "a/b"
    assert config["plugin"] == ["mine", (tmp_path / "opencode-plugin/plugin.mjs").as_uri()]
    assert config["instructions"] == ["a.md", str(tmp_path / "rules.md")]
    assert config["mcp"].keys() == {"other", "cully"}


@pytest.mark.parametrize("own", ["{broken", "[]", '{"plugin": "one"}'])
def test_a_configuration_that_cannot_be_added_to_is_left_for_opencode_to_judge(tmp_path, own):
    planned = launch(tmp_path, **{CONFIG_VARIABLE: own})
    assert (planned.environment, planned.silenced) == ({}, True)


@pytest.mark.parametrize(
    ("given", "passed"),
    [
        ("", "--standalone"),
        ("folder --prompt run", "--standalone folder --prompt run"),
        ("--log-level info run -- go", "--log-level info run --standalone -- go"),
        ("mini", "mini --standalone"),
        ("run --standalone go", "run --standalone go"),
        ("acp", "acp"),
    ],
)
def test_opencode_2_gets_a_private_server_and_only_a_plugin(tmp_path, given, passed):
    planned = launch(tmp_path, *given.split(), version="opencode v2.2.5")
    assert (planned.arguments, planned.silenced, planned.can_send_back) == (passed.split(), False, True)
    plugin = (tmp_path / "opencode-plugin").as_uri()
    assert json.loads(planned.environment[CONFIG_VARIABLE]) == {"plugin": [plugin]}


@pytest.mark.parametrize(
    "given", ["models", "service start", "run --help", "--server address", "serve --service"]
)
def test_nothing_is_given_to_a_call_that_uses_another_server(tmp_path, given):
    planned = launch(tmp_path, *given.split(), version="opencode v2.2.5")
    assert (planned.arguments, planned.environment) == (given.split(), {})


@pytest.mark.parametrize(
    ("folder", "settings", "started"),
    [
        (".config", {"port": 1}, True),
        (".config", {"disabled": True}, False),
        (".local/state", {"pid": os.getpid()}, False),
        (".local/state", {"pid": 2**31 - 1}, True),
    ],
    ids=["absent", "disabled", "running", "dead"],
)
def test_the_shared_service_is_started_only_as_a_plain_start_would(tmp_path, folder, settings, started):
    merge_json(tmp_path / folder / "opencode/service.json", settings)
    launch(tmp_path, version="opencode v2.2.5")
    assert ("service start" in (tmp_path / "calls").read_text()) == started


def test_opencode_1_can_be_sent_back_only_where_it_stays_open(tmp_path):
    assert [launch(tmp_path, *words).can_send_back for words in ([], ["run", "go"])] == [True, False]


def test_a_build_with_no_version_gets_no_flag(tmp_path):
    assert launch(tmp_path, version="local").arguments == []
