import pytest

from cully.agents.reports import FileCall, ShellCall
from cully.capture.events import EventMaker
from cully.config.project import ProjectConfig
from cully.tree.project import find_project


def made(sandbox, call, key=b"key"):
    return EventMaker(key, find_project(sandbox.project), "agent", ProjectConfig(), names=True).event(call, 1)


@pytest.mark.parametrize(
    ("path", "cwd", "recorded"),
    [
        ("a.py", "{project}/pkg", "pkg/a.py"),
        ("../a.py", "pkg", "a.py"),
        ("{project}/./new/../a.py", None, "a.py"),
        ("{alias}/a.py", None, "a.py"),
        ("vendored/lib.py", None, "vendored/lib.py"),
        ("../elsewhere.py", None, None),
        ("{project}-twin/a.py", None, None),
        ("way-out/a.py", None, None),
        ("~/notes.py", None, None),
        ("~other/.ssh/id", None, None),
        ("$HOME/notes.py", None, None),
        ("C:\\Users\\me\\notes.py", None, None),
        ("notes.py", "~/private", None),
        (".git/MESSAGE", None, None),
        ("$id.tsx", None, "$id.tsx"),
        ("nul\0/a.py", None, None),
        ("x" * 5000, None, None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_paths_are_relative_to_the_project_and_left_out_beyond_it(sandbox, path, cwd, recorded):
    places = {"project": sandbox.project, "alias": sandbox.folder / "alias"}
    places["alias"].symlink_to(sandbox.project)
    (sandbox.project / "way-out").symlink_to(sandbox.home)
    sandbox.git("init", "-q", "vendored")
    event = made(sandbox, FileCall(op="edit", path=path.format(**places), cwd=cwd and cwd.format(**places)))
    assert (event.path, event.outside, event.worktree) == (recorded, recorded is None, None)


def test_a_hash_cannot_be_made_without_the_installations_key(sandbox):
    call = ShellCall(command="pytest -q", exit_code=1, id="call", actor="helper")
    ours, again, theirs = made(sandbox, call), made(sandbox, call), made(sandbox, call, b"other")
    assert ours == again
    assert {ours.hash, ours.call, ours.actor}.isdisjoint({theirs.hash, theirs.call, theirs.actor})


def test_a_line_of_very_many_checks_stays_small_and_keeps_its_failure(sandbox):
    command = "; ".join(f"pytest test_{n}.py" for n in range(100))
    event = made(sandbox, ShellCall(command=command, exit_code=1))
    assert len(event.checks) <= 32
    assert "failed" in {check.result for check in event.checks}
