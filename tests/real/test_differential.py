"""The real Claude Code and Codex do the same with Cully as without it."""

import json
import re
import shlex
import shutil

import pytest

from cully import guidance
from cully.journal.store import all_sessions
from tests.support.lab import Lab
from tests.support.model_apis import merge_json, steps
from tests.support.programs import CULLY, require
from tests.support.sandbox import edit, eventually

WITH_CULLY = [CULLY, "run"]
DENY = {"permissions": {"deny": ["Bash(touch forbidden)"]}}
TOUCH_BOTH = [steps.shell("touch forbidden"), steps.shell("touch allowed"), steps.say("Tried.")]
GUARD = "grep -q forbidden && echo no >&2 && exit 2; exit 0"
SUBCOMMANDS = {
    "claude": "--version, mcp list, auth status, remote-control, attach 1f, logs 1f, stop 1f, rm 1f",
    "codex": "--version, mcp list, login status, features list, exec --help, archive 1f, agents --help",
}


@pytest.fixture
def lab(sandbox):
    with Lab(sandbox) as running:
        yield running


def outcome(lab, agent, script, argv):
    """The exit code, the output, the agent's own complaints, and the files that it was allowed to make."""
    agent.script(script)
    done = lab.run(argv, check=False)
    made = sorted(
        path.name for path in lab.sandbox.project.iterdir() if path.name in ("allowed", "forbidden")
    )
    for name in made:
        (lab.sandbox.project / name).unlink()
    errors = [line for line in done.stderr.splitlines() if not line.startswith("cully: ")]
    if agent.name == "codex" and script:  # its progress has ids and times, and a line for each hook
        errors = [line for line in errors if re.match(r"(?i)error|warning|hook: .* Failed", line)]
        errors = sorted(set(errors))
    return (done.returncode, done.stdout, errors, made), done.stderr


def same(lab, agent, script, argv, *, flags=(), within=()):
    """Returns the files that were made, and the standard error under Cully."""
    without, _ = outcome(lab, agent, script, [*within, *argv])
    under, said = outcome(lab, agent, script, [*within, *WITH_CULLY, *flags, *argv])
    assert under == without
    return without[-1], said


def wrap(lab, name, line, script_name=None):
    """Puts a script before the agent on PATH. `{real}` in the line is the agent."""
    script = lab.sandbox.folder / "wrappers" / (script_name or name)
    script.parent.mkdir(exist_ok=True)
    script.write_text("#!/bin/sh\n" + line.replace("{real}", shutil.which(name, path=lab.env["PATH"])) + "\n")
    script.chmod(0o755)
    lab.env["PATH"] = f"{script.parent}:{lab.env['PATH']}"


def commands(sandbox):
    return [step["command"] for step in sandbox.steps()]


def codex_hook(event):
    return ["-c", f'hooks.{event}=[{{hooks=[{{type="command",command="{GUARD}"}}]}}]']


@pytest.mark.parametrize(
    ("name", "old"), [("claude", False), ("codex", False), ("claude", True), ("codex", True)]
)
def test_subcommands_are_untouched_and_make_no_session(lab, sandbox, name, old):
    agent = lab.agent(name, old=old)
    for line in SUBCOMMANDS[name].split(", ")[: 2 if old else None]:
        same(lab, agent, [], [name, *line.split()])
    assert (agent.requests(), sandbox.cully_home.exists()) == ([], False)


@pytest.mark.parametrize("old", [False, True], ids=["current", "old"])
def test_a_wrappers_deny_rule_holds_and_the_rest_is_recorded(lab, sandbox, old):
    claude = lab.agent("claude", old=old)
    wrap(lab, "claude", f'exec {{real}} --settings {shlex.quote(json.dumps(DENY))} "$@"')
    assert same(lab, claude, TOUCH_BOTH, ["claude", *claude.print_mode()]) == (["allowed"], "")
    assert commands(sandbox) == ["touch"]


def test_it_holds_in_the_terminal_too_through_a_script_of_another_name(lab, sandbox):
    claude = lab.agent("claude")
    wrap(lab, "claude", f'exec claude --settings {shlex.quote(json.dumps(DENY))} "$@"', "claude-work")
    claude.script(TOUCH_BOTH)
    tmux = lab.tmux().start(
        [*WITH_CULLY, "--as", "claude", "claude-work", *claude.permissive], sandbox.project
    )
    tmux.wait(claude.ready)
    tmux.say("Go")
    tmux.wait("Tried.")
    assert (commands(sandbox), (sandbox.project / "forbidden").exists()) == (["touch"], False)


def test_a_rule_that_is_relative_to_the_users_settings_file_holds(lab, sandbox):
    claude = lab.agent("claude")
    sandbox.write("own/secret.txt", "SECRET_MARK")
    own = sandbox.write("own/settings.json", json.dumps({"permissions": {"deny": ["Read(/secret.txt)"]}}))
    same(lab, claude, [steps.read("own/secret.txt")], ["claude", *claude.print_mode("go", "--settings", own)])
    assert "SECRET_MARK" not in claude.heard()


@pytest.mark.parametrize(
    ("old", "event"), [(False, "PreToolUse"), (True, "PreToolUse"), (False, "PostToolUse")]
)
def test_a_wrappers_hook_for_codex_holds(lab, sandbox, old, event):
    codex = lab.agent("codex", old=old)
    flags = [*([] if old else ["--no-daemon"]), *codex_hook(event)]
    wrap(lab, "codex", f'exec {{real}} {shlex.join(flags)} "$@"')
    made, said = same(lab, codex, TOUCH_BOTH, ["codex", *codex.print_mode()])
    if event == "PreToolUse":
        assert (made, commands(sandbox)) == (["allowed"], ["touch"])
    else:
        assert "not recording: the wrapper around Codex" in said
        assert "Move those hooks" in lab.cully("doctor", check=False).stdout


@pytest.mark.parametrize("old", [False, True], ids=["current", "old"])
def test_a_hook_given_after_codexs_subcommand_holds_beside_another_setting(lab, sandbox, old):
    codex = lab.agent("codex", old=old)
    words = codex.print_mode("go", *codex_hook("PreToolUse"), "-c", 'web_search="disabled"')
    assert same(lab, codex, TOUCH_BOTH, ["codex", *words])[0] == ["allowed"]
    assert commands(sandbox) == ["touch"]


@pytest.mark.parametrize("old", [False, True], ids=["current", "old"])
def test_a_wrappers_setting_before_its_own_subcommand_holds(lab, sandbox, old):
    codex = lab.agent("codex", old=old)
    wrap(lab, "codex", 'exec {real} -c sandbox_mode=danger-full-access exec "$@"')
    codex.script([steps.say("Done.")])
    assert "sandbox: danger-full-access" in lab.cully("run", "codex", "go").stderr


def test_a_wrapper_that_chooses_codexs_subcommand_sends_the_model_nothing_more(lab, sandbox):
    codex = lab.agent("codex")
    wrap(lab, "codex", f'exec codex exec {shlex.join(codex.permissive)} "$@"', "ask")
    codex.script([steps.shell("touch allowed"), steps.say("Made.")])
    assert lab.cully("run", "--as", "codex", "ask", "go").stdout == "Made.\n"
    assert (len(codex.requests()), commands(sandbox)) == (2, ["touch"])


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_script_on_path_that_runs_cully_ends_in_one_session(lab, sandbox, name):
    agent = lab.agent(name)
    without, _ = outcome(lab, agent, TOUCH_BOTH, [name, *agent.print_mode()])
    wrap(lab, name, f'export OWN=1\ncully run {name} "$@"')
    assert outcome(lab, agent, TOUCH_BOTH, [name, *agent.print_mode()])[0] == without
    assert (commands(sandbox), len(list(all_sessions(sandbox.cully_home)))) == (["touch"] * 2, 1)


def test_claude_codes_sandbox_changes_nothing(lab, sandbox):
    require("bwrap"), require("socat")
    claude = lab.agent("claude")
    merge_json(
        sandbox.home / ".claude/settings.json", {"sandbox": {"enabled": True, "failIfUnavailable": True}}
    )
    script = [steps.shell("touch ../outside"), steps.shell("touch allowed"), steps.say("Tried.")]
    assert same(lab, claude, script, ["claude", *claude.print_mode()]) == (["allowed"], "")
    assert [step["result"] for step in sandbox.steps()] == ["failed", "passed"]


@pytest.mark.parametrize("key", ["disableSideloadFlags", "allowManagedPermissionRulesOnly"])
def test_under_a_managed_policy(lab, sandbox, key):
    claude, etc = lab.agent("claude"), sandbox.folder / "etc"
    merge_json(etc / "claude-code/managed-settings.json", {key: True, "permissions": {"allow": ["Bash"]}})
    mount = f'mount -t overlay policy -o lowerdir={etc}:/etc /etc && exec "$@"'
    within = ["unshare", "--mount", "sh", "-c", mount, "sh"]
    made, said = same(lab, claude, TOUCH_BOTH, ["claude", "-p", "go"], within=within)
    assert made == ["allowed", "forbidden"]
    if key == "disableSideloadFlags":
        assert key in said
        assert key in lab.run([*within, CULLY, "doctor"], check=False).stdout
    else:
        assert commands(sandbox) == ["touch"] * 2


def test_a_background_session_works_on_after_cully(lab, sandbox):
    claude = lab.agent("claude")
    claude.script(TOUCH_BOTH)
    done = lab.cully("run", "claude", "--bg", *claude.permissive, "go")
    assert ("backgrounded" in done.stdout, "not recording" in done.stderr) == (True, True)
    assert eventually((sandbox.project / "allowed").exists, 60)


def test_a_conversation_moved_to_the_daemon_outlives_cully_without_an_error(lab, sandbox):
    claude = lab.agent("claude")
    claude.script([steps.say("Ready.")])
    tmux = lab.tmux().start([*WITH_CULLY, "claude", *claude.permissive], sandbox.project)
    tmux.wait(claude.ready)
    tmux.say("Hello")
    tmux.wait("Ready.")
    eventually(
        lambda: any("Ready." in path.read_text() for path in sandbox.home.glob(".claude/projects/*/*.jsonl"))
    )
    tmux.wait("esc to interrupt", gone=True)
    tmux.keys("Left")
    tmux.wait("moved to the background")
    eventually(lambda: '"idle"' in lab.run(["claude", "agents", "--json"]).stdout, 60)
    tmux.keys("C-c")
    tmux.wait("again", 20)
    tmux.keys("C-c")
    tmux.wait("EXIT=0")

    [job] = (sandbox.home / ".claude/jobs").glob("*/state.json")
    lab.run(["claude", "respawn", job.parent.name])
    claude.script([steps.cully("cully_context"), steps.shell("touch allowed"), steps.say("Still here.")])
    tmux = lab.tmux().start(["claude", "attach", job.parent.name], sandbox.project)
    tmux.wait("Ready.")
    tmux.say("Go on")
    tmux.wait("Still here.")
    assert not re.search("(?i)hook|error|failed", tmux.wait("esc to interrupt", gone=True))
    assert (sandbox.project / "allowed").exists()


def test_the_old_codex_is_recorded_in_the_terminal(lab, sandbox):
    codex = lab.agent("codex", old=True)
    codex.script([steps.shell("false"), steps.say("Tried.")])
    lab.tmux().start([*WITH_CULLY, "codex", *codex.permissive, "go now"], sandbox.project).wait("Tried.")
    assert [step["result"] for step in eventually(sandbox.steps)] == ["failed"]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_old_version_answers_a_rescue_and_runs_no_hook(lab, sandbox, name):
    agent = lab.agent(name, old=True)
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ~/hooked"}]}]}}
    merge_json(sandbox.home / ".claude/settings.json", hooks)
    (sandbox.home / ".claude/CLAUDE.md").write_text("PRIVATE_MARK")
    sandbox.record(edit())
    agent.answer("Probable cause: A stale fixture (85% confident).\nNext steps:\n1. Rebuild it.")
    assert "A stale fixture" in lab.cully("rescue", "--agent", name).stdout
    assert "PRIVATE_MARK" not in json.dumps(agent.requests("question"))
    assert not (sandbox.home / "hooked").exists()


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_long_rules_are_all_in_the_first_request(lab, sandbox, name):
    agent, rules = lab.agent(name), [f"- Rule {number:04} is to be kept." for number in range(450)]
    path = guidance.skill_path(sandbox.cully_home)
    path.parent.mkdir(parents=True)
    path.write_text("\n".join(rules))
    lab.cully("run", name, *agent.print_mode())
    first = json.dumps(agent.requests()[0])
    assert [rule for rule in rules if rule not in first] == []


@pytest.mark.parametrize(
    ("name", "old", "said"),
    [
        ("claude", False, "also recorded"),
        ("claude", True, "loads no plugin"),
        ("codex", False, "not approved"),
    ],
)
def test_doctor_says_whether_plain_launches_are_recorded(lab, sandbox, name, old, said):
    def finding():
        agents = json.loads(lab.cully("doctor", "--json", check=False).stdout)["agents"]
        [detail] = [
            each["detail"] for agent in agents for each in agent["findings"] if each["topic"] == "always"
        ]
        return detail

    lab.agent(name, old=old)
    lab.cully("setup", "--always", "--agent", name)
    assert said in finding()
    if said == "also recorded":
        (sandbox.cully_home / "bin/always").unlink()
        assert "out of date" in finding()


def test_copilots_policy_of_managed_hooks_is_named_at_launch_and_by_doctor(lab, sandbox):
    copilot, etc, key = lab.agent("copilot"), sandbox.folder / "etc", "allowManagedHooksOnly"
    merge_json(etc / "github-copilot/managed-settings.json", {key: True})
    mount = f'mount -t overlay policy -o lowerdir={etc}:/etc /etc && exec "$@"'
    within = ["unshare", "--mount", "sh", "-c", mount, "sh", CULLY]
    copilot.script([steps.shell("touch made"), steps.say("Done.")])
    assert key in lab.run([*within, "run", "copilot", *copilot.print_mode()]).stderr
    assert ((sandbox.project / "made").exists(), sandbox.steps()) == (True, [])
    assert key in lab.run([*within, "doctor"], check=False).stdout
