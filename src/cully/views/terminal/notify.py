"""The bell, or a desktop notification in the dialect of the user's terminal."""

from collections.abc import Mapping

from cully.base.text import clip, printable
from cully.views.terminal.options import Options

_BELL = b"\x07"
_MAX_CELLS = 200
_SHOW_OSC_9 = ("iterm", "ghostty", "wezterm", "kitty", "warp")
_SHOW_OSC_777 = ("foot", "rxvt")


def announcement(alerts: list[str], options: Options, env: Mapping[str, str]) -> bytes:
    if options.notify != "desktop":
        return _BELL if options.notify == "bell" else b""
    text = clip(printable(" ".join(alerts)), _MAX_CELLS)
    body = text.encode("utf-8" if options.unicode else "ascii", "replace")
    terminal = f"{env.get('TERM_PROGRAM')} {env.get('LC_TERMINAL')} {env.get('TERM')}".lower()
    if any(name in terminal for name in _SHOW_OSC_777):
        return b"\x1b]777;notify;Cully;%s\x1b\\" % body.replace(b";", b",")
    # The name comes first because a body that starts with a number is a command to some terminals.
    notification = b"\x1b]9;Cully: %s\x1b\\" % body
    if env.get("TMUX"):
        return b"\x1bPtmux;%s\x1b\\" % notification.replace(b"\x1b", b"\x1b\x1b") + _BELL
    return notification if any(name in terminal for name in _SHOW_OSC_9) else notification + _BELL
