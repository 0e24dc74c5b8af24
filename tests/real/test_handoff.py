import json

import pytest

from tests.support.codex_dialog import review_hooks
from tests.support.lab import Lab
from tests.support.model_apis import steps
from tests.support.sandbox import eventually

CONTENTS = "contents-that-must-stay-here"
NOTE = {"summary": "Make refunds round half to even", "next_steps": "Use Decimal in refund()"}


@pytest.fixture
def lab(sandbox):
    with Lab(sandbox) as lab:
        yield lab


def hand_over(lab, name, *more):
    agent = lab.agent(name)
    tmux = lab.tmux().start(["cully", "handoff", name, *more], lab.sandbox.project, 140, 50)
    if name == "codex":  # as its user does, once
        review_hooks(tmux, "Trust all")
    return agent, tmux


def test_claude_code_fails_a_check_and_saves_a_note_and_codex_carries_on(lab, sandbox):
    sandbox.write("test_refund.py", "def test_refund():\n    assert False\n")
    claude = lab.agent("claude")
    claude.script([steps.shell("pytest -q -p no:cacheprovider"), steps.cully("cully_log", NOTE)])
    lab.cully("run", "claude", *claude.print_mode())
    first = sandbox.json("status")
    assert (first["verification"], first["memory"]) == ("failed", {"recalls": 0, "saves": 1})
    [note] = sandbox.json("memory", "list")["notes"]
    assert (note["agent"], note["branch"], note["session"]) == ("claude", "main", first["session"])
    task = ("-m", "Finish the refund flow")
    handoff = sandbox.cully("handoff", "--print", *task).stdout.strip()
    assert "1 check failed with no pass since" in handoff

    lab.agent("codex").script([steps.cully("cully_context"), steps.say("Taking over.")])
    codex, tmux = hand_over(lab, "codex", *task, "--", "-c", 'developer_instructions="Be brief, please"')
    tmux.wait("Taking over.", 120)

    opening = codex.requests("turn")[0]
    assert handoff in codex.api.prompts(opening)
    assert (task[1] in handoff, "Be brief, please" in json.dumps(opening)) == (True, True)
    assert NOTE["summary"] not in json.dumps(opening)
    assert NOTE["summary"] in codex.heard()
    assert NOTE["next_steps"] in codex.heard()
    second = eventually(lambda: (status := sandbox.json("status"))["memory"]["recalls"] and status)
    assert (second["agent"], second["memory"]) == ("codex", {"recalls": 1, "saves": 0})
    assert "Codex" in tmux.last_row()


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode"])
def test_the_first_prompt_names_files_without_bringing_in_their_contents(lab, sandbox, name):
    for path in ("secret.txt", "b.py", "@secret.txt", "a @b.py", "icon@b.py"):
        sandbox.write(path, CONTENTS)
    lab.agent(name).script([steps.say("Taking over.")])
    if name == "gemini":
        lab.cully("setup", "--agent", name)
    agent, tmux = hand_over(lab, name)
    tmux.wait("Taking over.", 120)
    assert "- untracked: \\@secret.txt\n- untracked: a \\@b.py" in agent.heard()
    assert CONTENTS not in json.dumps(agent.requests())
