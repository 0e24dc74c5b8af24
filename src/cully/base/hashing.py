"""Short BLAKE2b hashes, keyed or not."""

from hashlib import blake2b


def short_hash(data: bytes, key: bytes = b"", size: int = 8) -> str:
    return blake2b(data, key=key, digest_size=size).hexdigest()
