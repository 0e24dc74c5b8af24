import os

from cully.journal.event import Event
from cully.journal.format import encode
from cully.journal.lines import HEADER
from cully.recorder.opening import open_journal
from cully.tree.project import find_project
from tests.support.programs import require


def opened(sandbox, folder):
    journal, claim = open_journal(sandbox.cully_home, "abc123", "codex", find_project(folder), 1e9)
    os.close(claim)
    return journal.read_bytes()


def test_the_first_line_is_the_start_event_with_every_fact(sandbox, monkeypatch):
    monkeypatch.setenv("CULLY_JOURNAL_PATHS", "0")
    sandbox.write("app.py", "")
    sandbox.commit()
    linked = sandbox.folder / "café"
    sandbox.git("worktree", "add", "-qb", "side", str(linked))
    facts = {"project": str(linked), "branch": "side", "repository": str(sandbox.project / ".git")}
    assert opened(sandbox, linked) == HEADER + encode(Event(1e9, "start", "codex", nameless=True, **facts))


def test_the_first_line_leaves_out_what_is_not_set(sandbox):
    start = Event(1e9, "start", "codex", project=str(sandbox.home))
    assert opened(sandbox, sandbox.home) == HEADER + encode(start)


def test_an_agent_does_not_wait_for_the_event_model(sandbox):
    (agent := sandbox.home / "claude").symlink_to(require("true"))
    loaded = sandbox.cully("run", agent, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert "cully.recorder.opening" in loaded
    assert [name for name in ("cully.journal.event", "dataclasses") if name in loaded] == []
