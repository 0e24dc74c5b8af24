"""How the user wants the terminal to look and sound."""

from typing import NamedTuple

from cully.base.errors import CullyError
from cully.base.text import printable
from cully.config import settings

# Without c, d and z, which end or suspend a program, and h, i, j, m and [, which are also plain keys.
_PANEL_KEYS = "]\\ abefgklnopqrstuvwxy"
_OFF = ("off", "0", "no", "false", "none")


class Options(NamedTuple):
    panel_key: str | None = "]"
    """The character that opens the panel when pressed with Ctrl."""
    notify: str = "off"
    """`off`, `bell` or `desktop`."""
    colour: bool = True
    unicode: bool = True

    @property
    def key_name(self) -> str:
        if self.panel_key is None:
            return ""
        return "Ctrl+Space" if self.panel_key == " " else f"Ctrl+{self.panel_key.upper()}"


def from_environment() -> Options:
    return Options(_panel_key(), _notify(), settings.colour_allowed(), _locale_is_utf8())


def _panel_key() -> str | None:
    value = settings.PANEL_KEY.value()
    name = value.lower().replace(" ", "").replace("space", " ")
    if name in _OFF:
        return None
    if name[:-1] in ("ctrl+", "ctrl-", "control+", "c-", "^") and name[-1] in _PANEL_KEYS:
        return name[-1]
    raise CullyError(
        f"{settings.PANEL_KEY.name} is '{printable(value)}', which cannot open the panel.",
        "Use off, ctrl+], ctrl+\\, ctrl+space, or ctrl and a letter other than c, d, h, i, j, m and z.",
    )


def _notify() -> str:
    value = settings.NOTIFY.value()
    if value.lower() in _OFF:
        return "off"
    if value.lower() in ("bell", "desktop"):
        return value.lower()
    raise CullyError(f"{settings.NOTIFY.name} is '{printable(value)}'.", "Use bell, desktop or off.")


def _locale_is_utf8() -> bool:
    """With no locale named at all, as in most containers, the terminal is taken to be UTF-8."""
    environment = settings.users_environment()
    name = next(filter(None, map(environment.get, ("LC_ALL", "LC_CTYPE", "LANG"))), "utf8")
    return "utf8" in name.lower().replace("-", "")
