import json
from datetime import datetime

import pytest
from jsonschema import Draft202012Validator

from cully.views.replay.document import replay_document, schema_text
from tests.support.sandbox import edit, read, shell
from tests.views.replay.sessions import HOSTILE_NAMES, Scripted, replay_of, run_of_tests


def closed(schema):
    """The published schema allows later keys. Here, a key that it does not describe is an error."""
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return {**inner, "additionalProperties": False} if schema.get("type") == "object" else inner


VALIDATOR = Draft202012Validator(closed(json.loads(schema_text())))


def test_the_command_prints_a_valid_schema_without_any_session(sandbox):
    Draft202012Validator.check_schema(schema := json.loads(sandbox.cully("replay", "--schema").stdout))
    assert schema["properties"]["version"] == {"const": 1}


def test_a_live_session_gives_the_contracted_steps(sandbox):
    sandbox.record(read(), edit(op="move", to="src/new.py"), run_of_tests(1, 2), shell("git status"))
    document = sandbox.json("replay")
    VALIDATOR.validate(document)
    keys = ("kind", "result", "op", "path", "to", "command", "tests")
    assert [{key: step[key] for key in keys if key in step} for step in document["steps"]] == [
        {"kind": "start"},
        {"kind": "search", "result": "passed", "op": "read", "path": "src/app.py"},
        {"kind": "edit", "result": "passed", "op": "move", "path": "src/app.py", "to": "src/new.py"},
        {"kind": "check", "result": "failed", "command": "pytest", "tests": {"passed": 2, "failed": 1}},
        {"kind": "other", "result": "passed", "command": "git status"},
        {"kind": "end"},
    ]
    session = document["session"]
    assert datetime.fromisoformat(session["start"]) <= datetime.fromisoformat(session["end"])
    assert (session["branch"], document["partial"]) == ("main", [])


def test_every_kind_of_step_fits_the_schema(sandbox):
    sandbox.commit()
    sandbox.git("worktree", "add", "-q", other := sandbox.folder / "other")
    session = Scripted(sandbox)
    session.report(
        *map(edit, HOSTILE_NAMES),
        edit("/etc/elsewhere"),
        edit(str(other / "a.py"), actor="explorer"),
        edit("refused.py", ok=False),
        shell("pytest -k one && ruff check", None, pending=True, id="1", seconds=3),
        shell("git commit -m x"),
        {"tool": "memory", "op": "save"},
        {"tool": "browser"},
    )
    document = replay_document(replay_of(sandbox))
    VALIDATOR.validate(document)
    assert "end" not in document["session"]
    assert [step["path"] for step in document["steps"][2:6]] == list(HOSTILE_NAMES[1:])
    assert document["reconcile"]["caveats"] == ["Not compared: 1 file changed in another worktree."]
    assert document["partial"] == [
        "the session has no recorded end, so its last events may be missing",
        "1 edit outside the project, where Cully records no names",
        "1 command never reported a result",
    ]


def test_the_summary_agrees_with_status(worked):
    document, status = worked.json("replay"), worked.json("status")
    VALIDATOR.validate(document)
    for key in ("verification", "risk", "checks", "loops", "edits"):
        assert document["summary"][key] == status[key]


@pytest.mark.parametrize(
    "wrong", [{"kind": "think"}, {"time": 12}, {"result": None}, {"tests": {"passed": 1}}]
)
def test_the_schema_rejects_a_wrong_step(worked, wrong):
    document = replay_document(replay_of(worked))
    document["steps"][1].update(wrong)
    assert not Draft202012Validator(json.loads(schema_text())).is_valid(document)
