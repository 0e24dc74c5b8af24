"""Stream the JSON lines of a transcript, however it was saved. A damaged line costs that line alone."""

import io
import json
from collections.abc import Callable, Generator
from pathlib import Path
from typing import TextIO

from cully.agents.adapter import Row
from cully.base.encoding import encoding_of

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
        with open(path, "rb") as raw:
            yield from self._read(io.TextIOWrapper(raw, encoding_of(raw.peek()[:2]), "replace"), within)

    def _read(self, text: TextIO, within: int | None) -> Generator[Row, None, None]:
        characters = reported = 0
        while (within is None or characters < within) and (line := text.readline(LINE_LIMIT)):
            characters += len(line)
            if characters - reported > _STRIDE:
                self._advance(characters - reported)
                reported = characters
            if len(line) < LINE_LIMIT:
                yield from self._rows_in(line)
                continue
            self.damaged += 1
            while within is None and line and not line.endswith("\n"):
                line = text.readline(_STRIDE)
        self._advance(max(text.buffer.tell() - reported, 0))

    def _rows_in(self, line: str) -> Generator[Row, None, None]:
        """A line may be blank, padded, damaged, or two rows that lost the break between them."""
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
