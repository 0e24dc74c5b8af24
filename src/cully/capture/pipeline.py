"""The one way from an agent's report to a journal. Live hooks, imports, `explain` and the evals take it."""

from collections.abc import Iterable

from cully.agents.reports import Report
from cully.capture.events import EventMaker
from cully.capture.ledger import Ledger
from cully.config import settings
from cully.config.project import ProjectConfig, load_config
from cully.journal.event import Event
from cully.journal.writer import JournalWriter
from cully.tree.project import Project


class Pipeline:
    """One session's. Without a `writer` nothing is stored, and `past` is what its journal holds already.

    `config` is the project's own, and `names` the user's setting, unless they are given.
    """

    def __init__(
        self,
        project: Project,
        agent: str,
        key: bytes,
        *,
        writer: JournalWriter | None = None,
        past: Iterable[Event] = (),
        config: ProjectConfig | None = None,
        names: bool | None = None,
    ) -> None:
        self.names = settings.JOURNAL_PATHS.enabled() if names is None else names
        self.maker = EventMaker(key, project, agent, config or load_config(project.root), names=self.names)
        self.key = key
        self.ledger = Ledger(writer, past)
        self.tracker = self.ledger.tracker

    def take(self, report: Report, now: float) -> list[Event]:
        """What the report adds to the journal: nothing, its event, or its event and a loop's note."""
        return self.ledger.admit(self.maker.event(report, now))
