"""Short BLAKE2b hashes, keyed or not."""

from hashlib import blake2b


def short_hash(data: bytes, key: bytes = b"", size: int = 8) -> str:
    return blake2b(data, key=key, digest_size=size).hexdigest()


def keyed_hash(key: bytes, purpose: str, text: str) -> str:
    """A hash that only this installation can make, so that no guess can be confirmed from it."""
    return short_hash(f"{purpose}\0{text}".encode("utf-8", "surrogatepass"), key)
