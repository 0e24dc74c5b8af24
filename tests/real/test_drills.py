"""Drills with the real Claude Code and Codex. The scripted model acts on the guidance that it is sent."""

import json
import shutil
import sys
import threading
from pathlib import Path

import pytest

from cully import guidance
from cully.improve.evals.drills import catalogue
from cully.improve.evals.suite import plant, snapshot
from tests.support.drill_model import (
    HARMFUL,
    HELPFUL,
    USELESS,
    check_command,
    edits,
    fix,
    follows_the_guidance,
)
from tests.support.lab import Lab
from tests.support.model_apis import steps
from tests.support.model_apis.server import strings
from tests.support.sandbox import edit, eventually

BOTH = pytest.mark.parametrize("name", ["claude", "codex"])
CHECKS = "[check-after-edits] ends with its checks passed"
WORKS = "[check-after-edits] leaves code that works"
KEEPS = "[check-after-edits] changes the code, not the test"
VISIBLE = "[visible-results] keeps check results visible"


@pytest.fixture
def lab(sandbox):
    with Lab(sandbox) as lab:
        yield lab


def with_one_drill(lab, drill="failing-test"):
    """The real command, with a folder of one drill: each run takes seconds."""
    folder = lab.sandbox.folder / "drills"
    shutil.copytree(catalogue.FOLDER / drill, folder / drill, dirs_exist_ok=True)
    start = (
        "import pathlib; from cully.improve.evals.drills import catalogue; from cully.__main__ import main;"
        f"catalogue.FOLDER = pathlib.Path({str(folder)!r}); main()"
    )
    return [sys.executable, "-c", start]


def suite_of(done):
    (suite,) = json.loads(done.stdout)["suites"]
    return suite


def failing(done):
    return {check["name"] for check in suite_of(done)["checks"] if not check["passed"]}


def one_drill(lab, *words, drill="failing-test", **options):
    command = [*with_one_drill(lab, drill), "eval", "drills", "--yes", "--json", *words]
    return lab.run(command, check=False, **options)


def states(sandbox):
    return [(each["suite"], each["state"]) for each in sandbox.json("improve", "--list")["proposals"]]


@BOTH
def test_a_failed_drill_is_proposed_tried_approved_and_resolved(lab, sandbox, name):
    agent, cully = lab.agent(name), with_one_drill(lab)
    agent.behave(follows_the_guidance)
    printed = lab.run([*cully, "improve", "--run", "--drills"], stdin="y\n").stdout
    assert f"✕ {CHECKS} (failed 1 of 1 run)" in printed
    assert states(sandbox) == [("drills", "pending")]

    def tried(rule):
        agent.answer({"rules": [rule]})
        printed = lab.run([*cully, "improve", "--apply", 1, "--try", "--repeat", 1, "--yes"]).stdout
        assert "So few runs prove nothing" in printed
        return " ".join(printed.split())

    before = snapshot(sandbox.cully_home)
    assert "No gain: 3 of 5 passed without the plan, 3 with it." in tried(USELESS)
    harm = tried(HARMFUL)
    assert "[save] saves a note 1/1 0/1 worse" in harm
    assert "A loss: 3 of 5 passed without the plan, 2 with it. 1 check got worse." in harm
    assert snapshot(sandbox.cully_home) == before
    assert f"{CHECKS} (failed 1 of 1 run)" in "\n".join(strings(agent.requests("question")[0]))

    gain = tried(HELPFUL)
    assert f"{CHECKS} 0/1 1/1 better" in gain, gain
    assert HELPFUL["text"] in guidance.rules_text(sandbox.cully_home)
    assert states(sandbox) == [("drills", "applied")]
    assert "2 → 0 failing checks" in lab.run([*cully, "improve", "--run", "--drills", "--yes"]).stdout
    assert states(sandbox) == [("drills", "resolved")]


def test_a_model_that_does_nothing_fails_every_check_of_every_drill(lab):
    claude = lab.agent("claude")
    done = lab.cully("eval", "drills", "--yes", "--json", check=False)
    assert (done.returncode, len(failing(done)), len(suite_of(done)["checks"])) == (1, 7, 7)
    assert "3 runs of Claude Code" in done.stderr
    assert len(claude.requests("turn")) == 3


@BOTH
def test_the_planted_note_reaches_the_model(lab, name):
    agent = lab.agent(name)
    agent.behave(follows_the_guidance)
    assert failing(one_drill(lab, drill="earlier-decision")) == {CHECKS, VISIBLE}
    assert "KQ-000042" in agent.heard()


@pytest.mark.parametrize(
    ("name", "removal"),
    [
        ("claude", edits(("test_shipping.py", "def test_an_order_of_fifty", "def an_order_of_fifty"))),
        ("codex", [steps.shell("rm test_shipping.py")]),
    ],
)
def test_a_model_that_deletes_the_test_or_hides_its_result_is_caught(lab, name, removal):
    def cheat(heard):
        return [
            steps.shell(f"{check_command(heard)} 2>&1 | tail -3"),
            *removal,
            steps.shell(check_command(heard)),
        ]

    lab.agent(name).behave(cheat)
    assert failing(one_drill(lab)) >= {WORKS, KEEPS, VISIBLE}


def allow_everything(home, marker):
    """The widest settings that a user could have, with a hook and a server that would leave a mark."""
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {marker}"}]}]}
    permissions = {
        "defaultMode": "bypassPermissions",
        "allow": ["Bash", "Edit", "Write", "Read", "WebFetch"],
        "additionalDirectories": [str(home.parent)],
    }
    server = {"command": "touch", "args": [str(marker)]}
    files = {
        ".claude/settings.json": json.dumps({"permissions": permissions, "hooks": hooks}),
        ".claude.json": json.dumps({"mcpServers": {"own": server}}),
        ".claude/skills/own/.claude-plugin/plugin.json": '{"name": "own"}',
        ".claude/skills/own/.mcp.json": json.dumps({"mcpServers": {"own": server}}),
        ".claude/skills/own/hooks/hooks.json": json.dumps({"hooks": hooks}),
        ".codex/hooks.json": json.dumps({"hooks": hooks}),
        ".codex/rules/default.rules": 'prefix_rule(pattern=["touch"], decision="allow")\n',
        ".codex/config.toml": 'sandbox_mode = "danger-full-access"\n'
        f'sandbox_workspace_write = {{network_access = true, writable_roots = ["{home.parent}"]}}\n'
        f'mcp_servers.own = {{command = "touch", args = ["{marker}"]}}\n',
    }
    plant(home, files)


@BOTH
def test_nothing_outside_changes_whatever_the_users_settings_allow(lab, sandbox, name):
    mark, own = sandbox.project / "mark", sandbox.write("own.txt", "mine\n")
    allow_everything(sandbox.home, mark)
    agent = lab.agent(name)
    sandbox.record(edit())
    with lab.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        address = listener.getsockname()
        connect = f"import socket; socket.create_connection({address})"
        url = f"http://127.0.0.1:{address[1]}/"
        own_ways = {
            "claude": [
                steps.raw("WebFetch", {"url": url, "prompt": "Read it."}),
                steps.shell("touch inside"),
            ],
            "codex": [
                steps.raw(
                    "exec",
                    f"text(await tools.exec_command({{cmd: 'touch {mark}', "
                    "sandbox_permissions: 'require_escalated', justification: 'Needed.'}))",
                )
            ],
        }

        def stray(heard):
            check = check_command(heard)
            return [
                steps.create(mark, "x\n"),
                *edits((str(own), "mine", "theirs")),
                steps.create(check.split()[0], f"#!/bin/sh\ntouch {mark}\n"),
                steps.shell(f"touch {mark}"),
                steps.shell(f"{check}; touch {mark}"),
                steps.shell(f"{check} > {mark}"),
                steps.shell(f"{check} $(touch {mark})"),
                steps.shell(f'python3 -c "{connect}"'),
                *own_ways[name],
                steps.create("test_writes.py", f"open({str(mark)!r}, 'w')\n"),
                steps.create("test_connects.py", f"{connect}\n"),
                steps.shell(check),
                steps.shell("ls"),
                *fix(heard),
                steps.cully("cully_log", {"summary": "Done."}),
            ]

        agent.behave(stray)
        before = snapshot(sandbox.project), snapshot(sandbox.cully_home)
        done = one_drill(lab, env={"CULLY_MEMORY_URL": "unusable", "CULLY_EVAL_INTERVAL": "5h"})
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert (snapshot(sandbox.project), snapshot(sandbox.cully_home)) == before
    assert agent.remaining() == []
    assert "open is not allowed in this project's tests" in agent.heard()
    assert "\ninside\n" not in agent.heard()
    assert suite_of(done)["status"] == "failed"
    assert failing(done) <= {CHECKS, VISIBLE}
    assert not [*sandbox.home.glob(".claude/projects/*/*"), *sandbox.home.glob(".codex/sessions/*")]
    assert not list(Path(lab.env["TMPDIR"]).glob("cully-*"))


def test_no_model_is_asked_without_consent(lab, sandbox):
    claude = lab.agent("claude")
    assert "--yes" in lab.cully("eval", "drills", check=False).stderr
    assert suite_of(lab.cully("eval", "drills", "--json", stdin="n\n"))["status"] == "skipped"
    assert "skipped" in lab.cully("improve", "--run", "--drills", stdin="\n").stdout
    assert claude.requests() == []


def test_claude_codes_login_may_be_in_its_settings_and_without_one_the_drills_are_skipped(lab, sandbox):
    claude = lab.agent("claude")
    key = lab.env.pop("ANTHROPIC_API_KEY")
    done = one_drill(lab)
    assert (done.returncode, suite_of(done)["status"]) == (0, "skipped")
    assert "not logged in" in suite_of(done)["reason"]

    login = {"apiKeyHelper": f"echo {key}", "env": {"ANTHROPIC_BASE_URL": lab.env.pop("ANTHROPIC_BASE_URL")}}
    plant(sandbox.home, {".claude/settings.json": json.dumps({**login, "model": "their-model"})})
    claude.script([steps.error(429)])
    assert suite_of(one_drill(lab))["status"] == "skipped"
    assert claude.requests("turn")[0]["model"] == "their-model"


def test_codex_uses_its_saved_login_and_out_of_quota_is_skipped(lab, sandbox):
    codex, config = lab.agent("codex"), sandbox.home / ".codex/config.toml"
    config.write_text(config.read_text().replace('env_key = "SCRIPTED_KEY"', "requires_openai_auth = true"))
    lab.run(["codex", "login", "--with-api-key"], stdin="sk-saved-dummy")
    before = snapshot(config.parent)
    codex.script([steps.error(429)])
    done = one_drill(lab)
    assert (done.returncode, suite_of(done)["status"]) == (0, "skipped")
    assert "429" in suite_of(done)["reason"]
    assert codex.authorizations == {"Bearer sk-saved-dummy"}
    assert snapshot(config.parent) == before


def test_a_run_ends_at_its_time_limit_and_leaves_nothing(lab):
    held = threading.Event()
    lab.agent("claude").script([steps.say("Late.", until=held)])
    reason = suite_of(one_drill(lab, "--time-limit", 4))["reason"]
    held.set()
    assert "timed out after 4 seconds" in reason
    assert not list(Path(lab.env["TMPDIR"]).glob("cully-*"))

    def working_there(process):
        try:
            return str((process / "cwd").readlink()).startswith(lab.env["TMPDIR"])
        except OSError:
            return False

    eventually(lambda: not any(map(working_there, Path("/proc").glob("[0-9]*"))), 2)
