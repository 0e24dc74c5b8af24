"""Short BLAKE2b hashes, keyed or not."""

# This is what hashlib hands out, but hashlib also loads OpenSSL: 4 MB in each process of a session.
from _blake2 import blake2b


def short_hash(data: bytes, key: bytes = b"", size: int = 8) -> str:
    return blake2b(data, key=key, digest_size=size).hexdigest()
