"""`make bench`, or `make bench ARGS="terminal shell"` for some modules. Exits 1 if a target is missed."""

import importlib
import os
import platform
import sys
import tempfile
from pathlib import Path

import pytest

from bench import MODULES
from bench.figure import Figure


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _row(figure: Figure) -> str:
    baseline = f"{_number(figure.baseline)} ({figure.baseline_name})" if figure.baseline else ""
    ratio = f"{figure.ratio:.2f}x" if figure.ratio is not None else ""
    unit = f" {figure.unit}" if figure.absolute else "x"
    target = f"{figure.direction} {figure.target:g}{unit}" if figure.target is not None else ""
    cells = (figure.what, f"{_number(figure.value)} {figure.unit}", baseline, ratio, target)
    return f"| {' | '.join(cells)}{'' if figure.met else ' **missed**'} |"


def main(names: list[str]) -> int:
    if unknown := set(names) - set(MODULES):
        sys.exit(f"No benchmark called {', '.join(sorted(unknown))}. There are: {', '.join(MODULES)}.")
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}\n")
    print("| What | Cully | Baseline | Ratio | Target |\n|---|---|---|---|---|")
    missed = 0
    for name in names or MODULES:
        with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
            try:
                for figure in importlib.import_module(f"bench.{name}").measure(Path(scratch)):
                    print(_row(figure), flush=True)
                    missed += not figure.met
            except pytest.skip.Exception as skipped:
                print(f"| {name}: skipped, {skipped} | | | | |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
