"""Every setting, as a key of `config.toml` and as a variable. The reference page is made from this table."""

import os
import sys
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from cully.config.user_file import Mistake, UserFile

FILE_NAME = "config.toml"
_OFF = ("0", "false", "no", "off")
_trusting = True


class Form(NamedTuple):
    """What the file may hold for a setting, in any letter case."""

    pattern: str
    words: str


class Setting(NamedTuple):
    name: str
    default: str
    meaning: str
    form: Form
    guarded: bool = False
    """It runs a command, sends data or moves the Cully directory, so a project's variable must not set it."""

    @property
    def key(self) -> str:
        return self.name.removeprefix("CULLY_").lower()

    @property
    def source(self) -> str:
        """For a message about its value."""
        return f"`{self.key}` in {FILE_NAME}" if self.in_file() and not self.variable() else self.name

    def variable(self) -> str:
        return "" if self.guarded and not _trusting else os.environ.get(self.name, "").strip()

    def in_file(self) -> str:
        return next((file.values[self.key] for file in _files() if self.key in file.values), "")

    def value(self) -> str:
        return self.variable() or self.in_file() or self.default

    def enabled(self) -> bool:
        return self.value().lower() not in _OFF

    def unless_off(self) -> str:
        return self.value() if self.enabled() else ""

    def mistake(self) -> "Mistake | None":
        """The one that keeps the file from giving this setting."""
        if self.variable() or self.in_file():
            return None
        return next((mistake for mistake in mistakes() if mistake.key in (self.key, None)), None)


class _Private(Setting):
    """Neither a mistake in the file nor a project may turn on what the user turned off."""

    __slots__ = ()

    def value(self) -> str:
        refused = self.mistake() or (not _trusting and self.in_file().lower() in _OFF)
        return "0" if refused else super().value()


SWITCH = Form("1|true|yes|on|0|false|no|off", "true or false")
DURATION_PART = r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([smhd]) ?"
_NONE = "|0|false|no|off"

HOME = Setting(
    "CULLY_HOME",
    "~/.cully",
    "The Cully directory: journals, memory, guidance and evaluations. Only `~/.cully/config.toml` moves it.",
    Form("~?/.+", 'a full path, such as "~/data/cully"'),
    guarded=True,
)
JOURNAL_PATHS = _Private(
    "CULLY_JOURNAL_PATHS", "true", "`false` keeps file names and command names out of new journals.", SWITCH
)
PANEL_KEY = Setting(
    "CULLY_PANEL_KEY",
    "ctrl+]",
    "The key that opens the panel, such as `ctrl+g`, or `off`.",
    # Without c, d and z, which end or suspend a program, and h, i, j, m and [, which are also plain keys.
    Form(
        rf"(?:ctrl *[+-]|control *\+|c-|\^) *(?P<key>[]\\abefgkln-y]|space)|none{_NONE}",
        "off, ctrl+], ctrl+\\, ctrl+space, or ctrl and a letter other than c, d, h, i, j, m and z",
    ),
)
NOTIFY = Setting(
    "CULLY_NOTIFY",
    "off",
    "`bell` or `desktop`: ring or notify on a new loop, and when the agent stops to wait.",
    Form(f"bell|desktop|none{_NONE}", "bell, desktop or off"),
)
NOTIFY_COMMAND = Setting(
    "CULLY_NOTIFY_COMMAND",
    "",
    "A command to run when a session needs you. It reads JSON on standard input.",
    Form("(?!true$|[1-9][0-9]*$).+", 'a command on one line, such as "~/bin/tell-me"'),
    guarded=True,
)
GATE = Setting(
    "CULLY_GATE", "false", "`true` leaves the gate on; `--no-gate` turns it off for one session.", SWITCH
)
NUDGE = Setting(
    "CULLY_NUDGE", "false", "`true` leaves nudges on; `--no-nudge` turns them off for one session.", SWITCH
)
ALWAYS = Setting(
    "CULLY_ALWAYS", "true", "`false` keeps the hooks of `cully setup --always` from recording.", SWITCH
)
IDLE_SECONDS = Setting(
    "CULLY_IDLE_SECONDS",
    "7200",
    "After so long without a hook, a session of `cully setup --always` ends.",
    Form("0*[1-9][0-9]{0,11}", "a whole number of seconds, such as 7200"),
)
MEMORY_URL = Setting(
    "CULLY_MEMORY_URL",
    "",
    "A `postgresql://` URL for memory shared between machines. Unset or `off` means SQLite.",
    Form(rf"postgres(?:ql)?(?:\+\w+)?://.*{_NONE}", "a URL that starts with postgresql://"),
    guarded=True,
)
EVAL_INTERVAL = Setting(
    "CULLY_EVAL_INTERVAL",
    "5h",
    "Time between Cully's self-evaluations, at least `30m`, or `off`.",
    Form(f"(?:{DURATION_PART}){{1,4}}{_NONE}", 'a time such as "12h" or "90m", or "off"'),
)

ALL = (
    *(HOME, JOURNAL_PATHS, PANEL_KEY, NOTIFY, NOTIFY_COMMAND, GATE, NUDGE, ALWAYS, IDLE_SECONDS),
    *(MEMORY_URL, EVAL_INTERVAL),
)


def _whole(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _file_in(folder: str) -> "UserFile | None":
    """The parser is loaded only where there is a file."""
    if not os.path.lexists(path := os.path.join(folder, FILE_NAME)):
        return None
    from cully.config.user_file import read

    return read(path, ALL)


def _usual_directory() -> str:
    usual = _file_in(folder := _whole(HOME.default))
    return _whole(usual.values.get(HOME.key, folder)) if usual else folder


def directory() -> str:
    """The Cully directory. The shims set its variable themselves, so a project's does not get here."""
    given = os.environ.get(HOME.name, "").strip()
    return _whole(given) if given else _usual_directory()


def _files() -> "list[UserFile]":
    """The Cully directory's own, and beneath it the usual one, if that is what moved the directory."""
    home, usual = directory(), _whole(HOME.default)
    folders = [home, usual] if usual != home == _usual_directory() else [home]
    return [file for folder in folders if (file := _file_in(folder))]


def mistakes() -> "list[Mistake]":
    return [mistake for file in _files() for mistake in file.mistakes]


def distrust_variables() -> None:
    """For a process whose environment is an agent's, which the project's own files can add to."""
    global _trusting
    _trusting = False


# Set by the always-on shim to the PATH that `cully setup` had.
PATH_VARIABLE = "CULLY_SETUP_PATH"
_HARMLESS_VARIABLES = (
    "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "DISPLAY", "WAYLAND_DISPLAY",
    "XDG_RUNTIME_DIR", "TMUX",
)  # fmt: skip


def own_environment(*also: str) -> dict[str, str]:
    """For a program that Cully starts. A project's variables must not choose it, or what it loads."""
    if _trusting:
        return dict(os.environ)
    kept = {name: os.environ[name] for name in (*_HARMLESS_VARIABLES, *also) if name in os.environ}
    bus = os.environ.get("DBUS_SESSION_BUS_ADDRESS", "")
    if bus.startswith("unix:") and ";" not in bus:  # other kinds of address name a host or a program
        kept["DBUS_SESSION_BUS_ADDRESS"] = bus
    return kept | {"PATH": os.environ.get(PATH_VARIABLE) or os.environ.get("PATH", os.defpath)}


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
