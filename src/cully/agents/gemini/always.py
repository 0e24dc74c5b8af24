"""Gemini CLI's conversations. Its installer writes their hooks into the one extension."""

from pathlib import Path

from cully import guidance
from cully.agents.adapter import Always
from cully.agents.machines import is_always_hook


class GeminiAlways(Always):
    agent = "gemini"
    hooks_file = "extensions/cully/hooks/hooks.json"

    def is_installed(self, folder: Path) -> bool:
        hooks = guidance.read_text(folder / self.hooks_file)
        return is_always_hook(hooks.replace('\\"', '"'))
