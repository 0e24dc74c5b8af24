"""What an adapter tells `cully setup --always`, and the recorders that its hooks start."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cully.agents.adapter import Adapter, Payload, Wiring
from cully.config.settings import AGENT_VARIABLE

if TYPE_CHECKING:
    from cully.agents.installer import Change, Finding, Places

HOOK_SECONDS = 30
"""A first hook waits for its recorder, on a machine that may be starting many."""


def always_shim(wiring: Wiring) -> Path:
    return wiring.hook.with_name("always")


def is_always_hook(command: str) -> bool:
    """Whichever Cully directory it points to."""
    return bool(re.search(r"""/bin/always['"]* \w+ id=""", command))


def is_memory_server(entry: object) -> bool:
    return isinstance(entry, dict) and AGENT_VARIABLE in str(entry.get("env"))


class Always:
    agent: str
    id_fields = "session_id"
    """The fields that may name a payload's conversation, with commas between. The first with text counts."""
    folder_fields = "cwd"
    runs_in_folder = True
    """A hook's own working folder is the conversation's, which places a payload that cannot be read."""
    foreign_field = ""
    """Marks a payload from another agent that runs this one's hooks."""
    is_parent = True
    """The hook's parent is the agent's own process, so a conversation cannot outlive it."""
    announces = True
    """Each conversation has a hook before its first tool call."""
    hooks_tell_all = True
    """No call is known from `Decoder.poll` alone, so none is missed between two recorders."""
    shadowed = False
    """`cully run` loads its own hooks in place of these, so one that runs is never under it."""
    own_terminal = True
    """The hook's environment is that of the conversation's terminal, and not a shared server's."""
    variable = ""
    """Gives the conversation's id to the commands that the agent runs."""
    note = ""
    """What is left for the user to do after setup."""

    def words(self) -> list[str]:
        """For `capture/conversation_client.py`."""
        unless = [f"unless={self.foreign_field}"] if self.foreign_field else []
        traits = {"parent": self.is_parent, "shadowed": self.shadowed, "here": self.runs_in_folder}
        fields = [f"id={self.id_fields}", f"folder={self.folder_fields}", *unless]
        return [self.agent, *fields, *(word for word, holds in traits.items() if holds)]

    def hook(self, wiring: Wiring, *, start: bool = False, end: bool = False, relay: bool = False) -> str:
        """A shell line that is harmless once Cully is deleted.

        `start` is for the event before a shell call, and `end` for the one that ends a conversation.
        With `relay` it serves `cully run` as well.
        """
        import shlex

        shim = str(always_shim(wiring))
        words = [shim, *self.words(), *["start"] * start, *["end"] * end, *["relay"] * relay]
        return f"[ ! -x {shlex.quote(shim)} ] || exec {shlex.join(words)}"

    def server(self, wiring: Wiring) -> dict[str, object]:
        return {"command": str(wiring.mcp), "args": [], "env": {AGENT_VARIABLE: self.agent}}

    def is_installed(self, folder: Path) -> bool:
        """`folder` is the agent's own. This is asked at each launch, so it never raises."""
        raise NotImplementedError

    def add(self, folder: Path, places: Places) -> Sequence[Change]:
        """Left out where the installer's own `setup` writes these hooks."""
        return ()

    def remove(self, folder: Path, places: Places) -> Sequence[Change]:
        return ()

    def obstacle(self, places: Places, executable: str) -> Finding | None:
        """For doctor: why the agent will not run these hooks, though they are installed."""
        return None

    def rules_reply(self, payload: Payload, rules: Path) -> Payload | None:
        """For an agent that `cully run` gives the rules in another way than by its decoder's reply."""
        return None


def always_of(adapter: Adapter | None) -> Always | None:
    """None for an adapter that does not offer it, as those written for 0.1.0."""
    make = getattr(adapter.make_installer(), "make_always", None) if adapter else None
    return make() if make else None
