import time

import pytest

from tests.support.lab import Lab
from tests.support.model_apis import steps

COMPARED = ("kind", "result", "op", "path", "to", "command", "tests")


@pytest.fixture
def lab(sandbox):
    sandbox.write("pkg/app.py", "x = 1\n")
    sandbox.write("pkg/test_app.py", "from app import x\n\ndef test_x():\n    assert x == 5\n")
    with Lab(sandbox) as lab:
        yield lab


def tool_steps(sandbox):
    return [{key: step[key] for key in COMPARED if key in step} for step in sandbox.steps()]


def imported(sandbox):
    return [(session["status"], session.get("steps")) for session in sandbox.json("import")["sessions"]]


def test_a_claude_code_session_gives_the_same_steps_live_and_imported(lab, sandbox):
    claude = lab.agent("claude")
    task = {"description": "Help", "prompt": "Help with this", "run_in_background": False}
    helper = [steps.create("pkg/notes.txt", "n\n"), steps.shell("pytest -q pkg"), steps.say("Helped.")]
    claude.script(
        [
            steps.read("pkg/app.py"),
            steps.read("missing.py"),
            steps.shell("pytest -q"),
            steps.shell("pytest -q | tail -3"),
            steps.raw("Agent", task, subagent=helper),
            steps.edit("pkg/app.py", "absent", "never"),
            steps.edit("pkg/app.py", "x = 1", "x = 5  # fixed"),
            steps.create("README.md", "Hello\n"),
            steps.shell("grep -r absent pkg/app.py"),
            steps.cully("cully_context", {"query": "anything"}),
            steps.raw(
                "Bash", {"command": "make -s nothing; s=$?; touch ended; exit $s", "run_in_background": True}
            ),
            steps.shell("until [ -e ended ]; do sleep 0.1; done; sleep 1"),
            steps.shell("cd pkg && pytest -q"),
        ]
    )
    lab.cully("run", "claude", *claude.print_mode())
    live, live_status = tool_steps(sandbox), sandbox.json("status")
    assert imported(sandbox) == [("live", None)]

    sandbox.env["CULLY_HOME"] += "-imported"

    assert imported(sandbox) == [("imported", 14)]
    assert tool_steps(sandbox) == live
    status = sandbox.json("status")
    assert all(status[key] == live_status[key] for key in ("checks", "loops", "memory", "verification"))


def test_a_fork_a_resume_and_a_live_resume_each_add_only_their_own_steps(lab, sandbox):
    claude = lab.agent("claude")

    def turn(name, *options, command=()):
        claude.script([steps.create(name, "\n")])
        lab.run([*command, "claude", *claude.print_mode("go", *options)])

    original = "11111111-2222-4333-8444-555555555555"
    turn("first.py", f"--session-id={original}")
    turn("forked.py", f"--resume={original}", "--fork-session")
    assert imported(sandbox) == [("imported", 1), ("imported", 1)]
    assert [step["path"] for step in sandbox.steps()] == ["forked.py"]

    turn("second.py", f"--resume={original}")
    assert imported(sandbox) == [("updated", 2), ("unchanged", None)]

    time.sleep(1.1)  # beyond the slack that an import allows around a live session
    turn("watched.py", f"--resume={original}", command=["cully", "run"])
    assert imported(sandbox) == [("unchanged", None), ("unchanged", None)]
    assert len(list(sandbox.cully_home.glob("journals/*/*"))) == 3
