"""The real agents, with the hooks that a release installed, after an upgrade in place and before setup."""

import json

import pytest

from tests.released import kept
from tests.support.conversations import ended
from tests.support.lab import APIS, Lab
from tests.support.model_apis import steps


@pytest.mark.parametrize("name", APIS)
@pytest.mark.parametrize("shim", kept.each("always.sh"), ids=kept.label)
def test_they_go_on_recording_and_doctor_says_to_run_setup(sandbox, shim, name):
    kept.plant_always(sandbox, shim)
    with Lab(sandbox) as lab:
        agent = lab.agent(name)
        agent.script([steps.shell("pytest missing.py")])
        lab.run([agent.name, *agent.print_mode()])
        if name == "opencode2":
            lab.run(["opencode", "service", "stop"])
        ended(sandbox)
        checkups = json.loads(lab.cully("doctor", "--json", check=False).stdout)["agents"]
    status = sandbox.json("status")
    assert (status["checks"]["failed"], status["partial"]) == (1, [])
    (finding,) = (each for one in checkups for each in one["findings"] if each["topic"] == "always")
    assert (finding["ok"], finding["fix"]) == (False, "Run `cully setup`.")
