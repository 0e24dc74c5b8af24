"""The recorder of a `cully run`, which gives it one end of a socket pair and replaces it if it dies."""

import json
import selectors
import socket
import sys
from collections.abc import Iterable
from typing import Any

from cully.agents import registry
from cully.agents.reports import Gap, StateChange
from cully.base.waiting import ready
from cully.capture.listener import Delivery
from cully.journal.event import Event
from cully.memory import location
from cully.recorder.link import Link
from cully.recorder.session import Recorder
from cully.recorder.spec import SessionSpec


class LaunchedRecorder(Recorder):
    def __init__(self, spec: SessionSpec, link: Link, orders: list[dict[str, Any]]) -> None:
        """`orders` came with the spec."""
        super().__init__(spec)
        self._link, self._orders = link, orders
        if spec.drawing:
            from cully.recorder.bar_feed import BarFeed

            self._bar = BarFeed(
                spec, link, self._tracker, self._trees, self._background, self._intake.may_go_on
            )

    def _begin(self) -> None:
        super()._begin()
        self._selector.register(self._link.channel, selectors.EVENT_READ, self._hear_pump)
        self._intake.decoder(self._spec.agent if self._spec.agent in registry.NAMES else registry.GENERIC)
        self._obey(self._orders)

    def _handle(self, agent: str, deliveries: Iterable[Delivery]) -> bytes:
        if agent == location.ASKER:
            return b"".join(json.dumps(location.own_variables()).encode() for _ in deliveries)
        return super()._handle(agent, deliveries)

    def _hear_pump(self) -> None:
        messages = self._link.receive()
        if messages is None:
            self._selector.unregister(self._link.channel)
            if not self._closing:  # it was killed, and the agent may work on
                self._intake.report(Gap(reason="disconnected"))
            self._close()
        self._obey(messages or [])

    def _obey(self, messages: list[dict[str, Any]]) -> None:
        orders = {name: value for message in messages for name, value in message.items()}
        for key in (message["dismiss"] for message in messages if "dismiss" in message):
            self._intake.note(Event(0, "dismissal", hash=key))
        if "answered" in orders and self._tracker.activity == "permission":
            self._intake.report(StateChange(state="working"))
        if "exit_code" in orders:
            self._exit_code, self._prompted = orders["exit_code"], orders.get("prompted", False)
            self._close()

    def _end(self) -> None:
        super()._end()
        self._link.channel.close()


def main() -> None:
    link = Link(socket.socket(fileno=int(sys.argv[1])))
    messages: list[dict[str, Any]] | None = []
    while messages == []:
        ready([link.channel.fileno()])
        messages = link.receive()
    if messages:
        LaunchedRecorder(SessionSpec(*messages[0]["plan"]), link, messages[1:]).run()


if __name__ == "__main__":
    main()
