import json
import os
import plistlib
import subprocess
from pathlib import Path

import pytest

from cully.agents import claude
from cully.agents.adapter import LaunchContext
from cully.agents.claude import settings
from cully.install.wiring import prepare

ALLOW = "--allowedTools=mcp__plugin_cully_cully"


@pytest.fixture
def launch(sandbox):
    def run(*arguments, user=None, executable=None):
        (sandbox.home / ".claude").mkdir(exist_ok=True)
        if user is not None:
            (sandbox.home / ".claude/settings.json").write_text("\ufeff" + json.dumps(user))
        wiring, folder = prepare(sandbox.cully_home), sandbox.folder / "run"
        context = LaunchContext(wiring, os.urandom(4).hex(), sandbox.project, sandbox.env, folder)
        return claude.launch(arguments, context._replace(executable=executable and str(executable)))

    return run


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def claude_code(sandbox, version="2.1.358"):
    return program(sandbox.folder / version / "node_modules/claude-code/cli.js", f"echo {version}")


def plugin(launched):
    return Path(launched.arguments[0].removeprefix("--plugin-dir="))


def hooks(launched):
    return json.loads((plugin(launched) / "hooks/hooks.json").read_text())["hooks"]


def given_settings(launched):
    return [
        json.loads(word.partition("=")[2]) for word in launched.arguments if word.startswith("--settings=")
    ]


def test_the_users_words_follow_unchanged_and_a_prompt_is_not_read_as_flags(launch):
    words = ["--append-system-prompt", "--bare", "--", "--bare", "-p", "--settings"]
    launched = launch(*words)
    assert launched.arguments[3:] == words
    assert (launched.interactive, launched.silenced) == (True, False)


def test_inline_settings_gain_only_the_status_line(launch):
    own = {"env": {"KEY": "private"}, "permissions": {"allow": ["Read"], "deny": ["Bash"]}}
    [merged] = given_settings(launch("--settings", "{}", f"--settings={json.dumps(own)}"))
    assert merged == {**own, "statusLine": merged["statusLine"]}


@pytest.mark.parametrize("words", ["--settings missing.json", "--settings own.json", "--restricted", "-p go"])
def test_there_is_no_status_line_where_it_could_change_which_settings_hold(launch, sandbox, words):
    sandbox.write("own.json", '{"permissions": {"deny": ["Read(/secrets/**)"]}}')
    assert launch(*words.split()).arguments[1:] == [ALLOW, *words.split()]


@pytest.mark.parametrize(
    ("script", "wrapper"),
    [
        ('# installed here\nexec "{real}" "$@"', False),
        ('exec {real} --settings /etc/deny.json "$@"', True),
        ('exec {real} $FLAGS "$@"', True),
        ('export CLAUDE_CONFIG_DIR=/work\nexec {real} "$@"', True),
        ('exec {other} "$@"', True),
    ],
)
def test_a_script_gets_settings_only_if_it_adds_nothing(launch, sandbox, script, wrapper):
    real = claude_code(sandbox)
    other = program(sandbox.folder / "other", f'exec {real} --model x "$@"')
    executable = program(sandbox.folder / "claude", script.format(real=real, other=other))
    assert bool(given_settings(launch(executable=executable))) != wrapper


@pytest.mark.parametrize(("name", "wrapper"), [("@anthropic-ai/claude-code", False), ("@corp/claude", True)])
def test_another_npm_package_is_a_wrapper(launch, sandbox, name, wrapper):
    executable = program(sandbox.folder / "node_modules/@any/folder/bin/claude", "echo 2.1.358")
    (executable.parents[1] / "package.json").write_text(json.dumps({"name": name}))
    assert bool(given_settings(launch(executable=executable))) != wrapper


def test_the_users_status_line_gets_the_same_input_and_keeps_its_options(launch):
    own = {"type": "command", "command": "cat; exit 3 # it's mine", "padding": 2}
    line = given_settings(launch(user={"statusLine": own}))[0]["statusLine"]
    done = subprocess.run(
        line["command"], shell=True, input='{"a": "%s\\n"}\n', capture_output=True, text=True
    )
    assert (done.stdout, done.returncode, line["padding"]) == ('{"a": "%s\\n"}\n', 3, 2)


def test_a_plugin_that_may_outlive_its_launch_is_kept_for_a_month(launch):
    old, recent, printed = plugin(launch()), plugin(launch()), plugin(launch("-p"))
    os.utime(old, (0, 0))
    launch()
    assert (old.exists(), recent.exists(), printed.exists()) == (False, True, False)


def test_each_version_gets_the_events_that_it_knows(launch, sandbox):
    assert "StopFailure" in hooks(launch(executable=claude_code(sandbox)))
    assert "StopFailure" not in hooks(launch(executable=claude_code(sandbox, "2.1.39")))
    too_old = launch("go", executable=claude_code(sandbox, "2.0.1"))
    assert (too_old.arguments, too_old.silenced, "2.1.39" in too_old.reason) == (("go",), True, True)


@pytest.mark.parametrize("place", ["managed-settings.d/10.json", "remote", "com.anthropic.claudecode.plist"])
def test_policy_is_read_wherever_it_is_kept(launch, sandbox, monkeypatch, place):
    def under(policy):
        path.write_bytes(plistlib.dumps(policy) if "plist" in place else json.dumps(policy).encode())
        return launch("go")

    monkeypatch.setattr(settings, "_MANAGED", sandbox.folder)
    monkeypatch.setattr(settings, "_PROFILES", sandbox.folder)
    path = sandbox.home / ".claude/remote-settings.json" if place == "remote" else sandbox.folder / place
    path.parent.mkdir(exist_ok=True)
    assert ALLOW not in under({"allowManagedPermissionRulesOnly": True}).arguments
    refused = under({"disableSideloadFlags": True})
    assert (refused.arguments, "disableSideloadFlags" in refused.reason) == (("go",), True)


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
