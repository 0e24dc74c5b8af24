"""Stream the JSON lines of a transcript, however it was saved. A damaged line costs that line alone."""

import io
import json
import os
from collections.abc import Callable, Generator
from pathlib import Path

from cully.agents.history import Row

LINE_LIMIT = 64 << 20
_STRIDE = 1 << 20
_PADDING = " ,\t\r\n\0\x1a\ufeff"

_decode = json.JSONDecoder(strict=False).raw_decode


class RowReader:
    """`advance` hears of progress in bytes."""

    def __init__(self, advance: Callable[[int], None] = lambda size: None) -> None:
        self.damaged = 0
        self._advance = advance

    def rows(self, path: Path, *, within: int | None = None) -> Generator[Row, None, None]:
        """`within` stops after that many characters."""
        with open(path, "rb", buffering=1 << 16) as raw:
            text = io.TextIOWrapper(raw, json.detect_encoding(os.pread(raw.fileno(), 2, 0)), errors="replace")
            characters = reported = 0
            while (within is None or characters < within) and (line := text.readline(LINE_LIMIT)):
                characters += len(line)
                if characters - reported > _STRIDE:
                    self._advance(characters - reported)
                    reported = characters
                if len(line) == LINE_LIMIT:
                    self.damaged += 1
                    while within is None and line and not line.endswith("\n"):
                        line = text.readline(_STRIDE)
                    continue
                try:
                    row, end = _decode(line)
                except (ValueError, RecursionError):
                    row, end = None, 0
                if type(row) is dict and len(line) - end <= 1:
                    yield row
                else:
                    yield from self._untidy(line)
            self._advance(max(raw.tell() - reported, 0))

    def _untidy(self, line: str) -> Generator[Row, None, None]:
        """A line that is blank, padded, damaged, or two rows that lost the break between them."""
        position = 0
        while True:
            while position < len(line) and line[position] in _PADDING:
                position += 1
            if position == len(line):
                return
            try:
                row, position = _decode(line, position)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                self.damaged += 1
                return
            yield row
