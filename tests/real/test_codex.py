import json
import time

import pytest

from cully import guidance
from cully.agents import codex as adapter
from cully.agents.codex import WAIT_FOR_MEMORY
from tests.support.codex_dialog import DIALOG, review_hooks
from tests.support.lab import Lab
from tests.support.model_apis import steps
from tests.support.sandbox import eventually

SILENCED = "nothing was recorded"


@pytest.fixture
def lab(sandbox):
    sandbox.write("app.py", "x = 1\n")
    sandbox.write("test_app.py", "from app import x\n\ndef test_x():\n    assert x == 5\n")
    sandbox.write(".gitignore", "__pycache__\n.pytest_cache\n")
    sandbox.commit()
    with Lab(sandbox) as lab:
        yield lab


@pytest.fixture
def codex(lab):
    return lab.agent("codex")


def code(source, **options):
    return steps.raw("exec", source, **options)


def brief(sandbox):
    return [(step.get("op") or step["kind"], step.get("path"), step["result"]) for step in sandbox.steps()]


def doctor(lab):
    return lab.cully("doctor", check=False).stdout


def start(lab, *words):
    tmux = lab.tmux().start(["cully", "run", "codex", *words], lab.sandbox.project)
    tmux.wait(DIALOG)
    return tmux


@pytest.mark.parametrize("model", [[], ["-m", "gpt-5.5"]], ids=["code mode", "direct tools"])
def test_each_kind_of_call_is_recorded_and_imports_the_same(lab, codex, sandbox, model):
    def patch(*lines):
        text = "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
        return (
            steps.raw("apply_patch", text) if model else code(f"await tools.apply_patch({json.dumps(text)})")
        )

    codex.script(
        [
            steps.shell("pytest -q"),
            steps.edit("app.py", "x = 1", "x = 5  # SECRET"),
            patch("*** Add File: a.txt", "+a", "*** Add File: b.txt", "+b"),
            patch("*** Delete File: a.txt", "*** Update File: b.txt", "*** Move to: c.txt", "@@", "-b", "+c"),
            patch("*** Update File: app.py", "@@", "-absent", "+never"),
            steps.cully("cully_context", {"query": "SECRET"}),
            steps.cully("cully_log", {}),
            steps.shell("pytest -q"),
            steps.say("Fixed.", tokens=150_000),
        ]
    )

    options = [*model, "-c", WAIT_FOR_MEMORY]
    done = lab.cully("run", "codex", *codex.print_mode("Fix the SECRET", *options))

    assert done.stdout == "Fixed.\n"
    live = brief(sandbox)
    assert live == [
        ("check", None, "failed"),
        ("edit", "app.py", "passed"),
        ("create", "a.txt", "passed"),
        ("create", "b.txt", "passed"),
        ("delete", "a.txt", "passed"),
        ("move", "b.txt", "passed"),
        ("edit", "app.py", "failed"),
        ("recall", None, "passed"),
        ("save", None, "failed"),
        ("check", None, "passed"),
    ]
    status = sandbox.json("status")
    assert (status["context_percent"], status["verification"]) == (56, "passed")
    assert not any(b"SECRET" in path.read_bytes() for path in sandbox.cully_home.rglob("*") if path.is_file())

    assert [session["status"] for session in sandbox.json("import")["sessions"]] == ["live"]
    sandbox.env["CULLY_HOME"] += "-imported"
    sandbox.cully("import")
    assert brief(sandbox) == live


@pytest.mark.parametrize("old", [False, True], ids=["pinned", "oldest"])
def test_a_script_that_prints_no_exit_code_is_read_live_and_imported(lab, sandbox, old):
    def run(command):
        asked = json.dumps({"cmd": command, "yield_time_ms": 30_000})
        return code(f"const r = await tools.exec_command({asked}); text(r.output)")

    codex = lab.agent("codex", old=old)
    codex.script([run("pytest -q"), steps.edit("app.py", "x = 1", "x = 5  # fixed"), run("pytest -q")])

    lab.cully("run", "codex", *codex.print_mode())

    live = brief(sandbox)
    assert [result for kind, _, result in live if kind == "check"] == ["failed", "passed"]
    sandbox.env["CULLY_HOME"] += "-imported"
    sandbox.cully("import")
    assert brief(sandbox) == live


def test_a_check_that_outlasts_an_edit_is_one_step_and_covers_nothing(lab, codex, sandbox):
    sandbox.write(
        "test_app.py", "import os, time\ndef test_x():\n while not os.path.exists('go'): time.sleep(.02)\n"
    )
    codex.script(
        [
            code('text(await tools.exec_command({cmd: "pytest -q", yield_time_ms: 250}))'),
            steps.create("go", "now\n"),
            steps.shell("until grep -rqs '[1] passed' ~/.codex/sessions; do sleep 0.1; done"),
        ]
    )

    lab.cully("run", "codex", *codex.print_mode())

    assert brief(sandbox)[:2] == [("check", None, "passed"), ("create", "go", "passed")]
    assert sandbox.json("status")["verification"] == "unchecked"


def test_subagents_that_each_fail_once_are_no_loop(lab, codex, sandbox):
    def helper(number):
        task = {"task_name": f"helper{number}", "message": f"Task number {number}", "fork_turns": "all"}
        script = [steps.shell("pytest -q"), steps.shell(f"touch done{number}")]
        return steps.raw("collaboration.spawn_agent", task, subagent=script)

    wait = steps.shell("until [ -e done0 -a -e done1 -a -e done2 ]; do sleep 0.1; done")
    codex.script([*map(helper, range(3)), wait])

    lab.cully("run", "codex", *codex.print_mode())
    live = sandbox.json("status")
    sandbox.env["CULLY_HOME"] += "-imported"
    assert len(sandbox.json("import")["sessions"]) == 1

    for status in (live, sandbox.json("status")):
        assert (status["checks"]["failed"], status["loops"]) == (3, 0)


def test_the_model_gets_the_rules_once_and_a_nudge_and_the_users_hooks_still_run(lab, codex, sandbox):
    guidance.ensure_guidance(sandbox.cully_home)
    with guidance.skill_path(sandbox.cully_home).open("a") as skill:
        skill.write("- [marker] Mind the MARKER.\n")
    theirs = 'hooks.Stop=[{hooks=[{type="command",command="echo ran >> ~/mine"}]}]'
    config = (sandbox.home / ".codex/config.toml").read_bytes()
    sandbox.write("app.py", "x = 4\n")  # a failure that is seen on the base gets no nudge
    codex.script([steps.shell("pytest -q")] * 3)

    lab.cully("run", "--nudge", "codex", *codex.print_mode("go", "-c", theirs))

    assert codex.heard().count("Mind the MARKER.") == 1
    assert codex.heard().count("Cully noticed") == 1
    assert (sandbox.home / "mine").read_text() == "ran\n"
    assert (sandbox.home / ".codex/config.toml").read_bytes() == config


def test_a_resumed_thread_records_only_what_is_new(lab, codex, sandbox):
    codex.script([steps.shell("pytest -q")])
    lab.run(["codex", *codex.print_mode()])
    time.sleep(1.1)  # beyond the slack that an import allows around a live session
    codex.script([steps.create("new.py", "\n")])

    lab.cully("run", "codex", "exec", *codex.permissive, "resume", "--last", "more")

    assert brief(sandbox) == [("create", "new.py", "passed")]
    assert [session["steps"] for session in sandbox.json("import")["sessions"]] == [1]


def test_without_a_rollout_a_command_is_unknown(lab, codex, sandbox):
    codex.script([steps.shell("make -s test")])
    sandbox.write("Makefile", "test:\n\t@sh -n /dev/null\n")

    lab.cully("run", "codex", *codex.print_mode("go", "--ephemeral"))

    assert [step["result"] for step in sandbox.steps()] == ["unknown"]


def test_unapproved_hooks_in_print_mode_are_reported_and_import_fills_in(lab, codex, sandbox):
    codex.script([steps.shell("pytest -q")])

    lab.cully("run", "codex", "exec", "--sandbox=danger-full-access", "go")

    assert SILENCED in sandbox.cully("status").stdout
    assert sandbox.steps() == []
    assert [session["steps"] for session in sandbox.json("import")["sessions"]] == [1]


def test_declining_the_hooks_is_reported(lab, codex, sandbox):
    tmux = start(lab)
    review_hooks(tmux, "Continue without")
    tmux.say("/quit")
    tmux.wait("EXIT=0")

    assert SILENCED in sandbox.cully("status").stdout
    assert "hooks not approved yet" in doctor(lab)


def test_an_interactive_session_is_approved_once_and_runs_under_the_bar(lab, codex, sandbox):
    escalate = {"cmd": "pytest -q", "sandbox_permissions": "require_escalated", "justification": "Run tests?"}
    codex.script([code(f"text(await tools.exec_command({json.dumps(escalate)}))"), steps.say("It fails.")])

    tmux = start(lab, *adapter.first_prompt("Run the tests"))
    assert "Codex" in tmux.last_row()
    review_hooks(tmux, "Trust all")
    tmux.wait("Run tests?")
    eventually(lambda: "permission" in sandbox.cully("status").stdout)
    tmux.confirm("Run tests?")
    tmux.wait("It fails.")
    eventually(lambda: "waiting for you" in sandbox.cully("status").stdout)
    assert brief(sandbox) == [("check", None, "failed")]
    tmux.say("/quit")
    tmux.wait("EXIT=0")

    assert "hooks approved in Codex" in doctor(lab)
    codex.script([steps.shell("pytest -q")])
    lab.cully("run", "codex", "exec", "--sandbox=danger-full-access", "again")
    assert brief(sandbox) == [("check", None, "failed")]
    assert SILENCED not in sandbox.cully("status").stdout

    moved = {"CULLY_HOME": f"{sandbox.cully_home}-moved"}
    lab.cully("run", "codex", "exec", "again", env=moved)
    assert SILENCED in sandbox.cully("status", env=moved).stdout
