"""Text as people save it: UTF-8, UTF-16 or UTF-32, with or without a BOM, and with any line ends."""

import json


def encoding_of(start: bytes) -> str:
    """The codec for a file that starts with these bytes. It takes a BOM off, and puts it back."""
    return json.detect_encoding(start)


def decode_text(data: bytes, errors: str = "strict") -> str:
    """Without a BOM, and with `\\n` for each line end."""
    return data.decode(encoding_of(data), errors).replace("\r\n", "\n").replace("\r", "\n")
