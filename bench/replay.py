"""A journal at its 4 MiB bound: how soon the player and the page show it, and how they scrub."""

import shutil
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright

from bench.figure import Figure
from bench.terminal import CULLY, Terminal
from tests.support.programs import require
from tests.support.sandbox import Sandbox
from tests.views.replay.sessions import a_full_journal, an_hour_of_work

RUNS, MOVES = 5, 60
SMALL = "a 40-step session"
ABOUT_A_SECOND = 1.25
# Two frames at 60 Hz still read as smooth.
SMOOTH_MS = 33
SCRUB = """async (moves) => {
  const scrubber = document.getElementById("scrubber"), times = [];
  for (let move = 0; move < moves; move++) {
    await new Promise(requestAnimationFrame);
    const began = performance.now();
    scrubber.value = Math.floor((move * scrubber.max) / moves);
    scrubber.dispatchEvent(new Event("input"));
    await new Promise((painted) => setTimeout(painted));
    times.push(performance.now() - began);
  }
  return times;
}"""


def _timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def _player(sandbox: Sandbox) -> tuple[float, float]:
    """Seconds to the first frame, and milliseconds from a key to the frame that answers it."""
    openings, moves = [], []
    for _ in range(RUNS):
        began = time.perf_counter()
        with closing(Terminal([CULLY, "replay"], sandbox.project, sandbox.env)) as terminal:
            terminal.wait_for(b"Playing")
            openings.append(time.perf_counter() - began)
            terminal.seconds_until(b"\x1b[H", b"Paused")
            for _ in range(MOVES // RUNS // 2):
                for key, state in ((b"\x1b[F", "■ End".encode()), (b"\x1b[H", b"Paused")):
                    time.sleep(0.03)
                    moves.append(terminal.seconds_until(key, state) * 1000)
            terminal.seconds_until(b"q", b"\x1b[?1049l")
    return statistics.median(openings), statistics.median(moves)


def _page(sandbox: Sandbox) -> tuple[float, float, float]:
    """Seconds to write it and to open it, and milliseconds for a move of the scrubber."""
    page = sandbox.folder / "page.html"
    writing = statistics.median(_timed(lambda: sandbox.cully("replay", "--html", page)) for _ in range(RUNS))
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def open_page() -> None:
            tab.goto(page.as_uri())
            tab.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

        opening = statistics.median(_timed(open_page) for _ in range(RUNS))
        return writing, opening, statistics.median(tab.evaluate(SCRUB, MOVES))


def _sandbox(folder: Path, fill: Callable[[Sandbox], object]) -> Sandbox:
    folder.mkdir()
    fill(sandbox := Sandbox(folder))
    return sandbox


def _figures(full: Iterable[float], small: Iterable[float], *rows: tuple[str, str]) -> Iterator[Figure]:
    for value, baseline, (what, unit) in zip(full, small, rows, strict=True):
        target = ABOUT_A_SECOND if unit == "s" else SMOOTH_MS
        yield Figure(f"Replay of a full journal: {what}", value, unit, baseline, SMALL, target, absolute=True)


def measure(scratch: Path) -> Iterable[Figure]:
    require("chromium")
    full, small = _sandbox(scratch / "full", a_full_journal), _sandbox(scratch / "small", an_hour_of_work)
    yield from _figures(
        _player(full), _player(small), ("the player opens", "s"), ("a jump in the player", "ms")
    )
    rows = ("writing the page", "s"), ("the page opens", "s"), ("a move of the page's scrubber", "ms")
    yield from _figures(_page(full), _page(small), *rows)
