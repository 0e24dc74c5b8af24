"""Whether an agent's hooks ever told of work. One that had a prompt and told of none was not recorded."""

from cully.agents.reports import Conversation, Report, StateChange, ToolCall


class Silence:
    def __init__(self, *, heard: bool) -> None:
        self._spoke = self._worked = heard
        self._ready = False

    @property
    def unbroken(self) -> bool:
        """No hook came at all, or none since the agent said that it was ready for its first prompt."""
        return not self._spoke or (self._ready and not self._worked)

    def hear(self, reports: list[Report]) -> None:
        """Takes all that one payload told."""
        self._spoke = True
        opening = any(isinstance(report, Conversation) for report in reports)
        for report in reports:
            if opening and isinstance(report, StateChange) and report.state == "waiting":
                self._ready = True
            elif isinstance(report, StateChange | ToolCall):
                self._worked = True
