"""A session played in memory through the real path: decoder and pipeline. Time is the test's."""

from pathlib import Path

from cully.advisor.rules import Facts, advise, announcements
from cully.agents.generic import GenericDecoder
from cully.agents.reports import ShellStart
from cully.capture.pipeline import Pipeline
from cully.config.project import ProjectConfig
from cully.describe.health import health_of
from cully.journal.event import Event
from cully.tree.project import Project
from tests.support.sandbox import shell

ROOT = Path("/home/dev/project")


def failing(command="pytest -q", failed=1, **more):
    return shell(command, 0 if "|" in command else 1, f"{failed} failed, 2 passed in 0.12s", **more)


def passing(command="pytest -q", **more):
    return shell(command, 0, "3 passed in 0.12s" if "pytest" in command else "", **more)


class Story:
    def __init__(self, *payloads, decoder=None, names=True, writer=None):
        self.now = 1_800_000_000.0
        self.events = []
        pipeline = Pipeline(
            Project(ROOT), "test", b"k" * 32, writer=writer, config=ProjectConfig(), names=names
        )
        self.ledger, self._maker = pipeline.ledger, pipeline.maker
        self._decoder = decoder or GenericDecoder()
        self.add(Event(self.now, "start", "test", project=str(ROOT)))
        self.play(*payloads)

    def add(self, event):
        self.events += self.ledger.admit(event)
        self.ledger.write()
        self.ledger.keep_bound()
        return self

    def play(self, *payloads, pause=1):
        for payload in payloads:
            self.now += pause
            for report in self._decoder.decode(payload):
                if not isinstance(report, ShellStart):
                    self.add(self._maker.event(report, self.now))
        return self

    def take(self, report):
        self.now += 1
        return self.add(self._maker.event(report, self.now))

    def health(self, **outside):
        return health_of(self.ledger.tracker, now=self.now, running=True, **outside)

    @property
    def verification(self):
        verification = self.health().verification
        return verification and verification.status

    @property
    def loops(self):
        """How many there have been, and how many are active."""
        return self.health().loop_total, len(self.health().active_loops)

    def facts(self, git=None, **more):
        return Facts(self.health(git=git), self.ledger.tracker, self.now, **more)

    def advice(self, **more):
        return {suggestion.rule.name: suggestion for suggestion in advise(self.facts(**more))}

    def announced(self, **more):
        facts = self.facts(**more)
        return announcements(advise(facts), facts)
