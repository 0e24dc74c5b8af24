"""Run a check on content that is not the work tree's. docs/prove.md says what is borrowed, and how."""


class Unknown(Exception):
    """A result could not be had, or could not be trusted. Its words are the reason, and are never stored."""
