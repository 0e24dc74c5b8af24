import json
import os
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from cully.recorder.clock import Clock
from tests.support.programs import CULLY
from tests.support.running import RunningSession, recorder_of
from tests.support.sandbox import TURN, edit, eventually, read, shell
from tests.support.story import failing, passing
from tests.support.tmux import Tmux


@pytest.mark.cold
def test_arguments_streams_umask_and_exit_status_are_the_agents_own(sandbox):
    script = 'printf "%s|" "$@"; cat; umask; echo "$CULLY_AGENT" >&2; exit 7'
    words = ["--help", "", "--", "a b", "--nudge"]
    done = sandbox.cully("run", "sh", "-c", script, "sh", *words, stdin="typed\n", check=False)
    umask = subprocess.run("umask", shell=True, capture_output=True, text=True).stdout
    assert (done.returncode, done.stdout, done.stderr) == (
        7,
        f"--help||--|a b|--nudge|typed\n{umask}",
        "sh\n",
    )


@pytest.mark.parametrize("locale", [{"LANG": "C"}, {"LANG": "C", "LC_CTYPE": "C.UTF-8"}])
@pytest.mark.cold
def test_the_agent_gets_the_users_environment_and_two_more_variables(sandbox, locale):
    seen = dict(line.split("=", 1) for line in sandbox.cully("run", "env", env=locale).stdout.splitlines())
    assert seen == {**sandbox.env, **locale, "CULLY_AGENT": "env", "CULLY_SESSION": seen["CULLY_SESSION"]}


@pytest.mark.cold
def test_an_agent_ended_by_a_signal_ends_cully_the_same_way(sandbox):
    assert sandbox.cully("run", "sh", "-c", "kill -TERM $$", check=False).returncode == -signal.SIGTERM
    assert sandbox.json("status")["partial"] == []


@pytest.mark.parametrize(
    ("agent", "advice"), [("claude", "npm install -g @anthropic-ai/claude-code"), ("no-such-agent", "PATH")]
)
def test_a_missing_agent_gets_a_next_step_and_no_session(sandbox, agent, advice):
    done = sandbox.cully("run", agent, env={"PATH": "/nowhere"}, check=False)
    assert (done.returncode, done.stdout) == (127, "")
    assert advice in done.stderr
    assert not (sandbox.cully_home / "journals").exists()


def test_a_hook_outside_a_session_or_after_its_end_does_nothing(sandbox):
    for session in ("", "0123456789ab", "../../odd"):
        done = sandbox.cully("hook", "generic", stdin='{"tool": "turn"}', env={"CULLY_SESSION": session})
        assert (done.stdout, done.stderr) == ("", "")
    assert not sandbox.cully_home.exists()


def test_everything_is_owner_only_and_nothing_is_left_outside(sandbox):
    with RunningSession(sandbox) as session:
        session.send(edit(), passing())
        assert stat.S_IMODE(os.stat(f"/tmp/cully-{session.id}.sock").st_mode) == 0o600
        paths = [sandbox.cully_home, *sandbox.cully_home.rglob("*")]
        assert [path for path in paths if path.stat().st_mode & 0o077] == []
    assert not os.path.exists(f"/tmp/cully-{session.id}.sock")
    assert os.listdir(sandbox.home) == [".cully"]
    assert sandbox.git("status", "--porcelain") == ""


def test_an_empty_directory_made_for_cully_becomes_owner_only(sandbox):
    sandbox.cully_home.mkdir(mode=0o755)
    sandbox.record(read())
    assert stat.S_IMODE(sandbox.cully_home.stat().st_mode) == 0o700


@pytest.mark.cold
def test_when_a_hook_returns_its_event_is_in_the_journal(sandbox):
    with RunningSession(sandbox) as session:
        for count in range(1, 6):
            session.send(edit())
            assert session.journal.read_text().count('"kind":"edit"') == count


def test_what_cannot_be_read_is_counted_as_partial_data(sandbox):
    with RunningSession(sandbox) as session:
        session.send_bytes(b'not json\n{"tool": "file"}\n{"tool": "file", "op": "edit", "path": "a.py"}')
        session.send_bytes(b'{"tool": "shell", "command": "ls", "output": "%s"}' % (b"x" * (33 << 20)))
        session.send(TURN, agent="unheardof")
        assert session.status()["partial"] == [
            "3 events could not be read",
            "1 hook payload over 32 MiB had to be dropped",
        ]
        assert len(session.steps()) == 1


@pytest.mark.cold
def test_a_killed_recorder_is_replaced_and_remembers_the_session(sandbox):
    with RunningSession(sandbox) as session:
        for number in range(3):
            session.send(failing(id=f"call-{number}"), failing(id="call-0"))
            os.kill(recorder := recorder_of(session.process.pid), signal.SIGKILL)
            eventually(lambda: recorder_of(session.process.pid) != recorder)
    status = session.status()
    assert (status["checks"]["failed"], status["loops"], status["running"]) == (3, 1, False)
    assert status["partial"] == ["the recorder restarted 3 times, so an event may be missing"]


@pytest.mark.cold
def test_a_long_lived_pipe_outlives_a_recorder_without_a_loss_or_a_repeat(sandbox):
    with RunningSession(sandbox) as session:
        environment = {**sandbox.env, "CULLY_SESSION": session.id}
        with subprocess.Popen([CULLY, "hook", "generic"], env=environment, stdin=subprocess.PIPE) as hook:
            os.write(hook.stdin.fileno(), json.dumps(edit("before.py")).encode() + b"\n")
            eventually(session.steps)
            os.kill(recorder_of(session.process.pid), signal.SIGKILL)
            hook.communicate(json.dumps(edit("after.py")).encode())
        assert [step["path"] for step in session.steps()] == ["before.py", "after.py"]


@pytest.mark.cold
def test_when_no_recorder_can_run_hooks_are_still_answered(sandbox):
    with RunningSession(sandbox) as session:
        session.send(read())
        session.journal.write_text('{"cully_journal": 99}\n')
        os.kill(recorder_of(session.process.pid), signal.SIGKILL)
        assert session.send(edit()) == b""
        assert session.end() == 0


@pytest.mark.parametrize("with_recorder", [False, True])
@pytest.mark.cold
def test_a_session_whose_process_died_is_not_running(sandbox, with_recorder):
    with RunningSession(sandbox) as session:
        session.send(read())
        assert session.status()["running"] is True
        if with_recorder:
            recorder = recorder_of(session.process.pid)
            session.process.send_signal(signal.SIGSTOP)
            os.kill(recorder, signal.SIGKILL)
        session.process.kill()
        session.process.wait()
        assert (session.status()["running"], sandbox.json("status", "--all")["sessions"]) == (False, [])
        if with_recorder:
            assert "no recorded end" in session.status()["partial"][0]
            os.unlink(f"/tmp/cully-{session.id}.sock")
        else:
            eventually(lambda: '"kind":"end"' in session.journal.read_text())


def test_two_sessions_in_one_folder_keep_their_own_events(sandbox):
    with RunningSession(sandbox) as older, RunningSession(sandbox) as newer, ThreadPoolExecutor(40) as pool:
        calls = [(session, edit(f"{session.id}/{n}.py")) for n in range(60) for session in (older, newer)]
        list(pool.map(lambda call: call[0].send(call[1]), calls))
        for session in (older, newer):
            assert sorted(step["path"] for step in session.steps()) == sorted(
                f"{session.id}/{n}.py" for n in range(60)
            )
        text = sandbox.cully("status").stdout
        assert f"(running) · {newer.id}" in text
        assert f"Also running   {older.id}" in text
        assert sandbox.json("status", env={"CULLY_SESSION": older.id})["session"] == older.id


def test_a_subfolder_shares_the_journal_and_a_worktree_has_its_own(sandbox):
    package = sandbox.write("pkg/a.py", "").parent
    sandbox.commit()
    sandbox.git("worktree", "add", "-qb", "other", linked := sandbox.folder / "linked")
    sandbox.record(edit("a.py", cwd=str(package)))
    assert [step["path"] for step in sandbox.steps(cwd=package)] == ["pkg/a.py"]
    assert "No session yet" in sandbox.cully("status", cwd=linked, check=False).stderr
    sandbox.record(read(), read(), cwd=linked / "pkg")
    assert (len(sandbox.steps(cwd=linked)), len(sandbox.steps())) == (2, 1)
    assert sandbox.json("status", "--cwd", linked)["branch"] == "other"


def test_a_session_follows_its_agent_into_another_worktree(sandbox):
    sandbox.commit()
    sandbox.git("worktree", "add", "-qb", "feature", nested := sandbox.project / ".claude/worktrees/feature")
    (nested / "a.py").write_text("")
    sandbox.record(edit(str(nested / "a.py"), cwd=str(nested)))
    for folder in (sandbox.project, nested):
        status = sandbox.json("status", cwd=folder)
        assert (status["branch"], status["uncommitted"], status["verification"]) == (
            "feature",
            1,
            "unchecked",
        )
    assert sandbox.steps()[0]["path"] == "a.py"


def test_a_check_in_a_subagents_worktree_does_not_cover_the_main_one(sandbox):
    sandbox.commit()
    sandbox.git("worktree", "add", "-qb", "aside", aside := sandbox.folder / "aside")
    sandbox.record(edit(), passing(cwd=str(aside), actor="helper"))
    assert sandbox.json("status")["verification"] == "unchecked"


@pytest.mark.parametrize("at_once", [False, True])
@pytest.mark.parametrize(("path", "verification"), [("app.py", "unchecked"), ("README.md", "passed")])
def test_a_change_through_the_shell_is_unchecked_even_once_committed(sandbox, path, verification, at_once):
    sandbox.write("README.md", "one")
    sandbox.write("app.py", "one")
    sandbox.commit()
    sandbox.write("app.py", "checked but not committed")
    with RunningSession(sandbox) as session:
        session.send(passing())
        if not at_once:
            session.wait_for_fingerprint()
        sandbox.write(path, "two")
        sandbox.commit()
    assert sandbox.json("status")["verification"] == verification


@pytest.mark.cold
def test_the_start_holds_the_branch_head_and_only_the_files_already_changed(sandbox):
    sandbox.commit()
    sandbox.write("mine.py", "")
    sandbox.cully("run", "sh", "-c", "echo > the-agents.py")
    (journal,) = sandbox.cully_home.glob("journals/*/*.jsonl")
    assert f'"head":"{sandbox.git("rev-parse", "HEAD").strip()}","changed":["mine.py"]' in journal.read_text()


def test_a_folder_without_git_is_a_project(sandbox):
    (plain := sandbox.folder / "plain").mkdir()
    sandbox.record(edit(), passing(), cwd=plain)
    status = sandbox.json("status", cwd=plain)
    assert status["verification"] == "passed"
    assert {"branch", "uncommitted", "context_percent"}.isdisjoint(status)


@pytest.mark.cold
def test_a_project_cannot_shadow_cullys_modules(sandbox):
    for name in ("json.py", "cully/__init__.py", "selectors.py"):
        sandbox.write(name, "raise SystemExit(9)")
    sandbox.record(edit())
    assert len(sandbox.steps()) == 1


def test_a_nudge_is_given_only_when_asked_for_and_is_noted(sandbox):
    payloads = [failing("pytest -q | tail"), edit(), failing(), edit(), failing(), passing()]
    assert sandbox.record(*payloads).stdout == ""
    assert "Told the agent" not in sandbox.cully("timeline").stdout
    hidden, loop = sandbox.record(*payloads, flags=["--nudge"]).stdout.splitlines()
    assert "pytest failed (1 failed, 2 passed), although the command's exit code was 0" in hidden
    assert "the same command failed 3 times after edits" in loop
    assert sandbox.cully("timeline").stdout.count("Told the agent") == 2


def test_the_bar_follows_the_session_and_rings_when_asked(sandbox):
    sandbox.write("app.py", "one")
    session = RunningSession.__new__(RunningSession)
    with Tmux({**sandbox.env, "CULLY_NOTIFY": "bell"}) as tmux:
        tmux.start([CULLY, "run", "sh", "-c", 'echo "id=$CULLY_SESSION."; exec cat'], sandbox.project, 120)
        session.id, session.env = tmux.wait("id=").partition("id=")[2].partition(".")[0], sandbox.env
        session.send({"tool": "context", "percent": 41}, edit(), edit())
        eventually(lambda: "2 unchecked" in tmux.last_row() and "41%" in tmux.last_row())
        assert tmux.show("#{window_bell_flag}") == "0"
        session.send(*[failing()] * 3)
        tmux.wait("⚠ Loop 3x")
        eventually(lambda: tmux.show("#{window_bell_flag}") == "1")
        session.send(passing())
        tmux.wait("Loop", gone=True)
        assert "unchecked" not in tmux.last_row()
        sandbox.write("app.py", "two")
        session.send(shell("sed -i s/one/two/ app.py"), TURN)
        eventually(lambda: "unchecked" in tmux.last_row())


def test_the_clock_never_runs_backwards_but_keeps_running(monkeypatch):
    readings = iter([(1000, 1), (400, 3), (405, 8), (9000, 9)])
    wall = tick = 0
    monkeypatch.setattr("cully.recorder.clock.time.time", lambda: wall)
    monkeypatch.setattr("cully.recorder.clock.time.monotonic", lambda: tick)
    clock, seen = Clock(), []
    for wall, tick in readings:  # noqa: B007
        seen.append(clock.now())
    assert seen[:3] == [1000, 1002, 1007]
    assert seen[3] >= 9000
