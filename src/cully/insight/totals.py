"""A session's counts."""

from dataclasses import dataclass


@dataclass(slots=True)
class Totals:
    """A line that chains several checks counts once."""

    steps: int = 0
    """Tool calls."""
    edits: int = 0
    passed: int = 0
    failed: int = 0
    unknown: int = 0
    hidden: int = 0
    """Failed checks whose exit code said success."""
    recalls: int = 0
    saves: int = 0
