"""Cut a hook's bytes into payloads: one JSON object, or one a line, as they arrive."""

import codecs
from collections.abc import Iterator

from cully.agents.adapter import Payload
from cully.agents.reports import Gap
from cully.capture.hook_client import OPEN_ENDINGS, PAYLOAD_LIMIT, parse_object


def parse_payload(data: bytes | bytearray) -> Payload | Gap:
    if len(data) > PAYLOAD_LIMIT:
        return Gap(reason="oversized")
    payload = parse_object(data)
    return Gap(reason="unreadable") if payload is None else payload


class PayloadStream:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._searched = 0
        self._first_line = True
        self._one_document = False
        self._skipping = False

    def feed(self, data: bytes) -> Iterator[Payload | Gap]:
        self._buffer += data
        while not self._one_document and (end := self._buffer.find(b"\n", self._searched)) >= 0:
            line = self._buffer[:end].removeprefix(codecs.BOM_UTF8).strip()
            if line and not self._skipping:
                payload = parse_payload(line)
                if self._first_line and isinstance(payload, Gap) and line.endswith(OPEN_ENDINGS):
                    self._one_document = True  # indented JSON, which ends with the stream
                    break
                self._first_line = False
                yield payload
            del self._buffer[: end + 1]
            self._searched, self._skipping = 0, False
        self._searched = len(self._buffer)
        if len(self._buffer) > PAYLOAD_LIMIT:
            if not self._skipping:
                yield Gap(reason="oversized")
            self._buffer.clear()
            self._searched, self._skipping = 0, True

    def finish(self) -> Iterator[Payload | Gap]:
        if self._skipping or not self._buffer.strip():
            return
        whole = parse_payload(self._buffer)
        if self._one_document and isinstance(whole, Gap):
            # It may have been a torn first line after all, with whole ones behind it.
            yield from (p for p in map(parse_payload, self._buffer.split(b"\n")) if not isinstance(p, Gap))
        yield whole
