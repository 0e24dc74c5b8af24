"""Every environment variable that a user may set. The reference page is generated from this table."""

import os
from typing import NamedTuple

_OFF = ("0", "false", "no", "off")


class Setting(NamedTuple):
    name: str
    default: str
    meaning: str

    def value(self) -> str:
        return os.environ.get(self.name, "").strip() or self.default

    def enabled(self) -> bool:
        return self.value().lower() not in _OFF


HOME = Setting("CULLY_HOME", "~/.cully", "The Cully directory: journals, memory, guidance and evaluations.")
JOURNAL_PATHS = Setting(
    "CULLY_JOURNAL_PATHS", "1", "`0` keeps file names and command names out of new journals."
)
PANEL_KEY = Setting("CULLY_PANEL_KEY", "ctrl+]", "The key that opens the panel, such as `ctrl+g`, or `off`.")
NOTIFY = Setting(
    "CULLY_NOTIFY",
    "off",
    "`bell` or `desktop`: ring or notify on a new loop, and when the agent stops to wait.",
)
MEMORY_URL = Setting(
    "CULLY_MEMORY_URL", "", "A `postgresql://` URL for memory shared between machines. Unset means SQLite."
)
EVAL_INTERVAL = Setting(
    "CULLY_EVAL_INTERVAL", "5h", "Time between Cully's self-evaluations, at least `30m`, or `off`."
)

ALL = (HOME, JOURNAL_PATHS, PANEL_KEY, NOTIFY, MEMORY_URL, EVAL_INTERVAL)

# Set by `cully run` for the agent and everything that it starts.
SESSION_VARIABLE = "CULLY_SESSION"
AGENT_VARIABLE = "CULLY_AGENT"


def colour_allowed() -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
