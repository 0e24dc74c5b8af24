"""Which program `cully run` starts, and when it makes a session. The agents are stand-ins."""

import json
import sys

import pytest

from cully.agents import registry
from cully.journal.store import all_sessions

STAND_IN = f"""#!{sys.executable} -IS
import json, os, subprocess, sys
if "--version" in sys.argv:
    print("3.0.0")
elif nested := os.environ.pop("NESTED", ""):
    subprocess.run(nested, shell=True)
else:
    print(json.dumps({{"arguments": sys.argv[1:], "marks": sorted(os.environ)}}))
"""


@pytest.fixture
def install(sandbox):
    def install(path, text=STAND_IN):
        program = sandbox.folder / path
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(text if text.startswith("#!") else f"#!/bin/sh\n{text}\n")
        program.chmod(0o755)
        return program

    sandbox.env["PATH"] = f"{sandbox.folder}/bin:{sandbox.folder}/node_modules/real:{sandbox.env['PATH']}"
    return install


def sessions(sandbox):
    return len(list(all_sessions(sandbox.cully_home)))


@pytest.mark.parametrize(
    ("line", "purpose"),
    [
        ("claude attach 1f", "utility"),
        ("claude --model opus --verbose mcp list", "utility"),
        ("claude --model mcp", "interactive"),
        ("claude -r stop", "interactive"),
        ("claude --add-dir a logs", "interactive"),
        ("claude -- --version", "interactive"),
        ("claude -p doctor", "unattended"),
        ("claude --system-prompt -h -p", "unattended"),
        ("claude go --bg", "elsewhere"),
        ("codex -c a=1 agents", "utility"),
        ("codex exec help", "utility"),
        ("codex resume --last", "interactive"),
        ("codex --remote ws://x", "elsewhere"),
        ("cursor --model x bedrock", "utility"),
        ("cursor --model team", "interactive"),
        ("cursor -p status", "unattended"),
        ("gemini -d extensions list", "utility"),
        ("gemini --acp", "unattended"),
        ("opencode run go", "unattended"),
        ("copilot -p go", "unattended"),
    ],
)
def test_what_a_command_line_is_for(line, purpose):
    name, *arguments = line.split()
    assert registry.adapter(name).purpose_of(arguments) == purpose


@pytest.mark.parametrize("name", registry.NAMES)
def test_a_subcommand_runs_untouched_and_leaves_nothing(sandbox, install, name):
    install(f"node_modules/real/{registry.adapter(name).EXECUTABLES[0]}")
    done = sandbox.cully("run", name, "mcp", "list", env={"CULLY_EVAL_INTERVAL": "5h"})
    seen = json.loads(done.stdout)
    assert (seen["arguments"], done.stderr) == (["mcp", "list"], "")
    assert set(seen["marks"]) == set(sandbox.env)
    assert list(sandbox.home.iterdir()) == []


@pytest.mark.parametrize(("words", "ci"), [(["claude", "-p"], ""), (["claude"], ""), (["true"], "1")])
def test_an_unattended_run_starts_no_daemon(sandbox, install, words, ci):
    install("node_modules/real/claude")
    sandbox.cully("run", *words, env={"CULLY_EVAL_INTERVAL": "5h", "CI": ci})
    assert "not running" in sandbox.cully("daemon", "status", check=False).stdout


@pytest.mark.parametrize("typed", ["claude", "cully run claude"])
@pytest.mark.parametrize(
    ("script", "own"),
    [
        ('exec cully run claude "$@"', ["go"]),
        ('cully run --gate claude --model x "$@" --verbose', ["--model", "x", "go", "--verbose"]),
        ('exec helper "$@"', ["--verbose", "go"]),
        ('exec cully run "$0" "$@"', ["go"]),
    ],
)
def test_a_script_that_leads_back_to_cully_gives_one_session_and_its_flags_once(
    sandbox, install, typed, script, own
):
    install("node_modules/real/claude")
    install("bin/claude", script)
    install("bin/helper", 'watch=cully; exec $watch run claude --verbose "$@"')
    seen = json.loads(sandbox.cully("run", "sh", "-c", f"{typed} go").stdout)["arguments"]
    assert [word for word in seen if "cully" not in word] == own
    assert sum(word.startswith("--plugin-dir") for word in seen) == 1
    assert sessions(sandbox) == 2  # the shell's, and the agent's


def test_such_a_script_without_an_agent_behind_it_is_named(sandbox, install):
    install("bin/claude", 'cd .; cully run claude "$@"')
    done = sandbox.cully("run", "claude", "--version", check=False)
    assert (done.returncode, "runs `cully run`" in done.stderr) == (127, True)


def test_an_agents_own_launch_still_goes_through_the_wrapper(sandbox, install):
    real = install("node_modules/real/claude")
    install("bin/claude", f'exec {real} --settings deny.json "$@"')
    done = sandbox.cully("run", "claude", "-p", "go", env={"NESTED": "cully run claude -p go"})
    assert json.loads(done.stdout)["arguments"][:2] == ["--settings", "deny.json"]
    assert sessions(sandbox) == 2


def test_an_agent_that_only_an_alias_names_is_found(sandbox, install):
    install("home/.claude/local/claude")
    assert "--plugin-dir" in sandbox.cully("run", "claude").stdout
    assert "~/.claude/local/claude" in sandbox.cully("doctor", check=False).stdout


def test_a_wrapper_that_gives_opencode_a_default_configuration_keeps_it(sandbox, install):
    install("bin/opencode", 'echo "${OPENCODE_CONFIG_CONTENT:-their rules}"')
    done = sandbox.cully("run", "opencode", "run", "go")
    assert (done.stdout, "not recording" in done.stderr) == ("their rules\n", True)
