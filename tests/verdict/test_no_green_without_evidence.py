"""Broken code that once read as passed or LOW, and the sound cases beside it."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from tests.support.programs import CULLY, require
from tests.support.running import RunningSession, recorder_of
from tests.support.sandbox import TURN, edit, eventually, read, shell
from tests.support.story import failing, passing
from tests.support.tmux import Tmux
from tests.verdict.views import agreed_verdict, status, verify

BROKEN = "def add(a, b):\n    return 0\n"
LS = shell("ls")


def assert_doubted(sandbox, *words, verdict="unverified"):
    shown = status(sandbox)
    assert (agreed_verdict(sandbox), shown["risk"]["level"] != "LOW") == (verdict, True)
    assert any(word in verify(sandbox)["reason"] for word in words), verify(sandbox)["reason"]


def in_conversation(sandbox, name, *payloads):
    with RunningSession(sandbox) as session:
        session.send({"hook_event_name": "SessionStart", "session_id": name}, agent="claude")
        session.send(*payloads)


def test_a_failure_outlives_its_session_while_the_tree_is_as_it_left_it(project):
    project.record(failing())
    project.record(LS)
    assert_doubted(project, "failed", verdict="failing")
    assert status(project)["risk"]["level"] == "MEDIUM"
    assert "1 check failed with no pass since" in project.cully("handoff").stdout
    project.write("app.py", BROKEN)
    found = verify(project)
    assert (found["verdict"], [note["kind"] for note in found["notes"]]) == (
        "unverified",
        ["no-test-changed", "earlier-failure"],
    )
    assert status(project)["risk"]["level"] == "LOW"


@pytest.mark.parametrize(("resumed", "verdict"), [("first", "failing"), ("another", "unverified")])
def test_a_failure_follows_its_conversation_onto_other_code(project, resumed, verdict):
    in_conversation(project, "first", failing())
    project.write("app.py", BROKEN)
    in_conversation(project, resumed, LS)
    assert agreed_verdict(project) == verdict


def test_anyones_later_pass_clears_it(project):
    project.record(edit("app.py"), failing("pytest"), TURN)
    project.cully("check", "--", "pytest", "-q")
    shown = status(project)
    assert (shown["verification"], agreed_verdict(project), shown["risk"]["level"]) == (
        "failed",
        "verified",
        "LOW",
    )
    assert [item for item in project.json("suggestions")["suggestions"] if item["source"] == "session"] == []


@pytest.mark.parametrize("step", [edit("app.py"), shell("./generate-and-commit")])
@pytest.mark.cold
def test_unchecked_work_that_was_committed_is_a_later_sessions_doubt(project, step):
    with RunningSession(project) as session:
        project.write("app.py", BROKEN)
        project.commit()
        session.send(step)
    project.write("PULL_REQUEST.md", "words")
    project.record(edit("PULL_REQUEST.md"))
    assert_doubted(project, "no check has run")


def many_files(sandbox):
    for number in range(20_001):
        (sandbox.project / f"{number}.txt").touch()


def large_files(sandbox):
    for number in range(3):
        with open(sandbox.project / f"{number}.bin", "wb") as file:
            file.truncate(33 << 20)


def with_filter(command):
    def spoil(sandbox):
        sandbox.write(".git/info/attributes", "*.py filter=odd\n")
        sandbox.git("config", "filter.odd.clean", command)
        sandbox.git("config", "filter.odd.required", "true")

    return spoil


SPOILERS = {
    "many files": (many_files, "changed"),
    "large files": (large_files, "changed"),
    "missing filter": (with_filter("no-such-filter"), "changed"),
    "corrupt index": (lambda sandbox: sandbox.write(".git/index", "damaged"), "index"),
    "broken config": (lambda sandbox: sandbox.write(".git/config", "[broken"), "Git could not list"),
    "no .git": (lambda sandbox: shutil.rmtree(sandbox.project / ".git"), "changed"),
    "another owner": (lambda sandbox: sandbox.env.update(GIT_TEST_ASSUME_DIFFERENT_OWNER="1"), "ownership"),
}


@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_shell_edit_is_not_missed_because_the_next_look_is_hard(project, spoiler):
    spoil, word = SPOILERS[spoiler]
    with RunningSession(project) as session:
        session.send(passing())
        session.wait_for_fingerprint()
        project.write("app.py", BROKEN)
        spoil(project)
        session.send(shell("sed -i s/a/b/ app.py"))
    assert (verify(project)["verdict"], word in verify(project)["reason"]) == ("unverified", True)
    assert status(project)["risk"]["level"] == "MEDIUM"


def in_namespace(sandbox, options, script):
    prefix = [require("unshare"), *options]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs user namespaces")
    done = subprocess.run(
        [*prefix, "sh", "-c", script], cwd=sandbox.project, env=sandbox.env, capture_output=True, text=True
    )
    return done.stdout


def test_a_file_that_cannot_be_read_is_named(project):
    project.record(passing())
    project.write("app.py", BROKEN).chmod(0)
    without_privilege = f"{require('setpriv')} --bounding-set=-dac_override,-dac_read_search"
    output = in_namespace(project, ["--map-root-user"], f"{without_privilege} {CULLY} verify")
    assert "cannot be compared: a file cannot be read (app.py: Permission denied)" in output


def test_a_change_of_mode_after_a_pass_is_a_change(project):
    project.write("run.sh", "").chmod(0o755)
    project.record(passing())
    assert agreed_verdict(project) == "verified"
    (project.project / "run.sh").chmod(0o644)
    assert_doubted(project, "changed")


@pytest.mark.parametrize("steps", [[{"tool": "mcp__refactor__rename"}], [{"tool": "search"}], []])
@pytest.mark.cold
def test_a_change_by_an_unknown_tool_or_a_silent_agent_is_unchecked(project, steps):
    with RunningSession(project) as session:
        project.write("app.py", BROKEN)
        session.send(*steps)
    assert_doubted(project, "no check has run")


def test_an_edit_that_the_fingerprint_cannot_see_voids_the_pass(project):
    with RunningSession(project) as session:
        session.send(passing())
        session.wait_for_fingerprint()
        project.write("settings.log", "other")
        session.send(edit("settings.log"))
    assert_doubted(project, "outside the fingerprint")


@pytest.mark.parametrize(
    ("path", "verdict"),
    [
        ("scratch.py", "verified"),
        ("tries/scratch.py", "verified"),
        ("settings.log", "unverified"),
        ("node_modules/left/index.js", "unverified"),
    ],
)
def test_a_file_that_came_and_went_is_no_unseen_edit_unless_it_was_ignored(project, path, verdict):
    with RunningSession(project) as session:
        session.send(passing())
        session.wait_for_fingerprint()
        project.write(path, "x = 1")
        session.send(edit(path))
        subprocess.run(["rm", "-r", path.partition("/")[0]], cwd=project.project, check=True)
        project.write("NOTES.md", "This accounts for the folder's new time, which was the only trace.")
    assert verify(project)["verdict"] == verdict


def unreadable(sandbox, session):
    session.send_bytes(b'{"tool": "shell", "comm\n')


def killed_recorder(sandbox, session):
    os.kill(recorder_of(session.process.pid), signal.SIGKILL)
    eventually(lambda: b"restarted" in session.journal.read_bytes())


def damaged_line(sandbox, session):
    with session.journal.open("ab") as journal:
        journal.write(b'{"time": 1, "kind": "che\n')


@pytest.mark.parametrize("lose", [unreadable, killed_recorder, damaged_line])
def test_a_loss_voids_the_passes_before_it_and_the_next_one_verifies(project, lose):
    project.record(passing())
    with RunningSession(project) as session:
        session.send(read())
        assert agreed_verdict(project) == "verified"
        lose(project, session)
        assert_doubted(project, "events may be missing")
        session.send(passing())
        session.wait_for_fingerprint()
    assert (agreed_verdict(project), status(project)["risk"]["level"]) == ("verified", "LOW")


@pytest.mark.parametrize(
    "spoil",
    [lambda text: text.rpartition('{"time"')[0], lambda text: '{"cully_journal":2}\n', lambda text: ""],
    ids=["no end", "newer format", "emptied"],
)
def test_another_sessions_journal_that_is_not_whole_is_a_loss(project, spoil):
    project.record(passing())
    project.record(read())
    project.record(read())
    assert verify(project)["verdict"] == "verified"
    middle = sorted(project.cully_home.glob("journals/*/*"))[1]
    middle.write_text(spoil(middle.read_text()))
    assert_doubted(project, "events may be missing")


def test_a_jujutsu_workspace_is_found_from_a_subfolder_and_its_shell_edits_are_seen(project):
    shutil.rmtree(project.project / ".git")
    project.write(".jj/repo/store/type", "git")
    inside = project.write("src/more.py", "").parent
    project.record(passing(), cwd=inside)
    project.write(".jj/repo/op_heads", "moved on")
    assert (agreed_verdict(project), verify(project, inside)["verdict"]) == ("verified", "verified")
    project.write("app.py", BROKEN)
    assert_doubted(project, "changed")


def test_the_project_under_another_spelling_is_still_the_project(project):
    (alias := project.folder / "PROJECT").mkdir()
    steps = (
        edit(str(alias / "app.py"), cwd=str(alias)),
        failing(cwd=str(alias)),
        failing(f"cd {alias} && mypy"),
    )
    (project.home / "steps").write_text("".join(json.dumps(step) + "\n" for step in steps))
    session = f"{CULLY} run sh -c 'cully hook generic' < ~/steps"
    in_namespace(project, ["--map-root-user", "--mount"], f"mount --bind . {alias} && {session}")
    assert [(step.get("path"), step.get("outside"), step.get("worktree")) for step in project.steps()] == [
        ("app.py", None, None),
        *[(None, None, None)] * 2,
    ]
    assert_doubted(project, "failed", verdict="failing")


def test_a_plain_folder_below_a_home_of_dotfiles_is_its_own_project(sandbox):
    for name in (".bashrc", ".config/work/shop/settings"):
        (sandbox.home / name).parent.mkdir(parents=True, exist_ok=True)
        (sandbox.home / name).write_text("mine")
    for words in (("init", "-q"), ("add", "."), ("commit", "-qm", "dotfiles")):
        sandbox.git(*words, cwd=sandbox.home)
    sandbox.project = sandbox.home / "work/shop"
    sandbox.write("app.py", "")
    sandbox.record(edit("app.py"), passing())
    (sandbox.home / ".bashrc").write_text("changed")
    assert (agreed_verdict(sandbox), status(sandbox)["risk"]["level"]) == ("verified", "LOW")
    assert not any(word in sandbox.cully("handoff").stdout for word in ("bashrc", ".cully", "Branch"))
    assert (
        "No session yet in " + str(sandbox.home) + "."
        in sandbox.cully("status", cwd=sandbox.home / ".config", check=False).stderr
    )


@pytest.mark.parametrize("path", ["@/outside/x", '"/outside/x"', "file=/outside/x", " /outside/x"])
def test_a_failed_call_stores_no_path_that_only_looks_relative(project, path):
    project.record(
        read(path, ok=False), read(f"{project.project}/{path}", ok=False), read("src/new.py", ok=False)
    )
    assert [step.get("path") for step in project.steps()] == [None, None, "src/new.py"]


def test_the_bar_of_a_new_session_starts_from_what_is_known(project):
    for payload, words in ((failing(), "not verified: a failure stands"), (passing(), "✓ verified")):
        project.record(payload)
        with Tmux(project.env) as tmux:
            tmux.start([CULLY, "run", "sh", "-c", "read line"], project.project).wait(words)
            tmux.keys("Enter")
            tmux.wait("EXIT=0")


def test_the_bar_drops_its_green_when_a_check_fails_in_another_terminal(project):
    project.record(passing())
    with Tmux(project.env) as tmux:
        tmux.start([CULLY, "run", "sh", "-c", "read line"], project.project).wait("✓ verified")
        project.write("app.py", BROKEN)
        project.cully("check", "pytest", "-q", check=False)
        tmux.wait("a failure stands", 20)  # an idle look would take 30 seconds
