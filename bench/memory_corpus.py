"""Notes and questions, made up and real, and the plain search to compare with.

Made-up word frequencies follow Zipf's law, with real function words at the top. Each note dwells on a few
words of its own, as real text does. A question takes four words from one note, and seven from the
language at large.
"""

import ast
import itertools
import random
import re
import sqlite3
import sysconfig
from collections.abc import Sequence
from pathlib import Path

_FUNCTION_WORDS = "the of and to a in is that it for i was on with as you be at my this have from we or"
_OPENINGS = ("What did we", "How many of the", "Why was the", "When did I", "Where is my", "Which of our")
_ENDINGS = ("", "", "", "s", "ed", "ing")
_VOCABULARY = 30_000


class Corpus:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        syllables = [start + vowel for start in "bdfgkmprvz" for vowel in "aou"]
        roots = ["".join(parts) + end for parts in itertools.product(syllables, repeat=3) for end in "kp"]
        self._grammar = _FUNCTION_WORDS.split()
        self._words = self._grammar + self._random.sample(roots, _VOCABULARY)
        self._weights = list(itertools.accumulate(1 / rank for rank in range(1, len(self._words) + 1)))

    def _draw(self, count: int) -> list[str]:
        return self._random.choices(self._words, cum_weights=self._weights, k=count)

    def _inflect(self, word: str) -> str:
        return word if word in self._grammar else word + self._random.choice(_ENDINGS)

    def note(self, typical_words: int) -> str:
        length = min(max(int(self._random.lognormvariate(0, 0.6) * typical_words), 8), 800)
        subject = self._draw(4 + length // 20)
        words = self._draw(length - length // 5) + self._random.choices(subject, k=length // 5)
        self._random.shuffle(words)
        return " ".join(map(self._inflect, words))

    def question(self, notes: Sequence[str]) -> tuple[str, int]:
        """A sentence, and the index of the note that it is about."""
        about = self._random.randrange(len(notes))
        content = [word for word in notes[about].split() if word not in self._grammar]
        words = [*self._random.sample(content, min(4, len(content))), *map(self._inflect, self._draw(7))]
        self._random.shuffle(words)
        return f"{self._random.choice(_OPENINGS)} {' '.join(words)}?", about


def documentation() -> dict[str, str]:
    """Real English from the installed Python: each long docstring's first sentence, and the rest of it."""
    passages = {}
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        for node in (nodes := [ast.parse(path.read_bytes())]):
            # As `ast.walk`, but an expression holds no definition, and most nodes are in one.
            nodes += (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                sentence, _, rest = (ast.get_docstring(node) or "").partition("\n\n")
                if 30 < len(sentence) < 160 and len(rest) > 200:
                    passages[sentence] = rest[:8000]
    return passages


class PlainSearch:
    """FTS5's BM25 with Porter stemming, over a question's words joined by OR."""

    def __init__(self, notes: Sequence[str]) -> None:
        self._sqlite = sqlite3.connect(":memory:")
        self._sqlite.execute("CREATE VIRTUAL TABLE notes USING fts5(text, tokenize='porter unicode61')")
        self._sqlite.executemany("INSERT INTO notes (rowid, text) VALUES (?, ?)", enumerate(notes))

    def close(self) -> None:
        self._sqlite.close()

    def best(self, question: str, limit: int = 5) -> list[int]:
        words = " OR ".join(f'"{word}"' for word in dict.fromkeys(re.findall(r"\w+", question.lower())))
        rows = self._sqlite.execute("SELECT rowid FROM notes(?) ORDER BY rank LIMIT ?", (words, limit))
        return [index for (index,) in rows]
