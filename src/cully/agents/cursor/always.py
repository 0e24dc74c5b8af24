"""Cursor's conversations. Its installer writes their hooks in place of those that serve only `cully run`."""

from pathlib import Path

from cully.agents import jsonc
from cully.agents.adapter import Always
from cully.agents.fields import list_at, text_at
from cully.agents.machines import is_always_hook


class CursorAlways(Always):
    agent = "cursor"
    hooks_file = "hooks.json"
    id_fields = "conversation_id"
    folder_fields = "workspace_roots,cwd"
    runs_in_folder = False
    is_parent = False
    announces = False  # a resumed chat and a subagent have no `sessionStart`
    hooks_tell_all = False
    variable = "CURSOR_CONVERSATION_ID"

    def is_installed(self, folder: Path) -> bool:
        entries = list_at(jsonc.read_settings(folder / "hooks.json"), "hooks", "sessionStart")
        return any(is_always_hook(text_at(entry, "command")) for entry in entries)
