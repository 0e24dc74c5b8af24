from tests.scratch.projects import fix, make_venv, prove


def test_an_environment_that_poetry_keeps_outside_the_project_is_lent(sandbox, project):
    (sandbox.project / ".venv").rename(sandbox.folder / "unused")
    make_venv(venv := sandbox.folder / "cache/ledger-py3", sandbox.project / "src")
    script = f'#!/bin/sh\n[ "$1" = env ] && exec echo {venv}\nshift; exec "$VIRTUAL_ENV/bin/python" -m "$@"\n'
    sandbox.write("../bin/poetry", script).chmod(0o755)
    sandbox.env["PATH"] += f":{sandbox.folder}/bin"
    sandbox.write("poetry.lock", "")
    fix(sandbox)
    assert prove(sandbox)["result"] == "proven"
