"""A global plugin for OpenCode 1 and 2, and a folder beside it with the modules that it loads."""

import json
from collections.abc import Sequence
from pathlib import Path

from cully import guidance
from cully.agents import jsonc
from cully.agents.adapter import Always, Change, Places
from cully.agents.installer import removal
from cully.base.errors import CullyError

_PLUGIN = "plugins/cully.js"
_MODULES = ("always.mjs", "channel.mjs", "equip2.mjs", "plugin.mjs", "plugin2.mjs")
_COMMENT = "// Written by `cully setup --always`; removed by `cully uninstall opencode`."


class OpenCodeAlways(Always):
    agent = "opencode"
    hooks_file = _PLUGIN
    id_fields = "conversation"
    folder_fields = "directory"
    runs_in_folder = False
    own_terminal = False

    def _files(self, folder: Path, places: Places) -> list[Change]:
        wiring = places.wiring
        names = ("home", "mcp", "rules", "skills")
        places_of = (self.everywhere(wiring, getattr(wiring, name)) for name in ("always", *names))
        facts = [
            {"hook": [str(shim), *self.words()], **dict(zip(names, map(str, paths), strict=True))}
            for shim, *paths in zip(*places_of, strict=True)
        ]
        plugin = (
            f'{_COMMENT}\nimport {{ always }} from "../cully/always.mjs"\n\n'
            f"export default always({json.dumps(facts, indent=2)})\n"
        )
        modules = [
            Change(folder / "cully" / name, Path(__file__).with_name(name).read_bytes(), "part of the plugin")
            for name in _MODULES
        ]
        return [*modules, Change(folder / _PLUGIN, plugin.encode(), "plugin")]

    def is_installed(self, folder: Path) -> bool:
        return guidance.read_text(folder / _PLUGIN).startswith(_COMMENT)

    def add(self, folder: Path, places: Places) -> Sequence[Change]:
        if (folder / _PLUGIN).exists() and not self.is_installed(folder):
            raise CullyError(
                f"{folder / _PLUGIN} is a plugin that setup did not write{jsonc.NOTHING_WRITTEN}",
                "Rename or remove it, and try again.",
            )
        return self._files(folder, places)

    def remove(self, folder: Path, places: Places) -> Sequence[Change]:
        return removal(self._files(folder, places)) if self.is_installed(folder) else ()
