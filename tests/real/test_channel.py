"""The real agents, when the way to the recorder is broken or was never open."""

import pytest

from cully.journal.reader import read_journal
from tests.support.lab import Lab
from tests.support.model_apis import steps

CHECK = "pytest -q -p no:cacheprovider"
# A slow command, which outlasts the recorder's mending.
CLEAN_UP = """socket=/tmp/cully-$CULLY_SESSION.sock
rm -r "$socket" "$CULLY_HOME/run" "$CULLY_HOME/bin"
until [ -S "$socket" ] && [ -x "$CULLY_HOME/bin/hook" ]; do sleep 0.1; done
"""


def events(sandbox):
    (journal,) = sandbox.cully_home.glob("journals/*/*.jsonl")
    return read_journal(journal).events


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_a_failure_is_recorded_after_the_socket_the_run_folder_and_the_shim_were_removed(sandbox, name):
    sandbox.write("test_it.py", "import os\n\ndef test_it():\n    assert not os.path.exists('broken')\n")
    sandbox.write("clean-up", CLEAN_UP)
    with Lab(sandbox) as lab:
        agent = lab.agent(name)
        lab.cully("setup", "--agent", name)
        agent.script(map(steps.shell, [CHECK, "sh clean-up; touch broken", CHECK]))
        lab.cully("run", name, *agent.print_mode())
    told = [e.reason or e.result for e in events(sandbox) if e.kind in ("check", "gap") and not e.pending]
    assert (told[0], "disconnected" in told, told[-1]) == ("passed", True, "failed")


@pytest.mark.parametrize("words", [["claude", "--bare", "-p", "go"], ["codex", "exec", "go"]], ids=" ".join)
def test_an_agent_that_runs_no_hooks_is_announced_and_ends_silenced(sandbox, words):
    with Lab(sandbox) as lab:
        agent = lab.agent(words[0])
        done = lab.cully("run", *words)
    assert agent.requests()
    said = [line for line in done.stderr.splitlines() if line.startswith("cully: ")]
    assert said == done.stderr.splitlines()[:1]
    assert "not recording" in said[0]
    assert [event.reason for event in events(sandbox) if event.kind == "gap"] == ["silenced"]
