"""The advisor's panel: what it shows, and what keys do in it."""

import re
from collections.abc import Iterator
from typing import Literal

from cully.base.text import clip, printable, printable_lines, width
from cully.views.terminal.keyboard import CTRL, PASTE_END, PASTE_START, decode_key
from cully.views.terminal.options import Options
from cully.views.terminal.style import Span, row
from cully.views.terminal.view import Advice, View

Action = Literal["up", "down", "paste", "dismiss", "close", "forward"]

_TOKEN = re.compile(rb"\x1b(?:\[M...|\[[0-?]*[ -/]*[@-~]|O.|[\]P_].*?(?:\x07|\x1b\\|\Z))|.", re.DOTALL)
_ARROW = re.compile(rb"\x1b(?:O|\[(?:1;\d+(?::[12])?)?)([AB])")
# Answers to the agent's queries, focus changes and the mouse.
_NOT_A_KEY = re.compile(rb"\x1b(?:[\]P_]|\[(?:[?<>=M]|[IO]\Z|.*[ntyRM]\Z))", re.DOTALL)
_KEYPAD_ENTER, _RELEASE = 57414, 3
_ACTIONS: dict[int, Action] = {
    **dict.fromkeys((ord("\r"), ord("\n"), _KEYPAD_ENTER), "paste"),
    **dict.fromkeys((0x1B, 0x03, ord("q")), "close"),
    ord("k"): "up",
    ord("j"): "down",
    ord("d"): "dismiss",
}

_MARKS = {"warning": ("⚠", "31"), "caution": ("⚠", "33"), "info": ("●", "36")}
_FAINT, _ACCENT = "2", "1;36"
_INDENT = " " * 5
_MAX_TEXT_CELLS = 110
_STATUS_COLUMN_CELLS = 48


def actions(keys: bytes) -> Iterator[tuple[Action, re.Match[bytes]]]:
    """What each key asks for, and where it is in `keys`. Keys with no meaning here are left out."""
    for token in _TOKEN.finditer(keys):
        if arrow := _ARROW.fullmatch(token[0]):
            yield "up" if arrow[1] == b"A" else "down", token
        elif _NOT_A_KEY.match(token[0]):
            yield "forward", token
        elif action := _ACTIONS.get(_code(token[0])):
            yield action, token


def _code(token: bytes) -> int:
    if len(token) == 1:
        return token[0]
    code, modifiers, event = decode_key(token) or (0, 0, _RELEASE)
    if event == _RELEASE or modifiers not in (0, CTRL):
        return 0
    return code & 0x1F if modifiers else code


def as_paste(prompt: str, bracketed: bool) -> bytes:
    """Input that lands in the agent's prompt and cannot send it."""
    text = printable_lines(prompt.strip())
    return PASTE_START + text.encode() + PASTE_END if bracketed else text.replace("\n", " ").encode()


class Panel:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._dismissed: set[str] = set()
        """Hidden at once, though the view may take a moment to agree."""
        self._selected_key: str | None = None
        self._index = 0

    def _advice(self, view: View) -> list[Advice]:
        advice = [item for item in view.advice if item.key not in self._dismissed]
        keys = [item.key for item in advice]
        if self._selected_key in keys:  # the selection stays on its advice while others come and go
            self._index = keys.index(self._selected_key)
        self._index = max(min(self._index, len(keys) - 1), 0)
        self._selected_key = keys[self._index] if keys else None
        return advice

    def selected(self, view: View) -> Advice | None:
        advice = self._advice(view)
        return advice[self._index] if advice else None

    def move(self, view: View, step: int) -> None:
        self._advice(view)
        self._index, self._selected_key = self._index + step, None

    def dismiss(self, advice: Advice) -> None:
        self._dismissed.add(advice.key)

    def rows_wanted(self, view: View, columns: int) -> int:
        advice = self._advice(view)
        listed = sum(len(_entry(item, False, columns)) for item in advice) or 1
        preview = max((len(_preview(item, columns)) for item in advice), default=0)
        return listed + preview + len(_status(view, columns)) + 3

    def render(self, view: View, columns: int, rows: int) -> list[bytes]:
        """Exactly `rows` rows. Where they are too few, the advice scrolls and the status gives way."""
        advice = self._advice(view)
        listed, selection_end, selection_rows = self._list(advice, columns)
        status = _status(view, columns)
        room = max(rows - 2, 0)
        status = status[: max(room - max(selection_rows, min(len(listed), 6)), 0)]
        if len(status) < 2:
            status = []
        room -= len(status)
        first = max(min(selection_end - room, selection_end - selection_rows), 0)
        body = [*listed[first : first + room], *status]
        title = f"Cully advisor · {self._index + 1} of {len(advice)}" if len(advice) > 1 else "Cully advisor"
        lines = [
            _rule(title, _ACCENT, columns),
            *body,
            *[[]] * (rows - 2 - len(body)),
            _hints(advice, columns, self._options.key_name),
        ]
        return [row(line, columns, self._options) for line in lines[:rows]]

    def _list(self, advice: list[Advice], columns: int) -> tuple[list[list[Span]], int, int]:
        """The rows, where the selected entry ends among them, and how many are its own."""
        if not advice:
            return [[("   No suggestions right now.", "")]], 1, 1
        lines: list[list[Span]] = []
        end = size = 0
        for index, item in enumerate(advice):
            entry = _entry(item, index == self._index, columns)
            if index == self._index:
                entry += _preview(item, columns)
                end, size = len(lines) + len(entry), len(entry)
            lines += entry
        return lines, end, size


def _entry(item: Advice, selected: bool, columns: int) -> list[list[Span]]:
    mark, colour = _MARKS[item.severity]
    style = "1" if selected else ""
    first, *rest = _wrap(item.text, columns) or [""]
    return [
        [(" ▸ " if selected else "   ", _ACCENT), (f"{mark} ", colour), (first, style)],
        *([(_INDENT + line, style)] for line in rest),
        *([(_INDENT + line, _FAINT)] for line in _wrap(item.evidence, columns)),
    ]


def _preview(item: Advice, columns: int) -> list[list[Span]]:
    lines = _wrap(f"Enter pastes: {item.prompt}", columns) if item.prompt else []
    return [[(_INDENT + line, "36")] for line in lines]


def _wrap(text: str, columns: int) -> list[str]:
    limit = max(min(columns - len(_INDENT) - 1, _MAX_TEXT_CELLS), 8)
    lines: list[str] = []
    for word in map(printable, text.split()):
        if lines and width(lines[-1]) + 1 + width(word) <= limit:
            lines[-1] += " " + word
        else:
            lines.append(clip(word, limit))
    return lines


def _rule(title: str, style: str, columns: int) -> list[Span]:
    return [("── ", _FAINT), (title, style), (" " + "─" * (columns - width(title) - 4), _FAINT)]


def _status(view: View, columns: int) -> list[list[Span]]:
    """Short rows sit two to a line where there is room."""
    if not view.status:
        return []
    rows = [(printable(name), printable(value)) for name, value in view.status]
    label_cells = max(width(name) for name, _ in rows) + 2
    lines = [_rule("Session", "1", columns)]
    gap = 0
    for name, value in rows:
        spans = [(name + " " * (label_cells - width(name)), _FAINT), (value, "")]
        spare = _STATUS_COLUMN_CELLS - label_cells - width(value)
        if gap and spare >= 0:
            lines[-1] += [(" " * gap, ""), *spans]
            gap = 0
        else:
            lines.append([("   ", ""), *spans])
            gap = spare if spare >= 2 and columns >= 2 * _STATUS_COLUMN_CELLS + 3 else 0
    return lines


def _hints(advice: list[Advice], columns: int, key_name: str) -> list[Span]:
    paste = "paste without sending" if columns >= 70 else "paste"
    hints = [("↑↓", "select"), ("Enter", paste), ("d", "dismiss")] if advice else []
    if columns >= 110 or (columns >= 60 and not advice):
        hints.append((f"{key_name} twice", "send it to the agent"))
    spans: list[Span] = [("   " if columns >= 52 else "", "")]
    for key, meaning in [*hints[columns < 48 :], ("Esc", "close")]:
        spans += [(key, "1"), (f" {meaning}   ", _FAINT)]
    return [*spans[:-1], (" close", _FAINT)]
