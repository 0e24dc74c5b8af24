"""A pass counts in a real agent only if the code was the same before the check and after it."""

import json
import threading

import pytest

from tests.support.lab import APIS, Lab
from tests.support.model_apis import steps
from tests.support.sandbox import eventually

LINE = "python -V && pytest -q"
HELD_TEST = """\
import pathlib, time
import app

def test_it():
    marks = pathlib.Path(__file__).parents[1]
    (marks / "loaded").touch()
    while not (marks / "go").exists():
        time.sleep(0.02)
    assert app.PRICE == 2
"""
IN_BACKGROUND = {
    "claude": steps.raw("Bash", {"command": LINE, "run_in_background": True}),
    "codex": steps.raw(
        "exec", f"text(await tools.exec_command({json.dumps({'cmd': LINE, 'yield_time_ms': 250})}))"
    ),
}


@pytest.fixture
def lab(sandbox):
    sandbox.write("app.py", "PRICE = 1\n")
    sandbox.write("test_it.py", HELD_TEST)
    sandbox.write(".gitignore", "__pycache__\n.pytest_cache\n")
    sandbox.commit()
    with Lab(sandbox) as lab:
        yield lab


def start(lab, name, script):
    agent = lab.agent(name)
    lab.cully("setup", "--agent", agent.name)
    agent.script(script)
    return agent, lab.start(["cully", "run", agent.name, *agent.print_mode()])


def is_verified(sandbox, process):
    assert process.wait(120) == 0
    status = sandbox.json("status")
    assert (status["checks"], status["partial"]) == ({"passed": 1, "failed": 0, "unknown": 0}, [])
    return sandbox.json("verify", check=False)["verdict"] == "verified"


@pytest.mark.parametrize(
    ("name", "saves"), [*((name, False) for name in APIS), ("claude", True), ("codex", True)]
)
def test_the_user_saves_just_before_a_check_and_perhaps_during_it(lab, sandbox, name, saves):
    """No hook comes between the first save and the call but the one before it."""
    agent, process = start(lab, name, [steps.shell(LINE, until=(saved := threading.Event()))])
    eventually(lambda: agent.requests("turn"), 120)
    sandbox.write("app.py", "PRICE = 2\n")
    saved.set()
    eventually((sandbox.project.parent / "loaded").exists, 60)
    if saves:
        sandbox.write("app.py", "PRICE = 30\n")
    (sandbox.project.parent / "go").touch()
    assert is_verified(sandbox, process) == (not saves)


@pytest.mark.parametrize("breaks", [False, True])
@pytest.mark.parametrize("name", IN_BACKGROUND)
def test_the_agent_works_on_while_a_check_runs_in_the_background(lab, sandbox, name, breaks):
    loaded, over = threading.Event(), threading.Event()
    meanwhile = (
        steps.edit("app.py", "2", "30", until=loaded) if breaks else steps.read("app.py", until=loaded)
    )
    script = [steps.read("app.py"), steps.edit("app.py", "1", "2"), IN_BACKGROUND[name], meanwhile]
    agent, process = start(lab, name, [*script, steps.say("Done.", until=over)])
    eventually((sandbox.project.parent / "loaded").exists, 120)
    loaded.set()
    eventually(lambda: len(agent.requests("turn")) > len(script), 60)
    (sandbox.project.parent / "go").touch()
    eventually(lambda: sandbox.json("status")["checks"]["passed"], 60)
    over.set()
    assert (sandbox.project / "app.py").read_text() == f"PRICE = {30 if breaks else 2}\n"
    assert is_verified(sandbox, process) == (not breaks)
