import json
from pathlib import Path

import pytest

from tests.support.lab import APIS, Lab
from tests.support.model_apis import steps
from tests.support.sandbox import eventually


@pytest.fixture
def lab(sandbox):
    with Lab(sandbox) as lab:
        yield lab


@pytest.mark.parametrize("name", APIS)
def test_each_agent_carries_out_the_same_script(lab, sandbox, name):
    sandbox.write("app.py", "x = 1  # seen by the model\n")
    agent = lab.agent(name)
    agent.script(
        [
            steps.read("app.py"),
            steps.edit("app.py", "x = 1", "x = 2"),
            [steps.create("new.txt", "new\n"), steps.shell("echo $((6 * 7))th")],
            steps.say("All finished."),
        ]
    )

    done = lab.run([agent.name, *agent.print_mode("Do the work")])

    assert "All finished." in done.stdout
    assert (sandbox.project / "app.py").read_text() == "x = 2  # seen by the model\n"
    assert (sandbox.project / "new.txt").read_text() == "new\n"
    assert all(text in agent.heard() for text in ("Do the work", "seen by the model", "42th"))
    assert len(agent.requests("turn")) == 4


def test_a_question_without_tools_gets_the_answer_and_leaves_the_script(lab):
    claude = lab.agent("claude")
    claude.script([steps.say("For a turn.")])
    claude.answer({"advice": "Rest."})
    schema = json.dumps({"type": "object", "properties": {"advice": {"type": "string"}}})

    done = lab.run(
        ["claude", "-p", "--tools=", "--output-format=json", "--json-schema", schema], stdin="Why?"
    )

    assert json.loads(done.stdout)["structured_output"] == {"advice": "Rest."}
    assert len(claude.remaining()) == 1


def test_a_subagent_follows_its_own_script(lab, sandbox):
    claude = lab.agent("claude")
    task = {"description": "Help", "prompt": "Leave a mark", "run_in_background": False}
    claude.script([steps.raw("Agent", task, subagent=[steps.shell("touch mark"), steps.say("Marked.")])])

    lab.run(["claude", *claude.print_mode()])

    assert (sandbox.project / "mark").exists()
    assert "Marked." in claude.heard()


def test_a_scripted_error_fails_the_agent(lab):
    codex = lab.agent("codex")
    codex.script([steps.error(400)])

    done = lab.run(["codex", *codex.print_mode()], check=False)

    assert done.returncode == 1
    assert "scripted error" in done.stderr


def test_the_only_route_is_loopback(lab):
    routes = lab.run(["cat", "/proc/net/route"]).stdout.splitlines()[1:]
    assert [route for route in routes if not route.startswith("lo")] == []
    assert lab.run(["readlink", "/proc/self/ns/net"]).stdout.strip() != str(
        Path("/proc/self/ns/net").readlink()
    )


def test_nothing_outlives_the_lab(sandbox):
    with Lab(sandbox) as lab:
        pid = lab.run(["sh", "-c", "setsid sleep 600 >/dev/null 2>&1 & echo $!"]).stdout.strip()
        program = Path(f"/proc/{pid}/exe")
        assert program.exists()

    eventually(lambda: not program.exists())
