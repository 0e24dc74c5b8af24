"""Each payload goes to the decoder for the OpenCode that sent it."""

from collections.abc import Iterable

from cully.agents.adapter import Decoder, Payload, TurnEnd
from cully.agents.opencode.decoder1 import OpenCode1Decoder
from cully.agents.opencode.decoder2 import OpenCode2Decoder
from cully.agents.reports import Report


class OpenCodeDecoder(Decoder):
    def __init__(self) -> None:
        self._first, self._second = OpenCode1Decoder(), OpenCode2Decoder()

    def _for(self, payload: Payload) -> Decoder:
        return self._second if payload.get("version") == 2 else self._first

    def decode(self, payload: Payload) -> Iterable[Report]:
        return self._for(payload).decode(payload)

    def can_nudge(self, payload: Payload) -> bool:
        return self._for(payload).can_nudge(payload)

    def turn_end(self, payload: Payload) -> TurnEnd | None:
        return self._for(payload).turn_end(payload)

    def reply(self, payload: Payload, nudge: str | None) -> Payload | None:
        return {"nudge": nudge} if nudge else None

    def send_back(self, line: str) -> Payload:
        return {"sendBack": line}
