from hypothesis import given
from hypothesis import strategies as st

from cully.insight.files import file_activity, unchecked_steps
from cully.insight.tracker import track
from cully.journal.event import Event


def call(op, path, to=None, result="passed", time=0, **more):
    return Event(time, "search" if op == "read" else "edit", op=op, path=path, to=to, result=result, **more)


def fates(*steps):
    return {file.path: file.fate for file in file_activity(steps)}


def test_each_file_gets_the_fate_that_its_calls_add_up_to():
    assert fates(
        *(call("create", "new"), call("edit", "new"), call("read", "new")),
        *(call("read", "edited"), call("write", "edited")),
        *(call("edit", "deleted"), call("delete", "deleted")),
        *(call("delete", "replaced"), call("create", "replaced")),
        *(call("create", "scratch"), call("delete", "scratch")),
        call("read", "seen"),
    ) == {
        "new": "created",
        "edited": "edited",
        "deleted": "deleted",
        "replaced": "edited",
        "scratch": "deleted",
        "seen": "read",
    }


def test_a_failed_call_changes_nothing_and_is_no_touch():
    steps = [call("read", "a"), call("edit", "a", result="failed"), call("move", "b", "c", result="failed")]
    assert [(f.path, f.fate, f.touches, f.failures) for f in file_activity(steps)] == [
        ("a", "read", 1, 1),
        ("b", "attempted", 0, 1),
    ]


def test_history_follows_a_file_through_its_moves():
    (file,) = file_activity(
        [call("edit", "a"), call("move", "a", "b"), call("move", "b", "c"), call("edit", "c")]
    )
    assert (file.path, file.fate, file.former, file.edits, file.touches) == ("c", "moved", ["a", "b"], 2, 4)


def test_a_draft_moved_over_an_existing_file_did_not_create_it():
    assert fates(call("read", "a"), call("create", "draft"), call("move", "draft", "a")) == {"a": "moved"}
    assert fates(call("create", "draft"), call("move", "draft", "a")) == {"a": "created"}


def test_a_file_moved_out_of_the_project_is_gone():
    assert [file.gone for file in file_activity([call("move", "a"), call("move", None, "b")])] == [
        True,
        False,
    ]


def test_three_edits_make_a_hotspot_and_reads_do_not():
    steps = [call("edit", "twice")] * 2 + [call("read", "twice")] * 9 + [call("edit", "thrice")] * 3
    assert [(file.path, file.hotspot) for file in file_activity(steps)] == [
        ("thrice", True),
        ("twice", False),
    ]


def test_one_name_in_two_worktrees_is_two_files():
    assert len(file_activity([call("edit", "a"), call("edit", "a", worktree="/other")])) == 2


def test_unchecked_files_are_those_that_the_tracker_counts():
    steps = [
        call("edit", "before", time=1),
        call("edit", "meanwhile", time=3),
        Event(4, "check", result="passed", started=2),
        call("edit", "README.md", time=5, prose=True),
        call("edit", "refused", time=6, result="failed"),
        call("edit", None, time=7, outside=True),
    ]
    files = file_activity(steps, unchecked_steps(steps, track(steps)))
    assert [file.path for file in files if file.unchecked] == ["meanwhile"]


NAMES = st.sampled_from("abc")
OPS = st.sampled_from(["read", "write", "edit", "create", "delete"])
RESULTS = st.sampled_from(["passed", "failed"])


@given(
    st.lists(
        st.builds(call, OPS, NAMES, st.none(), RESULTS)
        | st.builds(call, st.just("move"), NAMES, NAMES, RESULTS)
    )
)
def test_every_call_belongs_to_exactly_one_file(steps):
    files = file_activity(steps)
    assert sorted(index for file in files for index in file.steps) == list(range(len(steps)))
    assert sum(file.failures for file in files) == sum(step.result == "failed" for step in steps)
