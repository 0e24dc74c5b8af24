"""Write the table of runners into docs/reference/checks.md. With --check, say if it is up to date."""

import json
import re
import sys
from pathlib import Path

from cully.shell.runners import RUNNERS

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/reference/checks.md"


def runners() -> list[str]:
    examples = [json.loads(path.read_bytes()) for path in (ROOT / "tests/shell/examples").glob("*.json")]
    composed = {example["runner"] for example in examples if example["source"] == "composed"}
    groups: dict[str, dict[str, bool]] = {}
    for runner in RUNNERS:
        programs = groups.setdefault("tasks" if runner.delegates else runner.language or "any", {})
        called = [command.split()[0] for command in runner.commands.split(", ") if command]
        for program in called or [runner.name]:
            programs[program] = programs.get(program, False) or runner.name not in composed
    return [
        "| For | Programs |",
        "|---|---|",
        *(
            f"| {name} | {', '.join(program + '†' * (not seen) for program, seen in programs.items())} |"
            for name, programs in groups.items()
        ),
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
        sys.exit("docs/reference/checks.md is out of date. Run: make docs")
