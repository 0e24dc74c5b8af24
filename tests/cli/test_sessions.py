"""`cully status`, `cully timeline` and `cully demo`."""

import contextlib

import pytest

from tests.support.programs import CULLY
from tests.support.running import RunningSession
from tests.support.sandbox import TURN, edit, read
from tests.support.story import failing, passing
from tests.support.tmux import Tmux

READERS = ["status", "timeline", "replay"]


def test_status_and_timeline_tell_the_same_story(sandbox):
    sandbox.write("src/app.py", "")
    memory = [{"tool": "memory", "op": op} for op in ("recall", "recall", "save")]
    sandbox.record(passing(), edit(), *[failing()] * 3, {"tool": "context", "percent": 71}, *memory)
    status = sandbox.json("status")
    assert sandbox.cully("status").stdout.splitlines() == [
        "CULLY",
        "",
        "  Agent          sh",
        "  Branch         main",
        f"  Session        <1m (ended) · {status['session']}",
        "  Context        ███████░░░ 71%",
        "  Check runs     1 ✓  3 ✕",
        "  Last test run  2 passed, 1 failed",
        "  Verification   failed · pytest",
        "  Loops          1 ⚠ the same command failed 3 times (failing tests 1 → 1 → 1) · pytest",
        "  Uncommitted    1 file",
        "  Memory         2 recalls · 1 save",
        "  Verdict        failing · tests (pytest) failed, with no pass since",
        "  Risk           HIGH · the agent may be looping",
    ]
    contract = {
        "version": 1,
        "agent": "sh",
        "branch": "main",
        "running": False,
        "context_percent": 71,
        "checks": {"passed": 1, "failed": 3, "unknown": 0},
        "verification": "failed",
        "loops": 1,
        "uncommitted": 1,
        "memory": {"recalls": 2, "saves": 1},
        "risk": {"level": "HIGH", "reason": "the agent may be looping"},
    }
    assert {key: status[key] for key in contract} == contract
    timeline = sandbox.cully("timeline").stdout
    assert "Check failed ×3 (same command)" in timeline
    assert "Summary: <1m, 1 edit, checks 1 passed / 3 failed, 1 loop, 1 memory save\n" in timeline


@pytest.mark.parametrize("command", [*READERS, "timeline --all", "status --all", "replay --json"])
def test_with_no_session_each_says_how_to_start_one(sandbox, command):
    done = sandbox.cully(*command.split(), check=False)
    assert "cully run" in done.stdout + done.stderr


def test_a_session_is_picked_by_a_unique_prefix_from_any_project(sandbox):
    for _ in range(2):
        sandbox.record(read())
    for journal, name in zip(sorted(sandbox.cully_home.glob("journals/*/*")), ("abc1", "abd2"), strict=True):
        journal.rename(journal.with_name(f"{journal.name.partition('-')[0]}-{name}.jsonl"))
    assert "abc1" in sandbox.cully("timeline", "--session", "ABC", cwd=sandbox.home).stdout
    assert "abd2, abc1" in sandbox.cully("timeline", "--session", "ab", check=False).stderr
    assert "No session begins with" in sandbox.cully("timeline", "--session", "", check=False).stderr
    assert [row.split()[0] for row in sandbox.cully("timeline", "--all").stdout.splitlines()[1:]] == [
        "abd2",
        "abc1",
    ]


def test_all_puts_the_waiting_and_risky_sessions_of_any_project_first(sandbox):
    stories = {
        "calm": [read()],
        "looping": [failing()] * 3,
        "done": [passing(), TURN],
        "stuck": [failing(), {"tool": "permission"}],
        "unchecked": [edit()],
    }
    sandbox.record(failing())
    with contextlib.ExitStack() as sessions:
        for name, payloads in stories.items():
            (sandbox.folder / name).mkdir()
            sessions.enter_context(RunningSession(sandbox, cwd=sandbox.folder / name)).send(*payloads)
        rows = sandbox.cully("status", "--all").stdout.splitlines()[1:]
    assert [row.split()[1] for row in rows] == ["stuck", "done", "looping", "unchecked", "calm"]
    assert "waiting for permission <1m" in rows[0]
    assert "working <1m" in rows[2]


@pytest.mark.parametrize("command", READERS)
def test_damage_is_reported_and_a_newer_journal_is_refused(sandbox, command):
    sandbox.record(edit("a.py"), edit("b.py"))
    (journal,) = sandbox.cully_home.glob("journals/*/*")
    journal.write_text(journal.read_text().replace('"path":"a.py"}', '"pa').replace('"kind":"start"', "", 1))
    assert "2 damaged lines" in sandbox.cully(command).stdout
    assert sandbox.json("status")["edits"] == 1
    journal.write_text('{"cully_journal":2}\n')
    done = sandbox.cully(command, check=False)
    assert (done.returncode, "newer Cully" in done.stderr, "Upgrade" in done.stderr) == (1, True, True)


def test_a_mistake_in_the_projects_file_is_shown_and_recording_goes_on(sandbox):
    sandbox.write(".cully.toml", "\nchecks = oops\n")
    sandbox.record(failing())
    text = sandbox.cully("status").stdout
    assert ("line 2" in text, "0 ✓  1 ✕" in text) == (True, True)


@pytest.mark.cold
def test_the_demo_runs_without_a_terminal_and_leaves_nothing(sandbox):
    (scratch := sandbox.folder / "tmp").mkdir()
    (own := sandbox.folder / "own.gitconfig").write_text("[commit]\ngpgSign\n[push]\ngpgSign\n")
    users = {"GIT_CONFIG_GLOBAL": str(own), "GIT_DIR": str(sandbox.project / ".git")}
    before = sandbox.git("for-each-ref")
    rest = text = sandbox.cully("demo", env={"TMPDIR": str(scratch), **users}).stdout
    for part in (
        "scripted stand-in",
        "1 ✓  3 ✕  (3 hidden by the exit code)",
        "$ cully verify\nUNVERIFIED",
        "\nVERIFIED",
        "\nPROVEN · 4 tests fail without this change",
        "is verified",
        "labels -> labels",
        "cully run claude",
    ):
        _, found, rest = rest.partition(part)
        assert found, (part, text)
    assert sandbox.git("for-each-ref") == before
    assert "\x1b" not in text
    assert [*scratch.iterdir(), *sandbox.home.iterdir()] == []


def test_the_demo_shows_the_loop_in_the_bar(sandbox):
    with Tmux(sandbox.env) as tmux:
        tmux.start([CULLY, "demo"], sandbox.project).wait("⚠ Loop 3x")
        assert "demo:labels" in tmux.last_row()
        tmux.keys("C-c")
        assert "$ cully status" not in tmux.wait("EXIT=130")
