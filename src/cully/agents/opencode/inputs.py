"""The arguments of OpenCode's tools, which both versions name alike."""

import os

from cully.agents.fields import at, text_at, texts_at


def folder_of(call: object, directory: str) -> str | None:
    folder = os.path.normpath(os.path.join(directory, text_at(call, "input", "workdir")))
    return folder if os.path.isabs(folder) else None


def change_of(arguments: object, *, created: bool) -> tuple[str, str] | None:
    """Nothing for a file that was overwritten, or where every match was replaced: the size is unknown."""
    if created and isinstance(content := at(arguments, "content"), str):
        return "", content
    return None if at(arguments, "replaceAll") else texts_at(arguments, "oldString", "newString")
