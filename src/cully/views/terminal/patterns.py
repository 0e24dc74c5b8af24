"""Regular expressions that find, in the agent's output, only what the guard has to look at."""

import re
from functools import lru_cache

MAX_PARAMETER_BYTES = 128
"""A longer control sequence is passed on unread."""

UNFINISHED = re.compile(
    rb"\x1b(?:\[[0-?]{0,%d}[ -/]?|[ -/]|P(?:t(?:m(?:ux?)?)?)?)?\Z" % (MAX_PARAMETER_BYTES + 1)
)
FRAME_END = b"\x1b[?2026l"
PASSTHROUGH = b"\x1bPtmux;"
"""Wraps sequences for the terminal outside tmux. Escapes end any other string, but are doubled in this."""
QUERY = re.compile(
    rb"\x1b(?:\[[?>=]?[0-9;]*+(?:[cn]|\$p)|\[\?[0-9;]*+[umS]|\[>0?q|\[(?:1[1-9]|2[01])(?:;[0-9]++)?t"
    rb"|\][0-9;cps]++\?|Z|P[$+]q|_G[^;\x1b]*a=q)"
)
"""What a terminal answers: its kind, status, modes, keyboard, version, size, colours and graphics."""
ANY_ESCAPE = re.compile(rb"\x1b.?", re.DOTALL)

# Colours and relative moves are most of all sequences, so they are ruled out first.
_COMMON = rb"(?!\[[0-9;]*+[mKGABCD]|\[\?25[hl]|\])"
_CONTROLS = (
    rb"[0-9;]*+[rJe]",  # scroll region, erase, move down past the region
    rb"\?(?!25[hl]|2026[hl])[0-9;]*+[hlJ]",  # modes, except the two that every frame sets
    rb"[<>=][0-9;]*+u|>4[0-9;]*+m",  # keyboard protocols
    rb"[su]|6n|4[hl]|!p|[0-9]*+ q",  # save, restore, position query, insert, soft reset, cursor shape
)
_ESCAPES = rb"[78c=>]|[()][0-~]|#8|Ptmux;"
_TEXT = rb"(?P<other>\x1b(?:\[[0-?]*+)?[ -/]*+[0-~])|(?P<text>[^\x00-\x1f\x7f]++)"


@lru_cache(maxsize=256)
def watched(last_row: int | None, *, frame_ends: bool) -> re.Pattern[bytes]:
    """Moves to below `last_row` match. Without it, so does all that moves the cursor up or down, and text."""
    controls = [*_CONTROLS, rb"\?2026l"] if frame_ends else [*_CONTROLS]
    if last_row is None:
        controls.append(rb"[0-9;]*+[HfdABEF]")
        return re.compile(rb"\n|\x1b(?:\[(?:%s)|%s|[DEM])|%s" % (b"|".join(controls), _ESCAPES, _TEXT))
    controls.append(_above(last_row) + rb"(?:;[0-9;]*+)?[Hfd]")
    return re.compile(rb"\x1b%s(?:\[(?:%s)|%s)" % (_COMMON, b"|".join(controls), _ESCAPES))


@lru_cache(maxsize=256)
def parts(control: bytes) -> tuple[bytes, tuple[int, ...], bytes]:
    """The private marker, if any, the numbers and the final byte of a control sequence that was matched."""
    marker = control[2:3] if control[2] in b"<=>?!" else b""
    numbers = control[2 + len(marker) : -1].rstrip().split(b";")
    return marker, tuple(int(number or 0) for number in numbers), control[-1:]


def _above(limit: int) -> bytes:
    """Matches the decimal numbers greater than `limit`."""
    digits = b"%d" % limit
    choices = [rb"[1-9][0-9]{%d,}+" % len(digits)]
    for place, digit in enumerate(digits):
        if digit < ord("9"):
            choices.append(b"%s[%c-9][0-9]{%d}" % (digits[:place], digit + 1, len(digits) - place - 1))
    return b"0*+(?:%s)" % b"|".join(choices)
