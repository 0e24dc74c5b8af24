import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cully.agents import jsonc
from cully.base.errors import CullyError

AWKWARD = st.sampled_from(["a", "//", "/*", "*/", ",]", ", }", '"', "\\", "é", "http://x"])
VALUES = st.recursive(
    st.none() | st.integers(0, 9) | AWKWARD,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(AWKWARD, inner, max_size=3),
    max_leaves=6,
)
GAPS = st.sampled_from(["", " ", "\n", "\r\n\t", ' // a "note", ]\n', " /* , } */ ", "/**/\n"])


@st.composite
def saved(draw, value):
    """The value as someone might have typed it."""
    if isinstance(value, dict):
        parts = [f"{json.dumps(key)}{draw(GAPS)}:{draw(saved(item))}" for key, item in value.items()]
    elif isinstance(value, list):
        parts = [draw(saved(item)) for item in value]
    else:
        return draw(GAPS) + json.dumps(value, ensure_ascii=False) + draw(GAPS)
    opener, closer = "{}" if isinstance(value, dict) else "[]"
    trailing = draw(st.sampled_from(["", ","])) if parts else ""
    return f"{draw(GAPS)}{opener}{','.join(parts)}{trailing}{draw(GAPS)}{closer}{draw(GAPS)}"


@given(st.data(), st.lists(VALUES, min_size=1, max_size=3), VALUES, st.sampled_from(["", "\ufeff"]))
def test_removing_what_was_added_gives_back_the_same_text(data, entries, extra, bom):
    text = bom + data.draw(saved({"list": entries}))
    document = jsonc.Document(text)
    document.add(("list",), extra)
    document.add((), extra, "new")
    assert jsonc.loads(document.text) == {"list": [*entries, extra], "new": extra}
    document.remove(("list", len(entries)))
    document.remove(("new",))
    assert document.text == text


@given(st.data(), st.lists(VALUES, min_size=1, max_size=4))
def test_any_entry_can_be_removed_without_harm_to_the_others(data, entries):
    document = jsonc.Document(data.draw(saved({"list": entries})))
    index = data.draw(st.integers(0, len(entries) - 1))
    document.remove(("list", index))
    assert jsonc.loads(document.text) == {"list": entries[:index] + entries[index + 1 :]}


def test_an_entry_follows_the_files_own_layout_and_leaves_comments_in_place():
    document = jsonc.Document('{\r\n\t"a": 1 // one\r\n}\r\n')
    document.add((), [2], "b")
    assert document.text == '{\r\n\t"a": 1, // one\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}\r\n'


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (b'// note\n{\n "a": 1\n "b": 2}', "line 4, column 2"),
        (b'{"a": [,]}', "line 1, column 8"),
        (b"{}\n/* never closed", "line 2"),
        (b'{\n"a": "caf\xe9"}', "line 2: not UTF-8"),
        (b"[]", "not a JSON object"),
        (b"[" * 500_000, "too deeply nested"),
        (b" " * (jsonc.MAX_BYTES + 1), "at most 4 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_by_name_and_place(tmp_path, content, place):
    path = tmp_path / "settings.json"
    path.write_bytes(content)
    with pytest.raises(CullyError, match=place) as refusal:
        jsonc.read_text(path)
    assert str(path) in refusal.value.message
    assert jsonc.read_settings(path) == {}
