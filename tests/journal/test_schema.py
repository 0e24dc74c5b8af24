import dataclasses

import pytest

from cully.journal.schema import ListOf, Record, within

COUNT = within(0, 100, int)


@dataclasses.dataclass
class Tally:
    file_edits: int = 0
    names: tuple = ()


def test_a_renamed_attribute_cannot_go_unnoticed():
    with pytest.raises(TypeError, match="edits, file_edits"):
        Record(Tally, edits=COUNT, names=ListOf(str, tuple))


def test_a_field_of_a_later_release_is_left_out():
    record = Record(Tally, file_edits=COUNT, names=ListOf(str, tuple))
    assert record.read({"file_edits": 7, "names": ["a"], "from_a_later_release": 1}) == Tally(7, ("a",))


@pytest.mark.parametrize("stored", [None, [], {"file_edits": None}, {"file_edits": True}, {"names": "ab"}])
def test_damage_reads_as_nothing(stored):
    assert Record(Tally, file_edits=COUNT, names=ListOf(str, tuple)).read(stored) is None
