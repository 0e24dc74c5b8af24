"""Text to search terms: identifiers split, accents and case folded, words stemmed, stop words left out."""

import functools
import itertools
import re
import sqlite3
import threading
import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

# Only words that carry grammar. "go", "may", "up" and "off" are missing because they are also names.
_STOP_WORDS = """
a about again all also am an and any are aren as at be because been before being both but by can could
couldn d did didn do does doesn doing don each for from had hadn has hasn have haven having he her here
hers herself him himself his how i if in into is isn it its itself just ll m many me much my myself no nor
not of on or our ours ourselves re s she should shouldn so some such t than that the their theirs them
themselves then there these they this those through to too until us ve very was wasn we were weren what
when where whether which while who whom whose why will with would wouldn you your yours yourself
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

_WORD_LIMIT = 64
_CACHE_LIMIT = 100_000
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Lao, Japanese, Chinese, Korean
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}](?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])*")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_COMMIT = re.compile(r"(?=[a-f]*\d)[0-9a-f]{8,}")


class Terms(NamedTuple):
    counts: Counter[str]
    length: int
    """Words in the text, stop words included."""


class _Stemmer:
    """FTS5's own Porter stemmer, asked through a table in memory, so that both databases agree."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known: dict[str, str] = {}
        self._sqlite = sqlite3.connect(":memory:", check_same_thread=False)
        self._sqlite.execute("CREATE VIRTUAL TABLE words USING fts5(text, tokenize='porter ascii')")
        self._sqlite.execute("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)")

    def stems(self, words: Collection[str]) -> dict[str, str]:
        with self._lock:
            if len(self._known) > _CACHE_LIMIT:
                self._known.clear()
            if new := [word for word in words if word not in self._known and word.isascii()]:
                self._sqlite.execute("INSERT INTO words VALUES (?)", (" ".join(new),))
                for stem, offset in self._sqlite.execute('SELECT term, "offset" FROM stems').fetchall():
                    self._known[new[offset]] = stem
                self._sqlite.rollback()
            return {word: self._known.get(word, word) for word in words}


_stemmer = functools.cache(_Stemmer)


@functools.lru_cache(maxsize=_CACHE_LIMIT)
def _forms(word: str) -> tuple[str, ...]:
    """The spellings under which a word is found: `refreshToken` is also `refresh` and `token`."""
    if _UNSPACED_RUN.match(word):
        return (*word, *(word[index : index + 2] for index in range(len(word) - 1)))
    humps = _HUMP.split(word)
    forms = [form.casefold()[:_WORD_LIMIT] for form in ([word, *humps] if len(humps) > 1 else humps)]
    if _COMMIT.fullmatch(word):
        forms.append(word[:7])
    return tuple(form for form in forms if form not in STOP_WORDS)


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))


def terms(text: str) -> Terms:
    words = _WORD.findall(without_accents(text))
    forms = list(itertools.chain.from_iterable(map(_forms, words)))
    counts = Counter(map(_stemmer().stems(set(forms)).__getitem__, forms))
    return Terms(counts, max(len(words), len(forms)))
