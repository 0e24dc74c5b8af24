"""`cully watch` and the states, around the real agents."""

import json
import threading
import time

import pytest

from cully.journal.reader import read_journal
from cully.session.pane import pane_of
from tests.support.lab import Lab
from tests.support.model_apis import merge_json, steps
from tests.support.sandbox import eventually
from tests.support.three_agents import ThreeAgents, row_of

SEND_BACK_ONCE = (
    """cat >/dev/null; [ -e ~/once ] && exit; touch ~/once; echo '{"decision":"block","reason":"Go on"}'"""
)
STOP_HOOK_FILES = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}


def test_three_agents_in_three_worktrees_are_each_shown_for_what_they_are(sandbox):
    with Lab(sandbox) as lab:
        agents = ThreeAgents(lab)
        watch = lab.tmux().start(["cully", "watch"], sandbox.home, 80, 24)
        watch.wait("No session is running")
        agents.start()
        wanted = {"main": "permission", "fix-tax": "⚠ 3x", "new-cart": "finished"}
        shown = {}

        def all_shown():
            screen = watch.screen()
            for branch, words in wanted.items():
                if words in row_of(screen, branch):
                    shown.setdefault(branch, time.time())
            return len(shown) == len(wanted)

        eventually(all_shown, 120)
        screen = watch.wait(" verified ")
        assert [
            branch for line in screen.splitlines()[3:7] for branch in wanted if f" {branch} " in line
        ] == [*wanted]
        assert "2 need you · 1 finished" in screen
        assert "failing" in row_of(screen, "fix-tax")
        assert " verified " in row_of(screen, "new-cart")
        assert "≠ prices.py edited in both fix-tax and new-cart" in screen
        print({branch: round(shown[branch] - agents.happened(branch), 2) for branch in wanted})

        (agents.folders["new-cart"] / "prices.py").write_text("RATE = 0\n")
        watch.wait(" verified ", gone=True)
        agents.finish()


@pytest.mark.parametrize("name", STOP_HOOK_FILES)
def test_an_agent_that_a_stop_hook_sent_back_is_working_until_its_rate_limit(sandbox, name):
    held, told = threading.Event(), sandbox.home / "told"
    with Lab(sandbox) as lab:
        agent = lab.agent(name)
        lab.cully("setup", "--agent", name)
        hooks = {"Stop": [{"hooks": [{"type": "command", "command": SEND_BACK_ONCE}]}]}
        (sandbox.home / STOP_HOOK_FILES[name]).parent.mkdir(exist_ok=True)
        merge_json(sandbox.home / STOP_HOOK_FILES[name], {"hooks": hooks})
        agent.script([steps.say("Done."), steps.error(429, until=held)])
        command = {"CULLY_NOTIFY_COMMAND": "tee -a ~/told"}
        process = lab.start(["cully", "run", name, *agent.print_mode()], env=command)
        eventually(lambda: not agent.remaining(), 60)
        eventually(lambda: sandbox.json("status")["phase"] == "working", 10)
        held.set()
        process.wait(60)
        eventually(lambda: told.exists() and '"limit"' in told.read_text())
    (journal,) = sandbox.cully_home.glob("journals/*/*.jsonl")
    states = [event.stop or event.state for event in read_journal(journal).events if event.state]
    assert states[-4:] == ["working", "waiting", "working", "limit"]
    assert json.loads(told.read_text().splitlines()[-1])["agent"] == name


def test_without_cully_run_a_question_is_told_and_its_pane_is_known(sandbox):
    options = [{"label": label, "description": label} for label in "AB"]
    question = {"question": "Which?", "header": "Pick", "multiSelect": False, "options": options}
    told = sandbox.home / "told"
    with Lab(sandbox) as lab:
        lab.agent("claude").script([steps.raw("AskUserQuestion", {"questions": [question]})])
        lab.cully("setup", "--always", "--agent", "claude")
        sandbox.configure("notify_command = 'tee ~/told'")
        tmux = lab.tmux().start(["claude", "Ask me"], sandbox.project)
        message = json.loads(eventually(lambda: told.exists() and told.read_text(), 60))
        assert (message["reason"], message["agent"]) == ("question", "claude")
        assert pane_of(sandbox.cully_home, message["session"]).id == tmux.show("#{pane_id}")
        assert "question" in row_of(sandbox.cully("watch").stdout, "main")
