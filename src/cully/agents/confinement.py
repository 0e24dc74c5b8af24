"""What an adapter does so that its agent can work unattended in a drill, and change nothing else.

An adapter offers it as `make_confinement()`. One without that function is refused for drills.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from cully.agents.adapter import Adapter, Wiring
from cully.agents.headless import Call, Finished
from cully.base.errors import CullyError


class Unconfined(CullyError):
    def __init__(self, title: str, reason: str, next_step: str = "") -> None:
        super().__init__(
            f"{title} is refused for drills: {reason}.", next_step or "Choose another agent with --agent."
        )


class Confined(NamedTuple):
    """How to start the agent under `cully run`, with its task on standard input."""

    arguments: Sequence[str]
    environment: Mapping[str, str] = {}


class Confinement(Protocol):
    @property
    def allows(self) -> str:
        """What the agent can do, as the end of "It may ...", for the user who is asked to agree."""

    def confine(self, call: Call, wiring: Wiring, check: str) -> Confined:
        """Allow edits in `call.folder`, the command `check`, and Cully's memory. Asks no model.

        It holds whatever the user's settings allow, keeps their login, and adds nothing to their history.
        """

    def raise_failure(self, done: Finished, call: Call) -> None:
        """Raises `call.failure(...)` if the agent did not get to finish its turn."""


def confinement_of(adapter: Adapter) -> Confinement:
    """Raises `Unconfined`, with the adapter's own reason if it has one."""
    if not hasattr(adapter, "make_confinement"):
        raise Unconfined(adapter.TITLE, "its adapter has no way to confine it to a scratch project")
    confinement: Confinement = adapter.make_confinement()
    return confinement
