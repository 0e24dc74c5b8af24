"""What Claude Code says of itself in `sessions/PID.json`: its version, and whether it is at work."""

from pathlib import Path
from typing import NamedTuple

from cully.agents import jsonc, versions
from cully.agents.fields import number_at, text_at

_FILES_READ = 200


class Presence(NamedTuple):
    version: versions.Version | None = None
    status: str = ""
    """`busy`, `waiting` for an answer, `idle`, or `shell` if idle but for a command in the background."""
    since: float = 0.0
    prompted: float | None = None


class PresenceFile:
    def __init__(self, transcript: str, conversation: str) -> None:
        self._folder, self._conversation = Path(transcript).parent.parent.parent / "sessions", conversation
        self._paths: list[Path] = []

    def _documents(self, paths: list[Path]) -> dict[Path, object]:
        read = ((path, jsonc.read_settings(path)) for path in paths)
        return {path: said for path, said in read if said.get("sessionId") == self._conversation}

    def read(self) -> Presence:
        """Nothing is known of an older version. A killed process leaves its file, so the newest counts."""
        found = self._documents(self._paths) or self._documents(
            list(self._folder.glob("*.json"))[:_FILES_READ]
        )
        self._paths = list(found)
        said = max(found.values(), key=lambda each: number_at(each, "startedAt") or 0, default={})
        since, prompted = number_at(said, "statusUpdatedAt") or 0, number_at(said, "promptedAt")
        version = versions.version_in(text_at(said, "version"))
        return Presence(version, text_at(said, "status"), since / 1000, prompted and prompted / 1000)
