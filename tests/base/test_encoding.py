import pytest

from cully.base.encoding import decode_text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_text_reads_the_same_however_it_was_saved(encoding, line_end):
    assert decode_text(f"café{line_end}✓{line_end}".encode(encoding)) == "café\n✓\n"


def test_what_is_not_text_is_refused_unless_it_may_be_replaced():
    with pytest.raises(UnicodeDecodeError):
        decode_text(b"caf\xe9s")
    assert decode_text(b"caf\xe9s", "replace") == "caf\ufffds"
