"""The rules in parts, for an agent that cuts a long reply to a hook."""

from pathlib import Path

from cully import guidance

REPLY_BYTES = 9_500
"""Claude Code and Cursor take 10,000 characters, and Codex about 2,500 tokens of four bytes each."""


class Briefing:
    def __init__(self, rules: Path) -> None:
        self._rules = rules
        self._unsent = b""

    def begin(self) -> None:
        self._unsent = guidance.read_text(self._rules).strip().encode()

    def with_next_part(self, nudge: str | None) -> str:
        """A reply's context: as many whole lines of the rules as fit beside the nudge."""
        part, self._unsent = self._unsent, b""
        room = REPLY_BYTES - len((nudge or "").encode(errors="replace"))
        if part and len(part) > room:
            notice = f"\n(These rules go on in a later message. All of them are in {self._rules})"
            fits = part[: max(room - len(notice.encode(errors="replace")), 0)]
            fits = fits.decode(errors="ignore").encode()  # without half a character
            end = next((at for gap in b"\n " if (at := fits.rfind(gap)) > len(fits) // 2), len(fits))
            self._unsent = part[end:].lstrip(b"\n")
            return "\n\n".join(filter(None, (part[:end].decode() + notice, nudge)))
        return "\n\n".join(filter(None, (part.decode(), nudge)))
