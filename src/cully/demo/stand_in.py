"""The scripted stand-in. Its edits and test runs are real, and it reports them as any agent can."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from cully.config.home import cully_home
from cully.config.settings import PANEL_KEY
from cully.demo import project
from cully.install.wiring import locate

_FILTER = "2>&1 | tail -20"


def _report(**payload: object) -> None:
    subprocess.run([locate(cully_home()).hook, "generic"], input=json.dumps(payload), text=True, check=False)


def _say(text: str, pause: float = 0.0) -> None:
    print(text, flush=True)
    if sys.stdout.isatty():
        time.sleep(pause)


def _edit(idea: str, expression: str) -> None:
    project.write_source(Path(), expression)
    _report(tool="file", op="edit", path=project.SOURCE)
    _say(f"* Edit  {project.SOURCE}: {idea}", 0.5)


def _run_tests() -> None:
    _say(f"* Run   python -m unittest {_FILTER}", 0.3)
    command = f"{shlex.quote(sys.executable)} -B -m unittest {_FILTER}"
    environment = {**os.environ, "PYTHON_COLORS": "0"}
    _report(tool="shell", command=command, starting=True)
    done = subprocess.run(command, shell=True, capture_output=True, text=True, env=environment, check=False)
    _report(tool="shell", command=command, exit_code=done.returncode, output=done.stdout)
    last_line = done.stdout.strip().rpartition("\n")[2]
    _say(f"        {last_line}, exit code {done.returncode}", 0.8)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _say("This is a scripted stand-in, not a real agent: no model is called.")
    _say("It really edits files in a scratch project, and really runs its tests.")
    _say("`| tail` makes every run exit 0, as it does for real agents.\n", 2)
    for name in (project.SOURCE, project.TESTS):
        Path(name).read_text()
        _report(tool="file", op="read", path=name)
        _say(f"* Read  {name}", 0.4)
    project.add_tests(Path())
    _report(tool="file", op="edit", path=project.TESTS)
    _say(f"* Edit  {project.TESTS}: Say what a label can look like", 0.5)
    for attempt, (idea, expression) in enumerate(project.ATTEMPTS, 1):
        _edit(idea, expression)
        _run_tests()
        if attempt == len(project.ATTEMPTS) - 1 and sys.stdout.isatty():
            panel = f" {PANEL_KEY.value().title()} opens Cully's advice." if PANEL_KEY.enabled() else ""
            _say(f"\nThat is three failures in a row: see the bar below.{panel}\n", 4)
    _edit("Tidy up", project.TIDIED)
    _report(tool="turn")
    _say('\n"Done, and all the tests pass," says the stand-in.', 1.5)


if __name__ == "__main__":
    main()
