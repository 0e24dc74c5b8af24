"""Rank one project's notes, in two passes so that common words cannot make it slow.

A note's score is how likely the question is if some of its words come from that note and the rest from the
project at large: query likelihood, with Jelinek-Mercer smoothing. Agents ask in sentences, and this lets
the words that are beside the point count for less than BM25 does.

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

FROM_THE_NOTE = 0.3
"""The share of a question's words that is taken to come from the note: the usual one for long queries."""

QUERY_TERMS = 64
POSTINGS_BUDGET = 20_000
SHORTLIST = 200

# A posting's key holds its term's BM25 weight in the note, rounded down to one of six steps. Keys are
# stored, so these cannot change.
_LEVELS = 6
_K1 = 1.2
_B = 0.75


class Totals(NamedTuple):
    notes: int
    words: int

    def level(self, count: int, length: int) -> int:
        return int(_LEVELS * count / (count + _K1 * (1 - _B + _B * length * self.notes / max(self.words, 1))))

    def share_at(self, level: int) -> float:
        """About how much of a note a term makes up, if its posting has this level."""
        return _K1 * (level + 0.5) / (_LEVELS - level - 0.5) * self.notes / self.words

    def gain(self, share: float, holders: int) -> float:
        """What a term adds to a note of which it makes up `share`, when `holders` notes have it."""
        return math.log1p(FROM_THE_NOTE * share / ((1 - FROM_THE_NOTE) * holders / self.words))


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
            levels = {count: totals.level(count, length) for count in set(counts.values())}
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
        if not (asked := terms(query).counts):
            return [], {}
        known = self._database.run(
            f"SELECT term, notes FROM vocabulary WHERE project = ? AND term IN ({marks(list(asked))})",
            (self._project, *asked),
        )
        if not known:
            return [], {}
        holders: dict[str, int] = dict(sorted(known, key=lambda row: row[::-1])[:QUERY_TERMS])
        totals = self._totals()
        shortlist = self._shortlist(holders, asked, totals, max(SHORTLIST, limit))
        rows = self._database.run(f"SELECT * FROM counts WHERE note IN ({marks(shortlist)})", shortlist)
        scores = [
            (
                sum(
                    asked[term] * totals.gain(count / length, holding)
                    for term, holding in holders.items()
                    if (count := _count(stored, term))
                ),
                note,
            )
            for note, length, stored in rows
        ]
        once = totals.notes / totals.words  # in a note of the usual length
        rarities = {term: totals.gain(once, holding) for term, holding in holders.items()}
        return [note for _, note in heapq.nlargest(limit, scores)], rarities

    def _shortlist(
        self, holders: Mapping[str, int], asked: Counter[str], totals: Totals, size: int
    ) -> list[int]:
        gains: dict[str, float] = {}
        spent = 0
        for term, count in holders.items():
            if spent and spent + count > POSTINGS_BUDGET:
                break
            spent += count
            for level in range(_LEVELS):
                gains[_key(self._project, level, term)] = asked[term] * totals.gain(
                    totals.share_at(level), count
                )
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
