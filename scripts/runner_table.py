"""Write the table of runners into docs/checks.md. With --check, only say whether it is up to date."""

import json
import sys
from pathlib import Path

from cully.shell.runners import RUNNERS

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/checks.md"
MARKER = "<!-- The rest is written by scripts/runner_table.py. -->\n"


def table() -> str:
    examples = [json.loads(path.read_bytes()) for path in (ROOT / "tests/shell/examples").glob("*.json")]
    sources = {example["runner"]: example["source"] for example in examples}
    rows = ["| Runner | Language | Family | Called as | Examples |", "|---|---|---|---|---|"]
    for runner in RUNNERS:
        commands = ", ".join(f"`{command}`" for command in runner.commands.split(", ") if command)
        cells = (
            runner.name,
            runner.language or "any",
            runner.family or "by task",
            commands or "known by its output",
        )
        rows.append(f"| {' | '.join(cells)} | {sources[runner.name]} |")
    return "\n".join(rows) + "\n"


if __name__ == "__main__":
    page = PAGE.read_text(encoding="utf-8")
    fresh = f"{page.partition(MARKER)[0]}{MARKER}\n{table()}"
    if "--check" not in sys.argv:
        PAGE.write_text(fresh, encoding="utf-8")
    elif fresh != page:
        sys.exit("docs/checks.md is out of date. Run: python scripts/runner_table.py")
