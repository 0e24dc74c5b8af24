"""The text that one of OpenCode's file tools replaced. Both versions name the arguments alike."""

from cully.agents.fields import at, texts_at


def change_of(arguments: object, *, created: bool) -> tuple[str, str] | None:
    """Nothing for a file that was overwritten, or where every match was replaced: the size is unknown."""
    if created and isinstance(content := at(arguments, "content"), str):
        return "", content
    return None if at(arguments, "replaceAll") else texts_at(arguments, "oldString", "newString")
