import json

import pytest

from cully.history.recent import LocalHistory
from cully.improve.evals.suite import plant
from tests.agents.claude.test_results import progress
from tests.agents.codex.test_history import exchange, meta
from tests.history.test_import import Conversation, journals, paths


@pytest.fixture(autouse=True)
def default_places(monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)


def helper_of(sandbox, name, parent, folder=""):
    helper = Conversation(sandbox, name, sessionId=parent, isSidechain=True, agentId=name)
    helper.path = helper.path.parent / parent / "subagents" / folder / f"agent-{name}.jsonl"
    return helper.edit(f"{name}.py")


def claude_family(sandbox):
    Conversation(sandbox, "top").edit("top.py").save()
    for place in (("child", "top"), ("grandchild", "top", "child"), ("orphan", "gone")):
        helper_of(sandbox, *place).save()


def codex_family(sandbox):
    for name, parent in {"top": None, "child": "top", "grandchild": "child", "orphan": "gone"}.items():
        patch = f"*** Begin Patch\n*** Add File: {name}.py\n*** End Patch"
        rows = [
            meta(id=name, parent_thread_id=parent, cwd=str(sandbox.project)),
            *exchange("apply_patch", patch, "Success.", name),
        ]
        text = "\n".join(map(json.dumps, rows))
        plant(sandbox.home, {f".codex/sessions/2026/03/01/rollout-{name}.jsonl": text})


@pytest.mark.parametrize(("agent", "family"), [("claude", claude_family), ("codex", codex_family)])
def test_the_evals_keep_grandchildren_and_orphans_as_an_import_does(sandbox, agent, family):
    family(sandbox)
    read = LocalHistory(sandbox.cully_home).transcripts(agent).events
    sandbox.cully("import")
    for sessions in (read, journals(sandbox)):
        edited = sorted(sorted(paths(events)) for events in sessions)
        assert edited == [["child.py", "grandchild.py", "top.py"], ["orphan.py"]]


def test_a_call_in_both_a_progress_row_and_the_subagents_file_is_one_step(sandbox):
    main, helper = Conversation(sandbox).edit("main.py"), helper_of(sandbox, "child", "one")
    main.rows += [progress(row, "child") for row in helper.rows]
    main.save()
    helper.save()
    sandbox.cully("import")
    assert [sorted(paths(events)) for events in journals(sandbox)] == [["child.py", "main.py"]]


def test_a_subagents_result_in_an_unknown_form_shows_as_partial_data(sandbox):
    Conversation(sandbox).edit().save()
    helper_of(sandbox, "child", "one").call("Bash", {"command": "pytest"}, "Status 1").save()
    sandbox.cully("import")
    assert "1 event could not be read" in sandbox.cully("status").stdout
