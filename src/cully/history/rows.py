"""Stream the JSON lines of a transcript, however it was saved. A damaged line costs that line alone."""

import gzip
import io
import json
import zlib
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, TextIO

from cully.agents.adapter import Row
from cully.base.encoding import encoding_of

LINE_LIMIT = 64 << 20
_ZSTANDARD, _GZIP = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"
_STRIDE = 1 << 20
_PADDING = " ,\t\r\n\0\x1a\ufeff"

_decode = json.JSONDecoder(strict=False).raw_decode


def _unpacked(raw: io.BufferedReader) -> tuple[Any, tuple[type[Exception], ...]]:
    """The bytes that a file stands for, and the errors that say that the rest of it is damaged."""
    if raw.peek().startswith(_ZSTANDARD):
        import zstandard

        reader: Any = zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True)
        return io.BufferedReader(reader), (zstandard.ZstdError,)
    if raw.peek().startswith(_GZIP):
        return io.BufferedReader(gzip.GzipFile(fileobj=raw)), (gzip.BadGzipFile, EOFError, zlib.error)
    return raw, ()


class RowReader:
    """`advance` hears of progress in bytes."""

    def __init__(self, advance: Callable[[int], None] = lambda size: None) -> None:
        self.damaged = 0
        self._advance = advance

    def rows(self, path: Path, *, within: int | None = None) -> Generator[Row, None, None]:
        """`within` stops after that many characters."""
        with open(path, "rb") as raw:
            stream, faults = _unpacked(raw)
            try:
                text = io.TextIOWrapper(stream, encoding_of(stream.peek()[:2]), "replace")
                yield from self._read(text, raw, within)
            except faults:
                self.damaged += 1

    def _read(self, text: TextIO, raw: io.BufferedReader, within: int | None) -> Generator[Row, None, None]:
        characters = reported = 0
        while (within is None or characters < within) and (line := text.readline(LINE_LIMIT)):
            if characters // _STRIDE < (characters := characters + len(line)) // _STRIDE:
                self._advance(raw.tell() - reported)
                reported = raw.tell()
            if len(line) < LINE_LIMIT:
                yield from self._rows_in(line)
                continue
            self.damaged += 1
            while within is None and line and not line.endswith("\n"):
                line = text.readline(_STRIDE)
        self._advance(raw.tell() - reported)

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
