"""Write the table of runners into docs/reference/runners.md. With --check, say if it is up to date."""

import json
import re
import sys
from pathlib import Path

from cully.shell.runners import RUNNERS

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/reference/runners.md"


def runners() -> list[str]:
    examples = [json.loads(path.read_bytes()) for path in (ROOT / "tests/shell/examples").glob("*.json")]
    composed = {example["runner"] for example in examples if example["source"] == "composed"}
    groups: dict[str, list[str]] = {}
    for runner in RUNNERS:
        called = [f"`{command}`" for command in runner.commands.split(", ") if command]
        cell = ", ".join(called or [f"{runner.name} (by its output)"]) + "†" * (runner.name in composed)
        groups.setdefault("tasks" if runner.delegates else runner.language or "any", []).append(cell)
    return [
        "| For | Called as |",
        "|---|---|",
        *(f"| {name} | {'; '.join(cells)} |" for name, cells in groups.items()),
    ]


def with_table(page: str, rows: list[str]) -> str:
    """Replace the table that has the same heading."""
    return re.sub(rf"(?m)^{re.escape(rows[0])}\n(?:\|.*\n)*", lambda _: "\n".join(rows) + "\n", page)


if __name__ == "__main__":
    page = PAGE.read_text(encoding="utf-8")
    fresh = with_table(page, runners())
    if "--check" not in sys.argv:
        PAGE.write_text(fresh, encoding="utf-8")
    elif fresh != page:
        sys.exit("docs/reference/runners.md is out of date. Run: make docs")
