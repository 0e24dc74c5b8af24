"""A journal as lines of plain JSON under a header. `format.py` gives them their meaning."""

import json
from typing import Any

VERSION = 1
VERSION_KEY = "cully_journal"
HEADER = b'{"%s":%d}\n' % (VERSION_KEY.encode(), VERSION)

_encode_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def encode_line(fields: dict[str, Any]) -> bytes:
    return _encode_json(fields).encode() + b"\n"


def parse_line(line: bytes) -> object:
    try:
        # A crash can leave a run of zero bytes in front of the next whole line.
        return json.loads(line.lstrip(b"\0").decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None


def parse_lines(data: bytes) -> list[object]:
    """Each line that is not blank, parsed; None for one that is not JSON."""
    body = data.rstrip()
    try:  # one call is several times quicker than one a line
        parsed: list[object] = json.loads(b"[%s]" % body.replace(b"\n", b",\n"))
        if len(parsed) == body.count(b"\n") + 1:
            return parsed
    except (ValueError, RecursionError):
        pass
    return [parse_line(line) for line in body.split(b"\n") if line.strip()]
