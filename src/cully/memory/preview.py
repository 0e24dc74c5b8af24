"""A few lines that stand for a note: how it starts, and the passage that was asked for."""

import heapq
import re
from collections.abc import Mapping

from cully.memory.note import PARTS, Note
from cully.memory.words import terms, without_accents

_PIECES_STEMMED = 3
_SENTENCE_END = re.compile(r"(?<=[.!?]) +(?!\|)|(?<=[。！？])|\n+")
_PIECE = re.compile(r"\S.{0,119}(?=\s|$)|\S{1,120}")


def _size(text: str) -> int:
    """Bytes follow tokens more closely than characters do, in every script."""
    return len(text.encode())


def _fit(text: str, size: int) -> str:
    line = " ".join(text.split())
    if _size(line) <= size:
        return line
    cut = line.encode()[: size - 3].decode(errors="ignore")
    whole_words = cut.rpartition(" ")[0]
    return (whole_words if len(whole_words) > len(cut) * 0.7 else cut) + "…"


def _best_passage(note: Note, rarities: Mapping[str, float]) -> str:
    """The text from the piece that holds most of the query."""
    text = " |\n".join(note.parts.values())
    pieces = [piece for sentence in _SENTENCE_END.split(text) for piece in _PIECE.findall(sentence)]
    # Stemming every piece would be slow. A word starts as its stem does, which finds the likely ones.
    starts = [(term[:-1] if len(term) > 3 else term, rarity) for term, rarity in rarities.items()]
    plain = [without_accents(piece).casefold() for piece in pieces]
    rough = [sum(rarity for start, rarity in starts if start in piece) for piece in plain]
    likely = heapq.nlargest(_PIECES_STEMMED, range(len(pieces)), key=rough.__getitem__)
    best = max(likely, key=lambda index: sum(rarities.get(term, 0) for term in terms(pieces[index]).counts))
    return " ".join(pieces[best : best + 8])


def preview(note: Note, size: int, rarities: Mapping[str, float] | None = None) -> str:
    """One line of at most `size` bytes. Without a query's terms, the next steps come after the summary."""
    others = [f"{PARTS[name]}: {text}" for name, text in reversed(note.parts.items()) if name != "summary"]
    whole = _fit(" | ".join([note.summary, *others]), size)
    if not whole.endswith("…"):
        return whole
    rest = _best_passage(note, rarities) if rarities else " | ".join(others)
    if not rest or _fit(note.summary, size).startswith(_fit(rest, 40).removesuffix("…")):
        return whole
    start = _fit(note.summary, max(size * 2 // 5, size - _size(rest) - 3))
    return _fit(f"{start} | {rest}", size)
