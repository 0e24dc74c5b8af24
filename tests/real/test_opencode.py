import json

import pytest

from tests.support.lab import Lab
from tests.support.model_apis import steps
from tests.support.sandbox import eventually

FAILING = "pytest -q -p no:cacheprovider"


@pytest.fixture
def lab(sandbox):
    sandbox.write("test_it.py", "def test_it():\n    assert False\n")
    with Lab(sandbox) as lab:
        yield lab


def configure(sandbox, **settings):
    path = sandbox.home / ".config/opencode/opencode.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **settings}))


def becomes(sandbox, state):
    return eventually(lambda: (status := sandbox.json("status"))["state"] == state and status, 60)


def test_the_interactive_cli_reports_state_results_and_context_and_obeys_the_gate(lab, sandbox):
    opencode = lab.agent("opencode")
    configure(sandbox, permission={"bash": "ask"}, agent={"mine": {"mode": "primary", "prompt": "My agent"}})
    opencode.script(
        [steps.create("a.py", "x"), steps.shell(FAILING, tokens=54_000), steps.shell("pytest refused")]
    )
    tmux = lab.tmux().start("cully run --gate opencode --agent=mine --prompt=go", sandbox.project)
    tmux.wait("Allow once", 120)
    becomes(sandbox, "permission")
    tmux.keys("Enter")
    tmux.wait("pytest refused")
    tmux.wait("Allow once")
    tmux.keys("Escape")
    status = becomes(sandbox, "waiting")
    assert status["checks"] == {"passed": 0, "failed": 1, "unknown": 0}
    assert status["context_percent"] == 27
    tmux.wait("(27%")  # OpenCode's own figure, cut short beside a long path

    assert len(opencode.requests("turn")) == 3  # a refusal is not sent back
    opencode.script([steps.create("b.py", "x"), *[steps.say("All tests pass.")] * 4])
    tmux.say("Go on")
    eventually(lambda: len(opencode.remaining()) <= 1, 60)
    becomes(sandbox, "waiting")
    assert (opencode.heard().count("the work is not verified"), len(opencode.remaining())) == (2, 1)
    assert "My agent" in opencode.heard()  # the default one may have more permissions
    tmux.say("/exit")
    tmux.wait("EXIT=0")


def test_a_nudge_reaches_the_next_request_and_stays(lab, sandbox):
    opencode = lab.agent("opencode")
    opencode.script([steps.shell(f"{FAILING} | tail -3"), steps.read("test_it.py")])
    lab.cully("run", "--nudge", "opencode", *opencode.print_mode())
    assert [str(request).count("Cully noticed") for request in opencode.requests("turn")] == [0, 1, 1]


def test_patches_name_their_files_and_subagents_fail_apart(lab, sandbox):
    sandbox.write("a.txt", "a\n")
    patch = "*** Add File: new.txt\n+new\n*** Update File: a.txt\n*** Move to: b.txt\n@@\n-a\n+b"
    tasks = [{"description": "Try", "prompt": f"Attempt {n}", "subagent_type": "general"} for n in range(3)]
    opencode = lab.agent("opencode")
    opencode.script(
        [
            steps.raw("apply_patch", {"patchText": f"*** Begin Patch\n{patch}\n*** End Patch"}),
            *(steps.raw("task", task, subagent=[steps.shell(FAILING), steps.say("No.")]) for task in tasks),
        ]
    )
    lab.cully("run", "opencode", *opencode.print_mode("go", "-m", "scripted/gpt-5"))
    edits = [(step["op"], step["path"], step.get("to")) for step in sandbox.steps() if step["kind"] == "edit"]
    assert edits == [("create", "new.txt", None), ("move", "a.txt", "b.txt")]
    status = sandbox.json("status")
    assert (status["checks"]["failed"], status["loops"]) == (3, 0)


def test_the_users_own_plugin_rules_and_skills_still_load(lab, sandbox):
    opencode = lab.agent("opencode")
    plugin = sandbox.write(
        "mine.js",
        'export const Mine = async () => ({"experimental.chat.system.transform":'
        ' async (_, output) => { output.system.push("From my plugin") }})',
    )
    sandbox.write("skills/mine/SKILL.md", "---\nname: mine\ndescription: From my skill\n---\nSteps")
    configure(sandbox, plugin=[plugin.as_uri()], skills={"paths": [str(sandbox.project / "skills")]})
    own = {"instructions": [str(sandbox.write("mine.md", "From my rules"))]}
    opencode.script([steps.raw("skill", {"name": "cully"})])
    lab.cully("run", "opencode", *opencode.print_mode(), env={"OPENCODE_CONFIG_CONTENT": json.dumps(own)})
    assert [opencode.heard().count(f"From my {part}") for part in ("plugin", "skill", "rules")] == [1, 1, 1]
    assert opencode.heard().count("[check-after-edits]") == 2  # as rules, and as the skill that it opened


def test_a_forked_conversation_does_not_count_its_old_calls_again(lab, sandbox):
    opencode = lab.agent("opencode")
    opencode.script([steps.shell(FAILING), steps.say("No."), steps.read("test_it.py")])
    lab.cully("run", "opencode", *opencode.print_mode())
    lab.cully("run", "opencode", *opencode.print_mode("again", "--continue", "--fork"))
    assert "1 failed" in opencode.heard()
    assert [step["kind"] for step in sandbox.steps()] == ["search"]
