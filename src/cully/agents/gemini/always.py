"""Gemini CLI's conversations. Its installer writes their hooks into the one extension."""

from pathlib import Path

from cully import guidance
from cully.agents.adapter import Always
from cully.agents.installer import is_always_hook


class GeminiAlways(Always):
    agent = "gemini"

    def is_installed(self, folder: Path) -> bool:
        hooks = guidance.read_text(folder / "extensions/cully/hooks/hooks.json")
        return is_always_hook(hooks.replace('\\"', '"'))
