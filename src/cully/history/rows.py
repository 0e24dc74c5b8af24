"""Stream the JSON lines of a transcript, however it was saved. A damaged line costs that line alone."""

import io
import json
import os
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from cully.agents.history import Row
from cully.base.encoding import encoding_of

LINE_LIMIT = 64 << 20
_STRIDE = 1 << 20
_BATCH_BYTES = 1 << 18
_CR = ord("\r")
_PADDING = " ,\t\r\n\0\x1a\ufeff"

_decode = json.JSONDecoder(strict=False).raw_decode


class RowReader:
    """`advance` hears of progress in bytes."""

    def __init__(self, advance: Callable[[int], None] = lambda size: None) -> None:
        self.damaged = 0
        self._advance = advance

    def rows(
        self, path: Path, *, within: int | None = None, shape: type = dict
    ) -> Generator[Row, None, None]:
        """`within` stops after that many characters. A row may lack the fields that `shape` leaves out."""
        with open(path, "rb", buffering=1 << 16) as raw:
            encoding = encoding_of(os.pread(raw.fileno(), 2, 0))
            if within is None and encoding == "utf-8":
                yield from self._from_bytes(raw, shape)
            yield from self._from_text(raw, encoding, within)

    def _from_bytes(self, raw: BinaryIO, shape: type) -> Generator[Row, None, None]:
        """The quick way. It stops before a line that is too long, or that a lone CR may break."""
        import msgspec

        decode: Callable[[bytes], Row] = msgspec.json.Decoder(shape).decode
        rows: list[Row] = []
        size = 0
        for line in iter(partial(raw.readline, LINE_LIMIT), b""):
            if len(line) == LINE_LIMIT or (_CR in line and _CR in line.removesuffix(b"\n")[:-1]):
                raw.seek(-len(line), os.SEEK_CUR)
                break
            try:
                rows.append(decode(line))
            except (ValueError, msgspec.DecodeError, RecursionError):
                # It is stricter than agents are: half a surrogate pair, NaN, a raw tab, another shape.
                rows += self._untidy(line.decode(errors="replace"))
            if (size := size + len(line)) > _BATCH_BYTES:
                self._advance(size)
                yield from rows
                rows, size = [], 0
        self._advance(size)
        yield from rows

    def _from_text(self, raw: BinaryIO, encoding: str, within: int | None) -> Generator[Row, None, None]:
        start, characters, reported = raw.tell(), 0, 0
        text = io.TextIOWrapper(raw, encoding, errors="replace")
        while (within is None or characters < within) and (line := text.readline(LINE_LIMIT)):
            characters += len(line)
            if characters - reported > _STRIDE:
                self._advance(characters - reported)
                reported = characters
            if len(line) < LINE_LIMIT:
                yield from self._untidy(line)
                continue
            self.damaged += 1
            while within is None and line and not line.endswith("\n"):
                line = text.readline(_STRIDE)
        self._advance(max(raw.tell() - start - reported, 0))

    def _untidy(self, line: str) -> Generator[Row, None, None]:
        """Any line: it may be blank, padded, damaged, or two rows that lost the break between them."""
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
