import json
import subprocess

import pytest

from cully.agents import claude
from cully.agents.adapter import LaunchContext
from cully.install.wiring import prepare


@pytest.fixture
def launch(sandbox):
    def run(*arguments, user=None):
        if user is not None:
            (sandbox.home / ".claude").mkdir()
            (sandbox.home / ".claude/settings.json").write_text("\ufeff" + json.dumps(user))
        wiring, url = prepare(sandbox.cully_home), "http://127.0.0.1:1/hook"
        context = LaunchContext(wiring, "id", sandbox.project, sandbox.env, sandbox.folder / "run", url, {})
        return claude.launch(arguments, context)

    return run


def handler_types(sandbox):
    hooks = json.loads((sandbox.folder / "run/plugin/hooks/hooks.json").read_text())["hooks"]
    return {event: groups[0]["hooks"][0]["type"] for event, groups in hooks.items()}


def test_the_users_words_follow_unchanged_and_a_prompt_is_not_read_as_flags(launch, sandbox):
    launched = launch("--model", "x", "--", "--bare", "-p", "--settings")
    assert launched.arguments[3:] == ["--model", "x", "--", "--bare", "-p", "--settings"]
    assert (launched.interactive, launched.silenced) == (True, False)
    assert handler_types(sandbox)["PostToolUseFailure"] == "http"
    assert handler_types(sandbox)["SessionStart"] == "command"


def test_inline_settings_are_merged_and_stay_off_the_disk(launch, sandbox):
    own = {"env": {"KEY": "private"}, "permissions": {"allow": ["Read"], "deny": ["Bash"]}}
    _, flag, value = launch("--settings", "{}", f"--settings={json.dumps(own)}").arguments
    merged = json.loads(value)
    assert (flag, merged["env"], merged["permissions"]["deny"]) == ("--settings", own["env"], ["Bash"])
    assert merged["permissions"]["allow"] == ["Read", "mcp__plugin_cully_cully"]
    assert not (sandbox.folder / "run/settings.json").exists()


def test_settings_that_cannot_be_read_are_left_for_claude_to_report(launch):
    assert launch("--settings", "missing.json").arguments[1:] == ["--settings", "missing.json"]


def test_the_users_status_line_gets_the_same_input_and_keeps_its_options(launch, sandbox):
    launch(user={"statusLine": {"type": "command", "command": "cat; exit 3 # it's mine", "padding": 2}})
    line = json.loads((sandbox.folder / "run/settings.json").read_text())["statusLine"]
    done = subprocess.run(
        line["command"], shell=True, input='{"a": "%s\\n"}\n', capture_output=True, text=True
    )
    assert (done.stdout, done.returncode, line["padding"]) == ('{"a": "%s\\n"}\n', 3, 2)


def test_command_hooks_are_used_where_http_ones_are_restricted(launch, sandbox):
    launch(user={"allowedHttpHookUrls": ["https://example.invalid/*"]})
    assert set(handler_types(sandbox).values()) == {"command"}


@pytest.mark.parametrize(
    ("arguments", "user", "silenced"),
    [
        (["--bare"], None, True),
        (["--safe-mode"], None, True),
        (["--settings", '{"disableAllHooks": true}'], None, True),
        ([], {"disableAllHooks": True}, True),
        (["--setting-sources", "project"], {"disableAllHooks": True}, False),
        (["--settings", '{"disableAllHooks": false}'], {"disableAllHooks": True}, False),
    ],
)
def test_silenced_hooks_are_known_at_launch(launch, arguments, user, silenced):
    assert launch(*arguments, user=user).silenced == silenced
