"""The recorder that a conversation's own hook starts. docs/setup.md says when it ends."""

import contextlib
import json
import os
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cully.agents import registry
from cully.agents.adapter import Always, Payload
from cully.agents.reports import Conversation, Gap, Report, ShellStart, ToolCall
from cully.capture.conversation_client import conversation_name, field
from cully.capture.listener import Delivery
from cully.config import settings
from cully.config.home import cully_home, locked
from cully.install import wiring
from cully.journal import live, store
from cully.recorder.opening import open_journal
from cully.recorder.session import Recorder
from cully.recorder.spec import SessionSpec
from cully.tree.clock import file_clock, file_moment
from cully.tree.project import find_project


class Summons(NamedTuple):
    """The command line that `capture/conversation_client.py` gives."""

    agent: str
    folder: str
    process: str
    """The agent's, or 0 if that is not known."""
    name: str
    session: str
    listener: str
    claim: str
    known: str
    """1 if the conversation has had a recorder before."""


def _idle_limit() -> float:
    given = settings.IDLE_SECONDS.value()
    return float(given if given.isdecimal() and float(given) else settings.IDLE_SECONDS.default)


def _is_gone(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


class ConversationRecorder(Recorder):
    def __init__(self, spec: SessionSpec, summons: Summons, always: Always) -> None:
        super().__init__(spec)
        self._always, self._process, self._name = always, int(summons.process), summons.name
        self._shim = wiring.locate(self._home).always
        self._known = summons.known == "1"
        self._idle_limit, self._last_hook = _idle_limit(), time.monotonic()
        self._at_rest = live.is_at_rest(self._home, spec.session)
        self._signalled = self._heard = self._named = False
        self._ending = contextlib.ExitStack()
        self._rest(self._at_rest and self._holds_nothing())
        self._intake.amend = self._with_true_beginning

    def _begin(self) -> None:
        super()._begin()
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, lambda *_: setattr(self, "_signalled", True))

    def _with_true_beginning(self, reports: Iterable[Report]) -> Iterator[Report]:
        """A conversation that had a recorder before has missed nothing. One first met at a tool call has."""
        late = Gap(reason="late")
        midway = self._always.announces and not (self._known or self._heard)
        self._heard = True
        for report in reports:
            if isinstance(report, ShellStart):
                live.mark_call(self._home, self._spec.session)
            if midway and isinstance(report, ToolCall | ShellStart):
                midway = False
                yield late
            if report != late or not self._known:
                yield report

    def _takes(self, agent: str, payload: Payload) -> bool:
        name = conversation_name(agent, field(payload, self._always.id_fields))
        foreign = self._always.foreign_field
        return name == self._name and not (foreign and foreign in payload)

    def _handle(self, agent: str, deliveries: Iterable[Delivery]) -> bytes:
        taken = list(deliveries)
        if any(delivery.ends_conversation for delivery in taken):
            self._close()
            return b""
        if not taken:
            return b""
        if not taken[0].own:
            self._last_hook = time.monotonic()
        if not (self._named or taken[0].own or isinstance(payload := taken[0].payload, Gap)):
            self._name_conversation(field(payload, self._always.id_fields))
        reply = super()._handle(agent, taken) or self._briefing(taken[0])
        self._rest(self._holds_nothing())
        return reply

    def _name_conversation(self, conversation: str) -> None:
        """Some decoders name it only at its start, which an earlier session may have had."""
        self._named = bool(conversation)
        if conversation:
            self._intake.report(Conversation(id=conversation))
            with contextlib.suppress(OSError):
                live.leave_hint(self._home, self._spec.session, self._spec.agent, conversation)

    def _briefing(self, delivery: Delivery) -> bytes:
        if delivery.own or isinstance(delivery.payload, Gap):
            return b""
        reply = self._always.rules_reply(delivery.payload, wiring.locate(self._home).rules)
        return json.dumps(reply).encode() if reply else b""

    def _awaits_check(self) -> bool:
        return any(each.work.running for each in self._tracker.worktrees.values())

    def _holds_nothing(self) -> bool:
        listening = self._intake.polling and not self._always.hooks_tell_all
        return not (listening or self._intake.stopped or self._awaits_check())

    def _rest(self, at_rest: bool) -> None:
        if at_rest != self._at_rest:
            self._at_rest = at_rest
            with contextlib.suppress(OSError):
                live.set_at_rest(self._home, self._spec.session, at_rest)

    def _catch_up(self) -> float:
        if not self._home.is_dir():  # the user removed it all, so there is nowhere to write an end
            self._upkeep.close()
            sys.exit()
        if not self._closing and not self._listener.busy:
            self._end_if_over()
        wake = super()._catch_up()
        self._rest(self._holds_nothing())
        return wake

    def _end_if_over(self) -> None:
        if not os.access(self._shim, os.X_OK):  # hooks do nothing without it, and leave no mark
            self._intake.report(Gap(reason="disconnected"))
            self._close()
        elif self._process and _is_gone(self._process):
            self._close()
        elif self._signalled or time.monotonic() - self._last_hook > self._idle_limit:
            self._leave()

    def _leave(self) -> None:
        """The agent may work on. Its next hook begins a session, which cannot learn how a check ended."""
        unknown = self._tracker.totals.unknown
        self._close()
        if self._awaits_check() or self._tracker.totals.unknown > unknown:
            self._intake.report(Gap(reason="disconnected"))

    def _close(self) -> None:
        """From here on a hook waits for the lock, and then begins the conversation's next session."""
        if not self._closing:
            with contextlib.suppress(OSError):
                self._ending.enter_context(locked(record := live.conversation_record(self._home, self._name)))
                os.utime(record)
            self._upkeep.stop_listening()
            self._slots.close()
        super()._close()

    def _end(self) -> None:
        with self._ending:
            super()._end()


def _open(home: Path, summons: Summons, always: Always) -> SessionSpec:
    agent, session, claim = summons.agent, summons.session, int(summons.claim)
    facts = {"conversation": summons.name, "variable": always.variable, "process": summons.process}
    before = live.claimed_before(home, session)
    if before and (file := store.describe(before[1])) and file.path.exists():
        (root, journal), started, launched = before, file.started, file_moment(file.started)
    else:
        project, started, launched = (
            find_project(summons.folder or Path.home()),
            round(time.time(), 3),
            file_clock(),
        )
        root, before = project.root, None
        journal, _ = open_journal(home, session, agent, project, started, claim, **facts)
    return SessionSpec(
        *(str(home), session, agent, registry.title(agent), str(root), str(journal), started, launched),
        shim_socket=int(summons.listener),
        nudge=settings.NUDGE.enabled(),
        gate=settings.GATE.enabled(),
        restarted=bool(before),
        claim=claim,
        conversation=facts,
    )


def main() -> None:
    settings.distrust_variables()
    summons, home = Summons(*sys.argv[1:]), cully_home()
    for descriptor in (summons.listener, summons.claim):
        os.set_inheritable(int(descriptor), False)
    if adapter := registry.adapter(summons.agent):
        always = adapter.make_installer().always
        if not always.own_terminal:
            os.environ.pop("TMUX_PANE", None)
        wiring.refresh_rules(home)
        ConversationRecorder(_open(home, summons, always), summons, always).run()


if __name__ == "__main__":
    main()
