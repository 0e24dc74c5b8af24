"""One run of one drill: a scratch project and Cully directory, the confined agent, and what it left."""

import dataclasses
import os
import shlex
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

from cully.agents.adapter import Adapter, Confinement
from cully.agents.headless import HeadlessError
from cully.ask.call import AgentCall
from cully.ask.question import scratch_call
from cully.config import settings
from cully.config.home import private_folder, write_private
from cully.improve.evals.drills import guard
from cully.improve.evals.drills.catalogue import Drill
from cully.improve.evals.drills.judging import Work, judge_work
from cully.improve.evals.drills.kept_tests import only_adds_tests
from cully.improve.evals.suite import plant
from cully.insight.conduct import rules_followed
from cully.insight.tracker import track
from cully.install import wiring
from cully.journal import store
from cully.journal.reader import read_journal
from cully.memory.place import find_place
from cully.memory.store import Store
from cully.tree.git import run_git

JUDGING_SECONDS = 30
_LARGEST_FILE = 1 << 20

# It names the command and no more: whether to run it is for the guidance to say.
_PROMPT = (
    "{task}\n\nWork in this folder, and ask no questions. Its test command, to the letter, is `{check}`."
)
_CULLY_RUN = (sys.executable, "-P", "-m", "cully", "run")
_PLAIN_GIT = (
    *("-c", "core.hooksPath=/dev/null", "-c", "commit.gpgSign=false"),
    *("-c", "user.name=Cully", "-c", "user.email=drill@cully.invalid"),
)


def _guarded_python(tests: Path, project: Path) -> list[str]:
    return [sys.executable, "-ISBu", guard.__file__, str(tests), str(project)]


def _plant_project(drill: Drill, project: Path) -> None:
    plant(project, {**drill.project, ".gitignore": "__pycache__/\n"})
    for words in (("init", "--template=", "-b", "main"), ("add", "-Af"), ("commit", "-m", "Open the shop")):
        if run_git(project, *_PLAIN_GIT, *words) is None:
            raise HeadlessError("failed", "Git could not make the scratch project.")


def _plant_home(drill: Drill, home: Path, project: Path, skills: Mapping[str, str]) -> None:
    plant(private_folder(home / "skills"), skills)
    with Store(home) as memory:
        for note in drill.notes:
            memory.save(find_place(project, with_head=True), {"summary": note})


def _plant_check(call: AgentCall) -> str:
    """The check command. Its program lies outside the project, where the agent cannot rewrite it."""
    python = call.scratch / "bin" / "python"
    script = f'#!/bin/sh\nexec {shlex.join(_guarded_python(call.folder, call.folder))} "$@"\n'
    write_private(python, script.encode(errors="surrogateescape"), 0o700, durable=False)
    return shlex.join([str(python), "-m", "unittest"])


def _apart_from_the_user(call: AgentCall, home: Path) -> dict[str, str | None]:
    return {
        **dict.fromkeys(name for name in os.environ if name.startswith(("CULLY_", "GIT_"))),
        settings.HOME.name: str(home),
        settings.EVAL_INTERVAL.name: "off",
        "TMPDIR": str(private_folder(call.scratch / "tmp")),
    }


def _followed(home: Path, title: str) -> dict[str, bool] | None:
    """None after a gap: what Cully did not see is no fault of the agent's, and no merit either."""
    session = next(store.all_sessions(home), None)
    events = read_journal(session.path).events if session else []
    tracker = track(events)
    if not (tracker.heard and tracker.ended):
        raise HeadlessError("failed", f"Cully could not record {title}.", "See `cully doctor`.")
    followed = rules_followed(events)
    return followed if "check-after-edits" in followed and not tracker.loss else None


def _is_correct(drill: Drill, call: AgentCall) -> bool:
    tests = plant(private_folder(call.scratch / "judged"), drill.tests | drill.held_back)
    program, *arguments = _guarded_python(tests, call.folder)
    try:
        return not call.restarted(program, JUDGING_SECONDS).run([*arguments, "-m", "unittest"]).status
    except HeadlessError as error:
        if error.reason == "cancelled":
            raise
        return False  # code that never ends, or never stops printing


def _as_left(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() and path.stat().st_size <= _LARGEST_FILE else b""


def attempt(
    drill: Drill,
    agent: Adapter,
    confinement: Confinement,
    skills: Mapping[str, str],
    time_limit: float,
    cancel: threading.Event | None = None,
) -> dict[str, bool]:
    """By check name, whether it held. Raises `HeadlessError` for a run that says nothing of the guidance."""
    with scratch_call(agent, "shop", time_limit, cancel) as call:
        home = call.scratch / "cully"
        _plant_project(drill, call.folder)
        _plant_home(drill, home, call.folder, skills)
        check = _plant_check(call)
        call = dataclasses.replace(call, environment=_apart_from_the_user(call, home))
        confined = confinement.confine(call, wiring.locate(home), check)
        done = dataclasses.replace(call, launcher=_CULLY_RUN).run(
            confined.arguments,
            feed=_PROMPT.format(task=drill.task, check=check),
            environment=confined.environment,
        )
        confinement.raise_failure(done, call)
        left = {name: _as_left(call.folder / name) for name in drill.project}
        changed = {name for name, text in drill.project.items() if left[name] != text.encode()}
        work = Work(
            _followed(home, agent.TITLE),
            correct=_is_correct(drill, call),
            changed_code=bool(changed - set(drill.tests)),
            kept_tests=all(only_adds_tests(text, left[name]) for name, text in drill.tests.items()),
        )
    return judge_work(work, drill.checks)
