"""The runs that each release stored, with what lies beside them. Never change the files."""

import json

import pytest

from cully.verdict.store import FILE_NAME, RUN, run_fields
from tests.released import kept


@pytest.mark.parametrize("path", kept.each(f"*-runs/{FILE_NAME}"), ids=kept.label)
def test_every_field_of_every_run_is_read(path):
    stored = list(map(json.loads, path.read_text().splitlines()[1:]))
    assert kept.holds(json.loads(json.dumps([run_fields(RUN.read(run)) for run in stored])), stored)


@pytest.mark.parametrize("path", kept.each("change.json"), ids=kept.label)
def test_a_change_keeps_its_verdict_its_proof_and_the_names_of_what_it_saw(sandbox, path):
    then = kept.load(path, sandbox)
    sandbox.configure(then["settings"])
    (sandbox.cully_home / "key").write_bytes(bytes.fromhex(then["key"]))
    sandbox.env |= kept.DATES
    kept.plant(sandbox.project, then["base"])
    sandbox.commit()
    sandbox.git("checkout", "-qb", "work")
    kept.plant(sandbox.project, then["work"])
    kept.plant_runs(sandbox, path.with_name("change-runs"))
    assert (then["printed"]["verdict"], then["printed"]["proof"]["result"]) == ("verified", "proven")
    verify = sandbox.cully("verify", "--json")
    assert verify.stderr == ""
    assert kept.holds(json.loads(verify.stdout), kept.without_times(then["printed"]))
    sandbox.write("conftest.py", "")
    assert sandbox.json("check", "--list")["checks"][0]["changed"] == ["conftest.py"]
