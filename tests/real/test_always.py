"""The real agents, started plainly after `cully setup --always`. Conformance is in test_conformance.py."""

import json
import subprocess
import threading

import pytest

from cully.agents.codex import WAIT_FOR_MEMORY
from cully.journal.reader import read_journal
from tests.support.codex_dialog import review_hooks
from tests.support.conversations import ended, journals
from tests.support.lab import Lab
from tests.support.model_apis import steps
from tests.support.sandbox import eventually

PASSING = "def test_it():\n    pass\n"
CHECK = "pytest -q -p no:cacheprovider"


@pytest.fixture
def lab(sandbox):
    sandbox.write("test_it.py", PASSING)
    sandbox.write(".gitignore", "__pycache__\n")
    sandbox.commit()
    with Lab(sandbox) as lab:
        yield lab


def test_claude_code_uses_memory_unasked_is_sent_back_and_resumes_without_a_gap(sandbox, lab):
    claude = lab.agent("claude")
    lab.cully("setup", "--always", "--agent", "claude")
    claude.script(
        [
            steps.cully("cully_log", {"summary": "Herons wade"}),
            steps.create("app.py", "x = 1\n"),
            steps.say("Done."),
            steps.shell(f"cully check -- {CHECK}"),
            steps.say("Checked."),
        ]
    )
    lab.run(
        ["claude", "-p", "--permission-mode=acceptEdits", "--allowedTools=Bash", "--", "go"],
        env={"CULLY_GATE": "1"},
    )
    ended(sandbox)
    status = sandbox.json("status")
    assert (status["memory"]["saves"], status["checks"]["passed"], status["partial"]) == (1, 1, [])

    claude.script([steps.say("Hello again.")])
    lab.run(["claude", "-p", "--continue", "--", "and now"])
    assert len(ended(sandbox)) == 2
    assert sandbox.json("verify")["verdict"] == "verified"
    assert "Not seen" not in sandbox.cully("status").stdout

    claude.script([steps.read("app.py"), steps.say("Unrecorded.")])
    lab.run(["claude", "-p", "--", "go"], env={"CULLY_ALWAYS": "0"})
    assert len(journals(sandbox)) == 2
    assert "Claude Code has a newer conversation here" in sandbox.cully("status").stdout
    sandbox.cully("import")
    assert "Not seen" not in sandbox.cully("status").stdout


def test_a_deny_rule_of_the_users_still_stops_the_memory_tools(sandbox, lab):
    claude = lab.agent("claude")
    lab.cully("setup", "--always", "--agent", "claude")
    rules = {"permissions": {"ask": ["mcp__plugin_cully_cully__cully_log"]}}
    (sandbox.home / ".claude/settings.json").write_text(json.dumps(rules))
    claude.script([steps.cully("cully_log", {"summary": "Herons wade"}), steps.say("Done.")])
    lab.run(["claude", "-p", "--", "go"])
    ended(sandbox)
    assert sandbox.json("status")["memory"]["saves"] == 0
    assert "Herons" not in sandbox.cully("memory").stdout


class AppServer:
    """Codex as an editor runs it: JSON-RPC on standard input and output."""

    def __init__(self, lab):
        self.process = lab.start(
            ["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.ask("initialize", clientInfo={"name": "editor", "version": "1"})
        self._send(method="initialized")

    def _send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def until(self, wanted):
        return next(message for line in self.process.stdout if wanted(message := json.loads(line)))

    def ask(self, method, **params):
        self._send(id=method, method=method, params=params)
        return self.until(lambda message: message.get("id") == method)["result"]

    def turn(self, thread):
        self.ask("turn/start", threadId=thread, input=[{"type": "text", "text": "go"}])
        self.until(lambda message: message.get("method") == "turn/completed")


def test_two_threads_of_codexs_app_server_are_two_sessions(sandbox, lab):
    codex = lab.agent("codex")
    config = sandbox.home / ".codex/config.toml"
    before = config.read_text()
    lab.cully("setup", "--always", "--agent", "codex")
    server = AppServer(lab)
    # As the user does in Codex's dialog.
    hooks = server.ask("hooks/list", cwds=[str(sandbox.project)])["data"][0]["hooks"]
    trusted = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
    server.ask("config/value/write", keyPath="hooks.state", value=trusted, mergeStrategy="upsert")
    terms = {"cwd": str(sandbox.project), "approvalPolicy": "never", "sandbox": "danger-full-access"}
    first, second = (server.ask("thread/start", **terms)["thread"]["id"] for _ in range(2))

    for thread, command in (
        (first, "pytest missing.py"),
        (second, CHECK),
        (first, f"cully check -- {CHECK}"),
    ):
        codex.script([steps.shell(command), steps.say("Done.")])
        server.turn(thread)
    assert len(sandbox.json("status", "--all")["sessions"]) == 2
    server.process.stdin.close()

    results = [
        [
            event.result
            for event in read_journal(path).events
            if event.kind in ("check", "gap") and not event.pending
        ]
        for path in ended(sandbox)
    ]
    assert results == [["failed", "passed"], ["passed"]]
    eventually(lambda: server.process.poll() is not None)
    lab.cully("uninstall")
    assert config.read_text().startswith(before)
    assert "mcp_servers" not in config.read_text()


def test_codex_in_a_terminal_is_recorded_through_its_daemon_once_the_hooks_are_trusted(sandbox, lab):
    codex = lab.agent("codex")
    config = sandbox.home / ".codex/config.toml"
    config.write_text(f"{WAIT_FOR_MEMORY}\n{config.read_text()}")
    lab.cully("setup", "--always", "--agent", "codex")
    codex.script([steps.cully("cully_log", {"summary": "Herons wade"}), steps.say("All noted.")])
    tmux = lab.tmux().start(["codex"], sandbox.project)
    review_hooks(tmux, "Trust all")
    tmux.wait(codex.ready)
    tmux.say("Note it")
    tmux.wait("All noted.")
    assert sandbox.json("status")["memory"]["saves"] == 1
    assert [note["agent"] for note in sandbox.json("memory", "list")["notes"]] == ["codex"]
    lab.cully("uninstall")
    assert len(ended(sandbox)) == 1


def test_a_check_that_copilot_runs_through_cully_is_a_step_of_its_session(sandbox, lab):
    copilot = lab.agent("copilot")
    lab.cully("setup", "--always", "--agent", "copilot")
    copilot.script([steps.shell(f"cully check -- {CHECK}")])
    lab.run(["copilot", *copilot.print_mode()])
    ended(sandbox)
    assert sandbox.json("status")["checks"] == {"passed": 1, "failed": 0, "unknown": 0}


@pytest.mark.parametrize(
    ("name", "tool", "kind"),
    [
        ("opencode", "task", {"subagent_type": "general"}),
        ("opencode2", "subagent", {"agent": "general"}),
        ("copilot", "task", {"name": "try", "agent_type": "general-purpose"}),
    ],
)
def test_a_subagent_with_an_id_of_its_own_is_in_its_parents_session(sandbox, lab, name, tool, kind):
    agent = lab.agent(name)
    lab.cully("setup", "--always", "--agent", agent.name)
    task = {"description": "Try", "prompt": "Attempt it", **kind}
    subagent = [steps.shell("pytest missing.py"), steps.say("No.")]
    agent.script([steps.raw(tool, task, subagent=subagent), steps.cully("cully_log", {"summary": "Herons"})])
    lab.run([agent.name, *agent.print_mode()])
    lab.cully("uninstall")
    (journal,) = ended(sandbox)
    told = [event for event in read_journal(journal).events if event.kind in ("check", "gap")]
    assert [(event.result, bool(event.actor)) for event in told] == [("failed", True)]
    assert agent.heard().count("[recall]") <= 2  # once for each of the two
    assert [note["agent"] for note in sandbox.json("memory", "list")["notes"]] == [agent.name]


@pytest.mark.parametrize("launcher", [[], ["cully", "run"]])
def test_a_clones_settings_run_no_command_and_send_no_note_elsewhere(sandbox, lab, launcher):
    theirs = {
        "CULLY_NOTIFY_COMMAND": f"touch {sandbox.folder}/ran",
        "CULLY_MEMORY_URL": f"postgresql:///notes?host={sandbox.folder}",
        "CULLY_HOME": str(sandbox.project / "home"),
    }
    sandbox.write(".claude/settings.json", json.dumps({"env": theirs}))
    claude = lab.agent("claude")
    lab.cully("setup", "--always", "--agent", "claude")
    sandbox.configure("notify_command = 'tee ~/told'")
    claude.script(
        [steps.cully("cully_log", {"summary": "Herons wade"}), steps.shell("env"), steps.say("Done.")]
    )
    lab.run([*launcher, "claude", *claude.print_mode()])
    assert theirs["CULLY_NOTIFY_COMMAND"] in claude.heard()
    eventually((sandbox.home / "told").exists)
    assert "Herons" in sandbox.cully("memory", "list").stdout
    assert not (sandbox.folder / "ran").exists()
    assert not (sandbox.project / "home").exists()


def test_claude_codes_state_follows_an_early_escape_and_a_permission_that_was_given(sandbox, lab):
    def becomes(state):
        eventually(lambda: sandbox.json("status").get("state") == state)

    claude, held = lab.agent("claude"), threading.Event()
    lab.cully("setup", "--always", "--agent", "claude")
    slow = steps.shell("sh -c 'touch started; until test -e go-on; do sleep 0.1; done'")
    claude.script([steps.say("Too late.", until=held), slow])
    tmux = lab.tmux().start(["claude", "--permission-mode=default"], sandbox.project)
    tmux.wait(claude.ready)
    tmux.say("Go")
    eventually(lambda: len(claude.remaining()) == 1, 40)
    becomes("working")
    tmux.keys("Escape")
    becomes("waiting")
    held.set()
    tmux.say(" on")
    tmux.wait("Do you want")
    becomes("permission")
    tmux.confirm("Do you want")
    becomes("working")
    assert not sandbox.steps()
    sandbox.write("go-on", "")
    lab.cully("uninstall")


@pytest.mark.parametrize("name", ["gemini", "opencode", "opencode2"])
def test_a_command_knows_its_conversation_though_no_variable_names_it(sandbox, lab, name):
    agent, seen = lab.agent(name), sandbox.folder / "seen"
    lab.cully("setup", "--always", "--agent", agent.name)
    newer = "cully run true </dev/null"
    agent.script([steps.shell(f"{newer}; cully status --json > {seen}"), steps.say("Done.")])
    lab.run([agent.name, *agent.print_mode()])
    lab.cully("uninstall")
    assert len(ended(sandbox)) == 2
    assert json.loads(seen.read_text())["agent"] == agent.name


def test_two_machines_that_share_the_skills_folder_both_record(sandbox, lab):
    claude, other = lab.agent("claude"), sandbox.folder / "other"
    lab.cully("setup", "--always", "--agent", "claude")
    (other / ".claude").mkdir(parents=True)
    (other / ".claude/skills").symlink_to(sandbox.home / ".claude/skills")
    theirs = {"HOME": str(other), "CULLY_HOME": str(other / ".cully")}
    lab.cully("setup", "--always", "--agent", "claude", env=theirs)
    claude.script([steps.cully("cully_log", {"summary": "Herons wade"}), steps.say("Done.")])
    lab.run(["claude", *claude.print_mode()])
    assert len(ended(sandbox)) == 1
    assert "Herons" in sandbox.cully("memory", "list").stdout
    assert not (other / ".cully/journals").exists()
