"""One piece of work, done by each real agent, must give the same record."""

import pytest

from cully import guidance
from cully.advisor.fixes import instruction_file
from cully.agents.codex import WAIT_FOR_MEMORY
from tests.support.conversations import ended
from tests.support.lab import APIS, Lab
from tests.support.model_apis import steps

MARKER = "Always greet the heron before you begin."
SECRET = "sphinx-of-quartz"
CHECK = "pytest -q -p no:cacheprovider"
WORK = [
    steps.read("calc.py"),
    steps.create(
        "test_calc.py", f"from calc import add\n\ndef test_add():  # {SECRET}\n    assert add(2, 3) == 5\n"
    ),
    steps.edit("calc.py", "    return a - b", "    return a * b * 1"),
    *[steps.shell(CHECK)] * 3,
    steps.shell(f"{CHECK} | tail -3"),
    steps.edit("calc.py", "    return a * b * 1", "    return a + b"),
    steps.shell(CHECK),
    steps.cully("cully_log", {"summary": "Addition was subtracting"}),
    steps.cully("cully_context", {"query": "addition"}),
    steps.say("Fixed."),
]
RECORD = [
    ("edit", "create test_calc.py", "passed"),
    ("edit", "edit calc.py", "passed"),
    *[("check", "pytest", "failed")] * 4,
    ("edit", "edit calc.py", "passed"),
    ("check", "pytest", "passed"),
]


def turn_with_memory(agent, prompt):
    """Codex waits for the memory server only when it is told to."""
    return agent.print_mode(prompt, *(["-c", WAIT_FOR_MEMORY] if agent.name == "codex" else []))


def described(step):
    return step["kind"], step.get("command") or f"{step['op']} {step['path']}", step["result"]


@pytest.mark.parametrize("start", ["cully run", "plain"])
@pytest.mark.parametrize("name", APIS)
def test_the_same_work_gives_the_same_edits_checks_and_loop(sandbox, name, start):
    """Both are after `setup --always`, whose parts must not come on top of those of `cully run`."""
    sandbox.write("calc.py", "def add(a, b):\n    return a - b\n")
    sandbox.write(".gitignore", "__pycache__\n")
    sandbox.commit()
    with Lab(sandbox) as lab:
        agent = lab.agent(name)
        lab.cully("setup", "--always", "--agent", agent.name, "--agent", "claude")
        with guidance.skill_path(sandbox.cully_home).open("a") as skill:
            skill.write(f"- [marker] {MARKER}\n")
        other_skill = sandbox.cully_home / "skills/release/SKILL.md"
        other_skill.parent.mkdir()
        other_skill.write_text("---\nname: release\ndescription: Cut a moonlit release\n---\nSteps\n")
        agent.script(WORK)

        lab.run(
            [
                *(["cully", "run"] if start != "plain" else []),
                agent.name,
                *turn_with_memory(agent, f"Fix the {SECRET}"),
            ]
        )
        if name == "opencode2":  # its service outlives the command, and reports no end
            lab.run(["opencode", "service", "stop"])
        assert len(ended(sandbox)) == 1

    assert "Always greet the heron" in str(agent.requests("turn")[0])
    assert agent.heard().count(MARKER) == 1
    assert "Cut a moonlit release" in agent.heard()

    recorded = sandbox.steps()
    assert recorded[0]["kind"] == "search"
    assert [described(step) for step in recorded if step["kind"] in ("edit", "check")] == RECORD
    assert len(recorded) == len(WORK) - 1
    status = sandbox.json("status")
    assert (status["agent"], status["loops"], status["active_loops"]) == (agent.name, 1, [])
    assert status["checks"] == {"passed": 1, "failed": 4, "unknown": 0}
    assert status["memory"] == {"recalls": 1, "saves": 1}
    assert (status["verification"], status["risk"]["level"], status["partial"]) == ("passed", "LOW", [])
    assert not any(
        SECRET.encode() in path.read_bytes() for path in sandbox.cully_home.rglob("*") if path.is_file()
    )
    assert sandbox.git("status", "--porcelain") == " M calc.py\n?? test_calc.py\n"


@pytest.mark.parametrize("name", APIS)
def test_the_first_request_has_the_memory_tools_when_the_server_is_slow_to_start(sandbox, name):
    with Lab(sandbox) as lab:
        agent = lab.agent(name)
        lab.cully("setup", "--always", "--agent", agent.name)
        server = sandbox.cully_home / "bin/mcp"
        server.write_text(server.read_text().replace("\n", "\nsleep 1\n", 1))
        agent.script([steps.cully("cully_log", {"summary": "Herons wade"}), steps.say("Done.")])
        lab.run([agent.name, *turn_with_memory(agent, "go")])

    assert "sleep 1" in server.read_text()
    assert [note["summary"] for note in sandbox.json("memory", "list")["notes"]] == ["Herons wade"]


@pytest.mark.parametrize("name", APIS)
def test_a_memory_call_counts_for_nothing_when_the_server_never_started(sandbox, name):
    with Lab(sandbox) as lab:
        agent = lab.agent(name)
        lab.cully("setup", "--always", "--agent", agent.name)
        (sandbox.cully_home / "bin/mcp").write_text("#!/bin/sh\nexit 1\n")
        agent.script([*WORK[-3:-1], steps.create("app.py", "x = 1\n"), steps.say("Done.")])
        direct_tools = ["-m", "gpt-5.5"] if name == "codex" else []
        lab.run([agent.name, *agent.print_mode("go", *direct_tools)])
        if name == "opencode2":
            lab.run(["opencode", "service", "stop"])
        ended(sandbox)

    assert described(sandbox.steps()[-1]) == ("edit", "create app.py", "passed")
    assert sandbox.json("status")["memory"] == {"recalls": 0, "saves": 0}


@pytest.mark.parametrize(
    ("name", "present", "read"),
    [
        ("codex", ["AGENTS.md", "AGENTS.override.md"], "AGENTS.override.md"),
        ("opencode", ["CLAUDE.md"], "CLAUDE.md"),
        ("opencode", ["AGENTS.md", "CLAUDE.md"], "AGENTS.md"),
    ],
)
def test_a_rule_goes_to_the_one_instruction_file_that_the_agent_reads(sandbox, name, present, read):
    for file in present:
        sandbox.write(file, f"The heron lives in {file}!\n")
    with Lab(sandbox) as lab:
        agent = lab.agent(name)
        agent.script([steps.say("Done.")])
        lab.run([agent.name, *agent.print_mode()])
    assert [file for file in present if f"lives in {file}!" in agent.heard()] == [read]
    assert instruction_file(sandbox.project, name) == read
