"""Write the journal of one past conversation to a draft file, in this process or in a worker."""

import contextlib
import copyreg
import dataclasses
import errno
import operator
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from cully.agents.history import Thread
from cully.base.bounded import remember
from cully.capture.events import EventMaker
from cully.capture.ledger import Ledger
from cully.config.home import installation_key
from cully.history.batches import HandOver, ShellCalls, shell_events
from cully.history.events import PastSession, pipeline_for
from cully.history.index import JournalIndex
from cully.history.rows import RowReader
from cully.insight.digest import Digest, Retrospect
from cully.insight.tracker import Tracker
from cully.journal.event import Event
from cully.journal.writer import JournalWriter
from cully.tree.project import Project

CALLS_KEPT = 20_000  # about what a full journal holds
_BATCH = 500
_MAKERS_KEPT = 32

# Events come back from workers. The usual pickle names each of their fifty fields, which is slow.
_values = operator.attrgetter(*(field.name for field in dataclasses.fields(Event)))
copyreg.pickle(Event, lambda event: (Event, _values(event)))


class Draft(NamedTuple):
    tracker: Tracker
    digest: Digest | None
    """None if the journal was folded, and so no longer tells all of this."""
    calls: deque[str]
    """The last `CALLS_KEPT`."""
    left_out: int
    damaged: int
    unread: int


class Drafter:
    def __init__(self, home: Path, project: Project) -> None:
        self.index = JournalIndex(home, project.root)
        self._project = project
        self._key = installation_key(home)
        self._makers: dict[tuple[str, str], EventMaker] = {}

    def __getstate__(self) -> dict[str, object]:
        """A worker that is not a fork makes its own makers, whose caches cannot be sent."""
        return vars(self) | {"_makers": {}}

    def maker(self, thread: Thread) -> EventMaker:
        """Conversations of one folder share one, and with it what it has found out about paths."""
        place = thread.agent, thread.main.cwd
        if place not in self._makers:
            remember(self._makers, place, pipeline_for(thread, self._project, self._key).maker, _MAKERS_KEPT)
        return self._makers[place]

    def names(self, thread: Thread) -> tuple[str, str]:
        """The id of its session, and the hash of its conversation."""
        maker = self.maker(thread)
        conversation = maker.keyed("conversation", thread.main.conversation)
        return maker.keyed("session", f"{self._project.root}\0{conversation}")[:12], conversation

    def read_shell_calls(self, thread: Thread, calls: ShellCalls) -> dict[int, Event]:
        return shell_events(self.maker(thread), calls)

    def write(
        self,
        thread: Thread,
        path: Path,
        advance: Callable[[int], None] = lambda size: None,
        hand_over: HandOver | None = None,
    ) -> Draft:
        maker, (session_id, conversation) = self.maker(thread), self.names(thread)
        recorded = self.index.recorded(session_id, conversation, maker)
        past = PastSession(thread, self._project, maker, RowReader(advance), recorded)
        retrospect, folded = Retrospect(()), False
        calls: deque[str] = deque(maxlen=CALLS_KEPT)
        path.unlink(missing_ok=True)
        with contextlib.closing(JournalWriter(path)) as writer:
            ledger = Ledger(writer, retrospect=retrospect)
            for number, event in enumerate(past.events(hand_over), 1):
                ledger.admit(event)
                if event.call:
                    calls.append(event.call)
                if number % _BATCH == 0:
                    ledger.write()
                    folded |= ledger.keep_bound()
            ledger.write()
            folded |= ledger.keep_bound()
            if writer.was_disturbed():  # an import that sleeps for an hour looks like one that was killed
                raise OSError(errno.ENOENT, "Its draft was removed meanwhile", str(path))
        digest = None if folded else retrospect.digest(session_id)
        return Draft(ledger.tracker, digest, calls, past.left_out, past.damaged, past.unread)
