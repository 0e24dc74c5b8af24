"""The quick decoder must read each line as the tolerant one does."""

import ast
import inspect
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cully.agents.claude import history, rows
from cully.history.rows import RowReader

ROW = b'{"type":"user","x":[1,-2.5e3,null,"\\u00e9\xc3\xa9"],"message":{"content":[{"text":"hi"}]},"cwd":7}'
ODD = [
    *(bytes([byte]) for byte in b'\\"\xff\xc3\r\n\t\0,:[]{}0-.e '),
    *(b"", b"\\q", b"\\ud800", b"\\u12", b"\xef\xbb\xbf", b"e999", b"9" * 30, b"NaN", b"[" * 200_000),
]


def read(path, **options):
    reader = RowReader()
    return list(reader.rows(path, **options)), reader.damaged


@given(
    changes=st.lists(
        st.tuples(st.integers(0, len(ROW)), st.integers(0, 2), st.sampled_from(ODD)), max_size=2
    ),
    ending=st.sampled_from([b"", b"\n", b"\r\n", b"\n{}\n"]),
)
def test_a_line_reads_the_same_by_either_decoder(tmp_path, changes, ending):
    line = bytearray(ROW)
    for place, length, odd in changes:
        line[place : place + length] = odd
    (path := tmp_path / "file").write_bytes(b"{}\n" + line + ending)

    tolerant, damaged = read(path, within=10**9)
    shaped, damaged_too = read(path, shape=rows.ClaudeRow)

    assert repr(read(path)) == repr((tolerant, damaged))
    assert repr([row.get("cwd") for row in shaped]) == repr([row.get("cwd") for row in tolerant])
    assert damaged_too == damaged


@pytest.mark.parametrize("row", [{"message": 3}, {"message": {"content": ["x"]}}, {"data": None, "more": 1}])
def test_a_row_of_another_shape_is_read_whole(tmp_path, row):
    (tmp_path / "file").write_text(json.dumps(row))
    assert read(tmp_path / "file", shape=rows.ClaudeRow) == ([row], 0)


def test_a_stray_character_after_the_last_row_is_damage(tmp_path):
    (tmp_path / "file").write_text("{}{")
    assert read(tmp_path / "file") == ([{}], 1)


def first_key(node):
    """`row` and `x`, for `row["x"]`, `row.get("x")` and `text_at(row, "x")`."""
    match node:
        case ast.Subscript(holder, ast.Constant(key)):
            return ast.unparse(holder), key
        case ast.Call(ast.Attribute(holder, "get"), [ast.Constant(key), *_]):
            return ast.unparse(holder), key
        case ast.Call(ast.Name(name), [holder, ast.Constant(key), *_]) if name.endswith("at"):
            return ast.unparse(holder), key
    return None


def test_claude_codes_shape_has_each_field_that_its_reader_asks_for():
    shapes = {"row": rows.ClaudeRow, "message": rows.Message}
    shapes |= dict.fromkeys(("block", "b", "use", "use.block", "result"), rows.Block)
    asked = set(filter(None, map(first_key, ast.walk(ast.parse(inspect.getsource(history._Reader))))))
    assert ("row", "toolUseResult") in asked
    assert {
        (name, key) for name, key in asked if name in shapes and key not in shapes[name].__annotations__
    } == set()
