"""What 0.1.0 offered to Python programs, and to its own processes that outlive an upgrade."""

import importlib
import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import cully
from cully import moved
from cully.capture.channel import listen_for_shim, remove_socket
from cully.journal import store
from cully.journal.event import Event
from cully.journal.reader import read_journal
from cully.journal.writer import JournalWriter
from tests.support.sandbox import shell

MODULES = (Path(__file__).with_name("0.1.0") / "modules.txt").read_text().split()
DOCUMENTED = {
    "agents.adapter": "Adapter Decoder Launch LaunchContext Payload Wiring",
    "agents.registry": "NAMES GENERIC adapter adapters adapter_for_command find_executable title decoder",
    "agents.reports": "Report ToolCall ShellCall FileCall MemoryCall OtherCall StateChange ContextUse "
    "Conversation Milestone Gap memory_op",
    "agents.fields": "text_at integer_at",
    "agents.installer": "Installer PerLaunchInstaller Change Finding Places guarded_hook",
    "agents.headless": "Headless HeadlessError Call ask choose_agent",
    "agents.history": "History Transcript Thread",
    "insight.tracker": "Tracker Totals track",
    "text": "printable",
    "errors": "CullyError",
}


def test_every_module_path_imports_in_a_fresh_interpreter():
    code = "import importlib, sys; [importlib.import_module(name) for name in sys.argv[1:]]"
    done = subprocess.run([sys.executable, "-P", "-c", code, *MODULES], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_an_old_path_is_the_module_that_took_its_place():
    for old, new in moved.MODULES.items():
        assert f"cully.{old}" in MODULES
        assert importlib.import_module(f"cully.{old}") is importlib.import_module(f"cully.{new}")


def test_a_renamed_name_keeps_its_old_one():
    for old, names in moved.NAMES.items():
        for name, place in names.items():
            module, _, new_name = place.partition(":")
            now = getattr(importlib.import_module(f"cully.{module}"), new_name)
            assert getattr(importlib.import_module(f"cully.{old}"), name) is now


@pytest.mark.parametrize("module", DOCUMENTED)
def test_what_the_docs_named_is_there(module):
    found = importlib.import_module(f"cully.{module}")
    assert [name for name in DOCUMENTED[module].split() if not hasattr(found, name)] == []


def test_a_path_that_never_was_is_still_an_error():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("cully.session.nothing")


def test_a_running_daemon_finds_its_child():
    assert importlib.import_module("cully.daemon.child").main


def test_a_running_session_can_start_a_recorder_and_read_its_bar(sandbox):
    """This speaks as the `cully run` of 0.1.0 does, which builds its own types from these lists."""
    session = store.new_session_id()
    journal = store.session_file(sandbox.cully_home, sandbox.project, session, 1e9).path
    JournalWriter(journal).append([Event(1e9, "start", "sh", project=str(sandbox.project))])
    shim, (ours, theirs) = listen_for_shim(session), socket.socketpair()
    plan = [
        str(sandbox.cully_home),
        session,
        "sh",
        "sh",
        str(sandbox.project),
        str(journal),
        1e9,
        0,
        "secret",
    ]
    plan += [shim.fileno(), None, False, False, True, True]
    start = [sys.executable, "-P", "-m", "cully.session.recorder", str(theirs.fileno())]
    client = [sys.executable, "-IS", Path(cully.__file__).with_name("capture") / "hook_client.py", "generic"]
    with subprocess.Popen(start, env=sandbox.env, pass_fds=[theirs.fileno(), shim.fileno()]), ours, shim:
        theirs.close()
        ours.settimeout(30)
        ours.sendall(json.dumps({"plan": plan}).encode() + b"\n")
        payload = json.dumps(shell("pytest", 1, "1 failed in 0.1s")).encode()
        subprocess.run(client, input=payload, env={"CULLY_SESSION": session}, check=True)
        with ours.makefile("rb") as link:
            message = next(found for line in link if (found := json.loads(line))["view"][8] == "failed")
            ours.sendall(b'{"exit_code": 0}\n')
            link.read()
    remove_socket(session)
    assert (len(message["view"]), message["asking"]) == (14, False)
    assert [event.result for event in read_journal(journal).events if event.kind == "check"] == ["failed"]
