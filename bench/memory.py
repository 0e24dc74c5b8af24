"""Recall among 100,000 notes of one project, through a real `cully mcp`, against plain FTS5."""

import contextlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

from bench.figure import Figure
from bench.memory_corpus import Corpus, PlainSearch, documentation
from cully.memory.note import Note
from cully.memory.place import find_place
from cully.memory.store import Store

NOTES = 100_000
WORDS_IN_A_NOTE = 40
QUESTIONS = 100
_PLAIN = "plain FTS5 BM25"

Answers = list[tuple[float, list[int]]]
"""For each question, the milliseconds it took and the notes that were found."""


async def _ask_cully(home: Path, project: Path, questions: Sequence[str]) -> tuple[Answers, list[float]]:
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "cully", "mcp"],
        cwd=project,
        env={"CULLY_HOME": str(home), "HOME": str(home), "PATH": os.environ["PATH"]},
    )
    answers, saves = [], []
    async with Client(server) as client:
        for question in questions:
            began = time.perf_counter()
            reply = await client.call_tool("cully_context", {"query": question, "limit": 5})
            took = (time.perf_counter() - began) * 1000
            answers.append((took, [int(note["id"], 16) for note in reply.structured_content["notes"]]))
        for question in questions[:50]:
            began = time.perf_counter()
            assert not (await client.call_tool("cully_log", {"summary": question})).is_error
            saves.append((time.perf_counter() - began) * 1000)
    return answers, saves


def _ask_plainly(notes: Sequence[str], questions: Sequence[str]) -> Answers:
    answers = []
    with contextlib.closing(PlainSearch(notes)) as plain:
        for question in questions:
            began = time.perf_counter()
            found = plain.best(question)
            answers.append(((time.perf_counter() - began) * 1000, found))
    return answers


def _p95(times: Iterable[float]) -> float:
    return statistics.quantiles(times, n=20)[-1]


def _found(targets: Iterable[int], answers: Answers) -> float:
    return 100 * statistics.mean(n in notes for n, (_, notes) in zip(targets, answers, strict=True))


def _load_and_ask(
    folder: Path, texts: Sequence[str], questions: Sequence[str]
) -> tuple[Answers, list[float]]:
    """Cully's answers, and how long it took to save."""
    home, project = folder / "home", folder / "project"
    subprocess.run(["git", "init", "-q", project], check=True)
    subprocess.run(["git", "remote", "add", "origin", "https://example.invalid/app"], cwd=project, check=True)
    name = find_place(project).project
    with Store(home) as store:
        store.restore(
            [Note(id=f"{n:012x}", project=name, time=n, summary=text) for n, text in enumerate(texts)]
        )
    return anyio.run(_ask_cully, home, project, questions)


def measure(scratch: Path) -> Iterable[Figure]:
    passages = documentation()
    ours, _ = _load_and_ask(scratch / "memory-real", list(passages.values()), list(passages))
    plain = _ask_plainly(list(passages.values()), list(passages))
    found, plainly = (_found(range(len(passages)), answers) for answers in (ours, plain))
    yield Figure("Right docstring in the top five", found, "%", plainly, _PLAIN, 1, "at least")

    corpus = Corpus(seed=1)
    texts = [corpus.note(WORDS_IN_A_NOTE) for _ in range(NOTES)]
    questions, targets = zip(*(corpus.question(texts) for _ in range(QUESTIONS)), strict=True)
    ours, saves = _load_and_ask(scratch / "memory-large", texts, questions)
    plain = _ask_plainly(texts, questions)
    found, plainly = (_found(targets, answers) for answers in (ours, plain))
    yield Figure("Right note in the top five of 100,000", found, "%", plainly, _PLAIN, 1, "at least")
    recall, plain_recall = (_p95(took for took, _ in answers) for answers in (ours, plain))
    yield Figure("Recall among 100,000 notes, p95", recall, "ms", plain_recall, _PLAIN, 50, absolute=True)
    yield Figure("Save among 100,000 notes, p95", _p95(saves), "ms", None, "", None)
