"""What Cully needs from an agent. docs/contributing/adding-an-agent.md walks through it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from cully.agents.headless import Headless
    from cully.agents.history import History
    from cully.agents.installer import Installer
    from cully.agents.reports import Report

Payload = dict[str, Any]

Purpose = Literal["interactive", "unattended", "utility", "elsewhere"]
"""What a command line asks of an agent. The last two run untouched, and make no session.

A utility is a subcommand or a flag such as `--version`. Work for a daemon or a cloud is elsewhere.
"""


class Wiring(NamedTuple):
    """How an agent reaches Cully, whichever session it is in. The same on every launch."""

    home: Path
    hook: Path
    """The shim: `HOOK AGENT` reads a payload on stdin and prints the reply, if there is one."""
    mcp: Path
    """An executable that serves memory over stdio. It takes no arguments."""
    skills: Path
    rules: Path
    """One Markdown file with the rules of SKILL.md and a line for each other skill."""


class LaunchContext(NamedTuple):
    wiring: Wiring
    session: str
    cwd: Path
    environment: Mapping[str, str]
    folder: Path
    """Private to this launch, and removed when it ends."""
    gate: bool = False
    """The reply to a turn's end may send the agent back, and takes up to two seconds."""
    executable: str | None = None
    """The program that is about to run, for `agents/versions.py`."""


class Launch(NamedTuple):
    arguments: Sequence[str]
    environment: Mapping[str, str] = {}
    """Variables to add to the user's."""
    interactive: bool = True
    """False in the agent's print mode, where Cully draws nothing."""
    silenced: bool = False
    """The user's flags or settings turn off the hooks that Cully relies on."""
    prompted: bool = False
    """The arguments run a prompt unattended, so a session that reports no work was not recorded."""
    can_send_back: bool = False
    """In this mode, the agent obeys its decoder's `send_back`."""
    reason: str = ""
    """Why it is `silenced`, for the line at launch."""


class TurnEnd(NamedTuple):
    """The main agent has finished by itself, and waits for the hook's reply."""

    again: bool = False
    """The agent says that a hook, Cully's or another, has sent it back in this turn already."""


class Decoder:
    """Turns one session's payloads into reports. It may be replaced mid-session by a fresh one."""

    def decode(self, payload: Payload) -> Iterable[Report]:
        """An unknown tool is an `OtherCall`; an unknown event gives nothing."""
        raise NotImplementedError

    def reply(self, payload: Payload, nudge: str | None) -> Payload | None:
        """What the hook prints for a decoded payload. `nudge` is a line for the model."""
        return None

    def can_nudge(self, payload: Payload) -> bool:
        """Whether a nudge in the reply to this payload would reach the model."""
        return False

    def turn_end(self, payload: Payload) -> TurnEnd | None:
        """Asked before `decode`. None for an interrupt, an error, a subagent's end and any other event."""
        return None

    def send_back(self, line: str) -> Payload | None:
        """The reply that makes the agent go on with `line`, in place of `reply`.

        The `waiting` that `decode` has just reported is dropped, so the decoder is in its turn again.
        """
        return None

    @property
    def polling(self) -> bool:
        """Whether `poll` could have news. While this is false the recorder sleeps."""
        return False

    def poll(self) -> Iterable[Report]:
        """What fired no hook. Called about once a second."""
        return ()

    def flush(self) -> Iterable[Report]:
        """Whatever is left when the session ends."""
        return self.poll()


class Adapter(Protocol):
    """A package under `agents/`. Its `__init__` is on the start-up path, so each function imports late.

    The factories are named `make_*` because importing a submodule replaces an attribute of the same name.
    An adapter may also have these:

    - `purpose_of(arguments) -> Purpose`, asked before anything is written. Without it, each is a session.
    - `USUAL_PLACES`, paths below the user's home where the program may be when it is not on PATH.
    - `examine_launch(places, executable) -> Finding`, for doctor: whether this version and policy allow it.
    """

    NAME: str
    TITLE: str
    EXECUTABLES: tuple[str, ...]
    INSTALL_COMMAND: str
    INSTRUCTION_FILES: tuple[str, ...]
    """Project files that the agent reads as instructions, the preferred one first."""

    def launch(self, arguments: Sequence[str], context: LaunchContext) -> Launch: ...

    def first_prompt(self, prompt: str) -> list[str]:
        """Arguments that start an interactive session with this prompt."""

    def make_decoder(self, wiring: Wiring) -> Decoder: ...

    def make_installer(self) -> Installer: ...

    def make_headless(self) -> Headless: ...

    def make_history(self) -> History | None: ...


def purpose_of(adapter: Adapter | None, arguments: Sequence[str]) -> Purpose:
    ask: Callable[[Sequence[str]], Purpose] = getattr(adapter, "purpose_of", lambda _: "interactive")
    return ask(arguments)
