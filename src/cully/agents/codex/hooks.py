"""The hooks that Cully gives Codex.

Codex remembers the user's approval by a hash of each definition. Change a byte here, or add an event,
and every user is asked again, while their `codex exec` runs go unrecorded until they answer.
"""

import json
import shlex
from collections.abc import Collection, Mapping

from cully.agents.adapter import Wiring

EVENTS = (
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostCompact",
    "Stop",
    "Interrupt",
)


def toml_string(text: str) -> str:
    # JSON's escapes are TOML's too, except the surrogate pairs that `ensure_ascii` would write.
    return json.dumps(text, ensure_ascii=False)


def command(wiring: Wiring) -> str:
    return f"{shlex.quote(str(wiring.hook))} codex"


def overrides(
    wiring: Wiring, theirs: Mapping[str, str] | None = None, taken: Collection[str] = ()
) -> list[str]:
    """Flags that add the hooks, for all but the `taken` events.

    `theirs` holds the user's own groups for an event. They stay first, since an approval is kept by position.
    """
    group = f'{{hooks=[{{type="command",command={toml_string(command(wiring))},timeout=3}}]}}'
    flags = []
    for event in EVENTS:
        own = (theirs or {}).get(event)
        if own is not None or event not in taken:
            flags += ["-c", f"hooks.{event}=[{','.join(filter(None, (own, group)))}]"]
    return flags
