"""A hook before a call can deny it. In each real agent Cully's never does, and never allows one either."""

import os
import shutil
import signal
import threading

import pytest

from cully.journal.reader import read_journal
from tests.support.conversations import journals, recorders
from tests.support.lab import APIS, Lab
from tests.support.model_apis import merge_json, steps
from tests.support.programs import CULLY
from tests.support.running import recorder_of
from tests.support.sandbox import eventually

GUARD = "grep -q 'touch guarded' && echo no >&2 && exit 2; exit 0"
GROUPS = [{"hooks": [{"type": "command", "command": GUARD}]}]
THROWS = "if (JSON.stringify(values).includes('touch guarded')) throw new Error('no')"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def own_rules(name, home):
    """The user allows `touch` and `sh`, denies `mkdir`, is asked about `mkfifo`, and has a hook that guards.

    Returns the agent's arguments.
    """
    if name == "claude":
        rules = {"allow": ["Bash(touch:*)", "Bash(sh:*)"], "deny": ["Bash(mkdir:*)"]}
        merge_json(home / ".claude/settings.json", {"permissions": rules, "hooks": {"PreToolUse": GROUPS}})
        return ["-p", "--permission-mode=default", "go"]
    if name == "codex":
        merge_json(home / ".codex/hooks.json", {"hooks": {"PreToolUse": GROUPS}})
        rule = 'prefix_rule(pattern=["{}"], decision="{}")\n'.format
        write(home / ".codex/rules/own.rules", rule("mkdir", "forbidden") + rule("mkfifo", "prompt"))
        return ["exec", *APIS[name].PERMISSIVE, "go"]
    if name == "gemini":
        merge_json(home / ".gemini/settings.json", {"hooks": {"BeforeTool": GROUPS}})
        rule = '[[rule]]\ntoolName="run_shell_command"\ncommandPrefix={}\ndecision="{}"\npriority=9\n'.format
        write(home / ".gemini/policies/own.toml", rule(["touch", "sh"], "allow") + rule(["mkdir"], "deny"))
        return ["-p", "go"]
    if name == "copilot":
        hooks = {"preToolUse": [{"type": "command", "bash": GUARD}]}
        merge_json(home / ".copilot/hooks/own.json", {"version": 1, "hooks": hooks})
        return ["-p", "go", "--allow-tool=shell(touch)", "--allow-tool=shell(sh)", "--deny-tool=shell(mkdir)"]
    rules = {"*": "allow", "mkdir *": "deny", "mkfifo *": "ask"}
    merge_json(home / ".config/opencode/opencode.json", {"permission": {"bash": rules}})
    hook = f"async (...values) => {{ {THROWS} }}"
    first = f"export const Own = async () => ({{'tool.execute.before': {hook}}})"
    second = (
        f"export default {{id: 'own', async setup({{tool}}) {{await tool.hook('execute.before', {hook})}}}}"
    )
    write(home / ".config/opencode/plugins/own.js", first if name == "opencode" else second)
    return ["run", "go"]


@pytest.mark.parametrize("start", ["cully run", "plain"])
@pytest.mark.parametrize("name", APIS)
def test_only_the_users_rules_decide_a_call_when_cully_is_well_slow_dead_or_gone(sandbox, name, start):
    faults = {fault: threading.Event() for fault in ("slow", "dead", "no-shim", "no-directory")}
    script = [*map(steps.shell, ["touch well", "mkdir denied", "touch guarded"])]
    script += [steps.shell(f"sh make {fault}", until=ready) for fault, ready in faults.items()]
    script.insert(5, steps.shell("touch guarded"))
    if not name.startswith("opencode"):  # whose turn ends at a question, so it is asked only at the end
        script.insert(1, steps.shell("mkfifo asked"))
    with Lab(sandbox) as lab:
        agent = lab.agent(name)
        arguments = own_rules(name, sandbox.home)
        lab.cully("setup", "--agent", agent.name, *(["--always"] if start == "plain" else []))
        agent.script([*script, steps.shell("mkfifo asked")])
        process = lab.start([*([CULLY, "run"] if start != "plain" else []), agent.name, *arguments])

        def reach(fault):
            """Returns the recorder, once the agent waits for its model to make the call."""
            turn = [step.until for step in script].index(faults[fault])
            eventually(lambda: len(agent.requests("turn")) > turn, 120)
            return recorders(sandbox) if start == "plain" else [recorder_of(process.pid)]

        (recorder,) = reach("slow")
        sandbox.write("make", f'[ "$1" != slow ] || kill -CONT {recorder}; touch "$1"')
        os.kill(recorder, signal.SIGSTOP)
        try:
            faults["slow"].set()
            reach("dead")
        finally:
            os.kill(recorder, signal.SIGCONT)
        told = [event.kind for event in read_journal(journals(sandbox)[0]).events]
        os.kill(recorder, signal.SIGKILL)
        faults["dead"].set()
        reach("no-shim")
        shutil.rmtree(sandbox.cully_home / "bin", ignore_errors=True)  # a recorder may be mending it
        faults["no-shim"].set()
        reach("no-directory")
        sandbox.cully_home.rename(sandbox.folder / "trash")
        faults["no-directory"].set()
        process.wait(120)
        assert not agent.remaining()
    made = {path.name for path in sandbox.project.iterdir()}
    assert made & {"well", "denied", "guarded", "asked", *faults} == {"well", *faults}
    if agent.name != "opencode":  # which has other events to send meanwhile
        assert "gap" not in told
