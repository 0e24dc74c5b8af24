import pytest

from cully.journal.event import Event
from cully.recorder.place import Place
from cully.verdict.outputs import read_content


@pytest.mark.parametrize(("path", "unseen"), [("new.py", False), ("ignored.py", True)])
def test_a_file_that_came_back_after_a_reading_is_not_taken_for_an_ignored_one(sandbox, path, unseen):
    sandbox.write(".gitignore", "ignored.py\n")
    content, record = read_content(sandbox.cully_home, sandbox.project), Event(0, "tree")
    sandbox.write(path, "")
    Place(sandbox.project, None).describe(record, content, {path})
    assert record.unseen == unseen
