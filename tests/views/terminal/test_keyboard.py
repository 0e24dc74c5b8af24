import pytest
from hypothesis import given
from hypothesis import strategies as st

from cully.base.errors import CullyError
from cully.views.terminal.keyboard import Keyboard
from cully.views.terminal.options import from_environment

ENCODINGS = [b"\x1d", b"\x1b[93;5u", b"\x1b[93;5:1u", b"\x1b[93;133u", b"\x1b[1098::93;5u", b"\x1b[27;5;93~"]


def sort(*reads, key="]"):
    keyboard = Keyboard(key)
    return [part for second, read in enumerate(reads, 100) for part in keyboard.feed(read, second)]


@pytest.mark.parametrize("key", ENCODINGS)
def test_the_panel_key_is_known_in_every_encoding(key):
    assert sort(b"a" + key + b"b") == [("keys", b"a"), ("panel key", key), ("keys", b"b")]


@pytest.mark.parametrize(
    "key", [b"]", b"\x1b\x1d", b"\x1b[93u", b"\x1b[93;7u", b"\x1b[13;2u", b"\x1b[27;3;93~"]
)
def test_keys_that_resemble_it_are_the_agents(key):
    assert sort(key) == [("keys", key)]


def test_holding_and_releasing_it_do_nothing():
    assert sort(b"\x1b[93;5:2u\x1b[93;5:3u") == []


def test_it_is_known_when_a_read_cuts_it():
    assert sort(b"\x1b[93", b";5u") == [("panel key", b"\x1b[93;5u")]


def test_so_is_a_report():
    assert sort(b"\x1b[", b"1;5R") == [("report", b"\x1b[1;5R")]


def test_a_lone_escape_is_never_held_back():
    assert sort(b"\x1b") == [("keys", b"\x1b")]


def test_it_can_be_changed_or_turned_off():
    assert [kind for kind, _ in sort(b"\x1d", b"\x07", b"\x1b[103;5u", key="g")] == [
        "keys",
        *["panel key"] * 2,
    ]
    assert {kind for kind, _ in sort(*ENCODINGS, key=None)} == {"keys"}


@given(st.lists(st.sampled_from([*ENCODINGS, b"text", b"\x1b", b"\x1b[20"]), max_size=6), st.data())
def test_it_never_fires_inside_a_paste_however_that_is_cut(inside, data):
    paste = b"\x1b[200~" + b"".join(inside) + b"\x1b[201~"
    keyboard, parts, at = Keyboard("]"), [], 0
    while at < len(paste):
        size = data.draw(st.integers(1, 8))
        parts += keyboard.feed(paste[at : at + size], 100)
        at += size
    assert b"".join(received for _, received in parts) == paste
    assert "panel key" not in dict(parts)
    assert keyboard.feed(b"\x1d", 101) == [("panel key", b"\x1d")]


def test_nor_inside_a_paste_that_the_terminal_did_not_mark():
    assert sort(b"pasted \x1d text") == [("keys", b"pasted \x1d text")]


def test_a_paste_that_never_ends_does_not_disable_it_for_good():
    keyboard = Keyboard("]")
    keyboard.feed(b"\x1b[200~cut off", 100)
    assert keyboard.feed(b"\x1d", 200) == [("panel key", b"\x1d")]


@pytest.mark.parametrize(
    ("value", "name"),
    [("", "Ctrl+]"), ("Ctrl+G", "Ctrl+G"), ("C-g", "Ctrl+G"), (" ctrl + space ", "Ctrl+Space"), ("OFF", "")],
)
def test_the_setting_is_read_as_people_write_it(monkeypatch, value, name):
    monkeypatch.setenv("CULLY_PANEL_KEY", value)
    assert from_environment().key_name == name


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("CULLY_PANEL_KEY", key) for key in ("g", "ctrl+", "ctrl+c", "ctrl+m", "alt+x")),
        ("CULLY_NOTIFY", "loud"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(CullyError, match=name):
        from_environment()
