"""`cully report` and `cully timeline --all`, as a user runs them."""

import shutil
import subprocess
import sys
import time
from collections import Counter

import pytest

from cully.journal import store
from cully.journal.event import Event
from cully.session.period import parse_period
from tests.history.test_import import Conversation
from tests.support.programs import REPOSITORY
from tests.support.sandbox import edit, read
from tests.support.tmux import Tmux
from tests.views.replay.sessions import HOSTILE_NAMES
from tests.views.report.history import DAY, FAIL, HIDDEN, PASS, events_of, plant, save, three_weeks

NOW = time.time()


def ids(document):
    return [session["session"] for session in document["sessions"]]


def test_totals_are_the_sums_of_what_each_session_says_of_itself(sandbox):
    three_weeks(sandbox, NOW)
    sandbox.record(edit(), HIDDEN, PASS)
    plant(sandbox, [edit(), PASS], NOW - 500, end=False)
    cold, report = (sandbox.json("report", "--since", "all") for _ in range(2))
    own, totals = sandbox.json("timeline", "--all")["sessions"], report["totals"]
    assert cold == report
    assert totals["sessions"] == len(own) > 20
    for part in (own, report["sessions"], report["weeks"], report["agents"]):
        assert totals["checks"] == sum((Counter(each["checks"]) for each in part), Counter())
        for count in ("loops", "edits", "steps"):
            assert totals[count] == sum(each[count] for each in part) > 0
    assert [each["verdict"] for each in report["sessions"]] == [each["verdict"] for each in own]
    hidden = next(finding for finding in report["findings"] if finding["kind"] == "hidden-failures")
    assert set(hidden["sessions"]) == {each["session"] for each in own if each["checks"]["hidden"]}


def test_it_opens_with_findings_their_sessions_and_a_next_step(sandbox):
    session = plant(sandbox, [edit(), HIDDEN, edit(), FAIL, edit(), PASS], NOW - DAY).id
    assert sandbox.cully("report").stdout.splitlines()[:6] == [
        "project · 1 session in the last 7 days",
        "",
        "! 1 of 2 failed checks hid behind exit code 0.",
        "  A pipe such as | tail does that. From pytest (1).",
        f"  In:   {session} (1 hidden)",
        "  Next: Start the agent with `cully run --nudge claude`, and it is told of each one.",
    ]


def test_a_repository_has_its_worktrees_even_removed_ones_and_no_other_project(sandbox):
    sandbox.commit()
    sibling, deleted, nested = (sandbox.folder / name for name in ("sibling", "deleted", "project/.trees/a"))
    for worktree in (sibling, deleted, nested):
        sandbox.git("worktree", "add", "-q", worktree)
    sandbox.git("init", "-q", clone := sandbox.project / "vendor/project")
    roots = (sandbox.project, sibling, deleted, nested, clone)
    files = [plant(sandbox, [read()], NOW - 100 * age, root) for age, root in enumerate(roots, 1)]
    store.link_into(sandbox.cully_home, sibling, files[0].path)
    sandbox.git("worktree", "remove", nested)
    shutil.rmtree(deleted)
    for command in (["report"], ["timeline", "--all"]):
        for folder in (sandbox.project, sibling):
            assert ids(sandbox.json(*command, cwd=folder)) == [file.id for file in files[:4]]
    assert "main (in sibling)" in sandbox.cully("timeline", "--all").stdout
    everywhere = sandbox.json("report", "--all", cwd=sandbox.home)
    assert ids(everywhere) == [file.id for file in files]
    assert {each["repository"]: each["sessions"] for each in everywhere["repositories"]}[
        "vendor/project"
    ] == 1


def test_since_takes_whole_sessions_that_were_active_in_the_period(sandbox):
    old = plant(sandbox, [read()], NOW - 20 * DAY).id
    assert "earlier ones: `cully report --since all`" in sandbox.cully("report").stdout
    resumed = plant(sandbox, [FAIL, 8 * DAY, PASS], NOW - 10 * DAY).id
    assert (ids(report := sandbox.json("report")), report["totals"]["checks"]["failed"]) == ([resumed], 1)
    date = time.strftime("%Y-%m-%d", time.gmtime(NOW - 21 * DAY))
    for since, expected in (("1d", []), ("1w", [resumed]), (date, [resumed, old])):
        assert ids(sandbox.json("timeline", "--all", "--since", since)) == expected
    refused = sandbox.cully("report", "--since", "lately", check=False)
    assert (refused.returncode, "`lately` is no length of time" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "start"),
    [(" ALL ", 0), ("12H", 1.8e9 - DAY / 2), ("999999w", 0), ("2027-01-01T00:00z", 1798761600)],
)
def test_a_period_as_people_type_it(text, start):
    assert parse_period(text, 1.8e9).start == start


@pytest.mark.parametrize("text", ["", "0d", "-3d", "7", "3m", "2026-13-01", "2999-01-01", "9" * 5000 + "d"])
def test_what_is_no_period_is_refused(text):
    with pytest.raises(ValueError, match=r"no length of time|in the future"):
        parse_period(text, 1.8e9)


def test_the_cache_follows_the_journals_and_survives_damage(sandbox):
    kept, pruned = (plant(sandbox, [edit(name), FAIL], NOW - 100) for name in ("kept.py", "pruned.py"))
    assert sandbox.json("report")["totals"]["checks"]["failed"] == 2
    pruned.path.unlink()
    kept.path.write_bytes(kept.path.read_bytes().replace(b'"failed"', b'"passed"'))
    report = sandbox.json("report")
    (cache,) = sandbox.cully_home.glob("cache/*.digests")
    assert (report["totals"]["checks"]["failed"], b"pruned.py" in cache.read_bytes()) == (0, False)
    assert cache.stat().st_mode & 0o777 == 0o600
    cache.write_bytes(cache.read_bytes().replace(b",0,", b",7,"))
    assert sandbox.json("report")["sessions"] == report["sessions"]
    kept.path.unlink()
    assert (sandbox.json("report")["sessions"], b'"main"' in cache.read_bytes()) == ([], False)


def test_an_unreadable_journal_is_named_and_a_damaged_one_is_not_verified(sandbox):
    newer, damaged, empty = (plant(sandbox, [edit(), PASS], NOW - 100 * age) for age in (1, 2, 3))
    newer.path.write_text('{"cully_journal":99}\n')
    damaged.path.write_bytes(damaged.path.read_bytes() + b"{broken\n")
    empty.path.write_text("")
    report = sandbox.json("report", "--all")
    assert (ids(report), report["totals"]["verdicts"]["verified"]) == ([damaged.id, empty.id], 0)
    assert f"1 journal left out as unreadable: {newer.id}" in sandbox.cully("report").stdout
    assert sandbox.json("timeline", "--all")["unreadable"][0]["session"] == newer.id


def test_without_a_session_it_says_how_to_get_one_and_writes_nothing(sandbox):
    assert "cully import" in sandbox.cully("report").stdout
    assert sandbox.json("report", "--all")["totals"]["sessions"] == 0
    assert sandbox.json("timeline", "--all")["sessions"] == []
    assert not sandbox.cully_home.exists()


def test_timeline_lists_twenty_until_asked_for_more(sandbox):
    for age in range(1, 23):
        plant(sandbox, [edit(), PASS], NOW - 100 * age, branch="fix/tax")
    rows = sandbox.cully("timeline", "--all").stdout.splitlines()
    assert (len(rows), rows[1].split()[5:7], "--limit 0" in rows[-1]) == (22, ["fix/tax", "verified"], True)
    assert len(sandbox.cully("timeline", "--all", "--limit", 0).stdout.splitlines()) == 23
    assert len((some := sandbox.json("timeline", "--all", "--limit", 3))["sessions"]) == 3
    assert some["more"]


def test_names_cannot_act_on_a_terminal(sandbox):
    name = HOSTILE_NAMES[3]
    plant(sandbox, [edit(name), FAIL] * 5, NOW - 500, sandbox.folder / "a\x1b[2J", agent=name, branch=name)
    text = sandbox.cully("report", "--all").stdout
    assert "\\x1b]0;title" in text
    assert not set(text) & set("\x1b\x07\u202e")


def test_no_row_wraps_in_a_narrow_window(sandbox):
    plant(sandbox, [edit(), HIDDEN], NOW - 500)
    with Tmux(sandbox.env) as tmux:
        tmux.start(
            ["sh", "-c", "cully report; cully timeline --all; echo done.; cat"], sandbox.project, 50, 60
        ).wait("done.")
        lines = tmux("capture-pane", "-p", "-J").splitlines()
    assert max(len(line.rstrip()) for line in lines) <= 50
    assert any(line.split()[3:] == ["failing", "main"] for line in lines)
    assert ["Claude", "Code", "1", "0", "of", "1", "1", "1"] in map(str.split, lines)


def test_an_import_that_adds_something_ends_with_the_findings(sandbox):
    Conversation(sandbox).edit().fail().save()
    ending = sandbox.cully("import").stdout.rstrip().rpartition("\n\n")[2]
    assert ending.startswith("! 1 of 1 session with changes ended failing or unchecked.")
    assert ending in sandbox.cully("report", "--since", "all").stdout
    assert "ended failing" not in sandbox.cully("import").stdout


def test_a_worktree_beside_the_repository_still_counts_once_it_is_removed(sandbox):
    sandbox.commit()
    sandbox.git("worktree", "add", "-q", sibling := sandbox.folder / "sibling")
    sandbox.record(read(), cwd=sibling)
    sandbox.cully("import", Conversation(sandbox, cwd=sibling).edit().save(), cwd=sibling)
    sandbox.git("worktree", "remove", sibling)
    assert sandbox.json("report", "--since", "all")["totals"]["sessions"] == 2


def test_every_view_says_the_same_of_each_session(sandbox):
    for age, steps in enumerate(([edit(), PASS], [edit(), HIDDEN], [edit(old="a", new="b")], [read()]), 1):
        plant(sandbox, steps, NOW - age * DAY, branch=f"topic-{age}")
    script = [sys.executable, REPOSITORY / "scripts/compare_views.py", sandbox.project]
    done = subprocess.run(script, env=sandbox.env, capture_output=True, text=True, check=False)
    assert done.stdout.endswith("4 sessions\nDisagreements: 0\n"), done


def test_status_tells_how_a_session_ended_and_labels_today(sandbox):
    sandbox.commit()
    sandbox.git("checkout", "-qb", "later")
    old = plant(sandbox, [edit(), PASS], NOW - DAY, branch="topic").id
    rows = [" ".join(line.split()) for line in sandbox.cully("status", "--session", old).stdout.splitlines()]
    assert {"Branch topic", "Ended verified · tests passed on this code"} <= set(rows)
    assert any(row.startswith("Verdict now unverified") and row.endswith("on later") for row in rows)
    told = sandbox.json("status", "--session", old)
    assert [told[key] for key in ("ended", "branch", "verdict", "branch_now")] == [
        "verified",
        "topic",
        "unverified",
        "later",
    ]
    plant(sandbox, [edit(), PASS], NOW - 100, branch="topic")
    watched = sandbox.cully("watch", "--once").stdout
    assert ("verified, now unverified" in watched, "topic" in watched) == (True, True)


@pytest.mark.parametrize(
    ("earlier", "later", "direction"),
    [
        ((2, 12), (11, 12), "better"),
        ((11, 12), (2, 12), "worse"),
        ((5, 12), (8, 12), "unclear"),
        ((0, 9), (12, 12), "unknown"),
    ],
)
def test_a_trend_is_told_only_beyond_chance(sandbox, earlier, later, direction):
    for age, agent, (verified, count) in ((21, "codex", earlier), (7, "claude", later)):
        for number in range(count):
            plant(sandbox, [edit(), PASS if number < verified else FAIL], NOW - age * DAY, agent=agent)
    assert sandbox.json("report", "--since", "all")["trend"]["direction"] == direction
    compared = {
        "better": "Claude Code ended",
        "worse": "Codex ended",
        "unclear": "No clear",
        "unknown": "Too little",
    }
    assert f"Agents    {compared[direction]}" in sandbox.cully("report", "--since", "all").stdout


def test_the_gate_is_not_advised_to_sessions_that_had_it(sandbox):
    *events, end = events_of(sandbox.project, [edit(), FAIL], NOW - 500)
    save(sandbox.cully_home, sandbox.project, [*events, Event(end.time, "note", note="gate"), end])
    assert "cully replay" in sandbox.json("report")["findings"][0]["next"]
    for _ in range(2):
        plant(sandbox, [edit(), FAIL], NOW - 400, agent="codex")
    assert (
        "2 had no gate. Start the agent with `cully run --gate codex`"
        in sandbox.json("report")["findings"][0]["next"]
    )


def test_findings_rank_their_repositories(sandbox):
    for name in ("few", "many", "many"):
        plant(sandbox, [edit(), FAIL], NOW - 500, sandbox.folder / name)
    assert (
        "Sessions by repository: many (2), few (1)." in sandbox.json("report", "--all")["findings"][0]["text"]
    )
