"""A hostile machine: no space, no write access, no Git, a clock that jumps, awkward names."""

import json
import os
import shlex
import subprocess

import pytest

from tests.support.programs import CULLY, require
from tests.support.running import RunningSession
from tests.support.sandbox import edit, eventually, read, shell
from tests.support.story import failing, passing
from tests.support.tmux import Tmux


def with_own_mounts(script):
    """A command that runs `script` where it can mount a small disk that nobody else sees."""
    command = [require("unshare"), "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces")
    return [*command, script]


def hook_line(*payloads):
    return f"printf '%s\\n' {shlex.join(map(json.dumps, payloads))} | cully hook generic"


def test_on_a_full_disk_the_agent_runs_on_and_recording_catches_up(sandbox):
    sandbox.cully_home.mkdir()
    sandbox.write("many.jsonl", (json.dumps(edit()) + "\n") * 200)
    agent = f"""
        {hook_line(read())}; cat /dev/zero > "$CULLY_HOME/filler" 2>/dev/null
        cully hook generic < many.jsonl; echo "still here: $?"; read line
        rm "$CULLY_HOME/filler"; read line; cully status --json > ../status.json
    """
    script = f'mount -t tmpfs -o size=1m none "$CULLY_HOME" && cully run sh -c {shlex.quote(agent)}'
    with Tmux(sandbox.env) as tmux:
        tmux.start(with_own_mounts(script), sandbox.project).wait("still here: 0")
        eventually(lambda: "recording stopped" in tmux.last_row())
        tmux.keys("Enter")
        tmux.wait("recording stopped", gone=True)
        tmux.keys("Enter")
        tmux.wait("EXIT=0")
    status = json.loads((sandbox.folder / "status.json").read_text())
    assert (status["edits"], status["partial"]) == (200, [])


@pytest.mark.parametrize("state", ["read-only", "read-only and new", "full"])
def test_when_nothing_can_be_written_the_agent_runs_and_the_bar_says_so(sandbox, state):
    if state == "read-only and new":
        sandbox.cully_home.mkdir()
    else:
        sandbox.record(read())
    mount = 'mount --bind "$CULLY_HOME" "$CULLY_HOME" && mount -o remount,bind,ro "$CULLY_HOME"'
    if state == "full":
        mount = 'mount -t tmpfs -o size=64k none "$CULLY_HOME" && ! cat /dev/zero > "$CULLY_HOME/filler"'
    agent = f'{hook_line(edit())}; echo "still here: $?"; read line; exit 3'
    with Tmux({**sandbox.env, "CULLY_EVAL_INTERVAL": "off"}) as tmux:
        tmux.start(with_own_mounts(f"{mount} && cully run sh -c {shlex.quote(agent)}"), sandbox.project)
        tmux.wait("still here: 0")
        assert "recording stopped" in tmux.last_row()
        tmux.keys("Enter")
        assert "Traceback" not in tmux.wait("EXIT=3")


def test_a_clock_that_jumps_keeps_order_and_verdicts(sandbox):
    preload = subprocess.run(
        [require("faketime"), "now", "printenv", "LD_PRELOAD"], capture_output=True, text=True
    )
    offset = sandbox.folder / "offset"
    offset.write_text("+0")
    clock = {
        "LD_PRELOAD": preload.stdout.strip(),
        "FAKETIME_TIMESTAMP_FILE": str(offset),
        **dict.fromkeys(("FAKETIME_NO_CACHE", "FAKETIME_DONT_FAKE_MONOTONIC", "NO_FAKE_STAT"), "1"),
    }
    (plain := sandbox.folder / "plain").mkdir()
    with RunningSession(sandbox, env=clock, cwd=plain) as session:
        session.send(edit())
        offset.write_text("-3d")
        session.send(passing())
        assert session.status()["verification"] == "passed"
        session.send(edit())
        assert session.status()["verification"] == "unchecked"
        offset.write_text("+400d")
        session.send(read())
        sandbox.record(read(), env=clock)  # prunes by a clock to which every journal looks old
        times = [step["time"] for step in session.steps()]
        assert (times, len(times)) == (sorted(times), 4)
    offset.write_text("-3d")
    sandbox.record(edit("newest.py"), env=clock, cwd=plain)
    assert sandbox.steps(cwd=plain)[0]["path"] == "newest.py"


@pytest.mark.parametrize("git", ["hung", "missing"])
def test_without_a_working_git_everything_else_is_still_measured(sandbox, git):
    (programs := sandbox.home / "bin").mkdir()
    for name in ("sh", "cat", "sleep"):
        (programs / name).symlink_to(require(name))
    if git == "hung":
        (programs / "git").write_text(f"#!/bin/sh\necho $$ >> {sandbox.home}/gits\nexec sleep 600\n")
        (programs / "git").chmod(0o755)
    with RunningSession(sandbox, env={"PATH": str(programs)}) as session:
        session.send(*[edit(), failing()] * 3)
    status = session.status()
    assert (status["loops"], status["branch"], "uncommitted" in status) == (1, "main", False)
    for pid in (sandbox.home / "gits").read_text().split() if git == "hung" else ():
        eventually(lambda: subprocess.run([require("ps"), "-p", pid], capture_output=True).returncode)  # noqa: B023


@pytest.mark.parametrize(
    "name", ["two words 'and' $quotes", "/".join(["long" * 30] * 6), "caf\udce9"], ids=range(3)
)
def test_the_cully_directory_and_the_project_may_have_any_name(sandbox, name):
    project = sandbox.folder / "odd \x1b[2J\n\udcff"
    sandbox.git("init", "-qb", "main", project)
    (project / "new\nline \udcfe.py").write_text("")
    with RunningSession(sandbox, cwd=project, env={"CULLY_HOME": str(sandbox.home / name)}) as session:
        session.send(edit("new\nline \udcfe.py"), shell("ls \udcfe"), passing())
        eventually(lambda: b'"tree"' in next((sandbox.home / name).glob("journals/*/*")).read_bytes())
        assert "odd \\x1b[2J\\n\\xff:main" in sandbox.cully("status", "--all", env=session.env).stdout
    assert (session.status()["verification"], session.status()["uncommitted"]) == ("passed", 1)
    assert "new\\nline \\xfe.py" in sandbox.cully("timeline", cwd=project, env=session.env).stdout


def test_a_relative_cully_directory_means_the_same_to_every_process(sandbox):
    line = f"cd / && {hook_line(edit())}"
    sandbox.cully("run", "sh", "-c", line, env={"CULLY_HOME": "../relative"})
    assert sandbox.json("status", env={"CULLY_HOME": str(sandbox.folder / "relative")})["edits"] == 1


def test_a_deleted_working_folder_gets_a_message(sandbox):
    os.mkdir(gone := sandbox.folder / "gone")
    done = subprocess.run(
        f"rmdir {gone}; {CULLY} status", shell=True, cwd=gone, env=sandbox.env, capture_output=True
    )
    assert b"no longer exists" in done.stderr
