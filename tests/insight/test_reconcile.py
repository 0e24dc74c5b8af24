from cully.insight.files import FileActivity
from cully.insight.reconcile import GitFacts, reconcile
from cully.journal.event import Event
from cully.tree.git import Change, GitState

START, END = 100, 200
CLEAN = Event(START, "start", changed=(), count=0)


def compare(files=(), modified=None, opening=CLEAN, end=END, also_seen=(), **facts):
    """`modified` names the uncommitted files, with their times."""
    modified = modified or {}
    state = GitState("main", "abc", tuple(Change(path, "modified") for path in modified))
    facts = GitFacts(state, {path: time for path, time in modified.items() if time}, **facts)
    return reconcile(files, facts, opening=opening, start=START, end=end, also_seen=also_seen)


def edited(path, **more):
    return FileActivity(path, fate="edited", **more)


def dated(differences):
    return {difference.path: difference.when for difference in differences}


def test_a_change_that_no_file_tool_made_is_unseen_even_if_the_file_was_read():
    files = [edited("a"), FileActivity("b", fate="read")]
    result = compare(files, {"a": 150, "b": 150, "later": 250, "undated": None, "old date": 5})
    assert dated(result.unseen) == {"b": "during", "later": "after", "undated": None, "old date": None}
    assert "later" not in dated(result.unseen_in_session)


def test_nothing_is_after_a_session_that_still_runs():
    assert dated(compare(modified={"a": 250}, end=None).unseen) == {"a": "during"}


def test_files_changed_before_the_start_are_not_blamed_on_the_session():
    opening = Event(START, "start", changed=("mine", "both"), count=2)
    result = compare([edited("both")], {"mine": 50, "both": 150}, opening)
    assert (dated(result.already_changed), result.unseen) == ({"mine": "before", "both": "during"}, [])


def test_dates_decide_where_the_start_does_not_name_every_changed_file():
    for opening in (None, Event(START, "start"), Event(START, "start", changed=("other",), count=2000)):
        result = compare(modified={"old": 50, "new": 150}, opening=opening)
        assert (list(dated(result.already_changed)), list(dated(result.unseen))) == (["old"], ["new"])


def test_work_committed_during_the_session_is_still_accounted_for():
    result = compare([edited("a"), edited("undone")], committed=("a", "generated"))
    assert (result.committed, result.no_trace) == (["a"], ["undone"])
    assert result.unseen == [("generated", "committed", "during")]


def test_a_missing_change_means_nothing_once_git_has_moved_on():
    assert compare([edited("a")], moved_on=True).no_trace == []


def test_a_recorded_deletion_that_exists_is_reported():
    files = [FileActivity(name, fate="deleted", gone=True) for name in ("back", "gone")]
    result = compare(files, existing=frozenset({"back"}))
    assert (result.still_exist, result.no_trace) == (["back"], [])


def test_old_names_folders_submodules_accents_and_folded_edits_count_as_seen():
    files = [edited("lib", former=["old"]), edited("vendor/module/a.c"), edited("cafe\u0301.py")]
    changes = dict.fromkeys(["old/x", "lib/x", "vendor/module/", "caf\xe9.py", "folded", "library"], 150)
    result = compare(files, changes, also_seen=["folded"])
    assert (list(dated(result.unseen)), result.no_trace) == (["library"], [])
