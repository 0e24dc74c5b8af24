import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cully.agents.reports import Gap
from cully.capture.payloads import PAYLOAD_LIMIT, PayloadStream

ONE, TWO = {"tool": "turn", "note": "ü"}, {"tool": "context", "percent": 1}
FIRST, SECOND = json.dumps(ONE, ensure_ascii=False).encode(), json.dumps(TWO).encode()


def read(data, size=65536):
    stream = PayloadStream()
    found = [payload for at in range(0, len(data), size) for payload in stream.feed(data[at : at + size])]
    return [item.reason if isinstance(item, Gap) else item for item in (*found, *stream.finish())]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (FIRST, [ONE]),
        (json.dumps(ONE, indent=2).encode() + b"\n", [ONE]),
        (b"\xef\xbb\xbf" + FIRST + b"\r\n\r\n" + SECOND + b"\r\n", [ONE, TWO]),
        (b"\xef\xbb\xbf\r\n" + FIRST, [ONE]),
        (FIRST + b"\nnot json\n[1]\n" + SECOND, [ONE, "unreadable", "unreadable", TWO]),
        (b'{"torn": 1,\n' + FIRST + b"\n" + SECOND, [ONE, TWO, "unreadable"]),
        (b'{"path": "\xff"}', [{"path": "\udcff"}]),
        (b"[" * 100_000, ["unreadable"]),
        (b" \n", []),
    ],
    ids=range(9),
)
@given(size=st.integers(1, 40))
def test_payloads_do_not_depend_on_how_the_bytes_arrive(data, expected, size):
    assert read(data, size if len(data) < 1000 else 65536) == expected


def test_a_payload_over_the_limit_costs_that_payload_alone():
    huge = b'{"output": "%s"}\n' % (b"x" * PAYLOAD_LIMIT)
    assert read(FIRST + b"\n" + huge + SECOND) == [ONE, "oversized", TWO]
    assert read(huge.replace(b"x" * 100, b"x" * 99)) != ["oversized"]
