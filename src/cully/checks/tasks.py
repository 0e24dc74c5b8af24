"""The tasks that a folder declares for make, just, mise or Task."""

import re

from cully.checks.files import Files, table_at
from cully.config.project import Family

TASK_NAMES: dict[Family, tuple[str, ...]] = {
    "test": ("test", "tests"),
    "lint": ("lint",),
    "types": ("typecheck", "type-check", "check-types", "check:types", "types:check", "test:types", "types"),
    "build": ("build",),
}
# The files, how they declare a task, and what runs one. A task that needs arguments is none.
_TASK_FILES = (
    (("justfile", "Justfile", ".justfile"), r"^@?{}(?: +(?:\*\$?\w+|[$+]*\w+=\S+))* *:(?!=)", "just"),
    (("GNUmakefile", "Makefile", "makefile"), r"^(?:[\w-]+ +)*{}(?: +[\w-]+)* *:(?!:?=|.*\+?=)", "make"),
    (("Taskfile.yml", "Taskfile.yaml"), r"^  {}:(?:\s|$)", "task"),
)
_MISE_FILES = ("mise.toml", ".mise.toml")
TASK_FILES = (*(name for names, _, _ in _TASK_FILES for name in names), *_MISE_FILES)


def task_in(files: Files, folder: str, family: Family) -> str | None:
    """The command for the task that is named after a family."""
    for names, declaration, runner in _TASK_FILES:
        if file := files.has(folder, *names):
            text = re.sub(r"(?m)(?<=:)(.*?)#.*", r"\1", files.text(folder, file))
            for task in TASK_NAMES[family]:
                if ":" not in task and re.search(declaration.format(task), text, re.MULTILINE):
                    return f"{runner} {task}"
    for file in _MISE_FILES:
        for task in TASK_NAMES[family]:
            if files.has(folder, file) and task in table_at(files.table(folder, file), "tasks"):
                return f"mise run {task}"
    return None
