"""What setup and uninstall say about each file."""

from pathlib import Path

from cully.base.text import printable
from cully.install.changes import Action

_DONE = {"create": "created", "update": "updated", "link": "linked", "remove": "removed"}


def shorten(text: str, user_home: Path) -> str:
    """Printable, with `~` for the user's home at the start of a path."""
    prefix = f"{user_home}/"
    return printable(f" {text}".replace(f" {prefix}", " ~/")[1:] if len(prefix) > 2 else text)


def describe(action: Action, user_home: Path, *, dry_run: bool = False) -> str:
    verb = f"would {action.verb}" if dry_run else _DONE[action.verb]
    return f"{verb} {shorten(str(action.change.path), user_home)} ({action.change.purpose})"
