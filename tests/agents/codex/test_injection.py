import shlex
import tomllib

import pytest

from cully.agents import codex
from cully.agents.adapter import LaunchContext


@pytest.fixture
def launch(wiring, tmp_path):
    def launch(*words, session="one", wiring=wiring, version="0.177.3"):
        program = tmp_path / version / "node_modules/codex/codex.js"
        if not program.exists():
            program.parent.mkdir(parents=True)
            program.write_text(f"#!/bin/sh\necho codex-cli {version}\n")
            program.chmod(0o755)
        environment = {"HOME": str(tmp_path), "CULLY_HOME": "x", "PGPASSWORD": "hunter2", "OTHER": "y"}
        context = LaunchContext(wiring, session, tmp_path, environment, tmp_path)
        return codex.launch(words, context._replace(executable=str(program)))

    return launch


def configured(launched):
    words = list(launched.arguments)
    return tomllib.loads("\n".join(words[i + 1] for i, word in enumerate(words) if word == "-c"))


@pytest.mark.parametrize(
    "words", [(), ("--no-daemon",), ("resume", "--no-daemon", "--last"), ("exec", "go"), ("-m", "o3", "hi")]
)
def test_no_daemon_is_passed_once_and_the_users_words_come_last(launch, words):
    arguments = list(launch(*words).arguments)
    assert arguments.count("--no-daemon") == 1
    assert tuple(arguments[len(arguments) - len(words) :]) == words


def test_a_prompt_that_looks_like_a_flag_is_a_prompt(launch):
    launched = launch(*codex.first_prompt("--no-daemon"))
    assert launched.arguments[0] == "--no-daemon"
    assert launch(*codex.first_prompt("exec")).interactive


def test_the_hook_definition_is_the_one_that_users_have_approved(launch, wiring):
    group = [{"hooks": [{"type": "command", "command": f"{wiring.hook} codex", "timeout": 3}]}]
    events = (
        "SessionStart UserPromptSubmit PreToolUse PermissionRequest PostToolUse PostCompact Stop Interrupt"
    )
    assert configured(launch())["hooks"] == dict.fromkeys(events.split(), group)
    assert launch(session="one") == launch(session="two")
    assert not any("dangerously" in word or "trusted_hash" in word for word in launch("exec").arguments)


def test_an_odd_cully_directory_survives_toml_and_the_shell(launch, wiring):
    hook = wiring.home / 'it\'s "a" $HOME\\ 🙂/hook'
    [group] = configured(launch(wiring=wiring._replace(hook=hook)))["hooks"]["Stop"]
    assert shlex.split(group["hooks"][0]["command"]) == [str(hook), "codex"]


@pytest.mark.parametrize("spelling", [["-c", "{}"], ["--config={}"], ["-c{}"]])
def test_the_users_own_hook_flag_keeps_the_place_where_it_was_approved(launch, spelling):
    theirs = 'hooks.Stop=[{hooks=[{type="command",command="mine"}]}]'
    groups = configured(launch(*(word.format(theirs) for word in spelling)))["hooks"]["Stop"]
    assert [group["hooks"][0]["command"].split()[-1] for group in groups] == ["mine", "codex"]


def test_memory_gets_the_names_of_its_variables_and_no_values(launch, wiring):
    server = configured(launch())["mcp_servers"]["cully"]
    assert server["command"] == str(wiring.mcp)
    assert server["env_vars"] == ["CULLY_AGENT", "CULLY_HOME", "CULLY_SESSION", "PGPASSWORD"]
    assert "hunter2" not in str(launch())


@pytest.mark.parametrize(
    ("line", "interactive"),
    [("", True), ("exec go", False), ("-m o3 e go", False), ("review", False), ("-m exec", True)],
)
def test_print_mode_is_recognised(launch, line, interactive):
    assert launch(*line.split()).interactive == interactive


@pytest.mark.parametrize("line", ["login status", "mcp list", "--version", "exec --help"])
def test_housekeeping_commands_are_left_alone(launch, line):
    assert list(launch(*line.split()).arguments) == line.split()


@pytest.mark.parametrize(
    "line", ["--disable hooks", "--disable=hooks", "-c features.hooks=false", "-c hooks={}", "--cloud"]
)
def test_flags_that_keep_hooks_away_are_reported(launch, line):
    assert launch(*line.split()).silenced
    assert not launch().silenced


def test_each_version_gets_the_flags_that_it_knows(launch):
    assert launch(version="0.155.1").arguments == launch(version="0.156.1").arguments[1:]
    too_old = launch("go", version="0.100.0")
    assert (too_old.arguments, too_old.silenced, "0.155.1" in too_old.reason) == (("go",), True, True)


def test_a_server_that_the_user_named_cully_stays_theirs(launch, tmp_path):
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/config.toml").write_text('[mcp_servers.cully]\nurl = "https://example.invalid"\n')
    assert "mcp_servers" not in configured(launch())
