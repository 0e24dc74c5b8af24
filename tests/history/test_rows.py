"""A transcript's lines are read as loosely as agents write them."""

import pytest

from cully.history.rows import RowReader


@pytest.mark.parametrize(
    ("data", "rows", "damaged"),
    [
        (b"{}{", [{}], 1),
        (b'{"a": "\\ud800"}', [{"a": "\ud800"}], 0),
        (b'{"a": "raw\ttab"}', [{"a": "raw\ttab"}], 0),
        (b'{"a": "\xff"}', [{"a": "\ufffd"}], 0),
        (b'{"a": ' + b"[" * 200_000 + b"\n{}", [{}], 1),
    ],
    ids=["stray character", "half a surrogate pair", "raw tab", "not UTF-8", "too deep"],
)
def test_an_odd_line_is_read_or_counted_as_damaged(tmp_path, data, rows, damaged):
    (tmp_path / "file").write_bytes(data)
    reader = RowReader()
    assert (list(reader.rows(tmp_path / "file")), reader.damaged) == (rows, damaged)
