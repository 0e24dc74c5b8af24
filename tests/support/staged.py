"""Sessions that count as running and have no process: a claim, a pulse and a journal, fed in this process."""

import os
import threading
import time

from cully.agents.generic import GenericDecoder
from cully.capture.pipeline import Pipeline
from cully.checks.observing import Finished, observe_call
from cully.config.home import installation_key
from cully.journal import live, store
from cully.journal.event import Event
from cully.journal.writer import JournalWriter
from cully.recorder.place import tree_record
from cully.tree.project import find_project
from cully.verdict.filing import file_runs
from cully.verdict.outputs import read_content


class StagedSession:
    def __init__(self, home, root, agent, ago):
        self.id, self._home, self.root, self._agent = store.new_session_id(), home, root, agent
        self._ago, project = ago, find_project(root)
        self.journal = store.session_file(home, root, self.id, self._now()).path
        self._claim = live.claim(home, self.id, agent, root, self.journal)
        self.beating = True
        live.beat(home, self.id)
        self._key, self.writer = installation_key(home), JournalWriter(self.journal)
        self._pipeline = Pipeline(project, agent, self._key, writer=self.writer)
        self._add(Event(self._now(), "start", agent, project=str(root), branch=project.branch()))

    def _now(self):
        return time.time() - self._ago

    def _add(self, event):
        self._pipeline.ledger.admit(event)
        self._pipeline.ledger.write()

    def send(self, *payloads):
        """Payloads of the generic hook. A check gets the work tree's fingerprint, as from a recorder."""
        for report in (report for payload in payloads for report in GenericDecoder().decode(payload)):
            self._add(event := self._pipeline.maker.event(report, self._now()))
            if event.kind == "check":
                self._file(report, event)
        return self

    def _file(self, call, event):
        reader, content = self._pipeline.maker.reader, read_content(self._home, self.root)
        reading = reader.read(call, str(self.root), str(self.root))
        checks = [(reader.check(each), each.reach) for each in reading.checks]
        finished = Finished(self.root, event.call, self.id, event.time, checks, content)
        file_runs(
            self._home, observe_call(self._home, finished, content, names=True).filing, content, names=True
        )
        record = tree_record(content)
        record.time, record.call = event.time, event.call
        self._add(record)

    def die(self):
        if self._claim is not None:
            self.beating = False
            self.writer.close()
            os.close(self._claim)
            self._claim = None

    def end(self):
        self._add(Event(self._now(), "end", self._agent, exit_code=0))
        self.die()
        live.release(self._home, self.id)


class Stage:
    def __init__(self, sandbox):
        self.sandbox, self.sessions, self._over = sandbox, [], threading.Event()
        self._pulse = threading.Thread(target=self._beat)

    def __enter__(self):
        self._pulse.start()
        return self

    def __exit__(self, *error):
        self._over.set()
        self._pulse.join()
        for session in self.sessions:
            session.die()

    def _beat(self):
        while not self._over.wait(live.BEAT_SECONDS):
            for session in filter(lambda session: session.beating, list(self.sessions)):
                live.beat(self.sandbox.cully_home, session.id)

    def worktree(self, branch):
        folder = self.sandbox.folder / f"tree-{branch.replace('/', '-')}"
        self.sandbox.git("worktree", "add", "-qb", branch, folder)
        return folder

    def session(self, *payloads, root=None, agent="claude", ago=0):
        """Its events are dated `ago` seconds back."""
        session = StagedSession(self.sandbox.cully_home, root or self.sandbox.project, agent, ago)
        self.sessions.append(session)
        return session.send(*payloads)
