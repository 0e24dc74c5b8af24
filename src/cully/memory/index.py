"""BM25 over one project's notes, in two passes so that common words cannot make it slow.

The first pass reads postings, rarest term first, and adds up rough scores. The second scores the best of
those exactly. FTS5's own `bm25()` would score every note that holds any word, and would let other
projects' notes weigh on this one's words.
"""

import heapq
import math
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from cully.memory.database import Database, marks
from cully.memory.words import terms

# FTS5's constants.
K1 = 1.2
B = 0.75

QUERY_TERMS = 64
POSTINGS_BUDGET = 20_000
SHORTLIST = 200

# A posting's key holds its term's weight in the note, rounded down to one of these steps.
_LEVELS = 6
_STEP = (K1 + 1) / _LEVELS


class Totals(NamedTuple):
    notes: int
    words: int

    def weight(self, count: int, length: int) -> float:
        """How much `count` uses of a term say in a note of this length: above 0 and below K1 + 1."""
        return count * (K1 + 1) / (count + K1 * (1 - B + B * length * self.notes / max(self.words, 1)))

    def rarity(self, holders: int) -> float:
        odds = (self.notes - holders + 0.5) / (holders + 0.5)
        # The floor keeps rarer words ahead among those that half of the notes hold, as in a new project.
        return max(math.log(odds), 0.01 * math.log1p(odds))


def _key(project: int, level: int, term: str) -> str:
    return f"{project}_{level}_{term}"


def _count(stored: str, term: str) -> int:
    """Look a term up in ` term:count term:count `."""
    start = stored.find(f" {term}:")
    return int(stored[start + len(term) + 2 : stored.index(" ", start + 1)]) if start >= 0 else 0


class Index:
    """Every method runs inside the caller's transaction."""

    def __init__(self, database: Database, project: int) -> None:
        self._database = database
        self._project = project

    def add(self, texts: Mapping[int, str]) -> None:
        """Make notes searchable, by their row numbers."""
        analysed = {note: terms(text) for note, text in texts.items()}
        self._change_totals(len(analysed), sum(length for _, length in analysed.values()))
        totals = self._totals()
        holders: Counter[str] = Counter()
        postings, rows = {}, []
        for note, (counts, length) in analysed.items():
            levels = {count: int(totals.weight(count, length) / _STEP) for count in set(counts.values())}
            postings[note] = [_key(self._project, levels[count], term) for term, count in counts.items()]
            rows.append((note, length, "".join(f" {term}:{count}" for term, count in counts.items()) + " "))
            holders.update(counts.keys())
        self._database.add_postings(postings)
        self._database.run_each("INSERT INTO counts VALUES (?, ?, ?)", rows)
        self._database.run_each(
            """INSERT INTO vocabulary VALUES (?, ?, ?)
               ON CONFLICT (project, term) DO UPDATE SET notes = vocabulary.notes + excluded.notes""",
            [(self._project, term, count) for term, count in holders.items()],
        )

    def remove(self, note: int) -> None:
        for length, stored in self._database.run("SELECT length, terms FROM counts WHERE note = ?", (note,)):
            self._change_totals(-1, -length)
            self._database.remove_postings(note)
            self._database.run("DELETE FROM counts WHERE note = ?", (note,))
            held = [(self._project, entry.rpartition(":")[0]) for entry in stored.split(" ")[1:-1]]
            where = "WHERE project = ? AND term = ?"
            self._database.run_each(f"UPDATE vocabulary SET notes = notes - 1 {where}", held)
            self._database.run_each(f"DELETE FROM vocabulary {where} AND notes = 0", held)

    def search(self, query: str, limit: int) -> tuple[list[int], dict[str, float]]:
        """The best notes, the later of two equals first, and the rarity of each term that was used."""
        if not (wanted := list(terms(query).counts)):
            return [], {}
        known = self._database.run(
            f"SELECT term, notes FROM vocabulary WHERE project = ? AND term IN ({marks(wanted)})",
            (self._project, *wanted),
        )
        if not known:
            return [], {}
        holders: dict[str, int] = dict(sorted(known, key=lambda row: row[::-1])[:QUERY_TERMS])
        totals = self._totals()
        rarities = {term: totals.rarity(count) for term, count in holders.items()}
        shortlist = self._shortlist(holders, rarities, max(SHORTLIST, limit))
        rows = self._database.run(f"SELECT * FROM counts WHERE note IN ({marks(shortlist)})", shortlist)
        scores = [
            (
                sum(
                    rarity * totals.weight(count, length)
                    for term, rarity in rarities.items()
                    if (count := _count(stored, term))
                ),
                note,
            )
            for note, length, stored in rows
        ]
        return [note for _, note in heapq.nlargest(limit, scores)], rarities

    def _shortlist(self, holders: Mapping[str, int], rarities: Mapping[str, float], size: int) -> list[int]:
        gains: dict[str, float] = {}
        spent = 0
        for term, count in holders.items():
            if spent and spent + count > POSTINGS_BUDGET:
                break
            spent += count
            for level in range(_LEVELS):
                gains[_key(self._project, level, term)] = rarities[term] * (level + 0.5)
        rough: dict[int, float] = {}
        for gain, notes in zip(gains.values(), self._database.postings(list(gains)), strict=True):
            added = dict.fromkeys(notes, gain)
            for note in added.keys() & rough.keys():
                added[note] += rough[note]
            rough.update(added)
        return sorted(rough, key=rough.__getitem__)[-size:]  # stable, so later notes win ties

    def _totals(self) -> Totals:
        [row] = self._database.run("SELECT notes, words FROM projects WHERE number = ?", (self._project,))
        return Totals(*row)

    def _change_totals(self, notes: int, words: int) -> None:
        self._database.run(
            "UPDATE projects SET notes = notes + ?, words = words + ? WHERE number = ?",
            (notes, words, self._project),
        )
