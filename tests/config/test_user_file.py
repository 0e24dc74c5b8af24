import os
import subprocess
import sys

import pytest

from cully.config import settings
from tests.memory.client import Client
from tests.support.conversations import Claude, ended, journals
from tests.support.running import RunningSession
from tests.support.sandbox import TURN, edit, eventually

GOOD = 'gate = true\nnotify = "bell"\nidle_seconds = 60\n'


def values():
    return settings.GATE.enabled(), settings.NOTIFY.value(), settings.IDLE_SECONDS.value()


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.encode(),
        GOOD.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        GOOD.replace("\n", "\r").encode("utf-16"),
        GOOD.replace(" ", "\xa0").encode(),
        b"# caf\xe9's\n" + GOOD.encode(),
        b'CULLY_GATE = "On"  # why\n  Notify = """\nbell"""\nidle-seconds = "60"',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(sandbox, saved):
    sandbox.configure(saved)
    assert (values(), settings.mistakes()) == ((True, "bell", "60"), [])


def test_every_setting_has_a_key_that_takes_its_default(sandbox):
    sandbox.configure("".join(f"{each.key} = '{each.default}'\n" for each in settings.ALL))
    assert settings.mistakes() == []
    assert [each.in_file() for each in settings.ALL] == [each.default for each in settings.ALL]


def test_a_variable_overrides_the_file(sandbox, monkeypatch):
    sandbox.configure(GOOD)
    monkeypatch.setenv("CULLY_GATE", "0")
    assert values() == (False, "bell", "60")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("nudge = True", "one setting a line"),
        ("export CULLY_NUDGE=1", "one setting a line"),
        ('nudge = "maybe"', "`nudge` must be true or false"),
        ("nugde = true", "the nearest is `nudge`"),
        ("panel_key = “ctrl+g”", "curly quotes"),
        ('panel_key = "ctrl+c"', "a letter other than"),
        ("[cully]", "no [sections]"),
        ('notify_command = ["hunter2"]', "a command on one line"),
        ('memory_url = "postgresql://me:hunter2@db', "one setting a line"),
    ],
)
def test_a_mistake_names_its_line_and_costs_no_other(sandbox, line, said):
    sandbox.configure(GOOD.replace("\n", f"\n\n{line}\n", 1))
    (mistake,) = map(str, settings.mistakes())
    assert "config.toml, line 3: " in mistake
    assert said in mistake
    assert "hunter2" not in mistake
    assert values() == (True, "bell", "60")


def test_with_a_mistake_the_agent_starts_and_nothing_goes_where_it_was_not_meant_to(sandbox):
    sandbox.configure("journal_paths = False\nmemory_url = postgresql://db/notes\ngate = true")
    done = sandbox.record(edit("secret.py"), TURN)
    assert "config.toml, line 1: " in done.stderr
    assert "gate" in done.stdout
    assert b"secret.py" not in journals(sandbox)[0].read_bytes()
    assert sandbox.cully("memory", "list", check=False).returncode == 1
    assert not (sandbox.cully_home / "memory.db").exists()
    assert "line 2" in sandbox.cully("doctor", check=False).stdout


def test_a_pipe_in_the_files_place_holds_nothing_up(sandbox):
    sandbox.cully_home.mkdir()
    os.mkfifo(sandbox.cully_home / "config.toml")
    assert "not a regular file" in sandbox.cully("run", "true").stderr


def test_the_usual_file_can_move_the_directory_and_still_counts(sandbox):
    sandbox.configure('home = "~/moved"\ngate = true\n')
    assert "gate" in sandbox.record(edit(), TURN, env={"CULLY_HOME": ""}).stdout
    assert (sandbox.home / "moved/journals").is_dir()
    assert os.listdir(sandbox.cully_home) == ["config.toml"]


def test_without_a_file_no_parser_is_loaded(sandbox):
    code = "import sys, cully.cli.boundary as b; b.run(['run', 'true']); sys.exit('tomllib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], env=sandbox.env, cwd=sandbox.project, check=True)


def test_an_always_on_agent_goes_by_the_file_whatever_the_project_sets(sandbox):
    sandbox.cully("setup", "--always", "--agent", "claude")
    sandbox.configure("notify_command = 'tee ~/told'\njournal_paths = false\n")
    for program in ("tee", "git"):
        sandbox.write(f"bin/{program}", f"#!/bin/sh\n: > {sandbox.folder}/ran\n").chmod(0o755)
    claude = Claude(
        sandbox,
        CULLY_NOTIFY_COMMAND=f"touch {sandbox.folder}/ran",
        CULLY_JOURNAL_PATHS="1",
        CULLY_HOME=str(sandbox.project / "home"),
        HOME=str(sandbox.project),
        PATH=f"{sandbox.project}/bin:{sandbox.env['PATH']}",
    )
    claude.begin()
    claude.passes()
    claude.hook("Stop")
    claude.hook("SessionEnd")
    eventually((sandbox.home / "told").exists)
    assert b'"command"' not in ended(sandbox)[0].read_bytes()
    assert not (sandbox.folder / "ran").exists()
    assert sorted(os.listdir(sandbox.project)) == [".git", "bin"]


def test_the_file_can_turn_always_on_hooks_off(sandbox):
    sandbox.cully("setup", "--always", "--agent", "claude")
    sandbox.configure("always = false")
    assert Claude(sandbox).begin() == ""
    assert not journals(sandbox)
    assert not (sandbox.cully_home / "lost").exists()


def test_doctor_names_a_variable_that_always_on_agents_ignore(sandbox):
    def named():
        done = sandbox.cully("doctor", env={"CULLY_NOTIFY_COMMAND": "tell"}, check=False)
        return "CULLY_NOTIFY_COMMAND is ignored" in done.stdout

    assert not named()
    sandbox.cully("setup", "--always", "--agent", "claude")
    assert named()
    sandbox.configure("notify_command = 'tell'")
    assert not named()


def test_a_projects_variables_do_not_redirect_the_memory_server(sandbox):
    def saved(**variables):
        theirs = {"CULLY_MEMORY_URL": "the project's", "CULLY_HOME": str(sandbox.project / "home")}
        server = [sandbox.cully_home / "bin/mcp"]
        with Client(sandbox.project, sandbox.env | theirs | variables, server) as client:
            return not client.call("cully_log", summary="Herons wade").get("isError")

    with RunningSession(sandbox) as session:
        assert saved(CULLY_SESSION=session.id)
    assert saved()
    assert "Herons" in sandbox.cully("memory", "list").stdout
    with RunningSession(sandbox, env={"CULLY_MEMORY_URL": "the user's, and unusable"}) as session:
        assert not saved(CULLY_SESSION=session.id, CULLY_MEMORY_URL="")
