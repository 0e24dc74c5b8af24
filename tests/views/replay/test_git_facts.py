"""Reconciling with real repositories."""

import os
import shutil

from cully.views.replay.document import replay_document
from tests.support.sandbox import TURN, edit
from tests.views.replay.sessions import Scripted, replay_of


def reconciled(sandbox):
    return replay_document(replay_of(sandbox))["reconcile"]


def paths(differences):
    return [difference["path"] for difference in differences]


def with_history(sandbox):
    sandbox.write("kept.py", "x")
    sandbox.env["GIT_COMMITTER_DATE"] = "@1000000000 +0000"
    sandbox.commit()
    del sandbox.env["GIT_COMMITTER_DATE"]


def test_unseen_changes_earlier_changes_and_failed_deletions_are_told_apart(sandbox):
    with_history(sandbox)
    sandbox.write("mine.txt", "x")
    session = Scripted(sandbox)
    session.do(edit("seen.py"))
    session.report(edit("kept.py", op="delete"))
    session.write("generated.py")
    session.end()
    sandbox.write("later.py", "x")
    sandbox.cully("replay", "--html")
    result = reconciled(sandbox)
    assert result["unseen"] == [
        {"path": "generated.py", "git": "untracked", "when": "during"},
        {"path": "later.py", "git": "untracked", "when": "after"},
    ]
    assert (paths(result["already_changed"]), result["deleted_but_present"]) == (["mine.txt"], ["kept.py"])
    assert not result["moved_on"]


def test_commits_of_the_session_are_its_work_and_later_ones_are_not(sandbox):
    with_history(sandbox)
    session = Scripted(sandbox)
    session.do(edit("seen.py"))
    session.write("generated.py")
    session.commit()
    session.end()
    result = reconciled(sandbox)
    assert (result["commits"], result["committed"], result["no_trace"]) == (1, ["seen.py"], [])
    assert (paths(result["unseen"]), result["moved_on"]) == (["generated.py"], False)

    sandbox.write("later.py", "x")
    sandbox.commit()
    for _ in ("with a reflog", "without one"):
        assert reconciled(sandbox) == {**result, "moved_on": True, "later_commits": 1}
        shutil.rmtree(sandbox.project / ".git/logs", ignore_errors=True)
    assert "Git has moved on since this session" in sandbox.cully("replay", "--files").stdout


def test_the_first_commit_of_a_repository_can_be_the_sessions(sandbox):
    session = Scripted(sandbox)
    session.do(edit("a.py"), edit("b.py"))
    session.commit()
    session.end()
    assert reconciled(sandbox)["committed"] == ["a.py", "b.py"]


def test_a_commit_in_the_last_second_of_a_session_is_placed_by_the_finer_clock(sandbox):
    with_history(sandbox)
    session = Scripted(sandbox, start=1_700_000_000.5)
    session.do(edit("a.py"))
    session.end()
    session.now += 5
    session.commit()
    for offset, moved_on in ((0.2, True), (-0.2, False)):
        os.utime(sandbox.project / ".git/logs/HEAD", (session.now + offset,) * 2)
        assert reconciled(sandbox)["moved_on"] is moved_on


def test_switching_to_an_older_commit_is_moving_on(sandbox):
    with_history(sandbox)
    session = Scripted(sandbox)
    session.do(edit("a.py"))
    session.commit()
    session.end()
    sandbox.git("switch", "-qc", "old", "HEAD~")
    result = reconciled(sandbox)
    assert (result["moved_on"], result["later_commits"], result["committed"]) == (True, 0, ["a.py"])


def test_outside_git_nothing_is_compared_and_it_says_so(sandbox):
    shutil.rmtree(sandbox.project / ".git")
    sandbox.record(edit())
    assert reconciled(sandbox) == {
        "compared": False,
        "caveats": ["Not compared with Git: this is no Git work tree, or Git did not answer."],
    }


def test_what_you_changed_between_turns_or_deleted_later_is_not_the_sessions(sandbox):
    sandbox.write("pkg/old.py", "x")
    with_history(sandbox)
    session = Scripted(sandbox)
    session.report(TURN)
    session.now += 5
    session.write("mine.py")
    session.commit()
    session.write("mine.txt")
    session.report({"tool": "working"}, edit("seen.py"))
    session.write("generated.py")
    (sandbox.project / "pkg/old.py").unlink()
    os.utime(sandbox.project / "pkg", (session.now, session.now))
    session.end()
    (sandbox.project / "kept.py").unlink()
    assert {each["path"]: each.get("when") for each in reconciled(sandbox)["unseen"]} == {
        **dict.fromkeys(["mine.py", "mine.txt"], "waiting"),
        **dict.fromkeys(["generated.py", "pkg/old.py"], "during"),
        "kept.py": None,
    }
    assert "not in the journal: generated.py, pkg/old.py\n" in sandbox.cully("replay").stdout
