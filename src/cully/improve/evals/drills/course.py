"""All the drills with one agent: as a suite, or in turns with and without a plan."""

import os
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from cully import guidance
from cully.agents import registry
from cully.agents.adapter import Adapter, Confinement, Unconfined
from cully.agents.headless import HeadlessError
from cully.ask.question import choose_agent
from cully.base.text import counted
from cully.config import settings
from cully.improve.approval import write_plan
from cully.improve.evals.drills import catalogue
from cully.improve.evals.drills.attempt import attempt
from cully.improve.evals.drills.judging import BEHAVIOURS
from cully.improve.evals.runner import CheckResult, SuiteResult
from cully.improve.evals.suite import plant
from cully.improve.history import DRILLS
from cully.improve.plan import Draft
from cully.improve.trial import Outcomes, Pair, Progress, Trial, tally

_ORDER = [behaviour.check for behaviour in BEHAVIOURS.values()]


def _skills_in(home: Path) -> dict[str, str]:
    """The guidance as text, so that no link in a drill leads back to the user's files."""
    paths = (home / "skills").glob("*/SKILL.md")
    found = {f"{path.parent.name}/{path.name}": guidance.read_text(path) for path in paths}
    own = guidance.skill_path(home)
    text = guidance.read_text(own) if os.path.lexists(own) else guidance.stock_text()
    return {**found, f"{own.parent.name}/{own.name}": text}


def _skills_with(skills: Mapping[str, str], draft: Draft) -> dict[str, str]:
    with tempfile.TemporaryDirectory(prefix="cully-eval-") as scratch:
        plant(Path(scratch, "skills"), skills)
        write_plan(Path(scratch), draft)
        return _skills_in(Path(scratch))


def _explain(error: HeadlessError) -> str:
    longer = "--time-limit allows more." if error.reason == "timed out" else ""
    return f"{error.message} {error.next_step or longer}".strip()


@dataclass(frozen=True)
class Course:
    """Nothing asks a model before `run` or `trial`, which the user must have agreed to."""

    home: Path
    agent: Adapter
    confinement: Confinement
    rounds: int
    time_limit: float

    def cost(self, *, trial: bool = False) -> str:
        drills = len(catalogue.drills())
        times = "" if self.rounds == 1 else f", {self.rounds} times"
        what = f"{counted(drills, 'drill')}{times}{', with and without the plan' * trial}"
        return (
            f"Cully will make {counted(drills * self.rounds * (1 + trial), 'run')} of {self.agent.TITLE} "
            f"({what}), each for at most {self.time_limit:g} seconds. They use your login and cost tokens. "
            f"The agent may {self.confinement.allows}."
        )

    def _attempt(
        self,
        drill: catalogue.Drill,
        skills: Mapping[str, str],
        progress: Progress,
        cancel: threading.Event | None = None,
    ) -> Outcomes:
        outcomes = attempt(drill, self.agent, self.confinement, skills, self.time_limit, cancel)
        if len(outcomes) < len(drill.checks):
            progress("Its journal has a gap, so only its files are judged.")
        # Said at once, since a later run that breaks off leaves the suite with no result.
        missed = "; ".join(name for name, held in outcomes.items() if not held)
        progress(f"  Missed: {missed}" if missed else "  All of its checks held.")
        return outcomes

    def run(self, progress: Progress) -> SuiteResult:
        skills, planned = _skills_in(self.home), catalogue.drills() * self.rounds
        runs: list[Outcomes] = []
        try:
            for drill in planned:
                progress(f"Run {len(runs) + 1} of {len(planned)}: {drill.name}")
                runs.append(self._attempt(drill, skills, progress))
        except HeadlessError as error:
            return SuiteResult(DRILLS, skipped=_explain(error), agent=self.agent.NAME)
        if len(tally(runs)) < len({key for drill in planned for key in drill.checks}):
            reason = "a gap in the journal left a check with no run to judge."
            return SuiteResult(DRILLS, skipped=reason, agent=self.agent.NAME)
        checks = []
        for name, count in sorted(tally(runs).items(), key=lambda item: _ORDER.index(item[0])):
            seen = {(drill.name, run[name]) for drill, run in zip(planned, runs, strict=True) if name in run}
            flaky = len(seen) > len(dict(seen))  # one drill went both ways
            checks.append(CheckResult(name, count.passed == count.runs, flaky, runs=count))
        return SuiteResult(DRILLS, tuple(checks), agent=self.agent.NAME)

    def trial(self, draft: Draft, progress: Progress, cancel: threading.Event | None = None) -> Trial:
        sides = {"without": (skills := _skills_in(self.home)), "with": _skills_with(skills, draft)}
        planned = catalogue.drills() * self.rounds
        pairs: list[Pair] = []
        try:
            for place, drill in enumerate(planned):
                found: dict[str, Outcomes] = {}
                for side in sorted(sides, reverse=place % 2 == 0):  # neither side always goes first
                    number = 2 * place + len(found) + 1
                    progress(f"Run {number} of {2 * len(planned)}: {drill.name}, {side} the plan")
                    found[side] = self._attempt(drill, sides[side], progress, cancel)
                both = found["without"].keys() & found["with"].keys()
                pairs.append(Pair(*({name: found[side][name] for name in both} for side in sides)))
        except HeadlessError as error:
            return Trial(tuple(pairs), _explain(error))
        return Trial(tuple(pairs))


def _first_confined() -> Adapter:
    """CULLY_AGENT's, or the first installed, that can be confined. With none, one whose refusal says why."""
    running = os.environ.get(settings.AGENT_VARIABLE, "")
    for agent in filter(None, map(registry.adapter, (running, *registry.NAMES))):
        try:
            if registry.find_executable(agent) and agent.make_confinement():
                return agent
        except Unconfined:
            continue
    return choose_agent(follow_session=True)


def prepare_course(home: Path, name: str | None, rounds: int, time_limit: float) -> Course:
    """Raises `Unconfined` for an agent that cannot be confined, whether or not it is installed."""
    if named := registry.adapter_for_command(name or ""):
        named.make_confinement()
    agent = choose_agent(name) if name else _first_confined()
    return Course(home, agent, agent.make_confinement(), rounds, time_limit)
