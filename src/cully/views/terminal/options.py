"""How the user wants the terminal to look and sound."""

import re
from typing import NamedTuple

from cully.base.errors import CullyError
from cully.base.text import printable
from cully.config import settings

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
    value, form = settings.PANEL_KEY.value(), settings.PANEL_KEY.form
    if value == settings.PANEL_KEY.default:
        return value[-1]
    if found := re.fullmatch(form.pattern, value.lower()):
        return found["key"] and found["key"].replace("space", " ")
    raise CullyError(
        f"{settings.PANEL_KEY.name} is '{printable(value)}', which cannot open the panel.",
        f"Use {form.words}.",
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
