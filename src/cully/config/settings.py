"""Every environment variable that a user may set. The reference page is generated from this table."""

import os
import sys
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
NOTIFY_COMMAND = Setting(
    "CULLY_NOTIFY_COMMAND", "", "A command to run when a session needs you. It reads JSON on standard input."
)
GATE = Setting(
    "CULLY_GATE", "0", "`1` leaves `cully run --gate` on; `--no-gate` turns it off for one session."
)
NUDGE = Setting(
    "CULLY_NUDGE", "0", "`1` leaves `cully run --nudge` on; `--no-nudge` turns it off for one session."
)
ALWAYS = Setting("CULLY_ALWAYS", "1", "`0` keeps the hooks of `cully setup --always` from recording.")
IDLE_SECONDS = Setting(
    "CULLY_IDLE_SECONDS", "7200", "After so long without a hook, a session of `cully setup --always` ends."
)
MEMORY_URL = Setting(
    "CULLY_MEMORY_URL", "", "A `postgresql://` URL for memory shared between machines. Unset means SQLite."
)
EVAL_INTERVAL = Setting(
    "CULLY_EVAL_INTERVAL", "5h", "Time between Cully's self-evaluations, at least `30m`, or `off`."
)

ALL = (
    *(HOME, JOURNAL_PATHS, PANEL_KEY, NOTIFY, NOTIFY_COMMAND, GATE, NUDGE, ALWAYS, IDLE_SECONDS),
    *(MEMORY_URL, EVAL_INTERVAL),
)

# Set by `cully run` for the agent and everything that it starts.
SESSION_VARIABLE = "CULLY_SESSION"
AGENT_VARIABLE = "CULLY_AGENT"


def users_environment() -> dict[str, str]:
    """Without the LC_CTYPE that Python sets for itself when it finds the C locale."""
    environment = dict(os.environ)
    if environment.get("LC_CTYPE") in ("C.UTF-8", "C.utf8", "UTF-8"):
        if (original := _original_ctype()) is None:
            del environment["LC_CTYPE"]
        else:
            environment["LC_CTYPE"] = original
    return environment


def _original_ctype() -> str | None:
    try:
        with open("/proc/self/environ", "rb") as file:  # as it was before Python started
            entries = os.fsdecode(file.read()).split("\0")
    except OSError:
        return None if _python_set_ctype() else os.environ["LC_CTYPE"]
    return next((entry.partition("=")[2] for entry in entries if entry.startswith("LC_CTYPE=")), None)


def _python_set_ctype() -> bool:
    if sys.version_info < (3, 15):  # until then, the C locale was what turned UTF-8 mode on
        return bool(sys.flags.utf8_mode) and "PYTHONUTF8" not in os.environ
    import ctypes

    option = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_char_p)(("PyConfig_Get", ctypes.pythonapi))
    return bool(option(b"coerce_c_locale"))


def colour_allowed() -> bool:
    return not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
