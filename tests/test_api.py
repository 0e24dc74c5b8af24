import subprocess
import sys
from pathlib import Path

import pytest

import cully
from tests.support.sandbox import edit
from tests.support.story import failing


@pytest.fixture
def recorded(sandbox, monkeypatch):
    monkeypatch.setenv("CULLY_HOME", str(sandbox.cully_home))
    sandbox.record(edit(), failing())
    sandbox.record(edit())
    return sandbox


def test_the_documents_are_those_of_the_commands(recorded):
    newest, oldest = cully.list_sessions(recorded.project)
    assert (newest.started > oldest.started, newest.running) == (True, False)
    assert cully.list_sessions(all_projects=True) == [newest, oldest]
    assert cully.session_status(cwd=recorded.project) == recorded.json("status")
    assert cully.session_replay(oldest.id[:8], cwd=recorded.project) == recorded.json(
        "replay", "--session", oldest.id
    )


def test_a_shell_call_is_read(tmp_path):
    call = cully.read_shell_call("pytest -q | tail -1", 0, "1 failed, 2 passed in 0.1s", cwd=tmp_path)
    assert (call["result"], call["hidden"], call["checks"][0]["tests"]["failed"]) == ("failed", True, 1)
    assert cully.read_shell_call("pytest -q | tail -1", 0, cwd=tmp_path)["result"] == "unknown"


def test_what_a_caller_can_mend_is_one_error_class(recorded):
    with pytest.raises(cully.CullyError, match="No session begins with"):
        cully.session_status("zzz", cwd=recorded.project)
    with pytest.raises(cully.CullyError, match="is not a folder"):
        cully.list_sessions(recorded.project / "missing")


def test_importing_cully_loads_nothing_of_the_api():
    code = "import sys, cully; print(*sorted(name for name in sys.modules if name.startswith('cully')))"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert loaded == ["cully", "cully.base", "cully.base.errors"]


def test_every_name_is_there_and_documented():
    manual = (Path(__file__).parents[1] / "docs/reference/json.md").read_text()
    assert [name for name in cully.__all__ if not hasattr(cully, name) or name not in manual] == []


def test_a_plain_status_loads_no_transcript_reader(recorded):
    loaded = recorded.cully("status", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "cully.describe.status" in loaded
    assert [name for name in ("cully.agents.reports", "cully.shell") if name in loaded] == []
