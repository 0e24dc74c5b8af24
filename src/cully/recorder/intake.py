"""From an agent's payloads to the journal, and the reply that the agent gets."""

import contextlib
import dataclasses
import json
from collections.abc import Callable, Iterable

from cully.agents import registry
from cully.agents.adapter import Decoder, Payload, TurnEnd, Wiring
from cully.agents.reports import Gap, Report, ShellCall, ShellStart, StateChange, ToolCall
from cully.capture.listener import Delivery
from cully.capture.pipeline import Pipeline
from cully.insight.loops import StuckLoops
from cully.journal.event import Event
from cully.recorder.clock import Clock
from cully.recorder.gate import Gate
from cully.recorder.nudges import Nudge, fails_as_on_the_base, nudge_for
from cully.recorder.observer import Observer
from cully.recorder.pause import Pause
from cully.recorder.silence import Silence
from cully.shell.effects import only_looks
from cully.verdict.filing import asides_in, filings_in
from cully.verdict.model import Verdict


class Intake:
    def __init__(
        self,
        pipeline: Pipeline,
        wiring: Wiring,
        clock: Clock,
        observer: Observer,
        *,
        nudging: bool,
        on_event: Callable[[Event], None],
    ) -> None:
        self.clock = clock
        self.stopped = False
        """The last write failed."""
        self.gate: Gate | None = None
        self.verdict: Callable[[], Verdict | None] = lambda: None
        self.amend: Callable[[Iterable[Report]], Iterable[Report]] = lambda reports: reports
        """What the recorder knows better than a decoder, which has seen only this session."""
        self.tracker = pipeline.tracker
        self.silence = Silence(heard=self.tracker.heard)
        self._ledger, self._maker = pipeline.ledger, pipeline.maker
        self._wiring, self._observer, self._key = wiring, observer, pipeline.key
        self._nudging = nudging
        self._on_event = on_event
        self._decoders: dict[str, Decoder] = {}
        self._stuck = StuckLoops(pipeline.tracker.loops, self.clock.now())
        self._nudges: dict[str | None, Nudge] = {}
        self._last_actor: str | None = None
        self._pause = Pause(self.tracker)

    def decoder(self, agent: str) -> Decoder | None:
        if agent not in self._decoders and (found := registry.decoder(agent, self._wiring)):
            self._decoders[agent] = found
        return self._decoders.get(agent)

    def handle(self, agent: str, deliveries: Iterable[Delivery]) -> bytes:
        replies, last = b"", None
        for last in deliveries:
            try:
                replies += self._take(agent, last)
            except Exception:  # a payload that trips a decoder costs that payload alone
                self.report(Gap(reason="unreadable"))
        self.write()
        if last:
            self._observer.before_reply(last)
            self.write()
        return replies

    def _take(self, agent: str, delivery: Delivery) -> bytes:
        payload, decoder = delivery.payload, self.decoder(agent)
        if isinstance(payload, Gap) or decoder is None:
            self.report(payload if isinstance(payload, Gap) else Gap(reason="unreadable"))
            return b""
        self._last_actor, passes = None, self.tracker.totals.passed
        end = decoder.turn_end(payload) if self.gate else None
        reports = []
        for number, report in enumerate(self.amend(decoder.decode(payload))):
            reports.append(report)
            if isinstance(report, StateChange) and self._pause.begins_with(report):
                end = None
                continue
            if isinstance(report, StateChange) and report.stop:  # it did not end by itself after all
                end = None
            if end and isinstance(report, StateChange) and report.state == "waiting":
                continue  # not until the gate has let it go
            if isinstance(report, ShellStart):
                with contextlib.suppress(Exception):  # a start that is missed can only cost a pass
                    self._observer.see_start(report, agent, self.clock.now(), delivery.awaited)
                continue
            self.report(report, delivery, number)
        if delivery.own:
            return b""
        self.silence.hear(reports)
        if self.tracker.totals.passed > passes and not delivery.awaited():
            self.report(Gap(reason="undelivered"))  # the agent has moved on, and may have run more since
        reply = self._end_turn(decoder, end, delivery) if end else None
        reply = reply or self._reply(decoder, payload)
        return b"" if reply is None else json.dumps(reply).encode() + b"\n"

    def _end_turn(self, decoder: Decoder, end: TurnEnd, delivery: Delivery) -> Payload | None:
        """The reply that sends the agent back, if it is."""
        self._observer.before_reply()
        self.write()
        with contextlib.suppress(Exception):  # no fault of Cully's may hold the agent
            objection = self.gate.objection(end) if self.gate and not self.stopped else None
            if objection and delivery.awaited() and (reply := decoder.send_back(objection.line)):
                self.note(objection.note)
                self.report(StateChange(state="working"))
                return reply
        self.report(StateChange(state="waiting"))
        return None

    def _reply(self, decoder: Decoder, payload: Payload) -> Payload | None:
        nudge = (
            self._nudges.pop(self._last_actor, None) if self._nudges and decoder.can_nudge(payload) else None
        )
        reply = decoder.reply(payload, nudge.text if nudge else None)
        if nudge and reply:
            self.note(Event(0, "note", actor=nudge.actor, note="nudge", rule=nudge.rule))
        return reply

    def report(self, report: Report, delivery: Delivery | None = None, number: int = 0) -> None:
        """The delivery's name and the report's number in it stand for a missing id."""
        own = bool(delivery and delivery.own)
        name = f"{delivery.name}/{number}" if delivery and delivery.name else None
        if isinstance(report, ShellStart):  # only one that the agent waits for is of use
            return
        for filing in filings_in(report.output, self._key) if isinstance(report, ShellCall) else ():
            is_new = filing.runs[0].time >= (self.tracker.started or 0)  # and not in an old log
            if is_new and self._admit_step(self._maker.event_of_runs(filing.runs, self.clock.now())):
                self._observer.filer.take(filing, stored=own)
        for aside in asides_in(report.output, self._key) if isinstance(report, ShellCall) else ():
            if aside.time >= (self.tracker.started or 0):
                self._observer.filer.take_aside(aside)
        named = dataclasses.replace(report, id=report.id or name) if isinstance(report, ToolCall) else report
        event = self._maker.event(named, self.clock.now())
        if isinstance(report, StateChange):
            self._pause.end()
        if self.gate and isinstance(report, ToolCall):
            looks = only_looks(report.command) if isinstance(report, ShellCall) else event.kind == "search"
            self.gate.harmless = event.call if looks and event.kind != "check" else None
        if self._admit_step(event) and not own:  # `cully check` observes its runs itself
            self._observer.see(report, event, delivery)

    def _admit_step(self, event: Event) -> bool:
        self._last_actor = event.actor or self._last_actor
        admitted = self._admit(event)
        if self._nudging and admitted:
            with contextlib.suppress(Exception):  # advice that fails is no lost event
                self._prepare_nudge(admitted)
        return bool(admitted)

    def _prepare_nudge(self, admitted: list[Event]) -> None:
        step, loops = admitted[0], self._ledger.tracker.loops
        is_old = step.result == "failed" and fails_as_on_the_base(step, self.verdict())
        if nudge := nudge_for(step, [] if is_old else self._stuck.new(loops, step)):
            self._nudges[nudge.actor] = nudge
        elif admitted[0].kind == "check" and admitted[0].result == "passed":
            self._nudges.clear()  # one that is still waiting for a hook to carry it is out of date

    def note(self, event: Event) -> None:
        """Add an event of Cully's own, stamped now."""
        event.time, event.agent = round(self.clock.now(), 3), self._ledger.tracker.agent
        self._admit(event)

    def _admit(self, event: Event) -> list[Event]:
        admitted = self._ledger.admit(event)
        for new in admitted:
            self._on_event(new)
            if self.gate:
                self.gate.see(new)
        return admitted

    @property
    def polling(self) -> bool:
        return bool(self._pause) or any(decoder.polling for decoder in self._decoders.values())

    def may_go_on(self) -> bool:
        return any(decoder.may_go_on for decoder in self._decoders.values())

    def poll(self, *, last: bool = False) -> None:
        for decoder in self._decoders.values():
            try:
                for report in decoder.flush() if last else decoder.poll():
                    self.report(report)
            except Exception:
                self.report(Gap(reason="unreadable"))
        if self._pause and (last or self._pause.has_run_out()):
            self.report(StateChange(state="waiting"))
        self._observer.before_reply()

    def write(self) -> None:
        try:
            self._ledger.write()
        except OSError:
            self.stopped = True
        else:
            self.stopped = False
