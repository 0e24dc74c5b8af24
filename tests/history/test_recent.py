import contextlib
import json
from datetime import UTC, datetime

import pytest

from cully.advisor.applied import AppliedChange, update_applied
from cully.history import recent
from cully.history.recent import LocalHistory
from cully.improve import proposals
from cully.improve.evals import advisor, tasks
from cully.improve.evals.planting import FAIL, PASS, START, edit, play
from cully.improve.evals.suite import plant
from cully.improve.proposals import Change, Proposal
from cully.journal import store
from cully.journal.event import Event
from cully.journal.writer import JournalWriter

HOUR = 3600


@pytest.fixture(autouse=True)
def default_places(monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)


def journal(sandbox, hour, steps, *, root=None, agent="generic", ended=True):
    root, start = root or sandbox.project, START + hour * HOUR
    events = play(root, steps, start)
    events[0].agent = agent
    path = store.session_file(sandbox.cully_home, root, f"s{hour}", start).path
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(JournalWriter(path)) as writer:
        writer.append(events + [Event(events[-1].time, "end", agent)] * ended)


def transcript(sandbox, name, calls):
    """A Claude Code conversation in which each numbered call is a failing test run."""
    rows = []
    for number in calls:
        stamp = datetime.fromtimestamp(START + number, UTC).isoformat()
        common = {"sessionId": name, "timestamp": stamp, "cwd": str(sandbox.project)}
        use = {"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": "pytest private"}}
        result = {"type": "tool_result", "tool_use_id": use["id"], "is_error": True, "content": "Exit code 1"}
        rows.append({**common, "type": "assistant", "message": {"content": [use]}})
        rows.append({**common, "type": "user", "message": {"content": [result]}})
    plant(sandbox.home, {f".claude/projects/-any/{name}.jsonl": "\n".join(map(json.dumps, rows))})


def measured(suite, sandbox):
    return list(suite.measure(LocalHistory(sandbox.cully_home)))


def test_the_replay_counts_loops_and_keeps_no_content(sandbox):
    transcript(sandbox, "looping", range(3))
    transcript(sandbox, "brief", [100])
    plant(sandbox.home, {".claude/projects/-any/damaged.jsonl": "\0{", ".claude/projects/-any/x.jsonl/y": ""})
    (replay,) = measured(advisor, sandbox)
    assert replay.text == "2 Claude Code sessions: 1 loop, 0 hidden failures, 1 ended with advice (loop 1)"
    assert "private" not in repr(replay)


def test_calls_that_a_fork_copied_count_once(sandbox):
    transcript(sandbox, "original", range(3))
    transcript(sandbox, "fork", range(1, 4))
    assert [measured(advisor, sandbox)[0].values[key] for key in ("sessions", "loops")] == [2, 1]


def test_the_replay_follows_the_running_agent_or_else_the_newest_session(sandbox, monkeypatch):
    transcript(sandbox, "one", [1])
    for hour, agent in enumerate(["claude", "codex", "cursor"]):
        journal(sandbox, hour, [PASS], agent=agent)
    assert measured(advisor, sandbox)[0].text == "no Codex history was found"
    monkeypatch.setenv("CULLY_AGENT", "claude")
    assert measured(advisor, sandbox)[0].values["sessions"] == 1


@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_FILES", 1), ("MAX_FILE_BYTES", 1000), ("MAX_SECONDS", -1)]
)
def test_past_a_limit_the_measurement_says_that_it_is_partial(sandbox, monkeypatch, limit, value):
    transcript(sandbox, "long", range(9))
    transcript(sandbox, "brief", [100])
    monkeypatch.setattr(recent, limit, value)
    values = measured(advisor, sandbox)[0].values
    assert values["partial"]
    assert values["sessions"] < 2


def test_tasks_are_compared_around_each_applied_change(sandbox):
    for hour in range(3):
        journal(sandbox, hour, [edit(), FAIL, 100, edit()])
        journal(sandbox, hour + 10, [edit(), PASS])
    journal(sandbox, 13, [edit(), PASS], root=sandbox.home)
    journal(sandbox, 14, [edit()], ended=False)
    journal(sandbox, 15, [PASS])
    made = START + 5 * HOUR
    with proposals.editing(sandbox.cully_home) as known:
        known.append(Proposal(1, "setup", "resolved", ("a",), (), made, 0, (Change(made, written=True),)))
    here = AppliedChange(str(sandbox.project), "check-after-edits", made)
    update_applied(sandbox.cully_home, lambda _: [here, here._replace(undone=START + 11.5 * HOUR)])

    summary, proposal, applied, undone = measured(tasks, sandbox)

    assert summary.text.startswith("7 tasks, 4 verified; median time 10s, steps 2,")
    assert "verified 0 of 3 → 4 of 4" in proposal.text
    assert applied.text.startswith("check-after-edits in project, 2023-11-1")
    assert "verified 0 of 3 → 3 of 3; median time 2m 00s → 10s, steps 3 → 2," in applied.text
    assert applied.text.endswith("(uncontrolled)")
    assert undone.text.endswith("3 tasks before and 2 after; a comparison needs 3 on each side")
    assert "before" not in undone.values
