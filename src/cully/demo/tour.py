"""What a user does once the agent has stopped. Each command really runs, and prints for itself."""

import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cully.base.errors import CullyError
from cully.demo.project import BRANCH


class Step(NamedTuple):
    why: str
    lines: tuple[str, ...]
    exit_code: int = 0


STEPS = (
    Step("What happened in that session?", ("cully status",)),
    Step("It edited again after its last pass. What does the change still need?", ("cully verify",), 1),
    Step("Run just that.", ("cully check",)),
    Step("Would the tests fail without the change?", ("cully prove",)),
    Step(
        "Push it. From now on, Git's hook refuses a commit that is not verified.",
        (
            "cully init --pre-push",
            "git commit -q -am 'Read prices from labels'",
            f"git push origin {BRANCH}",
        ),
    ),
)


def take(root: Path, announce: Callable[[str], None]) -> None:
    for step in STEPS:
        announce(f"\n# {step.why}")
        for line in step.lines:
            announce(f"$ {line}")
            program, *arguments = shlex.split(line)
            start = [sys.executable, "-P", "-m", "cully"] if program == "cully" else [program]
            done = subprocess.run([*start, *arguments], cwd=root, stderr=subprocess.STDOUT, check=False)
            if done.returncode != step.exit_code:
                raise CullyError(f"The demo stopped, because `{line}` exited {done.returncode}.")
        if sys.stdout.isatty():
            time.sleep(1.5)
