"""With stand-ins for the agents. tests/real/test_rescue.py has the real ones."""

import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from cully.agents import registry
from cully.agents.headless import HeadlessError
from cully.ask import watchdog
from cully.ask.question import ask, choose_agent
from cully.base.errors import CullyError
from tests.support.programs import require
from tests.support.sandbox import eventually

CURSOR = registry.adapter("cursor")

# A child in its group, and one in a session of its own. Both ignore SIGTERM and hold its output open.
FORKS = """
signal.signal(signal.SIGTERM, signal.SIG_IGN)
children = [subprocess.Popen(["sleep", "600"], start_new_session=detached).pid for detached in (False, True)]
seen.with_suffix(".new").write_text(json.dumps({"pids": [os.getpid(), *children], "cwd": os.getcwd()}))
seen.with_suffix(".new").rename(seen)
"""
HANGS = FORKS + "time.sleep(600)"


class StandIns:
    def __init__(self, folder):
        self._folder = folder

    def install(self, code="", name="cursor-agent"):
        program = self._folder / name
        program.write_text(
            f"#!{sys.executable} -S\nimport json, os, pathlib, signal, subprocess, sys, time\n"
            f"seen = pathlib.Path({str(self._folder / 'seen')!r})\n{code}\n"
        )
        program.chmod(0o755)

    def started(self):
        eventually((self._folder / "seen").exists)
        return json.loads((self._folder / "seen").read_text())

    def left_behind(self):
        started = self.started()
        return [*filter(alive, started["pids"]), *filter(os.path.exists, [started["cwd"]])]


def alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.fixture
def agents(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")
    return StandIns(tmp_path)


def reason_for(**options):
    with pytest.raises(HeadlessError) as caught:
        ask(CURSOR, "why?", **{"time_limit": 60, **options})
    return caught.value.reason


def test_it_asks_in_a_scratch_folder_outside_the_session_with_mentions_escaped(agents, monkeypatch):
    monkeypatch.setenv("CULLY_SESSION", "abc")
    agents.install(
        "rules = json.load(open('.cursor/cli.json'))['permissions']['deny']\n"
        "print(json.dumps([os.getcwd(), os.listdir(), list(os.environ), sys.argv, rules, sys.stdin.read()]))"
    )
    long = "é" * 300_000
    folder, files, variables, arguments, denied, prompt = json.loads(ask(CURSOR, f"@a {long}", time_limit=60))
    assert files == [".cursor"]
    assert not Path(folder).parent.exists()
    assert "CULLY_SESSION" not in variables
    assert "--mode ask" in " ".join(arguments)
    assert {"Shell(*)", "Read(**)", "Write(**)", "Mcp(*:*)"} <= set(denied)
    assert prompt == f"\\@a {long}"


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (None, "not installed"),
        ("sys.exit(\"Error: Authentication required. Please run 'agent login' first\")", "not logged in"),
        ("sys.exit('the model is overloaded')", "failed"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "failed"),
        ("while True: print('y' * 9999)", "failed"),
    ],
)
def test_each_way_of_failing_has_its_reason(agents, code, reason):
    if code:
        agents.install(code)
    assert reason_for() == reason


def test_an_agents_error_is_quoted_as_plain_text_unless_it_holds_a_credential(agents):
    agents.install(r"sys.exit('\x1b[31mbroken\x1b[2J')")
    with pytest.raises(HeadlessError, match=r"^Cursor failed: broken\\x1b\[2J$"):
        ask(CURSOR, "", time_limit=60)
    agents.install("sys.exit('cannot reach https://me:' + 'hunter2@example.invalid')")
    with pytest.raises(HeadlessError, match=r"^Cursor failed\.$"):
        ask(CURSOR, "", time_limit=60)


def test_an_advisor_that_forks_and_hangs_does_not_outlive_the_limit(agents):
    agents.install(HANGS)
    assert reason_for(time_limit=4) == "timed out"
    assert agents.left_behind() == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can find an orphan that left its group")
def test_what_it_leaves_running_neither_delays_the_answer_nor_outlives_it(agents):
    agents.install(FORKS + "print('answer')")
    assert ask(CURSOR, "x" * 300_000, time_limit=200) == "answer"
    assert agents.left_behind() == []


def test_another_thread_can_cancel_it(agents):
    agents.install(HANGS)
    cancel = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(reason_for, cancel=cancel)
        agents.started()
        cancel.set()
    assert asking.result() == "cancelled"
    assert agents.left_behind() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_nothing_outlives_cully_however_it_ends(agents, sandbox, number):
    agents.install(HANGS)
    env = {**sandbox.env, "PATH": os.environ["PATH"]}
    with subprocess.Popen(
        [sys.executable, "-m", "cully", "rescue"],
        cwd=sandbox.project,
        env=env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL) if number != signal.SIGKILL else None,
    ) as cully:
        agents.started()
        cully.send_signal(number)
        assert b"Traceback" not in cully.communicate(timeout=30)[1]
    assert cully.returncode in (-number, 128 + number)
    eventually(lambda: not agents.left_behind())


def test_without_proc_the_process_tree_comes_from_ps(monkeypatch):
    require("ps")
    monkeypatch.setattr(os.path, "exists", lambda path: False)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        assert child.pid in watchdog._descendants()


def test_the_agent_is_the_named_one_or_the_sessions_or_the_first_installed(agents, monkeypatch):
    with pytest.raises(HeadlessError, match="No coding agent was found"):
        choose_agent()
    for name in ("codex", "cursor-agent"):
        agents.install(name=name)
    monkeypatch.setenv("CULLY_AGENT", "cursor")
    assert choose_agent().NAME == "codex"
    assert choose_agent(follow_session=True).NAME == "cursor"
    assert choose_agent("codex", follow_session=True).NAME == "codex"
    monkeypatch.setenv("CULLY_AGENT", "claude")
    assert choose_agent(follow_session=True).NAME == "codex"
    with pytest.raises(HeadlessError, match="Claude Code is not installed"):
        choose_agent("claude")
    with pytest.raises(CullyError, match="cannot ask vim"):
        choose_agent("vim")


@pytest.mark.parametrize("name", ["claude", "codex", "cursor", "gemini"])
@pytest.mark.parametrize(
    "printed",
    [
        "The answer",
        'A warning\n{"result": "The answer"}',
        '[{"type": "system"}, {"type": "result", "result": "The answer"}]',
        '{\n  "response": "The answer",\n  "stats": {}\n}',
        '{"type": "item.completed", "item": {"text": "The answer"}}\n{"type": "turn.completed"}',
    ],
)
def test_the_answer_is_found_however_it_is_wrapped(tmp_path, monkeypatch, name, printed):
    adapter = registry.adapter(name)
    program = tmp_path / adapter.EXECUTABLES[0]
    program.write_text(f"#!/bin/sh\ncat <<'END'\n{printed}\nEND\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")
    assert ask(adapter, "why?", time_limit=60) == "The answer"


@pytest.mark.parametrize("ending", ["timed out", "cancelled"])
def test_as_on_macos_nothing_outlives_a_question(agents, tmp_path, monkeypatch, ending):
    """There is no /proc there, and no orphan is adopted."""
    require("ps")
    source = Path(watchdog.__file__).read_text()
    assert source.count('"linux"') == source.count("/proc/self/stat") == 1
    as_on_macos = tmp_path / "watchdog.py"
    as_on_macos.write_text(source.replace('"linux"', '"no"').replace("/proc/self/stat", "/no/stat"))
    monkeypatch.setattr(watchdog, "__file__", str(as_on_macos))
    agents.install(HANGS)
    cancel = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(reason_for, cancel=cancel, time_limit=4 if ending == "timed out" else 60)
        agents.started()
        if ending == "cancelled":
            cancel.set()
    assert asking.result() == ending
    eventually(lambda: not agents.left_behind())
