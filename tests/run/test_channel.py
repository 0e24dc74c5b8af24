"""Whatever happens to the way from a hook to the journal, the event is recorded or its loss shows."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest

import cully
from cully.agents.adapter import Launch
from cully.journal import live
from cully.journal.reader import read_journal
from cully.run.prompts import PromptWatch, starts_with_prompt
from tests.support.programs import CULLY
from tests.support.running import RunningSession, recorder_of
from tests.support.sandbox import edit, eventually, read
from tests.support.story import failing, passing

NEEDS_THE_GRAMMAR = "(cd . && pytest -q)"


def story(journal):
    """The results of checks, the reasons of gaps and the end, in order."""
    told = (
        {"check": event.result, "gap": event.reason, "end": "end"}.get(event.kind)
        for event in read_journal(journal).events
    )
    return [word for word in told if word]


def lost(sandbox, session):
    return live.find_running(Path(session.env["CULLY_HOME"]), session.id).lost


@contextlib.contextmanager
def stalled(session):
    os.kill(recorder := recorder_of(session.process.pid), signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(recorder, signal.SIGCONT)


@contextlib.contextmanager
def pipe(session):
    environment = {**session.env, "CULLY_SESSION": session.id}
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([CULLY, "hook", "generic"], env=environment, **streams) as hook:

        def write(*lines):
            for line in lines:
                hook.stdin.write((line if isinstance(line, str) else json.dumps(line)).encode() + b"\n")
            hook.stdin.flush()

        write.replies = hook.stdout
        yield write


def install(folder):
    """A virtual environment with its own copy of Cully. Returns its interpreter."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    (packages,), ours = folder.glob("lib/*/site-packages"), Path(sysconfig.get_path("purelib"))
    shutil.copytree(Path(cully.__file__).parent, packages / "cully")
    for name in ("click", "tree_sitter", "tree_sitter_bash"):
        (packages / name).symlink_to(ours / name)
    return folder / "bin/python"


@pytest.mark.parametrize("home", ["short", "long" * 30])
def test_recording_goes_on_when_tmp_is_cleaned(sandbox, home):
    sandbox.cully_home = sandbox.folder / home
    with RunningSession(sandbox, env={"CULLY_HOME": str(sandbox.cully_home)}) as session:
        for _ in range(2):
            session.send(passing())
            eventually(Path(f"/tmp/cully-{session.id}.sock").exists)
            os.unlink(f"/tmp/cully-{session.id}.sock")
            session.send(failing())
        os.kill(recorder_of(session.process.pid), signal.SIGKILL)
        session.send(passing())
    assert story(session.journal) == [*["passed", "failed"] * 2, "restarted", "passed", "end"]
    assert not os.path.exists(f"/tmp/cully-{session.id}.sock")


@pytest.mark.parametrize("removed", ["run", "run/{}"])
def test_recording_goes_on_when_the_run_folder_is_removed(sandbox, removed):
    with RunningSession(sandbox) as session:
        session.send(passing())
        (sandbox.cully_home / removed.format(session.id)).rename(sandbox.folder / "trash")
        session.send(failing())
        assert (session.status()["running"], lost(sandbox, session)) == (True, None)
    assert story(session.journal) == ["passed", "disconnected", "failed", "end"]
    assert os.listdir(sandbox.cully_home / "run") == []


@pytest.mark.parametrize(
    "harm",
    [
        lambda hook: hook.parent.rename(hook.parents[2] / "trash"),  # at once, before it is mended
        lambda hook: hook.chmod(0o600),
        lambda hook: hook.write_text("#!/bin/sh\nexit 0\n"),
    ],
    ids=["removed", "not executable", "replaced"],
)
def test_a_shim_that_was_out_of_order_is_mended_and_every_session_is_told(sandbox, harm):
    with RunningSession(sandbox) as one, RunningSession(sandbox) as other:
        for session in (one, other):
            session.send(passing())
        harm(sandbox.cully_home / "bin/hook")
        for session in (one, other):
            eventually(lambda journal=session.journal: "undelivered" in story(journal))
            session.send(failing())
            assert story(session.journal)[-1] == "failed"


def test_recording_goes_on_when_the_installation_is_moved(sandbox):
    with RunningSession(sandbox, prefix=[install(sandbox.folder / "venv")]) as session:
        session.send(passing())
        session.wait_for_fingerprint()
        (sandbox.folder / "venv").rename(sandbox.folder / "moved")
        session.send(failing(NEEDS_THE_GRAMMAR))
        assert story(session.journal) == ["passed", "disconnected", "failed"]

        os.kill(recorder_of(session.process.pid), signal.SIGKILL)  # and no other can start
        session.send(passing())
        assert lost(sandbox, session) == pytest.approx(time.time(), abs=1)
    assert story(session.journal) == ["passed", "disconnected", "failed"]


def test_recording_goes_on_when_a_second_installation_comes_and_goes(sandbox):
    with RunningSession(sandbox) as session:
        session.send(passing())
        python = install(sandbox.folder / "venv")
        subprocess.run([python, CULLY, "run", "true"], env=sandbox.env, cwd=sandbox.project, check=True)
        assert str(sandbox.folder / "venv") in (sandbox.cully_home / "bin/hook").read_text()
        shutil.rmtree(sandbox.folder / "venv")
        session.send(failing())
    assert story(session.journal) == ["passed", "failed", "end"]


@pytest.mark.parametrize("harm", [os.unlink, lambda path: os.truncate(path, 0)], ids=["removed", "emptied"])
def test_a_journal_that_lost_its_past_says_so(sandbox, harm):
    with RunningSession(sandbox) as session:
        session.send(failing())
        harm(journal := session.journal)
        session.send(passing())
    assert story(journal) == ["disconnected", "passed", "end"]


def test_a_client_that_cannot_start_leaves_a_mark_and_never_the_payload(sandbox):
    with RunningSession(sandbox) as session:
        session.send(passing())
        with stalled(session):
            (sandbox.cully_home / "run" / session.id / "client.py").write_text("damaged")
            before = time.time()
            session.send(failing("pytest -k sphinx-of-quartz"))
            assert lost(sandbox, session) >= before - 0.05
            files = [path for path in sandbox.cully_home.rglob("*") if path.is_file()]
            assert not any(b"sphinx" in path.read_bytes() for path in files)
        eventually(lambda: lost(sandbox, session) is None)
        session.send(passing())
    assert story(session.journal) == ["passed", "undelivered", "passed", "end"]
    assert next(e.time for e in read_journal(session.journal).events if e.kind == "gap") >= before


def test_a_stalled_recorder_shows_and_a_pass_that_the_agent_did_not_wait_for_is_void(sandbox):
    with RunningSession(sandbox) as session:
        session.send(read())
        assert lost(sandbox, session) is None
        with stalled(session), socket.socket(socket.AF_UNIX) as hook:
            hook.connect(f"/tmp/cully-{session.id}.sock")
            hook.sendall(b"generic name\n" + json.dumps(passing()).encode())
            eventually(lambda: lost(sandbox, session))
    assert story(session.journal) == ["passed", "undelivered", "end"]
    assert sandbox.json("verify", check=False)["verdict"] == "unverified"


def test_a_loss_voids_a_pass_while_it_is_untold_and_after_and_a_later_pass_verifies(sandbox):
    def verdict():
        return sandbox.json("verify", check=False)["verdict"], session.status()["risk"]["level"]

    sandbox.write("app.py", "one")
    with RunningSession(sandbox) as session:
        session.send(passing())
        eventually(lambda: verdict() == ("verified", "LOW"))
        with stalled(session):
            session.send(failing(output_padding="x" * (1 << 20)))  # it gives up halfway
            assert verdict() == ("unverified", "MEDIUM")
        eventually(lambda: "unreadable" in story(session.journal) and not lost(sandbox, session))
        assert verdict() == ("unverified", "MEDIUM")
        session.send(passing())
    assert verdict() == ("verified", "LOW")


def test_a_pipe_outlasts_a_stall_and_does_not_hold_up_the_agent(sandbox):
    with RunningSession(sandbox) as session, pipe(session) as write:
        write(passing())
        eventually(lambda: story(session.journal))
        with stalled(session):
            write(*(edit(f"{n}.py", padding="x" * 9000) for n in range(100)))  # more than any buffer holds
        write(failing())
        eventually(lambda: "failed" in story(session.journal))
    assert [step["path"] for step in session.steps()[1:-1]] == [f"{n}.py" for n in range(100)]


def test_a_pipe_outlasts_a_restart_after_megabytes_and_lines_that_cannot_be_read(sandbox):
    with RunningSession(sandbox) as session, pipe(session) as write:
        write('{"tool": "shell",')
        eventually(lambda: story(session.journal))
        write(*(edit(f"{n}.py", padding="x" * 50_000) for n in range(50)))
        os.kill(recorder_of(session.process.pid), signal.SIGKILL)
        write(passing(padding="x" * (33 << 20)), failing())
        eventually(lambda: "failed" in story(session.journal))
    assert story(session.journal) == ["unreadable", "restarted", "oversized", "failed", "end"]
    assert len(session.steps()) == 51


def test_a_pipe_gets_each_reply_at_once(sandbox):
    command = ("--nudge", "sh", "-c", 'echo "$CULLY_SESSION"; exec cat')
    with RunningSession(sandbox, command=command) as session, pipe(session) as write:
        write(failing("pytest | tail"))
        assert "pytest failed" in json.loads(write.replies.readline())["nudge"]


def test_a_hook_that_is_unfinished_at_the_end_is_a_gap(sandbox):
    with socket.socket(socket.AF_UNIX) as hook, RunningSession(sandbox) as session:
        hook.connect(f"/tmp/cully-{session.id}.sock")
        hook.sendall(b'generic name\n{"tool": "shell"')
    assert story(session.journal) == ["undelivered", "end"]


def test_an_agent_that_outlives_cully_run_leaves_no_clean_end(sandbox):
    with RunningSession(sandbox) as session:
        session.send(passing())
        session.process.kill()
        eventually(lambda: "end" in story(session.journal))
    assert story(session.journal) == ["passed", "disconnected", "end"]


GARBLED = {
    "generic": [{"tool": "shell"}, {"tool": "shell", "command": {"run": "pytest"}}],
    "claude": [{"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "tool_input": "pytest"}],
    "codex": [{"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {"command": 1}}],
    "cursor": [{"hook_event_name": "postToolUseFailure", "tool_name": "Shell"}],
    "gemini": [{"hook_event_name": "AfterTool", "tool_name": "run_shell_command", "tool_input": None}],
}


def test_a_payload_that_cannot_be_understood_is_a_gap_whoever_sent_it(sandbox):
    with RunningSession(sandbox) as session:
        sent = 0
        for agent, garbled in GARBLED.items():
            nameless = {**garbled[0], "tool": None, "tool_name": None}
            shapes = [json.dumps(payload).encode() for payload in (*garbled, nameless, {"exit_code": 1}, [1])]
            for data in (*shapes, shapes[0][:-9], b"\xff\xfe{\x00"):
                session.send_bytes(data, agent)
                assert story(session.journal) == ["unreadable"] * (sent := sent + 1), (agent, data)


def stand_in(sandbox, name, script="true"):
    (folder := sandbox.folder / "bin").mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{sandbox.env['PATH']}"}


def newest_story(sandbox):
    return story(max(sandbox.cully_home.glob("journals/*/*.jsonl")))


@pytest.mark.parametrize(
    "words", [("claude", "--bare", "-p", "go"), ("codex", "exec", "go"), ("gemini", "-p", "go")]
)
def test_hooks_that_are_known_to_be_off_get_one_line_at_launch(sandbox, words):
    done = sandbox.cully("run", *words, env=stand_in(sandbox, words[0], "echo agent >&2"))
    line, agents = done.stderr.splitlines()
    assert (line.startswith("cully: "), "not record" in line, agents) == (True, True, "agent")
    assert newest_story(sandbox) == ["silenced", "end"]


@pytest.mark.parametrize(
    ("words", "events", "silenced"),
    [
        (["-p", "go"], [], True),
        (["fix the tests"], [], True),
        (["-p", "go"], ["SessionStart"], True),
        (["-p", "go"], ["SessionStart", "UserPromptSubmit", "Stop"], False),
    ],
)
def test_an_agent_that_ran_a_prompt_and_reported_no_work_ends_silenced(sandbox, words, events, silenced):
    payloads = (json.dumps({"hook_event_name": name, "session_id": "one"}) for name in events)
    script = "\n".join(f"echo '{payload}' | cully hook claude" for payload in payloads)
    sandbox.cully("run", "claude", *words, env=stand_in(sandbox, "claude", script))
    assert ("silenced" in newest_story(sandbox)) == silenced


def test_a_turn_without_a_tool_is_not_silence(sandbox):
    sandbox.cully("setup", "--agent", "cursor")
    script = """echo '{"hook_event_name": "stop"}' | cully hook cursor"""
    sandbox.cully("run", "cursor", "say hello", env=stand_in(sandbox, "cursor-agent", script))
    assert newest_story(sandbox) == ["end"]


def test_cully_check_is_not_the_agents_voice_and_takes_no_nudge(sandbox):
    check = "cully check -- sh -c 'exit 1'"
    sandbox.cully("run", "claude", "-p", "go", env=stand_in(sandbox, "claude", check), check=False)
    assert newest_story(sandbox)[-2:] == ["silenced", "end"]

    script = f"{check}; {check}; {check}; echo '{json.dumps(read())}' | cully hook generic"
    assert "failed 3 times" in sandbox.cully("run", "--nudge", "sh", "-c", script).stdout


@pytest.mark.parametrize(
    ("keys", "prompt"),
    [
        ([b"fix", b" it", b"\x1b[D", b"\r"], True),
        ([b"\r", b"\x1b[200~fix it\x1b[201~", b"\x1b[13u"], True),
        ([b"2\r", b"/model opus\r", b"exit\r"], False),
        ([b"fix it", b"\x03", b"/exit\r"], False),
    ],
)
def test_a_typed_sentence_is_a_prompt(keys, prompt):
    watch = PromptWatch(starts_with_prompt(["resume"], Launch([])))
    for key in keys:
        watch.typed(key)
    assert watch.seen == prompt
